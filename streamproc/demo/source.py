"""The embedded engine as the dashboard's source: a deployment's life, in one process."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from streamproc.basis import BUILT_IN, Basis
from streamproc.basis.learning import Choice
from streamproc.batch.run import AnalysisRun
from streamproc.dashboard.mirror import State, Texts, TopicMirror
from streamproc.embedded.engine import Engine
from streamproc.embedded.pacing import paced
from streamproc.engine.accounting import EventCounts, add_counts
from streamproc.engine.messages import one
from streamproc.reading import time_range
from streamproc.service.kafka.clients import in_daemon_thread
from streamproc.settings import Analysis
from streamproc.workspace import Workspace

TICK_SECONDS = 1.0


class _MirrorSink:
    """Passes messages from another thread to the mirror.

    Each call waits for the event loop, so the engine never runs ahead of it. Once the sink is
    closed a call raises, which ends the thread that made it.
    """

    def __init__(self, mirror: TopicMirror) -> None:
        self._mirror = mirror
        self._loop = asyncio.get_running_loop()
        self.closed = False

    def __call__(self, topic: str, keys: Texts, values: Texts) -> None:
        if self.closed:
            raise CancelledError
        stored = self._mirror.receive(topic, keys, values)
        asyncio.run_coroutine_threadsafe(stored, self._loop).result()

    def set_state(self, state: State, note: str = "") -> None:
        self._loop.call_soon_threadsafe(self._mirror.set_state, state, note)

    def set_history(self, history: pl.DataFrame) -> None:
        self._mirror.history = history.lazy()


class _NightlyJob(NamedTuple):
    """A job that runs in the background: first it chooses a basis, and then it reports."""

    choice: Future[Choice]
    finished: Future[None]


@dataclass(frozen=True)
class Demo:
    """A source that runs the engine, and the nightly job after the past and again at the end.

    Parameters
    ----------
    past
        Tables of contacts to take in at once.
    live
        Tables of contacts to play after those, in time order.
    speed
        How many times faster than their own pace to play them.
    settings
        Those of the engine and of the nightly job.
    history
        Gives the ties at several dates, for a basis. It is called once, after the first report.
    unused
        The rows of a log that gave no contact, for the page's count of events.
    """

    past: Iterable[pl.DataFrame]
    live: Iterable[pl.DataFrame] | None
    speed: float | None
    settings: Analysis
    history: Callable[[Basis], pl.DataFrame] | None = None
    unused: EventCounts = field(default_factory=lambda: add_counts([]))

    async def __call__(self, mirror: TopicMirror) -> None:
        mirror.has_workers = False
        sink = _MirrorSink(mirror)
        streaming = asyncio.wrap_future(in_daemon_thread(lambda: self._stream(sink)))
        try:
            await asyncio.shield(streaming)
        finally:
            sink.closed = True
            with suppress(TimeoutError, asyncio.CancelledError):
                await asyncio.wait_for(streaming, 2 * TICK_SECONDS)

    def _stream(self, sink: _MirrorSink) -> None:
        sink.set_state("catching_up", "Reading the contacts. A first run also compiles the maths.")
        workspace = Workspace()
        run = AnalysisRun(self.settings, workspace)
        model = self.settings.model
        until = time_range(self.settings.input, model.timezone).until
        with (
            workspace,
            closing(Engine(model, run.pinned or BUILT_IN, sink=sink, until=until)) as engine,
        ):
            engine.events = self.unused
            engine.run()
            for contacts in self.past:
                engine.run(contacts)
            job = _start_nightly_job(run, engine, sink, self.history)
            for contacts in paced(self.live or (), self.speed, TICK_SECONDS):
                if job.choice.done():
                    engine.basis = job.choice.result().basis
                if job.finished.done():
                    job.finished.result()  # Raises the job's error, if it failed.
                engine.run(contacts)
                sink.set_state("live")
            sink.set_state("catching_up", "Learning the layers and testing the network.")
            if self.live:
                job.finished.result()
                job = _start_nightly_job(AnalysisRun(self.settings, workspace), engine, sink, None)
            engine.basis = job.choice.result().basis
            engine.run()
            job.finished.result()
        sink.set_state("finished")


def _start_nightly_job(
    run: AnalysisRun,
    engine: Engine,
    sink: _MirrorSink,
    history: Callable[[Basis], pl.DataFrame] | None,
) -> _NightlyJob:
    """Start the job on the ties as they are now."""
    run.take_ties(engine.ties())
    run.date = engine.date
    choice = in_daemon_thread(run.choose_basis)

    def report() -> None:
        sink(*one("reports", "current", run.finish(choice.result(), {}).report))
        if history:
            sink.set_history(history(choice.result().basis))

    return _NightlyJob(choice, in_daemon_thread(report))
