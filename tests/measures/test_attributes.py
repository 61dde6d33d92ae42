"""Direction, duration and offset: how reports merge, and the columns that they give."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamproc import Processor
from streamproc.basis import BUILT_IN
from streamproc.engine import records
from streamproc.engine.frames import ContactBatch
from streamproc.settings import Model
from streamproc.ties.gather import Gatherer, keyed
from streamproc.ties.stored import Ties
from streamproc.ties.table import describe
from tests import reference
from tests.compare import BASIS, assert_same_ties, batch_ties
from tests.measures.events import OPTIONS, reported_twice, shuffled_and_doubled

DIRECTIONS = [set(), {"a to b"}, {"b to a"}, {"a to b", "b to a"}]
SCHEMA = {
    "b": pl.String,
    "second": pl.Int64,
    "direction": pl.UInt8,
    "duration": pl.UInt32,
    "offset": pl.Int16,
}
reports = st.tuples(
    st.sampled_from("bcd"),
    st.sampled_from([1_711_842_000, 1_711_927_000, 2**32 - 9]).flatmap(
        lambda second: st.integers(second, second + 8)
    ),
    st.integers(0, 3),
    st.none() | st.sampled_from([0, 1, 62, 63, 20_000, 2**32 - 1]),
    st.none() | st.sampled_from([-1439, -210, 0, 345, 1439]),
)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.lists(reports, min_size=1), st.integers(2, 5)), min_size=1, max_size=3),
    st.sampled_from([0, 1, 3]),
)
def test_attributes_survive_frames_and_records_and_merge_as_defined(batches, gap):
    model = Model(timezone="Europe/Helsinki", merge_within=gap)
    gatherer = Gatherer()
    by_tie = {}
    for rows, width in batches:  # A batch may lack the last columns.
        table = pl.DataFrame(rows, SCHEMA, orient="row")[:, :width].with_columns(a=pl.lit("a"))
        gatherer.add(ContactBatch.decode(ContactBatch(keyed(table), (), 0).encode()).contacts)
        for row in table.iter_rows(named=True):
            known = DIRECTIONS[row.get("direction", 0)], row.get("duration"), row.get("offset")
            by_tie.setdefault(row["b"], []).append((row["second"], *known))
    found = []
    for keys, contacts in gatherer.parts(2):
        ties = Ties.of(keys, contacts, model)
        found += describe(records.decode(keys, records.encode(ties), model), model, BUILT_IN).rows(
            named=True
        )
    assert [tie["b"] for tie in found] == sorted(by_tie)
    for tie in found:
        contacts = reference.counted_contacts(by_tie[tie["b"]], gap)
        expected = reference.attribute_columns(contacts, model.zone)
        assert {column: tie[column] for column in expected} == expected


@pytest.mark.parametrize("merge_within", [0, 5])
def test_shuffled_and_doubled_events_give_the_batch_s_ties(merge_within):
    events = reported_twice(150, 8)
    options = OPTIONS | {
        "timezone": "Europe/Helsinki",
        "window": "6w",
        "merge_within": merge_within,
    }
    expected = batch_ties(events, **options)
    assert expected["duration_seconds"].sum() > 0
    mixed = shuffled_and_doubled(events)
    assert_same_ties(batch_ties(mixed, **options), expected)
    with Processor(basis=BASIS, **options) as processor:
        for part in mixed.iter_slices(len(mixed) // 12):
            processor.process(part)
        assert_same_ties(processor.ties(), expected)


def test_a_repeat_changes_a_tie_only_if_it_adds_to_the_contact():
    call = {"source": "ann", "target": "bo", "time": "2024-01-08T10:00:00Z"}
    with Processor(timezone="UTC", **OPTIONS) as processor:

        def changed(**fields):
            ties = processor.process(call | {"duration": None, "zone": None} | fields).ties
            return ties.select("contacts", "a_to_b", "b_to_a", "duration_seconds").rows()

        assert changed() == [(1, 1, 0, None)]
        assert changed() == []
        assert changed(duration=30) == [(1, 1, 0, 30)]
        assert changed(duration=20) == []
        assert changed(source="bo", target="ann") == [(1, 1, 1, 30)]
        assert changed(zone="+02:00") == [(1, 1, 1, 30)]
        assert changed(zone="+03:00") == []
