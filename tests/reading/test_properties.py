"""What holds for any input."""

import csv
import gzip
import io
import json
from contextlib import suppress
from unittest.mock import patch

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from streamproc.errors import StreamprocError
from streamproc.reading import as_events
from streamproc.reading.files import text

T = 1704708000
PIECES = [
    *("source", "target", "time", "a", "b", "Ann@x.org", "<b@y.org>", "unknown", "-1"),
    *("1704708000", "184", "1e400", ".5", "2024-01-08", "03/01/2024", "25/01/2024", "10:00"),
    *(":00", "20240108", "1000", "+01:00", "PM", "Jan", '""', '{"source":"a",'),
    *("sip:", "tel:", "201", "+447700900001", "Bo (201)"),
    *("source,target,time\n", "a,b,1704708000\n"),
    *"TZ@Éİ٣,;|\"#%{}[]()<>~=&':\\ \t\n\r\0\x1a\u0301\ufeff\u2028",
]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map("".join) | st.text(max_size=6)
scalars = texts | st.integers() | st.floats() | st.booleans() | st.none()
anything = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner))
ids = st.sampled_from(["a", "b", 7]) | texts | st.lists(texts, max_size=3) | anything
written = st.sampled_from(
    ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%Y%m%dT%H%M+01:00", "%Y%m%d%H%M", "%a %b %d %X %Y"]
)
moments = st.integers(0, 1_800_000_000)
times = moments | st.builds(lambda t, form: t.strftime(form), st.datetimes(), written) | anything
events = st.fixed_dictionaries({"source": ids, "target": ids, "time": times})
values = events.map(lambda event: json.dumps(event).encode()) | st.binary(max_size=20) | st.none()
starts = st.sampled_from([b"", b"", b"PAR1", b"PK\x03\x04", b"\x1f\x8b", b"\xff\xfe", b"x\x9c"])
files = st.one_of(
    st.lists(texts, max_size=12).map(lambda parts: "".join(parts).encode()),
    st.builds(bytes.__add__, starts, st.binary()),
    st.lists(values.filter(bool), max_size=4).map(b"\n".join),
)
layouts = st.sampled_from([None, None, None, "asterisk", "cucm", "bandicoot"])


@settings(max_examples=300)
@given(files, layouts, st.booleans())
def test_any_file_is_accounted_for_or_refused(read, content, layout, compressed):
    with suppress(StreamprocError):  # The fixture checks the account.
        log = read(gzip.compress(content) if compressed else content, format=layout)
        assert log.rows <= len(content)


@settings(max_examples=60)
@given(st.data())
def test_a_damaged_parquet_file_or_workbook_is_read_or_refused(read, data):
    frame, file = pl.DataFrame({"source": ["a"], "target": ["b"], "time": [T]}), io.BytesIO()
    (frame.write_parquet if data.draw(st.booleans()) else frame.write_excel)(file)
    content = bytearray(file.getvalue())
    content[data.draw(st.integers(0, 5000)) % len(content)] ^= data.draw(st.integers(1, 255))
    with suppress(StreamprocError):
        assert read(bytes(content)).rows <= len(content)


@settings(max_examples=120)
@given(st.lists(values, max_size=6))
def test_a_batch_equals_one_at_a_time(feed, batch):
    together, alone = feed(*batch), [feed(value) for value in batch]
    assert together.contacts == sorted(row for one in alone for row in one.contacts)
    assert together.rejects == [(at, why) for at, one in enumerate(alone) for _, why in one.rejects]
    assert all(bool(one.contacts) != bool(one.rejects) for one in alone)


@settings(max_examples=200)
@given(st.lists(texts, min_size=2, max_size=4), moments)
def test_clean_contacts_stay_as_they_are(feed, people, second):
    event = {"source": people[0], "target": people[1:], "time": second}
    first = feed(event, time_origin="1970-01-01")
    again = feed(*as_events(first.raw.contacts))
    assert (sorted(again.table.rows()), again.rejects) == (sorted(first.table.rows()), [])


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.text('x ,;|\t"\n#', max_size=8), st.text('b,;"', max_size=4)), max_size=6
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([5, 40, 2**20]),
)
def test_what_the_csv_module_writes_is_read_back(read, rows, separator, block):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator)
    writer.writerow(["source", "note", "target", "time"])
    writer.writerows(["a", note, "b" + name, T] for note, name in rows)
    with patch.object(text, "BLOCK_BYTES", block):
        assert read(file.getvalue()).contacts == sorted(("a", "b" + name, T) for _, name in rows)
