"""The analysis of logs."""

import math
from contextlib import AbstractContextManager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from streamproc.batch.folder import replacing
from streamproc.batch.result import FILES, Result
from streamproc.batch.run import AnalysisRun
from streamproc.errors import StreamprocError
from streamproc.prefetch import prefetch
from streamproc.progress import Progress, silent
from streamproc.reading import Log, read_log, time_range
from streamproc.settings import Analysis, Input, Learning, Model, Study, split_keywords
from streamproc.ties import window
from streamproc.ties.gather import Gatherer, keyed
from streamproc.ties.stored import Ties
from streamproc.ties.window import Clock

PART = 50_000  # Ties measured at a time.


def analyze(logs: Any, **settings: Any) -> Result:
    """Find the layers, regularity and multiplexity of every tie, and test the network.

    ``logs`` is a path, several paths, or a Polars or pandas frame. The keywords are the flags of
    ``streamproc analyze``, with underscores.

    >>> import polars as pl
    >>> times = ["2024-01-08 10:00", "2024-01-09 11:00"]
    >>> calls = pl.DataFrame({"from": "ann", "to": "bo", "time": times})
    >>> result = analyze(calls, skip_tests=True)
    >>> result.ties.select("a", "b", "contacts", "share_workweek_daytime").rows()
    [('ann', 'bo', 2, 1.0)]
    """
    return analyze_logs(logs, Analysis(*split_keywords(settings, Model, Study, Learning, Input)))


def analyze_logs(
    logs: Any, settings: Analysis, out: Path | None = None, progress: Progress = silent
) -> Result:
    """With ``out``, also write the result folder."""
    if out is None:
        return _analyze(logs, settings, None, progress)
    with result_folder(logs, out) as new:
        result = _analyze(logs, settings, new, progress)
        result.write_files(new)
    return result


def _analyze(logs: Any, settings: Analysis, folder: Path | None, progress: Progress) -> Result:
    model = settings.model
    run = AnalysisRun(settings)
    gatherer = Gatherer()
    with open_log(logs, settings, folder, progress) as log:
        start = window_start(log, model, time_range(settings.input, model.timezone)[1])
        for contacts in prefetch(map(keyed, log.batches())):
            gatherer.add(contacts.filter(contacts["second"] >= start) if start else contacts)
            progress("Grouping by tie", len(contacts), log.contacts)
    for ties in prefetch(Ties.of(*part, model) for part in prefetch(gatherer.parts(PART))):
        run.add([ties])
        progress("Measuring ties", len(ties.seconds.times), gatherer.contacts)
    progress("Choosing the basis", 0, None)
    return run.finish(run.choose_basis(), account(log, gatherer.contacts, run), progress)


def result_folder(logs: Any, out: Path) -> AbstractContextManager[Path]:
    """`replacing`, for the result of these logs."""
    named = logs if isinstance(logs, list | tuple) else [logs]
    paths = [Path(log) for log in named if isinstance(log, str | PathLike)]
    return replacing(out, paths, [*FILES, "rejects.csv"])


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
    clock = Clock()
    for contacts in log.batches() if model.weeks else ():
        clock = clock.seeing(contacts["second"].to_numpy())
    return window.window_start(clock, model, until)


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
        "outside_window": "are older than --window, which ends at --until",
        "in_weak_ties": "are in ties with fewer than --min-contacts",
        "over_max_ties": "are of people with more than --max-ties",
    }
    found = [f"{counts[key]:,} {cause}" for key, cause in causes.items() if counts[key]]
    return f"No contact is left. Of the log's {given:,} contacts, {', and '.join(found)}."
