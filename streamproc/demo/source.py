"""The embedded engine as a source: a deployment's life, in one process."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TypeVar

import polars as pl

from streamproc.basis import BUILT_IN
from streamproc.basis.learning import Choice
from streamproc.batch.run import AnalysisRun
from streamproc.dashboard.mirror import State, Texts, TopicMirror
from streamproc.embedded.engine import Engine
from streamproc.embedded.pacing import paced
from streamproc.engine.messages import one
from streamproc.settings import Analysis

T = TypeVar("T")

TICK_SECONDS = 1.0


def _in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this thread does not keep Ctrl-C waiting for a long job."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


class _Handover:
    """The mirror, as seen from another thread. Each call waits for the event loop, so the engine
    never runs ahead of it. Once closed, each call raises, which ends that thread."""

    def __init__(self, mirror: TopicMirror) -> None:
        self._mirror, self._loop, self.closed = mirror, asyncio.get_running_loop(), False

    def __call__(self, topic: str, keys: Texts, values: Texts) -> None:
        if self.closed:
            raise CancelledError
        stored = self._mirror.receive(topic, keys, values)
        asyncio.run_coroutine_threadsafe(stored, self._loop).result()

    def set_state(self, state: State, note: str = "") -> None:
        self._loop.call_soon_threadsafe(self._mirror.set_state, state, note)


@dataclass(frozen=True)
class Demo:
    """Takes in ``past`` at once, then ``live`` at ``speed`` times its own pace.

    The nightly job runs on the past while the live feed goes on, and again when that ends.
    """

    past: Iterable[pl.DataFrame]
    live: Iterable[pl.DataFrame] | None
    speed: float | None
    settings: Analysis

    async def __call__(self, mirror: TopicMirror) -> None:
        mirror.has_workers = False
        sink = _Handover(mirror)
        streaming = asyncio.wrap_future(_in_background(lambda: self._stream(sink)))
        try:
            await asyncio.shield(streaming)
        finally:
            sink.closed = True
            with suppress(TimeoutError, asyncio.CancelledError):
                await asyncio.wait_for(streaming, 2 * TICK_SECONDS)

    def _stream(self, sink: _Handover) -> None:
        sink.set_state("catching_up", "Reading the contacts. A first run also compiles the maths.")
        run = AnalysisRun(self.settings)
        with closing(Engine(self.settings.model, run.pinned or BUILT_IN, sink=sink)) as engine:
            engine.run()
            for contacts in self.past:
                engine.run(contacts)
            choice, testing = _nightly(run, engine, sink)
            for contacts in paced(self.live or (), self.speed, TICK_SECONDS):
                if choice.done():
                    engine.basis = choice.result().basis
                if testing.done():
                    testing.result()
                engine.run(contacts)
                sink.set_state("live")
            sink.set_state("catching_up", "Learning the layers and testing the network.")
            if self.live:
                testing.result()
                choice, testing = _nightly(AnalysisRun(self.settings), engine, sink)
            engine.basis = choice.result().basis
            engine.run()
            testing.result()
        sink.set_state("finished")


def _nightly(
    run: AnalysisRun, engine: Engine, sink: _Handover
) -> tuple[Future[Choice], Future[None]]:
    """Start choosing a basis for the ties as they are now, and then testing them."""
    run.add(engine.ties())
    choice = _in_background(run.choose_basis)

    def test() -> None:
        sink(*one("reports", "current", run.finish(choice.result(), {}).report))

    return choice, _in_background(test)
