"""The rules that turn rows into contacts, for files and events alike."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from streamproc.arrays import Ints, Mask
from streamproc.errors import StreamprocError
from streamproc.reading.conditions import parse_test
from streamproc.reading.formats import format_of
from streamproc.reading.rows import RowOutcome, Rows, as_mask, mark, merge
from streamproc.reading.values.directions import (
    Direction,
    Directions,
    read_directions,
    reversed_directions,
)
from streamproc.reading.values.durations import names_another_unit, read_durations
from streamproc.reading.values.ids import IdRules
from streamproc.reading.values.offsets import LARGEST_OFFSET, NO_OFFSET, RowZones
from streamproc.reading.values.participants import find_pairs
from streamproc.reading.values.times import TimeReader, time_range
from streamproc.reading.values.written import DayOrder
from streamproc.settings import Input, flag

CONTACTS = pl.Schema(
    {
        "a": pl.String(),
        "b": pl.String(),
        "second": pl.Int64(),
        "direction": pl.UInt8(),
        "duration": pl.UInt32(),
        "offset": pl.Int16(),
    }
)
_ALWAYS = ("a", "b", "second", "direction")


def contacts_schema(columns: Iterable[str]) -> pl.Schema:
    """The columns that every table of contacts has, and those of the others that are named."""
    kept = {*_ALWAYS, *columns}
    return pl.Schema({name: kind for name, kind in CONTACTS.items() if name in kept})


def with_schema(contacts: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """A table with just these columns. Those that it lacks are null."""
    for name in schema.keys() - contacts.columns:
        contacts = contacts.with_columns(pl.lit(None, schema[name]).alias(name))
    return contacts[schema.names()]


class RowValues(NamedTuple):
    """What each row says, apart from its ids."""

    seconds: Ints
    has_time: Mask
    directions: Directions
    optional: dict[str, pl.Series]  # `duration` and `offset`, if any row has one.


class Rules:
    """Applied in two steps, `choose` and then `contacts`, which both fill in the rows' outcomes.

    Parameters
    ----------
    options
        The input settings.
    timezone
        Where the people live.
    directed
        False if a row that states no direction has none.
    """

    def __init__(self, options: Input, timezone: str | None, directed: bool = True) -> None:
        _check(options, timezone)
        self.options = options
        self._timezone = timezone
        self._ids = IdRules(options)
        self.where = [parse_test("--where", text) for text in options.where]
        self.incoming = [parse_test("--incoming", text) for text in options.incoming]
        self._format = format_of(options)
        self._directed = directed and "direction" not in self._format.optional
        self.since, self.until = time_range(options, timezone)
        self.start(DayOrder(), options.time or "")

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the pseudonym key from its file, so the key is never pickled."""
        files: dict[str, Any] = {}
        for name in "exclude", "pseudonym_key":
            if isinstance(path := getattr(self.options, name), Path):
                if not path.is_file():
                    raise StreamprocError(f"With --scheduler, {flag(name)} cannot be a pipe.")
                files[name] = path.resolve()
        return Rules, (replace(self.options, **files), self._timezone, self._directed)

    def start(self, order: DayOrder, column: str) -> None:
        """Begin a column of times, given its name and what is known of its day and month."""
        self._times = TimeReader(self.options, self._timezone, order, column)

    def choose(self, rows: Rows, now: float) -> RowValues:
        """Apply every rule but those about ids."""
        cells = rows.cells
        for test in (*self.where, *self.incoming):
            for one in (one for one in test.alternatives if not one.value.isascii()):
                mark(rows.outcomes, cells[one.role].str.contains("\ufffd"), RowOutcome.ENCODING)
        for test in self.where:
            _filter(rows, ~test.passes(cells), test.option)
        zones = RowZones(cells["zone"]) if "zone" in cells else None
        seconds, faults, offsets = self._times.read(cells["time"], now, zones)
        merge(rows.outcomes, faults)
        if self.options.since:
            _filter(rows, seconds < self.since, "--since")
        if self.options.until:
            _filter(rows, seconds >= self.until, "--until")
        for role, pattern, outcome in self._format.rejects:
            mark(rows.outcomes, cells[role].fill_null("").str.contains(pattern), outcome)
        optional = {"duration": self._durations(rows), "offset": _offsets(rows, offsets)}
        known = {
            name: column
            for name, column in optional.items()
            if column is not None and column.null_count() < len(column)
        }
        return RowValues(seconds, faults == 0, self._directions(rows), known)

    def _directions(self, rows: Rows) -> Directions:
        if self.incoming:
            incoming = np.all([test.passes(rows.cells) for test in self.incoming], axis=0)
            rows.effects["--incoming"] += int(incoming.sum())
            return np.where(incoming, Direction.BACKWARD, Direction.FORWARD).astype(np.uint8)
        if "direction" in rows.cells:
            return read_directions(rows.cells["direction"])
        default = Direction.FORWARD if self._directed else Direction.UNKNOWN
        if (stated := rows.cells.get("contact_direction")) is None:
            return np.full(len(rows), default, np.uint8)
        codes = stated.cast(pl.UInt8, strict=False).fill_null(default.value).to_numpy()
        mark(rows.outcomes, codes > Direction.BOTH, RowOutcome.MALFORMED)
        return codes

    def _durations(self, rows: Rows) -> pl.Series | None:
        cells = rows.cells.get("duration", rows.cells.get("contact_duration"))
        if cells is None:
            return None
        seconds, unreadable = read_durations(cells)
        if self.options.duration:  # A known format's odd duration does not cost the contact.
            mark(rows.outcomes, unreadable, RowOutcome.BAD_DURATION)
        return seconds

    def contacts(self, rows: Rows, values: RowValues) -> Iterator[pl.DataFrame]:
        """Tables of contacts with their lines. The outcomes are final once the last is taken."""
        for pairs in find_pairs(
            rows.cells["source"], rows.cells["target"], rows.outcomes, self._ids
        ):
            used, one, other, directed = pairs
            in_order = one < other
            directions = values.directions[used] * directed
            directions = np.where(as_mask(in_order), directions, reversed_directions(directions))
            yield pl.DataFrame(
                [
                    one.zip_with(in_order, other).alias("a"),
                    other.zip_with(in_order, one).alias("b"),
                    pl.Series("second", values.seconds[used]),
                    pl.Series("direction", directions),
                    *(column[used].alias(name) for name, column in values.optional.items()),
                    pl.Series("line", rows.lines[used]),
                ]
            )


