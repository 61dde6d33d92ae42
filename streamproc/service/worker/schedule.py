"""When the nightly job runs, and the process that it runs in."""

import asyncio
import hashlib
import multiprocessing
import os
import shutil
import socket
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from streamproc.errors import StreamprocError
from streamproc.service.commands.nightly import learn_early, run_scheduled
from streamproc.service.control import note
from streamproc.service.kafka import clients, wire
from streamproc.service.worker.runtime import Runtime, log
from streamproc.settings import Analysis, Cluster

Job = Callable[[Cluster, Analysis], Coroutine[Any, Any, object]]

_FIRST_RETRY = 30.0
_LAST_RETRY = 3600.0
_LEARNING_PAUSE = 60.0  # Seconds between early tries at a basis.


def last_due(at: str, zone: str, now: float) -> float:
    """The latest moment up to now at which the local clock showed ``at``.

    >>> last_due("03:00", "UTC", now=86_400 + 60)
    10800.0
    """
    hour, minute = map(int, at.split(":"))
    today = datetime.fromtimestamp(now, ZoneInfo(zone)).replace(
        hour=hour, minute=minute, second=0, microsecond=0, fold=0
    )
    return (today if today.timestamp() <= now else today - timedelta(days=1)).timestamp()


def _in_process(job: Job, cluster: Cluster, settings: Analysis, outcome: Connection) -> None:
    os.nice(10)
    try:
        clients.run(cluster, job(cluster, settings))
    except StreamprocError as error:
        outcome.send(str(error))
        raise SystemExit(1) from None


@dataclass
class Schedule:
    """A night counts as done only when its success is on the ``control`` topic, so one that was
    missed, failed or died with its worker is made up by whichever worker leads next."""

    runtime: Runtime
    at: str
    settings: Analysis
    _retry_at: float = 0.0
    _pause: float = _FIRST_RETRY
    _tried_with: float = 500.0  # Contacts heard of at the last early try.
    _tried_at: float = field(default_factory=time.time)

    async def tick(self, contacts: int) -> None:
        """Run the job if it is due. ``contacts`` is how many the feed has brought of late."""
        deployment, now = self.runtime.deployment, time.time()
        if self.at == "never" or now < self._retry_at:
            return
        control = deployment.control
        if deployment.last_night < last_due(self.at, deployment.model.zone, now):
            await self._run(run_scheduled)
        elif (
            deployment.basis.is_calendar
            and not control.held
            and contacts >= 2 * self._tried_with
            and now > self._tried_at + _LEARNING_PAUSE
        ):  # A new deployment need not wait for the night to leave its calendar layers.
            self._tried_with, self._tried_at = contacts, now
            await self._run(learn_early)

    @property
    def _scratch(self) -> Path:
        """This worker's own folder for the job's temporary files, which hold ids."""
        state = self.runtime.state.absolute()
        owner = hashlib.sha256(f"{socket.gethostname()}:{state}".encode()).hexdigest()[:12]
        shared = self.settings.compute.scratch
        return shared / f"nightly-{owner}" if shared else state / "nightly"

    async def remove_scratch(self) -> None:
        """Remove what a job that was killed has left."""
        await asyncio.to_thread(shutil.rmtree, self._scratch, ignore_errors=True)

    async def _run(self, job: Job) -> None:
        deployment, spawn = self.runtime.deployment, multiprocessing.get_context("spawn")
        outcome, sending = spawn.Pipe(duplex=False)
        # A pinned basis was published when the worker started, and may have been changed since.
        settings = replace(self.settings, learning=replace(self.settings.learning, basis=None))
        # These filter what intake reads. The report is about all ties that the outputs hold.
        settings = replace(settings, input=replace(settings.input, since=None, until=None))
        scratch = self._scratch
        scratch.mkdir(mode=0o700, exist_ok=True)
        settings = replace(settings, compute=replace(settings.compute, scratch=scratch))
        process = spawn.Process(
            target=_in_process, args=(job, deployment.cluster, settings, sending)
        )
        process.start()
        log.info("The nightly job is running as process %d.", process.pid)
        try:
            while process.is_alive():
                await asyncio.sleep(0.2)
        finally:
            process.kill()
            process.join()
            await self.remove_scratch()
        if process.exitcode == 0:
            log.info("The nightly job is done.")
            self._pause = _FIRST_RETRY
            await deployment.control.refresh()
            return
        cause = (
            outcome.recv() if outcome.poll() else f"Its process ended with code {process.exitcode}."
        )
        message = f"The nightly job failed, and is tried again in {self._pause:.0f} s. {cause}"
        self._retry_at, self._pause = time.time() + self._pause, min(2 * self._pause, _LAST_RETRY)
        await wire.publish(deployment.cluster, [note("nightly_failure", {"time": time.time()})])
        await self.runtime.alert("nightly_failed", message)
