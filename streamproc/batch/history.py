"""The network at several past dates, from one reading of the log and with one basis."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from streamproc.batch.result import History, Result
from streamproc.batch.run import AnalysisRun
from streamproc.errors import StreamprocError
from streamproc.maths.contacts import Contacts
from streamproc.measures import TIME
from streamproc.prefetch import prefetch
from streamproc.progress import Progress
from streamproc.reading import time_range
from streamproc.reading.values.times import moment
from streamproc.settings import Analysis, Model
from streamproc.settings.analysis import Dates
from streamproc.ties.stored import Ties
from streamproc.ties.window import Clock, result_date, window_start
from streamproc.units import iso

MOST_DATES = 400
Part = tuple[pl.Series, Contacts]  # The keys of some ties, and their contacts.


def listed_dates(dates: Dates, settings: Analysis) -> list[int]:
    """The Unix seconds of ``--as-of``, in order."""
    seconds = sorted({moment("as_of", text, settings.model.zone) for text in dates.as_of})
    since, until = time_range(settings.input, settings.model.timezone)
    if seconds and not since < seconds[0] <= seconds[-1] <= until:
        raise StreamprocError("Every date of --as-of must be after --since, and not after --until.")
    return _limited(seconds)


def spaced_dates(step_days: int, first_contact: int, clock: Clock, settings: Analysis) -> list[int]:
    """The Unix seconds of ``--every``, in order.

    They count back from ``--until``, or else from the local midnight that ends the clock's day,
    for as long as a whole step of the log lies before them.
    """
    zone = ZoneInfo(settings.model.zone)
    last = result_date(clock, time_range(settings.input, settings.model.timezone).until)
    if settings.input.until:
        date = datetime.fromtimestamp(last, zone)
    else:
        date = datetime.fromtimestamp(last, UTC).replace(tzinfo=zone)
    step = timedelta(days=step_days)
    first_day = datetime.fromtimestamp(first_contact, zone).replace(hour=0, minute=0, second=0)
    steps = max(1, (date - first_day) // step)
    return _limited([int((date - n * step).timestamp()) for n in reversed(range(steps))])


def _limited(dates: list[int]) -> list[int]:
    if len(dates) > MOST_DATES:
        raise StreamprocError(
            f"That is {len(dates):,} dates, and a history holds at most {MOST_DATES}. "
            "Ask for fewer, or shorten the log with --since."
        )
    return dates


def analyze_dates(
    parts: list[Part],
    dates: list[int],
    blank: AnalysisRun,
    account: Callable[[int, AnalysisRun], dict[str, Any]],
    progress: Progress,
) -> Result:
    """The result at the last date, with the history of all of them.

    Parameters
    ----------
    parts
        The contacts of all ties.
    dates
        Unix seconds, in order.
    blank
        A run with the settings and no ties. The basis is chosen at the first date.
    account
        Gives the report's ``input`` from the number of contacts in the last window, and its run.
    progress
        Told of each date.
    """
    run, in_window = _run_at(parts, dates[0], blank)
    if not in_window:
        raise StreamprocError(
            f"No contact lies in the window before the first date, {iso(dates[0])}. "
            "`streamproc inspect` shows when the log begins."
        )
    progress("Choosing the basis", 0, None)
    choice = run.choose_basis()
    if choice.basis.method == "built-in" and run.pinned is None:
        advice = "Only the log before the first date counts: start later, or give --basis."
        choice = replace(choice, reason=f"{choice.reason} {advice}")
    basis = choice.basis
    blank.pinned = basis
    snapshots = []
    for date in dates[1:]:
        snapshots.append(run.snapshot(basis))
        progress("Describing each date", 1, len(dates) - 1)
        run, in_window = _run_at(parts, date, blank)
    parts.clear()

    if snapshots and choice.outlook and (latest := run.choose_basis().outlook):
        # The model stays that of the first date, and the report scores it at the last.
        choice = replace(choice, outlook=choice.outlook | {"test": latest["test"]})
    result = run.finish(choice, account(in_window, run), progress)
    snapshots.append((result.ties, result.people.with_columns(set_aside=False)))
    ties, people = (_stacked(tables, dates) for tables in zip(*snapshots, strict=True))
    result.report["history"] = {"dates": [iso(date) for date in dates]}
    return replace(result, history=History(ties, people))


def _run_at(parts: list[Part], date: int, blank: AnalysisRun) -> tuple[AnalysisRun, int]:
    """The run that ``--until`` this date would be, and the number of its contacts."""
    run = blank.ending_at(date)
    in_window = 0
    for ties in prefetch(_ties_at(parts, date, run.settings.model)):
        run.add([ties])
        in_window += len(ties.seconds.times)
    return run, in_window


def _ties_at(parts: list[Part], date: int, model: Model) -> Iterator[Ties]:
    start = window_start(Clock(), model, date)
    for keys, contacts in parts:
        inside = contacts.where((contacts.times >= start) & (contacts.times < date))
        present = inside.sizes() > 0
        yield Ties.of(keys.filter(present), inside.select(present), model)


def _stacked(tables: Iterable[pl.DataFrame], dates: list[int]) -> pl.DataFrame:
    return pl.concat(
        table.select(pl.lit(date * 1000).cast(TIME).alias("as_of"), pl.all())
        for table, date in zip(tables, dates, strict=True)
    )
