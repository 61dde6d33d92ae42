"""The worker: joins a deployment, and runs its loops as Faust services."""

import asyncio
import gc
import signal
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import faust
from faust.types import TP

from streamproc.basis.learning import pinned_basis
from streamproc.engine.fingerprint import key_fingerprint
from streamproc.engine.pulse import DeploymentState
from streamproc.engine.store import allow_open_files
from streamproc.errors import StreamprocError
from streamproc.measures import TIE_TOPICS
from streamproc.reading import EventReader
from streamproc.service import founding
from streamproc.service.commands.nightly import check_learning, tie_limits
from streamproc.service.control import PHONE_REGION, note
from streamproc.service.deployment import Deployment
from streamproc.service.kafka import clients, topics
from streamproc.service.kafka.failures import explain
from streamproc.service.topic_checks import check_and_mend
from streamproc.service.worker import state_folder
from streamproc.service.worker.app import make_app
from streamproc.service.worker.intake_loop import IntakeLoop
from streamproc.service.worker.membership import Membership
from streamproc.service.worker.monitor import Monitor
from streamproc.service.worker.runtime import Loop, Runtime, log
from streamproc.service.worker.schedule import Schedule
from streamproc.service.worker.watch import Watch
from streamproc.service.worker.watchdog import Watchdog
from streamproc.settings import Analysis, Cluster, Service, Streaming
from streamproc.workspace import Workspace


class _LoopService(faust.Service):
    """Runs for as long as the worker does. What it cannot recover from ends up in ``fatal``."""

    mundane_level = "debug"

    def __init__(
        self, run: Callable[[], Coroutine[Any, Any, None]], fatal: asyncio.Future[None]
    ) -> None:
        super().__init__()
        self._run = run
        self._fatal = fatal

    async def on_start(self) -> None:
        self._task = asyncio.create_task(self._run())
        self._task.add_done_callback(self._ended)

    async def on_stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task], timeout=20)

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()) and not self._fatal.done():
            self._fatal.set_exception(error)


async def _as_leader(
    app: faust.App, pulse: TP, tick: Callable[[], Awaitable[None]], _: Watchdog
) -> None:
    """Tick every second while this worker leads: while Faust gives it the partition of `pulse`."""
    while True:
        await asyncio.sleep(1)
        if app.crash_reason:
            advice = "Start the worker again."
            raise StreamprocError(f"Faust stopped: {explain(app.crash_reason, advice)}")
        if pulse in app.assignor.assigned_actives():
            await tick()


async def _check_topics(runtime: Runtime, copies: int | None) -> None:
    async with clients.Admin(runtime.deployment.cluster) as admin:
        lost = await check_and_mend(runtime.deployment, admin, copies)
    for name in lost:
        fate = (
            "Every tie is being emitted again." if name in TIE_TOPICS else "What it held is gone."
        )
        topic = runtime.deployment.cluster.topic(name)
        await runtime.alert("topic_lost", f"{topic} was deleted, and has been made anew. {fate}")


async def _keep_checking_topics(runtime: Runtime, copies: int | None, _: Watchdog) -> None:
    while True:
        await asyncio.sleep(runtime.patience)
        await _check_topics(runtime, copies)


async def _join(
    cluster: Cluster, state: Path, service: Service, streaming: Streaming, settings: Analysis
) -> Runtime:
    """Check all that can be checked, so that a mistake founds no deployment, and then join."""
    options = settings.input
    EventReader(options, settings.model.zone)
    check_learning(settings.learning)
    Workspace(settings.compute.scratch)
    pinned = pinned_basis(settings.learning)
    feed = service.events_topic
    if (
        feed
        and feed != cluster.topic("events")
        and not await clients.administer(cluster, partial(topics.describe, topics=[feed]))
    ):
        raise StreamprocError(
            f"--events-topic {feed} does not exist at {cluster.broker}. Check its name."
        )
    existing = await Deployment.find(cluster)
    state_folder.check_not_lost(state, cluster, existing)
    allow_open_files(existing.shards if existing else streaming.shards or topics.DEFAULT_SHARDS)
    if options.until and (existing.model if existing else settings.model).window != "all":
        raise StreamprocError(
            "A worker's window follows the feed, so it cannot end at --until. Leave that out, or "
            "give it to `streamproc nightly` or `analyze`."
        )

    deployment = await founding.join(
        cluster, existing, settings.model, streaming, key_fingerprint(options)
    )
    state_folder.remember(state, deployment)
    seen = DeploymentState(deployment.shards, pseudonyms=deployment.pseudonyms is not None)
    runtime = Runtime(deployment, service, state, streaming.refit_interval, seen)
    await _check_topics(runtime, streaming.replication_factor)
    if not deployment.retention_is_checked:
        log.warning("The topics' retention cannot be checked without the ACL DescribeConfigs.")
    await deployment.start_with(pinned)
    await _note_input(deployment, feed, settings)
    return runtime


async def _note_input(deployment: Deployment, feed: str | None, settings: Analysis) -> None:
    """Tell the commands how this worker reads. Naming no feed does not end the one there is."""
    control = deployment.control
    if feed is None and control.feed not in (None, deployment.cluster.topic("events")):
        log.warning("The deployment's feed is %s, and this worker does not read it.", control.feed)
    region = settings.input.phone_region
    regions = control.phone_regions | ({region.upper()} if region else set())
    reading = {
        "events_topic": feed or control.feed,
        "phone_region": region,
        "tie_limits": tie_limits(settings.study),
    }
    await control.write(
        *(note(PHONE_REGION + name, {}) for name in regions), note("input", reading)
    )


async def run_worker(
    cluster: Cluster, service: Service, streaming: Streaming, settings: Analysis
) -> None:
    """Serve until SIGINT or SIGTERM."""
    if service.state is None:
        raise StreamprocError("Say where the worker keeps its state, with --state DIR.")
    with state_folder.lock(service.state):
        runtime = await _join(cluster, service.state, service, streaming, settings)
        control = runtime.deployment.control
        intake = IntakeLoop(runtime, settings.input)
        membership = Membership(runtime)
        monitor = Monitor(runtime, intake, membership)
        watch = Watch(runtime, service.silence)
        schedule = Schedule(runtime, service.nightly_at, settings)
        await schedule.remove_scratch()
        app = make_app(runtime, monitor, watch)
        as_leader = partial(_as_leader, app, TP(cluster.topic("pulse"), 0))

        essential: dict[str, Loop] = {
            "control": lambda watchdog: control.follow(watchdog.working),
            "intake": intake.run,
            "membership": membership.run,
            "monitor": monitor.run,
        }
        others: dict[str, Loop] = {
            "topics": partial(_keep_checking_topics, runtime, streaming.replication_factor),
            "watch": partial(as_leader, watch.tick),
            "schedule": partial(
                as_leader, lambda: schedule.tick(sum(watch.traffic.counts.values()))
            ),
        }
        loops = [
            partial(runtime.keep_running, name, loop, essential=name in essential)
            for name, loop in (essential | others).items()
        ]
        log.info(
            "Worker of %s starts on basis %s.", cluster.prefix, runtime.deployment.basis.version
        )
        await _serve(app, loops)
        log.info("Worker stopped.")


async def _serve(app: faust.App, loops: Iterable[Callable[[], Coroutine[Any, Any, None]]]) -> None:
    loop = asyncio.get_running_loop()
    ended: asyncio.Future[None] = loop.create_future()
    for number in signal.SIGINT, signal.SIGTERM:
        loop.add_signal_handler(number, lambda: None if ended.done() else ended.set_result(None))
    services = [app, *(_LoopService(run, ended) for run in loops)]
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
