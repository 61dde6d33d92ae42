import json
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from streamproc.basis import BUILT_IN, Basis
from streamproc.errors import StreamprocError
from streamproc.outlook import BUILT_IN_OUTLOOK
from streamproc.outlook.regression import model_of

ROOT = Path(__file__).parents[2]
LEARNT = model_of(BUILT_IN_OUTLOOK.vector + 0.1, datetime(2024, 7, 1, tzinfo=UTC))


def test_a_file_with_no_model_has_the_version_that_the_first_release_gave_it():
    basis = Basis.load(ROOT / "tests/cases/worked/basis.json")
    assert (basis.version, BUILT_IN.version) == ("3317ba71f8", "built-in-ae185383bb")
    assert basis.outlook is BUILT_IN_OUTLOOK
    assert "outlook" not in basis.to_json()


def test_a_model_changes_the_version_and_survives_the_file(tmp_path):
    basis = BUILT_IN.with_outlook(LEARNT)
    other = basis.with_outlook(model_of(LEARNT.vector + 0.1))
    assert len({BUILT_IN.version, basis.version, other.version}) == 3
    assert basis.with_outlook(BUILT_IN_OUTLOOK) == BUILT_IN
    (tmp_path / "basis.json").write_text(json.dumps(basis.to_json(), sort_keys=True))
    loaded = Basis.load(tmp_path / "basis.json")
    assert (loaded, loaded.version, loaded.outlook) == (basis, basis.version, LEARNT)
    assert Basis.load(loaded) is loaded


def test_a_model_only_adds_a_field_to_the_released_format():
    """The first release ignores unknown fields, and refuses any other ``format``."""
    content = BUILT_IN.with_outlook(LEARNT).to_json()
    jsonschema.validate(content, json.loads((ROOT / "topics/schemas/basis.json").read_text()))
    assert content.pop("outlook")
    assert content | {"version": BUILT_IN.version} == BUILT_IN.to_json()
    assert content["format"] == 1


def test_another_population_keeps_the_layers_and_the_model():
    basis = BUILT_IN.with_outlook(LEARNT).with_population(np.full(168, 5))
    np.testing.assert_allclose(basis.population, 1 / 168)
    assert (basis.profiles == BUILT_IN.profiles).all()
    assert basis.outlook == LEARNT


@pytest.mark.parametrize(
    "coefficients", [{}, LEARNT.coefficients | {"dayz": 1}, LEARNT.coefficients | {"days": 1e300}]
)
def test_a_damaged_model_is_refused(coefficients):
    with pytest.raises(StreamprocError, match="Remove its outlook"):
        Basis.from_json(BUILT_IN.to_json() | {"outlook": {"coefficients": coefficients}})
