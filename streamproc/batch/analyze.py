"""The analysis of logs."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from streamproc.batch import history
from streamproc.batch.folder import replacing
from streamproc.batch.provenance import log_paths, run_record
from streamproc.batch.result import FILES, Result
from streamproc.batch.run import AnalysisRun
from streamproc.errors import StreamprocError
from streamproc.prefetch import prefetch
from streamproc.progress import Progress, silent
from streamproc.reading import Log, read_log, time_range
from streamproc.settings import Analysis, Input, Learning, Model, Study, split_keywords
from streamproc.settings.analysis import Dates
from streamproc.ties import window
from streamproc.ties.gather import Gatherer, keyed
from streamproc.ties.stored import Ties
from streamproc.ties.window import Clock

PART = 50_000  # Ties measured at a time.
NO_DATES = Dates()


def analyze(logs: Any, **settings: Any) -> Result:
    """Find the layers, regularity and multiplexity of every tie, and test the network.

    Parameters
    ----------
    logs
        A path, several paths, or a Polars or pandas frame.
    **settings
        The flags of ``streamproc analyze``, with underscores. The usual ones are:

        timezone : str
            The population's time zone. It is required if the times are instants.
        since, until : str or date
            Use the contacts from and before these local dates.
        window : str
            Use only this many weeks up to the result's date, such as ``"8w"``.
        basis : Basis or path
            The layers to use. By default they are learnt from the log.
        layers : int or "auto"
            How many layers to learn.
        subscribers, exclude : list of ids, or path
            The people whose contacts are all in the log, and those to leave out.
        as_of : list of dates
            Also give `Result.history`, at these dates. Or give ``every="4w"``.
        skip_tests : bool
            Leave out the network tests.

    Raises
    ------
    StreamprocError
        If the log or a setting is at fault. The message says what to do.

    Examples
    --------
    >>> import polars as pl
    >>> times = ["2024-01-08 10:00", "2024-01-09 11:00"]
    >>> calls = pl.DataFrame({"from": "ann", "to": "bo", "time": times})
    >>> result = analyze(calls, skip_tests=True)
    >>> result.ties.select("a", "b", "contacts", "share_workweek_daytime").rows()
    [('ann', 'bo', 2, 1.0)]
    """
    *groups, dates = split_keywords(settings, Model, Study, Learning, Input, Dates)
    if isinstance(logs, Iterator):  # Such as Path.glob gives. It can be read only once.
        logs = list(logs)
    return analyze_logs(logs, Analysis(*groups), dates=dates)


def analyze_logs(
    logs: Any,
    settings: Analysis,
    out: Path | None = None,
    progress: Progress = silent,
    dates: Dates = NO_DATES,
) -> Result:
    """`analyze` for settings that are in their groups. With ``out``, write the result folder."""
    with nullcontext() if out is None else result_folder(logs, out) as folder:
        result = _analyze(logs, settings, dates, folder, progress)
        result = replace(result, run=run_record(logs, settings, dates))
        if folder is not None:
            result.write_files(folder)
    return result


def _analyze(
    logs: Any, settings: Analysis, dates: Dates, folder: Path | None, progress: Progress
) -> Result:
    model = settings.model
    run = AnalysisRun(settings)
    listed = history.listed_dates(dates, settings)
    if listed:
        settings = run.ending_at(listed[-1]).settings
    until = time_range(settings.input, model.timezone).until
    with open_log(logs, settings, folder, progress) as log:
        if dates.step_days and log.contacts:
            first = min(int(contacts["second"].to_numpy().min()) for contacts in log.batches())
            listed = history.spaced_dates(dates.step_days, first, _clock(log), settings)
        start = 0
        if model.weeks:
            clock = _clock(log)
            start = window.window_start(clock, model, listed[0] if listed else until)
            if not listed:
                run.date = window.result_date(clock, until)
        gatherer = Gatherer()
        for contacts in prefetch(map(keyed, log.batches())):
            gatherer.add(contacts.filter(contacts["second"] >= start) if start else contacts)
            progress("Grouping by tie", len(contacts), log.contacts)
    if listed and log.contacts:
        return history.analyze_dates(
            list(gatherer.parts(PART)), listed, run, partial(account, log), progress
        )

    for ties in prefetch(Ties.of(*part, model) for part in prefetch(gatherer.parts(PART))):
        run.add([ties])
        progress("Measuring ties", len(ties.seconds.times), gatherer.contacts)
    counts = account(log, gatherer.contacts, run)
    progress("Choosing the basis", 0, None)
    return run.finish(run.choose_basis(), counts, progress)


def result_folder(logs: Any, out: Path) -> AbstractContextManager[Path]:
    """`replacing`, for the result of these logs."""
    return replacing(out, log_paths(logs), [*FILES, "rejects.csv", "run.json"])


def open_log(logs: Any, settings: Analysis, folder: Path | None, progress: Progress) -> Log:
    """Read logs, and write ``rejects.csv`` into ``folder`` if there is one."""
    log = read_log(
        logs,
        settings.input,
        settings.model.timezone,
        progress=lambda rows: progress("Reading", rows, None),
    )
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        log.write_rejects(folder / "rejects.csv")
    return log


def window_start(log: Log, model: Model, until: float = math.inf) -> int:
    """The first second of the window over a whole log."""
    return window.window_start(_clock(log), model, until) if model.weeks else 0


def _clock(log: Log) -> Clock:
    clock = Clock()
    for contacts in log.batches():
        clock = clock.seeing(contacts["second"].to_numpy())
    return clock


def account(log: Log, in_window: int, run: AnalysisRun) -> dict[str, Any]:
    """The report's ``input``: what became of each row, and of each contact that the rows gave.

    Raises an error that says why if the log has rows and no contact is left of them.
    """
    counts = run.account(log.contacts, in_window)
    if log.tally.rows and not counts["contacts"]:
        raise StreamprocError(log.why_empty() or _why_none_counted(log.contacts, counts))
    return asdict(log.tally) | counts


def _why_none_counted(given: int, counts: dict[str, int]) -> str:
    causes = {
        "outside_window": "are older than --window, which ends at --until or the last --as-of",
        "in_weak_ties": "are in ties with fewer than --min-contacts",
        "over_max_ties": "are of people with more than --max-ties",
    }
    found = [f"{counts[key]:,} {cause}" for key, cause in causes.items() if counts[key]]
    return f"No contact is left. Of the log's {given:,} contacts, {', and '.join(found)}."
