"""A contact's direction, duration and offset."""

import io
import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from streamproc.errors import StreamprocError
from streamproc.reading import EventReader, as_events, read_log
from streamproc.reading.files import log as log_module
from streamproc.settings import Input

T = 1704708000  # 8 January 2024, 10:00 UTC
JULY = T + 182 * 86_400
CASES = Path(__file__).parent / "cases"


def event(source="a", target="b", time=T, **more):
    return {"source": source, "target": target, "time": time, **more}


@pytest.fixture
def both(read, feed):
    """Reads events as a CSV file and as a feed, which must agree, and gives some columns."""

    def both(events, columns, timezone="UTC", **options):
        text = [{key: str(value) for key, value in one.items()} for one in events]
        log = read(pl.DataFrame(text).write_csv(), timezone, **options)
        found = feed(*events, timezone=timezone, **options)
        assert_frame_equal(log.table, found.table)
        assert [(line - 2, reason) for line, reason in log.rejects] == found.rejects
        return found.table[columns.split()].rows(), found.rejects

    return both


def test_a_contact_goes_from_source_to_target(both):
    events = [event("a", "b"), event("b", "a")]
    assert both(events, "a b direction") == ([("a", "b", 1), ("a", "b", 2)], [])


def test_two_recipients_have_no_direction(feed):
    found = feed(event("b", ["a", "c", "b"]), event("unknown", ["x", "y"]))
    expected = [("a", "b", 2), ("a", "c", 0), ("b", "c", 1), ("x", "y", 0)]
    assert sorted(found.table["a", "b", "direction"].rows()) == expected


def test_direction_follows_the_people_when_pseudonyms_change_their_order(feed, tmp_path):
    (tmp_path / "key").write_text("0123456789abcdef")
    found = feed(*(event("hub", number) for number in range(20)), pseudonym_key=tmp_path / "key")
    rows = found.table["a", "b", "direction"].rows()
    assert {direction for _, _, direction in rows} == {1, 2}
    assert len({a if direction == 1 else b for a, b, direction in rows}) == 1


def test_incoming_rows_go_the_other_way(both):
    events = [event(way=way) for way in ("Incoming", "Outgoing", "missed")]
    rows, _ = both(events, "direction", incoming="way=incoming or way=missed")
    assert rows == [(2,), (1,), (2,)]


def test_an_incoming_test_that_no_row_passes_is_refused(read):
    with pytest.raises(StreamprocError, match=r"No row passes --incoming.*'In', 'Out'"):
        read(f"from,to,time,way\na,b,{T},In\na,b,{T},Out\n", incoming="way=Incoming")


def test_durations(both):
    known = {90: 90, "0:01:30": 90, "1:30": 90, 12.9: 12, "12,5": 12, 0: 0, "25:00:00": 90_000}
    unknown = dict.fromkeys(["", "NULL", -1, "-"])
    events = [event(length=cell) for cell in [*known, *unknown, "1 min", "1,234", T]]
    rows, rejects = both(events, "duration", duration="length")
    assert rows == [(seconds,) for seconds in (known | unknown).values()]
    assert rejects == [(index, "bad_duration") for index in (11, 12, 13)]


def test_a_point_that_may_mark_thousands_is_refused(read):
    def durations(*cells):
        log = "from;to;time;length\n" + "".join(f"a;b;{T};{cell}\n" for cell in cells)
        return read(log, duration="length").table["duration"].to_list()

    with pytest.raises(StreamprocError, match="thousands"):
        durations("1.250", "45")
    assert durations("1.250", "45.000", "0") == [1, 45, 0]
    assert durations("1.250", "45", "0.5") == [1, 45, 0]


def test_typed_durations(read):
    records = [event(length=timedelta(seconds=90)), event(length=None)]
    assert read(pl.DataFrame(records), duration="length").table["duration"].to_list() == [90, None]
    found = EventReader(Input(duration="length"), "UTC").read_records(records, T)
    assert found.contacts["duration"].to_list() == [90, None]


def test_a_zone_column_gives_each_contact_its_offset(both):
    zones = ["Europe/Paris", "-03:30", "UTC+2", "", "Mars/Olympus", "120"]
    events = [event(tz=zone) for zone in zones] + [event(time=JULY, tz="Europe/Paris")]
    rows, rejects = both(events, "second offset", "Asia/Tokyo", timezone_column="tz")
    assert rows == [(T, 60), (T, -210), (T, 120), (T, None), (JULY, 120)]
    assert rejects == [(4, "bad_zone"), (5, "bad_zone")]


def test_a_wall_clock_time_is_in_its_rows_zone_unless_another_is_stated(both):
    events = [event(time="2024-01-08 10:00", tz=zone) for zone in ("Europe/Paris", "+02:00", "")]
    options = {"timezone": "Asia/Tokyo", "timezone_column": "tz"}
    rows, _ = both(events, "second offset", **options)
    assert rows == [(T - 3600, 60), (T - 7200, 120), (T - 9 * 3600, None)]
    rows, _ = both(events, "second offset", input_timezone="UTC", **options)
    assert rows == [(T, 60), (T, 120), (T, None)]


