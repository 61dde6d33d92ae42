"""The nightly job: an `AnalysisRun` on the ``contacts`` topic."""

import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from aiokafka import TopicPartition

from streamproc.basis.learning import Choice, pinned_basis
from streamproc.batch.analyze import PART
from streamproc.batch.folder import replacing
from streamproc.batch.result import FILES, Result
from streamproc.batch.run import AnalysisRun
from streamproc.engine.checkpoint import Checkpoint
from streamproc.engine.fingerprint import key_fingerprint
from streamproc.engine.messages import one
from streamproc.errors import StreamprocError
from streamproc.progress import Progress, silent
from streamproc.reading import time_range
from streamproc.service.control import note
from streamproc.service.deployment import Deployment
from streamproc.service.kafka import wire
from streamproc.service.retention import trimmed_before
from streamproc.settings import Analysis, Cluster, Input, Learning, Study
from streamproc.ties.gather import Gatherer
from streamproc.ties.stored import Ties
from streamproc.ties.window import Clock, result_date, window_start
from streamproc.units import iso

# The job takes no shard that would bring it past these. Each is a random sample of the ties.
MOST_TIES = 12_000_000
MOST_CONTACTS = 500_000_000


class Night(NamedTuple):
    result: Result
    published: bool  # False for a restricted run.


def tie_limits(study: Study) -> dict[str, int | None]:
    """The settings that leave ties out of an analysis."""
    return {"min_contacts": study.min_contacts, "max_ties": study.max_ties}


def check_learning(learning: Learning) -> None:
    """Refuse what only an analysis of files can do with a basis."""
    if learning.population == "log":
        raise StreamprocError(
            "A deployment uses a pinned basis as it is. Run `streamproc analyze LOG --basis FILE "
            "--population log`, and pin the basis.json that it writes."
        )


def _is_restricted(deployment: Deployment, settings: Analysis) -> bool:
    """Whether a run covers other contacts or ties than the workers' own nightly job."""
    usual = deployment.control.notes.get("input", {}).get("tie_limits")
    is_narrower = tie_limits(settings.study) not in (usual, tie_limits(Study()))
    return bool(settings.input.since or settings.input.until or is_narrower)


class _ContactReader:
    """Feeds an analysis with one shard after another."""

    def __init__(self, deployment: Deployment, run: AnalysisRun, options: Input) -> None:
        self._deployment = deployment
        self._run = run
        self._range = time_range(options, deployment.model.timezone)
        self._ties = 0
        self._shards = 0
        self._read = 0  # Contacts.
        self._chosen = 0  # Of those, within --since and --until, and of nobody who is erased.
        self._in_window = 0  # Of those.

    async def read(self, progress: Progress) -> None:
        deployment = self._deployment
        checkpoints = await deployment.checkpoints()
        await self._check_until(checkpoints)
        spans = await wire.spans(deployment.cluster, deployment.partitions("contacts"))
        frames = sum(end - first for first, end in spans.values())
        latest = Clock()
        for partition, span in spans.items():
            if self._has_room():
                clock = checkpoints.get(partition.partition, Checkpoint()).clock
                latest = latest.joined(await self._add(partition, span, clock, progress, frames))
        self._run.date = result_date(latest, self._range.until)
        self._run.share_of_ties = self._shards / deployment.shards

    async def _check_until(self, checkpoints: dict[int, Checkpoint]) -> None:
        """Refuse a window in the past of which a part has been trimmed."""
        if self._range.until == float("inf"):
            return
        start = max(
            window_start(Clock(), self._deployment.model, self._range.until), self._range.since
        )
        if start < (horizon := await trimmed_before(self._deployment, checkpoints)):
            raise StreamprocError(
                f"The window before --until starts on {iso(start)[:10]}, and Kafka keeps contacts "
                f"only from {iso(horizon)[:10]}. Give that as --since, or analyze the files."
            )

    async def _add(
        self,
        partition: TopicPartition,
        span: wire.Span,
        clock: Clock,
        progress: Progress,
        total: int,
    ) -> Clock:
        """Read one shard, and return its clock."""
        model = self._deployment.model
        chosen = pl.col("second").is_between(*self._range, closed="left")
        gatherer = Gatherer()
        async for records in wire.read(self._deployment.cluster, {partition: span}):
            contacts, newest = wire.unpack(records)
            clock = clock.seeing(newest)
            self._read += len(contacts)
            gatherer.add(self._deployment.control.erasures.drop_from(contacts.filter(chosen)))
            progress("Reading contacts", len(records), total)
        self._chosen += gatherer.contacts
        self._in_window += gatherer.contacts
        start = window_start(clock, model, self._range.until)
        for keys, seconds in gatherer.parts(PART):
            live = seconds.last() >= start
            recent = seconds.select(live).since(start)
            self._ties += int(live.sum())
            self._in_window -= len(seconds.times) - len(recent.times)
            self._run.add([Ties.of(keys.filter(live), recent, model)])
        self._shards += 1
        return clock

    def _has_room(self) -> bool:
        """For one more shard like those so far."""
        growth = 1 + 1 / max(self._shards, 1)
        return self._ties * growth <= MOST_TIES and self._read * growth <= MOST_CONTACTS

    def account(self) -> dict[str, Any]:
        return {
            "rows": self._read,
            "used": self._chosen,
            "filtered": self._read - self._chosen,
            "rejected": {},
            **self._run.account(self._chosen, self._in_window),
            "share_of_ties": self._run.share_of_ties,
        }


