"""The analysis of logs."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from streamproc.batch import grouping, history
from streamproc.batch.folder import replacing
from streamproc.batch.provenance import log_paths, run_record
from streamproc.batch.result import FILES, PartedResult, Result
from streamproc.batch.run import AnalysisRun
from streamproc.batch.saved_ties import contacts_as_table
from streamproc.errors import StreamprocError
from streamproc.progress import Progress, silent
from streamproc.reading import Log, read_log, time_range
from streamproc.settings import Analysis, Compute, Input, Learning, Model, Study, split_keywords
from streamproc.settings.analysis import Dates
from streamproc.ties.window import result_date, window_start
from streamproc.workspace import PartedTable, Workspace, open_workspace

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
        scheduler : str, and scratch : path
            Run on a Dask cluster, whose workers share that folder.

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
    *groups, dates = split_keywords(settings, Model, Study, Learning, Input, Compute, Dates)
    if isinstance(logs, Iterator):  # Such as Path.glob gives. It can be read only once.
        logs = list(logs)
    analysis = Analysis(*groups)
    with open_workspace(analysis.compute) as workspace:
        return _analyze(logs, AnalysisRun(analysis, workspace), dates, None, silent).load()


def analyze_to_folder(
    logs: Any, settings: Analysis, out: Path, progress: Progress = silent, dates: Dates = NO_DATES
) -> dict[str, Any]:
    """Write the result folder, and return the report. No table is ever whole in memory."""
    with result_folder(logs, out) as folder, open_workspace(settings.compute) as workspace:
        result = _analyze(logs, AnalysisRun(settings, workspace), dates, folder, progress)
        progress("Writing", 0, None)
        result.write_files(folder)
    return result.report


def _analyze(
    logs: Any, run: AnalysisRun, dates: Dates, folder: Path | None, progress: Progress
) -> PartedResult:
    workspace = run.workspace
    model = run.settings.model
    listed = history.listed_dates(dates, run.settings)
    settings = run.ending_at(listed[-1]).settings if listed else run.settings
    until = time_range(settings.input, model.timezone).until
    with open_log(logs, settings, folder, progress, workspace) as log:
        clock, first_second, bounds = grouping.survey(log.parts, workspace)
        if dates.step_days and log.contacts:
            listed = history.spaced_dates(dates.step_days, first_second, clock, settings)
        start = window_start(clock, model, listed[0] if listed else until)
        partitions = grouping.partitioned(log.parts, bounds, start, workspace, progress)
    if listed and log.contacts:
        contacts = grouping.by_tie(partitions, contacts_as_table, workspace, progress)
        result = history.analyze_dates(contacts, listed, run, partial(account, log), progress)
    else:
        in_window = PartedTable.joined(partitions).height
        run.date = result_date(clock, until)
        run.take_contacts(partitions, progress)
        counts = account(log, in_window, run)
        progress("Choosing the basis", 0, None)
        result = run.finish(run.choose_basis(), counts, progress)
    return replace(result, run=run_record(logs, run.settings, dates))


def result_folder(logs: Any, out: Path) -> AbstractContextManager[Path]:
    """`replacing`, for the result of these logs."""
    return replacing(out, log_paths(logs), [*FILES, "rejects.csv", "run.json"])


def open_log(
    logs: Any,
    settings: Analysis,
    folder: Path | None,
    progress: Progress,
    workspace: Workspace | None = None,
) -> Log:
    """Read logs, and write ``rejects.csv`` into ``folder`` if there is one."""
    log = read_log(
        logs,
        settings.input,
        settings.model.timezone,
        progress=lambda rows: progress("Reading", rows, None),
        workspace=workspace,
    )
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        log.write_rejects(folder / "rejects.csv")
    return log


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