def test_own_offsets(both, read):
    times = ["2024-01-08T06:30:00-03:30", "8 Jan 2024 05:00 EST", "2024-01-08T10:00:00Z", T]
    rows, _ = both([event(time=time) for time in times], "second offset", own_offsets=True)
    assert rows == [(T, -210), (T, -300), (T, 0), (T, None)]
    events = [event(time="07|01|2024 23:00 -1100"), event(time="09|01|2024 00:00 +1400")]
    rows, _ = both(events, "second offset", own_offsets=True, time_format="%d|%m|%Y %H:%M %z")
    assert rows == [(T, -660), (T, 840)]
    table = pl.DataFrame([event(time=datetime.fromtimestamp(JULY, UTC))])
    table = table.with_columns(pl.col("time").dt.convert_time_zone("Europe/Paris"))
    assert read(table, own_offsets=True).table["second", "offset"].rows() == [(JULY, 120)]


def test_the_owner_is_the_other_end(both):
    events = [{"number": "07700 900002", "time": T}]
    options = {"owner": "07700900001", "phone_region": "GB"}
    pair = "+447700900001", "+447700900002"
    assert both(events, "a b direction", target="number", **options) == ([(*pair, 1)], [])
    assert both(events, "a b direction", source="number", **options) == ([(*pair, 2)], [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"duration": "durration"}, "no 'durration' column.*with --duration"),
        ({"duration": "note"}, r"unreadable.*\n.*duration 'hello'"),
        ({"duration": "duration_ms"}, "takes seconds"),
        ({"incoming": "way=in"}, "no 'way' column.*with --incoming"),
        ({"timezone_column": "tz"}, "no 'tz' column.*with --timezone-column"),
        ({"timezone_column": "note", "timezone": None}, "Give --timezone"),
        ({"timezone_column": "note", "own_offsets": True}, "not both"),
        ({"own_offsets": True}, "No time states an offset"),
        ({"owner": "me"}, "both ends"),
        ({"owner": "me", "source": "from", "target": "to"}, "Leave out --source or --target"),
    ],
)
def test_a_mistaken_option_is_refused(read, options, message):
    with pytest.raises(StreamprocError, match=message):
        read(f"from,to,time,note,duration_ms\na,b,{T},hello,1500\n", **options)


@pytest.mark.parametrize(
    ("files", "name", "expected"),
    [
        ("asterisk.csv", "asterisk", {("201", "203", 1, 55)}),
        ("flowkit.csv", "flowkit", {("ann", "bo", 1, 12)}),
        ("phones", "bandicoot", {("ann", "bo", 1, None), ("bo", "cy", 1, 0)}),
    ],
)
def test_a_known_format_sets_direction_and_duration(read, files, name, expected):
    assert set(read(CASES / files, format=name).table.drop("second").rows()) == expected


def test_cucm_and_freeswitch_have_durations(read):
    names = "dateTimeOrigination,callingPartyNumber,finalCalledPartyNumber,dateTimeConnect,duration"
    cucm = read(f"{names}\n{T},202,201,{T},55\n", format="cucm")
    freeswitch = read(
        f"Bo,202,201,default,{T},{T},{T},60,55,NORMAL_CLEARING\n", format="freeswitch"
    )
    assert cucm.table.rows() == freeswitch.table.rows() == [("201", "202", T, 2, 55)]


def test_a_bandicoot_log_from_a_pipe_needs_its_owner(read, monkeypatch):
    def piped(**options):
        content = io.BytesIO((CASES / "phones/ann.csv").read_bytes())
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(content))
        return read(["-"], format="bandicoot", **options)

    with pytest.raises(StreamprocError, match="--owner"):
        piped()
    assert piped(owner="ann").contacts == [("ann", "bo", T)]


@pytest.mark.parametrize("in_memory", [0, 100])
def test_attributes_survive_sorting_and_replay(tmp_path, monkeypatch, feed, in_memory):
    monkeypatch.setattr(log_module, "SORTED_IN_MEMORY", in_memory)
    files = {
        "bare": [event("y", "x", T + 9, length=None, tz=None)],
        "full": [event("b", ["a", "c"], T, length=90, tz="-03:30")],
    }
    for name, events in files.items():
        (tmp_path / name).write_text("\n".join(map(json.dumps, events)))
    expected = [
        ("a", "b", T, 2, 90, -210),
        ("a", "c", T, 0, 90, -210),
        ("b", "c", T, 1, 90, -210),
        ("x", "y", T + 9, 2, None, None),
    ]
    with read_log(tmp_path, Input(duration="length", timezone_column="tz"), "UTC") as log:
        ordered = pl.concat(log.in_time_order(2))
        for table in (pl.concat(log.batches()), ordered, feed(*as_events(ordered)).table):
            assert (sorted(table.rows()), table.schema) == (expected, log.schema)


def test_a_replayed_event_that_states_no_direction_has_none():
    events = [event(), event(contact_direction=3), event(contact_direction=9), "?"]
    values = [json.dumps(one).encode() for one in events]
    found = EventReader(Input(), "UTC", directed=False).read(values, T)
    assert found.contacts["direction"].to_list() == [0, 3]
    assert [reject.index for reject in found.rejects] == [2, 3]