async def _choose_basis(
    deployment: Deployment, settings: Analysis, publish: bool, progress: Progress = silent
) -> tuple[AnalysisRun, Choice, dict[str, Any]]:
    """Read the contacts so far, and choose a better basis unless the current one is held.

    Also returns the analysis, and the report's ``input``.
    """
    control = deployment.control
    current = deployment.basis
    settings = replace(settings, model=deployment.model)
    run = AnalysisRun(settings, pinned=current if control.held else None)
    reader = _ContactReader(deployment, run, settings.input)
    if publish:  # Only now that every setting has been checked.
        await deployment.start_with(pinned_basis(settings.learning))
        current = deployment.basis
    await reader.read(progress)

    progress("Choosing the basis", 0, None)
    choice = run.choose_basis(current)
    if publish:
        await control.refresh()
        if deployment.basis != current or control.held:  # An operator's choice goes first.
            choice = Choice(deployment.basis, None)
        elif choice.basis != current:
            await deployment.use_basis(choice.basis, held=False)
    return run, choice, reader.account()


async def run_nightly(
    cluster: Cluster,
    settings: Analysis,
    out: Path | None = None,
    progress: Progress = silent,
    scheduled: bool = False,
) -> Night:
    """Refresh the basis, run the tests, and publish the report. The deployment's model holds.

    A run by hand that is restricted to some of the contacts or ties publishes nothing.
    """
    check_learning(settings.learning)
    began = time.time()
    deployment = await Deployment.open(cluster)
    if settings.study.subscribers is not None:
        deployment.check_key(key_fingerprint(settings.input))
    publish = scheduled or not _is_restricted(deployment, settings)
    with replacing(out, expected=FILES) if out else nullcontext() as folder:
        run, choice, account = await _choose_basis(deployment, settings, publish, progress)
        result = run.finish(choice, account, progress)
        result.report["time"] = iso(began)
        if publish:
            reports = [one("reports", key, result.report) for key in (iso(began)[:10], "current")]
            await wire.publish(cluster, [*reports, note("nightly", {"time": began})])
        if folder is not None:
            result.write_files(folder)
    return Night(result, publish)


async def run_scheduled(cluster: Cluster, settings: Analysis) -> None:
    await run_nightly(cluster, settings, scheduled=True)


async def learn_early(cluster: Cluster, settings: Analysis) -> None:
    """The basis alone, with no report."""
    untested = replace(settings, study=replace(settings.study, skip_tests=True, subscribers=None))
    await _choose_basis(await Deployment.open(cluster), untested, publish=True)
