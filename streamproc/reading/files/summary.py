"""What a log holds and how it was read, so that a mistake shows before any analysis."""

import re
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from streamproc.reading.files.hints import about_columns, about_contacts
from streamproc.reading.files.log import Log
from streamproc.reading.files.result import TableResult
from streamproc.reading.values.times import unix_unit
from streamproc.settings import Input
from streamproc.units import HOURS
from streamproc.zones import local_hours

_BUSIEST = 10


def summarise(
    log: Log, options: Input, timezone: str | None, merge_within: int = 0
) -> dict[str, Any]:
    """The result of `streamproc inspect --json`. Duplicate contacts are counted each time.

    Parameters
    ----------
    log
        What `read_log` gave.
    options, timezone
        What it was read with.
    merge_within
        The setting of that name. It is suggested only if it is 0.
    """
    zone = timezone or "UTC"
    ties, week, span = _count(log, zone)
    people = (
        pl.concat([ties.select(id=end, contacts="contacts") for end in ("a", "b")])
        .group_by("id")
        .agg(contacts=pl.col("contacts").sum(), ties=pl.len())
    )
    busiest = people.sort("contacts", "id", descending=[True, False]).head(_BUSIEST)
    strays = [second for result in log.results for second in result.stray_span or ()]
    return {
        "files": [_file(result, options) for result in log.results],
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
        "hints": [
            *(log.why_empty() or "").splitlines(),
            *about_contacts(log, np.array(week), people["id"], merge_within),
            *about_columns(log, options, timezone),
        ],
    }


def _count(log: Log, zone: str) -> tuple[pl.DataFrame, list[list[int]], list[int]]:
    """Contacts by tie and by weekday and hour, and the ends of each batch's span."""
    counted = [pl.DataFrame(schema={"a": pl.String, "b": pl.String, "contacts": pl.Int64})]
    week = np.zeros(HOURS, np.int64)
    ends = []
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


def _file(result: TableResult, options: Input) -> dict[str, Any]:
    ends = [role for role in ("source", "target") if role not in result.table.columns]
    owner = {ends[0]: "--owner" if options.owner else "the file's name"} if len(ends) == 1 else {}
    return {
        "name": result.table.name,
        "kind": result.table.kind,
        "rows": result.rows,
        "columns": owner | result.table.columns,
        "time_format": _time_format(result, options),
    }


def _time_format(result: TableResult, options: Input) -> str | None:
    """The form of a table's first readable time, in words."""
    if result.first_time is None:
        return None
    example = str(result.first_time).strip()
    if options.time_format:
        form = options.time_format
    elif re.fullmatch(r"-?\d{1,9}([.,]\d*)?", example) and options.time_origin:
        form = f"seconds from {options.time_origin}"
    elif (unit := unix_unit(example)) is not None:
        form = f"Unix {unit}"
    elif result.order.day_first is not None:
        form = "day before month" if result.order.day_first else "month before day"
    else:
        form = "date and time"
    return f"{form}, such as {example}"