def _filter(rows: Rows, unwanted: Mask, option: str) -> None:
    rows.effects[option] += int((unwanted & (rows.outcomes == RowOutcome.USED)).sum())
    mark(rows.outcomes, unwanted, RowOutcome.FILTERED)


def _offsets(rows: Rows, minutes: Ints | None) -> pl.Series | None:
    if minutes is not None:
        has_offset = minutes != NO_OFFSET
        rows.effects["--own-offsets"] += int(has_offset.sum())
        return pl.Series(minutes).cast(pl.Int16, strict=False).set(pl.Series(~has_offset), None)
    if "contact_offset" not in rows.cells:
        return None
    stated = rows.cells["contact_offset"].cast(pl.Int16, strict=False)
    mark(rows.outcomes, ~stated.is_between(-LARGEST_OFFSET, LARGEST_OFFSET), RowOutcome.BAD_ZONE)
    return stated


def _check(options: Input, timezone: str | None) -> None:
    """Refuse options that would give wrong hours or durations, whatever the rows hold."""
    if options.format == "asterisk" and not options.input_timezone and timezone != "UTC":
        raise StreamprocError(
            "Asterisk writes UTC if cdr.conf has usegmtime=yes, as its sample does, and otherwise "
            "the server's local time. Give --input-timezone UTC, or the server's zone, "
            "beside --timezone."
        )
    if (options.own_offsets or options.timezone_column) and timezone is None:
        raise StreamprocError(
            "Give --timezone too. It is the zone of dates, and of contacts that state none."
        )
    if options.duration and names_another_unit(options.duration):
        raise StreamprocError(
            f"--duration takes seconds, and {options.duration!r} is named for another unit. "
            "Convert it to a column of seconds, or leave out --duration."
        )
