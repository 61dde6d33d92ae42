"""The analysis of logs."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from streamproc.batch.result import Result
from streamproc.batch.run import AnalysisRun
from streamproc.prefetch import prefetch
from streamproc.progress import Progress, silent
from streamproc.reading import Log, read_log
from streamproc.settings import Analysis, Input, Learning, Model, Study, split_keywords
from streamproc.ties.gather import Gatherer, keyed
from streamproc.ties.measure import Ties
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
    model, run, gatherer = settings.model, AnalysisRun(settings), Gatherer()
    with open_log(logs, settings, out, progress) as log:
        start = window_start(log, model)
        for contacts in prefetch(map(keyed, log.batches())):
            gatherer.add(contacts.filter(contacts["second"] >= start) if start else contacts)
            progress("Grouping by tie", len(contacts), log.contacts)
    for ties in prefetch(Ties.measure(*part, model) for part in prefetch(gatherer.parts(PART))):
        run.add([ties])
        progress("Measuring ties", len(ties.seconds.times), gatherer.contacts)
    progress("Choosing the basis", 0, None)
    result = run.finish(run.choose_basis(), account(log, gatherer.contacts, run), progress)
    if out is not None:
        result.write(out)
    return result


def open_log(logs: Any, settings: Analysis, out: Path | None, progress: Progress) -> Log:
    """Read logs, and leave ``rejects.csv`` in the result folder."""
    log = read_log(
        logs,
        settings.input,
        settings.model.timezone,
        progress=lambda rows: progress("Reading", rows, None),
    )
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)
        log.write_rejects(out / "rejects.csv")
    return log


def window_start(log: Log, model: Model) -> int:
    clock = Clock()
    for contacts in log.batches() if model.weeks else ():
        clock = clock.seeing(contacts["second"].to_numpy())
    return clock.window_start(model.weeks)


def account(log: Log, in_window: int, run: AnalysisRun) -> dict[str, Any]:
    """The report's ``input``: what became of each row, and of each contact that the rows gave."""
    return asdict(log.tally) | run.account(log.contacts, in_window)
