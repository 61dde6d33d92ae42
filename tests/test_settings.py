"""A setting is checked in one way, wherever it comes from."""

from datetime import date
from pathlib import Path

import numpy as np
import pytest

import streamproc
from streamproc.settings import Input, Model, Study
from tests.compare import WORKED
from tests.kafka import streamproc as run


@pytest.mark.parametrize(
    ("name", "value", "wanted"),
    [
        ("peaks", "3", "--peaks must be a whole number, not '3'"),
        ("peaks", 2.5, "--peaks must be a whole number"),
        ("peaks", True, "--peaks must be a whole number"),
        ("peaks", 11, "--peaks must be from 1 to 10"),
        ("skip_tests", "no", "--skip-tests must be true or false"),
        ("exclude", 5, "--exclude must be a path or a list"),
        ("format", "excel", "--format must be one of"),
    ],
)
def test_a_wrong_type_is_refused_from_python_and_from_a_file(tmp_path, name, value, wanted):
    with pytest.raises(streamproc.StreamprocError, match=wanted):
        streamproc.analyze(WORKED / "log.csv", **{name: value})
    (tmp_path / "bad.toml").write_text(
        f"{name} = {str(value).lower() if value is True else repr(value)}"
    )
    assert wanted in run("status", "--config", tmp_path / "bad.toml", check=False).stderr


def test_python_may_give_the_objects_that_it_has():
    assert Model(peaks=np.int64(3), sigma=5).agreed() == Model(peaks=3, sigma=5.0).agreed()
    options = Input(source=1, since=date(2024, 1, 8), where="a=b", exclude="ids.txt")
    assert options == Input(source="1", since="2024-01-08", where=("a=b",), exclude=Path("ids.txt"))
    assert Study(subscribers=np.array([7, 8])).subscribers == ("7", "8")
