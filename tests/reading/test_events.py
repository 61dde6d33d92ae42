"""Events of a feed, and of the Python API."""

import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamproc.reading import EventReader
from streamproc.settings import Input

T = 1704708000
GOOD = {"source": "a", "target": "b", "time": T}


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        *((bad, "malformed") for bad in (None, b"", b"{", b"[]", b"7", b"\xff", b"[" * 100_000)),
        (b'{"source": "\\ud800", "target": "b", "time": 1704708000}', "malformed"),
        (b'{"source": "a", "time": 1704708000}', "missing_field"),
        (GOOD | {"note": "x" * 2**20}, "too_long"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_event_spares_its_neighbours(feed, value, reason):
    found = feed(GOOD, value, GOOD)
    assert (found.contacts, found.rejects) == ([("a", "b", T)] * 2, [(1, reason)])


def test_no_depth_of_nesting_stops_a_batch(feed):
    template = json.dumps(GOOD).replace('"b"', "%s")
    deep = [(template % ("[" * depth + "]" * depth)).encode() for depth in range(800, 1600)]
    found = feed(*deep, GOOD)
    assert (found.contacts, len(found.rejects)) == ([("a", "b", T)], len(deep))


def test_each_event_may_use_any_of_the_usual_names(feed):
    other = {"Caller": "b", "callee": "a", "timeStamp": T, "type": "call"}
    assert feed(GOOD, other).contacts == [("a", "b", T)] * 2


def test_fields_are_mapped_by_path(feed):
    nested = {"call": {"from": "a", "to": ["b"]}, "at": T, "source": "the switch"}
    flat = {"call.from": "a", "call.to": "b", "at": T}
    found = feed(nested, flat, {"call": 3}, GOOD, source="call.from", target="call.to", time="at")
    assert found.contacts == [("a", "b", T)] * 2
    assert found.rejects == [(2, "missing_field"), (3, "missing_field")]


def test_a_detail_names_the_limit_and_no_id(feed):
    (reject,) = feed(GOOD | {"source": "secret" * 50}).raw.rejects
    assert "256 bytes" in reject.detail
    assert "secret" not in reject.detail


def test_an_empty_batch_has_the_columns_of_contacts(feed):
    assert feed().raw.contacts.schema == feed(GOOD).raw.contacts.schema


def test_records_may_hold_datetimes_and_numpy_values():
    times = [datetime(2024, 1, 8, 11), datetime.fromtimestamp(T, UTC), np.int64(T), pd.NaT]
    records = [{"source": np.int64(1), "target": ("b",), "time": time} for time in times]
    found = EventReader(Input(), "Europe/Paris").read_records([*records, "text"], T)
    assert found.contacts.rows() == [("1", "b", T, 1)] * 3
    assert [reject[:2] for reject in found.rejects] == [(3, "bad_time"), (4, "malformed")]


def test_a_frame_of_records():
    frame = pl.DataFrame([GOOD, GOOD | {"target": "a"}])
    for records in (frame, frame.to_pandas()):
        found = EventReader(Input(), "UTC").read_records(records, T)
        assert (found.contacts.rows(), found.rejects[0][:2]) == ([("a", "b", T, 1)], (1, "self"))
