"""The schemas, the examples and the manual's table of columns, against the declarations."""

import json

import jsonschema
import pytest

from tests.measures.published import ROOT, declared_files, examples, json_schema

ADVICE = "Run `python -m tests.measures.published`."


@pytest.mark.parametrize("path", declared_files())
def test_the_file_says_what_is_declared(path):
    assert (ROOT / path).read_text() == declared_files()[path], ADVICE


def test_the_examples_are_what_is_emitted_and_fit_their_schemas():
    for topic, message in examples().items():
        jsonschema.validate(message, json_schema(topic) | {"additionalProperties": False})
        published = json.loads((ROOT / f"topics/examples/{topic}.json").read_text())
        assert list(published) == list(message), ADVICE
