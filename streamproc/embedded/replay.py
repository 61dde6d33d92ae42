"""Streams logs through the embedded engine."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from streamproc.basis import BUILT_IN
from streamproc.batch.analyze import account, open_log, result_folder
from streamproc.batch.grouping import survey
from streamproc.batch.provenance import run_record
from streamproc.batch.run import AnalysisRun
from streamproc.embedded.engine import Engine
from streamproc.embedded.pacing import paced
from streamproc.engine.accounting import EventCounts
from streamproc.engine.messages import one
from streamproc.progress import Progress, silent
from streamproc.reading import time_range
from streamproc.settings import Analysis, Dates, Streaming
from streamproc.ties.window import window_start
from streamproc.workspace import Workspace


class TopicFiles(ExitStack):
    """A sink that writes each topic to ``<topic>.jsonl``, as lines of key and value."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        topics = "layers", "regularity", "multiplexity", "basis", "reports", "pulse"
        self._files: dict[str, BinaryIO] = {
            topic: self.enter_context((folder / f"{topic}.jsonl").open("wb")) for topic in topics
        }

    def __call__(
        self, topic: str, keys: Sequence[bytes | None], values: Sequence[bytes | None]
    ) -> None:
        line = (
            b'{"key":"%b","value":%b}\n'
            if topic in ("basis", "reports")
            else b'{"key":%b,"value":%b}\n'
        )
        pairs = zip(keys, values, strict=True)
        self._files[topic].write(b"".join([line % (k or b"null", v or b"null") for k, v in pairs]))


def replay_to_folder(
    logs: Any,
    out: Path,
    settings: Analysis,
    streaming: Streaming,
    speed: float | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Run a deployment's life in one process: stream the logs, then do its nightly job on the
    stored ties, and swap to the basis that this chooses. It returns the report."""
    model = settings.model
    workspace = Workspace()
    run = AnalysisRun(settings, workspace)
    basis = run.pinned or BUILT_IN
    until = time_range(settings.input, model.timezone).until
    with (
        workspace,
        result_folder(logs, out) as folder,
        open_log(logs, settings, folder, progress, workspace) as log,
        TopicFiles(folder / "topics") as sink,
        closing(
            Engine(model, basis, shards=streaming.shards or 1, sink=sink, until=until)
        ) as engine,
    ):
        start = window_start(survey(log.parts, workspace).clock, model, until)
        in_window = 0
        engine.events = EventCounts(
            used=0, filtered=log.tally.filtered, late=0, rejected=log.tally.rejected
        )
        batches = log.in_time_order(min(max(log.contacts // 8 + 1, 1000), 4_000_000))
        for contacts in paced(batches, speed, streaming.refit_interval):
            engine.run(contacts)
            in_window += int((contacts["second"] >= start).sum())
            progress("Streaming", len(contacts), log.contacts)
        progress("Choosing the basis", 0, None)
        run.take_ties(engine.ties())
        run.date = engine.date
        choice = run.choose_basis()
        engine.basis = choice.basis
        engine.run()
        result = run.finish(choice, account(log, in_window, run), progress)
        sink(*one("reports", "current", result.report))
        result = replace(result, run=run_record(logs, settings, Dates()))
        result.write_files(folder)
    return result.report
