"""From the table of ties to messages, and back."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from streamproc import analyze
from streamproc.basis import BUILT_IN
from streamproc.engine.messages import TIE_TOPICS, table_of, tie_messages
from streamproc.engine.shard import Changes
from streamproc.maths.contacts import Contacts
from streamproc.measures import Inputs, measures
from streamproc.settings import Model
from streamproc.ties.stored import Ties
from streamproc.ties.table import table_schema
from tests.compare import BASIS, simulated


@pytest.fixture(scope="module")
def result():
    return analyze(simulated(200, 8), timezone="UTC", basis=BASIS, skip_tests=True)


def values_of(table, basis):
    changes = Changes(table, gone=pl.Series(dtype=pl.String))
    return {message.topic: message.values for message in tie_messages(changes, basis)}


def test_the_table_has_the_declared_types(result):
    schema = table_schema(result.basis.names)
    assert result.table.select(schema.names()).schema == schema


@pytest.mark.parametrize("rows", [0, 200])
def test_the_topics_give_the_table_back(result, rows):
    table = result.table.select(table_schema(result.basis.names).names()).head(rows)
    assert_frame_equal(table_of(values_of(table.reverse(), result.basis), result.basis), table)


def test_topics_that_disagree_give_no_table(result):
    values = values_of(result.table, result.basis)
    assert table_of(values, BUILT_IN) is None
    for topic in TIE_TOPICS:
        assert table_of(values | {topic: values[topic][1:]}, result.basis) is None


def test_a_measure_is_null_where_a_message_lacks_one_of_its_fields(result):
    values = values_of(result.table, result.basis)
    earlier = json.loads(values["multiplexity"][0])
    del earlier["focal_entropy"]
    values["multiplexity"][0] = json.dumps(earlier).encode()
    table = table_of(values, result.basis)
    assert table["entropy"][0] is None
    assert table["layers"][0] == result.table["layers"][0]
    assert_frame_equal(table[1:], result.table.select(table.columns)[1:])


def test_a_measure_that_does_not_declare_the_basis_does_not_read_it():
    """If it did, a swap might leave its old values on a topic."""
    contacts = Contacts(np.array([0, 3]), np.array([0, 86_400, 200_000]))
    ties = Ties.of(pl.Series(["ann\0bo"]), contacts, Model())
    inputs = Inputs(ties.counted, ties.peaks, ties.model, basis=None)
    for measure in measures():
        if not measure.needs_basis:
            assert list(measure.compute(inputs)) == [column.name for column in measure.columns]


def test_a_swap_emits_every_topic_that_depends_on_the_basis(result):
    changes = Changes(result.table, gone=pl.Series(dtype=pl.String), only_layers=True)
    emitted = {message.topic for message in tie_messages(changes, result.basis)}
    other = analyze(simulated(200, 8), timezone="UTC", basis=BUILT_IN, skip_tests=True)
    before, after = values_of(other.table, other.basis), values_of(result.table, result.basis)
    assert emitted == {topic for topic in TIE_TOPICS if before[topic] != after[topic]}
