"""The network at several past dates, from one reading of the log and with one basis."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from streamproc.batch.result import PartedResult
from streamproc.batch.run import AnalysisRun
from streamproc.batch.saved_ties import contacts_from, ties_as_table
from streamproc.errors import StreamprocError
from streamproc.measures import TIME
from streamproc.progress import Progress
from streamproc.reading import time_range
from streamproc.reading.values.times import moment
from streamproc.settings import Analysis
from streamproc.settings.analysis import Dates
from streamproc.ties.stored import Ties
from streamproc.ties.window import Clock, result_date, window_start
from streamproc.units import iso
from streamproc.workspace import Part, PartedTable

MOST_DATES = 400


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
    contacts: PartedTable,
    dates: list[int],
    blank: AnalysisRun,
    account: Callable[[int, AnalysisRun], dict[str, Any]],
    progress: Progress,
) -> PartedResult:
    """The result at the last date, with the history of all of them.

    Parameters
    ----------
    contacts
        Those of all ties, as `contacts_as_table` gives them.
    dates
        Unix seconds, in order.
    blank
        A run with the settings and no ties. The basis is chosen at the first date.
    account
        Gives the report's ``input`` from the number of contacts in the last window, and its run.
    progress
        Told of each date.
    """
    run, in_window = _run_at(contacts, dates[0], blank)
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
        snapshot = run.snapshot(basis)
        snapshots.append(_dated(snapshot, run))
        run.workspace.discard(PartedTable.joined([snapshot.ties, snapshot.people]))
        progress("Describing each date", 1, len(dates) - 1)
        run, in_window = _run_at(contacts, date, blank)
    run.workspace.discard(contacts)

    if snapshots and choice.outlook and (latest := run.choose_basis().outlook):
        # The model stays that of the first date, and the report scores it at the last.
        choice = replace(choice, outlook=choice.outlook | {"test": latest["test"]})
    result = run.finish(choice, account(in_window, run), progress)
    snapshots.append(_dated(result, run))
    ties, people = map(PartedTable.joined, zip(*snapshots, strict=True))
    result.report["history"] = {"dates": [iso(date) for date in dates]}
    return replace(result, history=(ties, people))


def _run_at(contacts: PartedTable, date: int, blank: AnalysisRun) -> tuple[AnalysisRun, int]:
    """The run that ``--until`` this date would be, and the number of its contacts."""
    run = blank.ending_at(date)
    workspace = run.workspace
    model = run.settings.model
    start = window_start(Clock(), model, date)

    def measure(part: Part) -> tuple[Part, int]:
        table = part.load()
        every = contacts_from(table)
        inside = every.where((every.times >= start) & (every.times < date))
        present = inside.sizes() > 0
        ties = Ties.of(table["key"].filter(present), inside.select(present), model)
        return workspace.save(ties_as_table(ties)), len(inside.times)

    measured = workspace.map(measure, contacts.parts)
    run.take_table(PartedTable(part for part, _ in measured))
    return run, sum(count for _, count in measured)


def _dated(result: PartedResult, run: AnalysisRun) -> tuple[PartedTable, PartedTable]:
    """The ties and the people of one date, with that date as their first column."""
    workspace = run.workspace
    flat_columns = result.flat_columns
    columns = pl.lit(run.date * 1000).cast(TIME).alias("as_of"), pl.all()

    def of_ties(part: Part) -> Part:
        return workspace.save(part.load(flat_columns).select(columns))

    def of_people(part: Part) -> Part:
        return workspace.save(part.load().with_columns(set_aside=False).select(columns))

    ties = workspace.map(of_ties, result.ties.parts)
    return PartedTable(ties), PartedTable(workspace.map(of_people, result.people.parts))
