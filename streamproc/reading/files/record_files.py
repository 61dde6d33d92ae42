"""Files of records that name their own fields: JSON Lines and Avro containers."""

import re
import shlex
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from streamproc.errors import StreamprocError
from streamproc.reading import fields
from streamproc.reading.files.heading import SAMPLE_ROWS
from streamproc.reading.files.quoting import numbered_lines
from streamproc.reading.files.table import Table
from streamproc.reading.files.text import open_bytes
from streamproc.reading.records import RecordReader, decode_all
from streamproc.reading.rows import MAX_ROW_BYTES, RowOutcome, Rows, as_ints, as_mask
from streamproc.settings import Input

_RECORDS_AT_ONCE = 2**15
_LIST_OF_RECORDS = re.compile(r'"(\w+)"\s*:\s*\[\s*\{')


def json_table(
    name: str, first_lines: list[str], blocks: Callable[[], Iterator[str]], options: Input
) -> Table:
    def read(reader: RecordReader) -> Iterator[Rows]:
        line = 1
        for block in blocks():
            table = numbered_lines(block, line)
            line += table.height
            table = table.filter(pl.col("text").str.contains(r"^\s*[^\s#%\x1a]"))
            rows = reader.from_json(table["text"].to_list(), as_ints(table["line"]))
            too_long = as_mask(table["text"].str.len_bytes() > MAX_ROW_BYTES)
            rows.outcomes[too_long] = RowOutcome.TOO_LONG
            yield rows

    records = decode_all(first_lines[:SAMPLE_ROWS])
    for record in records[:1]:
        if isinstance(record, dict):
            _refuse_envelope(name, first_lines[0], dict(_leaves(record)), options)
    return _record_table(name, "JSON Lines", records, read, options)


def avro_table(path: Path, name: str, options: Input) -> Table:
    try:
        from streamproc.reading.avro import container_records
    except ImportError:
        raise StreamprocError(f"{name} is Avro. Run: pip install 'streamproc[avro]'") from None

    def batches(size: int) -> Iterator[list[Any]]:
        with open_bytes(path, name) as file:
            records = container_records(file)
            try:
                while batch := list(islice(records, size)):
                    yield batch
            except Exception as error:  # Damage shows as many kinds of error.
                if "need to install" in str(error):  # How fastavro names a codec's library.
                    raise StreamprocError(f"Cannot unpack {name}: {error}.") from None
                raise StreamprocError(f"{name} is damaged or cut short. Copy it again.") from None

    def read(reader: RecordReader) -> Iterator[Rows]:
        line = 1
        for records in batches(_RECORDS_AT_ONCE):
            yield reader.from_records(records, np.arange(line, line + len(records)))
            line += len(records)

    return _record_table(name, "Avro", next(batches(SAMPLE_ROWS), []), read, options)


def refuse_json_document(name: str, head: str) -> None:
    """Refuse JSON that is one array or object, or that is laid out over several lines."""
    if re.match(r"\s*\[\s*[{\]]", head):
        raise _needs_jq(name, ".[]")
    is_long = head.startswith("{") and head.find("\n") > MAX_ROW_BYTES and head.count("\n") == 1
    if is_long or re.match(r'\s*\{ *\n\s*"', head):
        wrapped = _LIST_OF_RECORDS.search(head)
        raise _needs_jq(name, _items_of(wrapped[1]) if wrapped else ".")


def _refuse_envelope(name: str, line: str, leaves: dict[str, Any], options: Input) -> None:
    """Refuse a first line that lacks a role, and has events in a list or a string instead."""
    wanted = fields.wanted_fields(options)
    if set(wanted) & set(fields.CORE) <= set(fields.find_columns(wanted, list(leaves))):
        return
    for path, value in leaves.items():
        if isinstance(value, str) and isinstance(decode_all([value])[0], dict):
            steps = "".join(f'."{step}"' for step in path.split("."))
            raise _needs_jq(name, f"{steps} |= fromjson", f"has JSON inside the string {path!r}")
    has_no_role = not fields.find_columns(wanted, list(leaves)).keys() & {"source", "target"}
    if has_no_role and (wrapped := _LIST_OF_RECORDS.search(line)):
        raise _needs_jq(name, _items_of(wrapped[1]))


def _items_of(key: str) -> str:
    return f'.. | objects | ."{key}" | arrays[]'


def _needs_jq(
    name: str, program: str, problem: str = "is JSON, but not one event on each line"
) -> StreamprocError:
    return StreamprocError(f"{name} {problem}. Convert it with: jq -c {shlex.quote(program)}")


def _record_table(
    name: str,
    kind: str,
    first: list[Any],
    read: Callable[[RecordReader], Iterator[Rows]],
    options: Input,
) -> Table:
    """A table whose fields are checked against its first records, and found anew in each."""
    checker = RecordReader(options)
    records = [one for one in first if isinstance(one, dict)]
    for keys in filter(checker.is_ambiguous, map(list, records)):
        fields.refuse_two_candidates(name, checker.fields, keys)
    flat = [dict(_leaves(record)) for record in records]
    names = list(dict.fromkeys(key for record in flat for key in record))
    columns = fields.choose_columns(name, checker.fields, names, options) if records else {}
    chosen = {role: names[index] for role, index in columns.items()}
    reader = RecordReader(options, likely=chosen)
    sample = {
        key: [str(one[key]) for one in flat if one.get(key) is not None] for key in names[:200]
    }
    return Table(name, kind, chosen, sample, lambda: read(reader))


def _leaves(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 16:
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
