"""What a log holds and how it was read, so that a mistake shows before any analysis."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from streamproc.arrays import Ints
from streamproc.reading.fields import simplified
from streamproc.reading.files.log import Log
from streamproc.reading.files.result import TableResult
from streamproc.reading.values.times import unix_unit
from streamproc.settings import Input
from streamproc.units import HOURS
from streamproc.zones import local_hours

_BUSIEST = 10
_MOST_KINDS = 8
_DURATION = re.compile(r"dur|billsec|length|seconds$|secs$")
_KIND = re.compile(r"type|kind|direction|interaction|status|disposition|channel|outgoing|service")
_NIGHT = slice(1, 6)
_BUSY_NIGHT = 0.2  # These five hours would hold 21% if people never slept.
_ENOUGH_CONTACTS = 200


def summarise(log: Log, options: Input, timezone: str | None) -> dict[str, Any]:
    """The result of `streamproc inspect --json`. Duplicate contacts are counted each time."""
    zone = timezone or "UTC"
    ties, week, span = _count(log, zone)
    people = (
        pl.concat([ties.select(id=end, contacts="contacts") for end in ("a", "b")])
        .group_by("id")
        .agg(contacts=pl.col("contacts").sum(), ties=pl.len())
    )
    busiest = people.sort("contacts", "id", descending=[True, False]).head(_BUSIEST)
    strays = [second for part in log.parts for second in part.stray_span or ()]
    return {
        "files": [_file(part, options) for part in log.parts],
        "timezone": timezone,
        "input_timezone": options.input_timezone or timezone,
        **vars(log.tally),
        "contacts": log.contacts,
        "people": people.height,
        "ties": ties.height,
        "span": _span(span, timezone),
        "strays": _span(strays, timezone),
        "busiest": busiest.to_dicts(),
        "week": week,
        "hints": list(_hints(log, np.array(week), people["id"])),
    }


def _count(log: Log, zone: str) -> tuple[pl.DataFrame, list[list[int]], list[int]]:
    """Contacts by tie and by weekday and hour, and the ends of each batch's span."""
    counted = [pl.DataFrame(schema={"a": pl.String, "b": pl.String, "contacts": pl.Int64})]
    week, ends = np.zeros(HOURS, np.int64), []
    for batch in log.batches():
        counted.append(batch.group_by("a", "b").agg(contacts=pl.len().cast(pl.Int64)))
        if sum(map(len, counted[1:])) > len(counted[0]):
            counted = [pl.concat(counted).group_by("a", "b").sum()]
        seconds = batch["second"].to_numpy()
        week += np.bincount(local_hours(seconds, zone) % HOURS, minlength=HOURS)
        ends += [int(seconds.min()), int(seconds.max())]
    return pl.concat(counted).group_by("a", "b").sum(), week.reshape(7, 24).tolist(), ends


def _span(seconds: list[int], timezone: str | None) -> dict[str, str] | None:
    def written(second: int) -> str:
        time = datetime.fromtimestamp(second, ZoneInfo(timezone or "UTC"))
        return (time if timezone else time.replace(tzinfo=None)).isoformat(" ")

    return {"first": written(min(seconds)), "last": written(max(seconds))} if seconds else None


def _file(part: TableResult, options: Input) -> dict[str, Any]:
    return {
        "name": part.table.name,
        "kind": part.table.kind,
        "rows": part.rows,
        "columns": part.table.columns,
        "time_format": _time_format(part, options),
    }


def _time_format(part: TableResult, options: Input) -> str | None:
    """The form of a table's first readable time, in words."""
    if part.first_time is None:
        return None
    example = str(part.first_time).strip()
    if options.time_format:
        form = options.time_format
    elif re.fullmatch(r"-?\d{1,9}([.,]\d*)?", example) and options.time_origin:
        form = f"seconds from {options.time_origin}"
    elif (unit := unix_unit(example)) is not None:
        form = f"Unix {unit}"
    elif part.order.day_first is not None:
        form = "day before month" if part.order.day_first else "month before day"
    else:
        form = "date and time"
    return f"{form}, such as {example}"


def _hints(log: Log, week: Ints, ids: pl.Series) -> Iterator[str]:
    night = week[:, _NIGHT].sum() / max(1, week.sum())
    if week.sum() >= _ENOUGH_CONTACTS and night > _BUSY_NIGHT:
        yield (
            f"{night:.0%} of contacts fall between 01:00 and 06:00. "
            "Check --timezone and --input-timezone."
        )
    if ids.str.strip_suffix(".0").n_unique() < len(ids):
        yield "Some ids occur both as 12 and as 12.0, and count as two people. Export them as text."
    for part in [part for part in log.parts if part.rows][:1]:
        for name, values in part.table.sample.items():
            if name not in part.table.columns.values() and (hint := _column_hint(name, values)):
                yield hint


def _column_hint(name: str, sample: list[str]) -> str | None:
    """How --where could use a column, if its first values look like durations or kinds."""
    values = pl.Series(sample, dtype=pl.String).str.strip_chars()
    values = values.filter(values != "")
    if values.is_empty():
        return None
    if _DURATION.search(simplified(name)):
        return f"Column {name} holds durations. --where '{name}>0' leaves out missed calls."
    kinds = values.unique(maintain_order=True).to_list()
    are_words = values.str.contains(r"^\pL[\pL _-]{0,30}$").all()
    repeats = len(kinds) > 1 and len(values) >= 2 * len(kinds)
    if len(kinds) <= _MOST_KINDS and (_KIND.search(simplified(name)) or (are_words and repeats)):
        listed = ", ".join(kinds)
        return f"Column {name} holds kinds ({listed}). --where '{name}={kinds[0]}' keeps one."
    return None
