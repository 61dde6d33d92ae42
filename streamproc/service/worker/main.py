"""The worker: joins a deployment, and runs its loops as Faust services."""

import asyncio
import fcntl
import gc
import signal
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import faust
from faust.types import TP

from streamproc.basis.learning import pinned_basis
from streamproc.errors import StreamprocError
from streamproc.reading import EventReader
from streamproc.service.control import note
from streamproc.service.deployment import Deployment, key_fingerprint
from streamproc.service.kafka import clients, topics, wire
from streamproc.service.worker.app import make_app
from streamproc.service.worker.intake_loop import IntakeLoop
from streamproc.service.worker.membership import Membership
from streamproc.service.worker.runtime import Runtime, log
from streamproc.service.worker.schedule import Schedule
from streamproc.service.worker.watch import Watch
from streamproc.settings import Analysis, Cluster, Service, Streaming


class Loop(faust.Service):
    """Runs for as long as the worker does. What it cannot recover from ends up in ``fatal``."""

    mundane_level = "debug"

    def __init__(
        self,
        runtime: Runtime,
        name: str,
        run: Callable[[], Awaitable[None]],
        fatal: asyncio.Future[None],
    ) -> None:
        super().__init__()
        self._runtime, self._name, self._run, self._fatal = runtime, name, run, fatal

    async def on_start(self) -> None:
        self._task = asyncio.create_task(self._runtime.keep_running(self._name, self._run))
        self._task.add_done_callback(self._ended)

    async def on_stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task], timeout=20)

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()) and not self._fatal.done():
            self._fatal.set_exception(error)


async def _as_leader(app: faust.App, pulse: TP, tick: Callable[[], Awaitable[None]]) -> None:
    """Tick every second while this worker leads: while Faust gives it the partition of `pulse`."""
    while True:
        await asyncio.sleep(1)
        if app.crash_reason:
            raise StreamprocError(f"Faust stopped: {app.crash_reason!r}. Start the worker again.")
        if pulse in app.assignor.assigned_actives():
            await tick()


def _lock(state: Path) -> IO[str]:
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = (state / "lock").open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise StreamprocError(
            f"Another worker is using --state {state}. Give each its own."
        ) from None
    return file


async def _join(
    cluster: Cluster, service: Service, streaming: Streaming, settings: Analysis
) -> Deployment:
    model, options = settings.model, settings.input
    pinned = pinned_basis(settings.learning)
    feed = service.events_topic
    if feed and not await clients.administer(cluster, lambda admin: topics.describe(admin, [feed])):
        raise StreamprocError(
            f"--events-topic {feed} does not exist at {cluster.broker}. Check its name."
        )
    deployment = await Deployment.join(
        cluster, model, streaming.shards, key_fingerprint(options), streaming.replication_factor
    )
    await deployment.start_with(pinned)
    await wire.publish(
        cluster, [note("input", {"events_topic": feed, "phone_region": options.phone_region})]
    )
    return deployment


async def run_worker(
    cluster: Cluster, service: Service, streaming: Streaming, settings: Analysis
) -> None:
    """Serve until SIGINT or SIGTERM."""
    if service.state is None:
        raise StreamprocError("Say where the worker keeps its state, with --state DIR.")
    EventReader(settings.input, settings.model.zone)  # Bad settings should found no deployment.
    with _lock(service.state):
        deployment = await _join(cluster, service, streaming, settings)
        runtime = Runtime(
            deployment, service.state, streaming.refit_interval, service.session_timeout
        )
        membership, watch = Membership(runtime), Watch(runtime, service.silence)
        schedule = Schedule(runtime, service.nightly_at, settings)
        app = make_app(runtime, service, membership, watch)
        as_leader = partial(_as_leader, app, TP(cluster.topic("pulse"), 0))

        runs: dict[str, Callable[[], Awaitable[None]]] = {
            "control": deployment.control.follow,
            "intake": IntakeLoop(runtime, settings.input, service.events_topic).run,
            "membership": membership.run,
            "watch": lambda: as_leader(watch.tick),
            "schedule": lambda: as_leader(lambda: schedule.tick(sum(watch.rhythm.counts.values()))),
        }
        log.info("Worker of %s starts on basis %s.", cluster.prefix, deployment.basis.version)
        await _serve(app, runtime, runs)
        log.info("Worker stopped.")


async def _serve(
    app: faust.App, runtime: Runtime, runs: Mapping[str, Callable[[], Awaitable[None]]]
) -> None:
    loop = asyncio.get_running_loop()
    ended: asyncio.Future[None] = loop.create_future()
    for number in signal.SIGINT, signal.SIGTERM:
        loop.add_signal_handler(number, lambda: None if ended.done() else ended.set_result(None))
    services = [app, *(Loop(runtime, name, run, ended) for name, run in runs.items())]
    gc.freeze()
    starting: asyncio.Future[Any] = asyncio.gather(*(service.start() for service in services))
    try:
        await asyncio.wait([starting, ended], return_when=asyncio.FIRST_COMPLETED)
        await (ended if ended.done() else starting)
        await ended
    finally:
        starting.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(service.stop() for service in services)), 25)
