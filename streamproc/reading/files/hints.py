"""The options that `inspect` suggests."""

import re
import shlex
from collections.abc import Iterator, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import polars as pl

from streamproc.arrays import Ints
from streamproc.reading.fields import candidates, simplified
from streamproc.reading.files.advice import incoming_option
from streamproc.reading.files.log import Log
from streamproc.reading.files.table import Table
from streamproc.reading.values.durations import names_another_unit, read_durations
from streamproc.reading.values.offsets import RowZones
from streamproc.settings import Input

_DURATION = re.compile(r"dur|billsec|length|seconds$|secs$")
_KIND = re.compile(r"type|kind|direction|interaction|status|disposition|channel|outgoing|service")
_ZONE = re.compile(r"zone|^tz|tz$|(utc|gmt)offset")
_STATED_OFFSET = re.compile(r"\d:\d\d(?:[.,]\d+)? ?([+-]\d\d):?(\d\d)?")
_MOST_KINDS = 8
_NIGHT = slice(1, 6)
_BUSY_NIGHT = 0.2  # These five hours would hold 21% if people never slept.
_ENOUGH_CONTACTS = 200
_LEG_SECONDS = 10  # How far apart the two records of one call usually are, at most.
_MANY_SECOND_LEGS = 0.05


def about_contacts(log: Log, week: Ints, ids: pl.Series, merge_within: int) -> Iterator[str]:
    """Signs of a wrong zone, of ids in two spellings, and of calls that are logged twice."""
    night = week[:, _NIGHT].sum() / max(1, week.sum())
    if week.sum() >= _ENOUGH_CONTACTS and night > _BUSY_NIGHT:
        yield (
            f"{night:.0%} of contacts fall between 01:00 and 06:00. "
            "Check --timezone and --input-timezone."
        )
    if ids.str.strip_suffix(".0").n_unique() < len(ids):
        yield "Some ids occur both as 12 and as 12.0, and count as two people. Export them as text."
    if log.contacts and not merge_within:
        contacts = next(log.batches()).unique(["a", "b", "second"]).sort("second")
        gap = pl.col("second").diff().over("a", "b")
        share = contacts.select((gap <= _LEG_SECONDS).sum()).item() / contacts.height
        if share > _MANY_SECOND_LEGS:
            yield (
                f"{share:.0%} of contacts repeat another within {_LEG_SECONDS} seconds. If both "
                "ends or both legs of a call are logged, --merge-within 60 counts them once."
            )


def about_columns(log: Log, options: Input, timezone: str | None) -> Iterator[str]:
    """What the first table holds that no option uses yet."""
    table = next((result.table for result in log.results if result.rows), None)
    if table is None:
        return
    yield from _about_times(table, options, timezone or "UTC")
    # Where a column is named as the caller, the rows already run the right way.
    source = table.columns.get("source", "")
    is_caller = source.lower() != "ego" and candidates("source", None, [source])
    if not (options.incoming or options.format or is_caller) and (advice := incoming_option(table)):
        yield f"If column {source} is the phone's owner, {advice} turns received contacts round."
    filtered = {name for role, name in table.columns.items() if role.startswith("where ")}
    for name, cells in table.sample.items():
        roles = {role.split()[0] for role, column in table.columns.items() if column == name}
        values = pl.Series(cells, dtype=pl.String).str.strip_chars()
        values = values.filter(values != "")
        if values.is_empty() or roles - {"where", "duration"}:
            continue
        if "duration" in roles or _DURATION.search(simplified(name)):
            if "duration" not in table.columns and _holds_seconds(name, values):
                yield f"Column {name} holds durations. --duration {shlex.quote(name)} adds them up."
            if name not in filtered:
                test = shlex.quote(f"{name}>0")
                yield f"--where {test} leaves out missed calls, and rows with no duration."
        elif _ZONE.search(simplified(name)) and not RowZones(values).unreadable.any():
            if "offset" not in log.schema:
                yield f"--timezone-column {shlex.quote(name)} puts each contact in its own zone."
        elif name not in filtered and (kinds := _kinds(name, values)):
            test = shlex.quote(f"{name}={kinds[0]}")
            yield f"Column {name} holds kinds ({', '.join(kinds)}). --where {test} keeps one."


def _about_times(table: Table, options: Input, zone: str) -> Iterator[str]:
    time = table.columns.get("time", "")
    cells = table.sample.get(time, ())
    offsets = {"".join(found.groups("00")) for found in map(_STATED_OFFSET.search, cells) if found}
    # Summer and winter time in --timezone are no reason.
    local = {f"{datetime(2024, month, 1, tzinfo=ZoneInfo(zone)):%z}" for month in (1, 7)}
    if (
        len(offsets) > 1
        and offsets - local
        and not (options.own_offsets or options.timezone_column)
    ):
        yield "The times state several offsets. --own-offsets gives each contact its own hour."
    is_debezium = re.match(r"(payload\.)?after\.", time) and all(map(str.isdigit, cells))
    if is_debezium and not options.time_format:
        yield (
            "Debezium writes a DATETIME column as a number that counts the wall clock, not UTC. "
            f"If {time} is one, give --time-format local-epoch."
        )


def _holds_seconds(name: str, values: pl.Series) -> bool:
    seconds, unreadable = read_durations(values)
    return not (names_another_unit(name) or unreadable.any()) and seconds.count() > 0


def _kinds(name: str, values: pl.Series) -> Sequence[str]:
    """A column's distinct values, if they look like kinds of contact."""
    kinds = values.unique(maintain_order=True).to_list()
    are_words = values.str.contains(r"^\pL[\pL _-]{0,30}$").all()
    repeats = len(kinds) > 1 and len(values) >= 2 * len(kinds)
    is_kind = _KIND.search(simplified(name)) or (are_words and repeats)
    return kinds if is_kind and len(kinds) <= _MOST_KINDS else []
