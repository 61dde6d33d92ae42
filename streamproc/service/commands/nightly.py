"""The nightly job: `AnalysisRun` on the ``contacts`` topic."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from aiokafka import TopicPartition

from streamproc.basis.learning import Choice, pinned_basis
from streamproc.batch.analyze import PART
from streamproc.batch.result import Result
from streamproc.batch.run import AnalysisRun
from streamproc.engine.messages import one
from streamproc.progress import Progress, silent
from streamproc.reading import time_range
from streamproc.service.control import note
from streamproc.service.deployment import Deployment, key_fingerprint
from streamproc.service.kafka import wire
from streamproc.settings import Analysis, Cluster, Input
from streamproc.ties.gather import Gatherer
from streamproc.ties.stored import Ties
from streamproc.ties.window import Clock
from streamproc.units import iso

# The job takes no shard that would bring it past these. Each is a random sample of the ties.
MOST_TIES, MOST_CONTACTS = 12_000_000, 2_000_000_000


class _Reading:
    """Feeds an analysis with one shard after another."""

    def __init__(self, deployment: Deployment, run: AnalysisRun, options: Input) -> None:
        self._deployment, self._run = deployment, run
        rules = time_range(options, deployment.model.timezone)
        self._chosen = pl.col("second").is_between(rules.since, rules.until, closed="left")
        self.ties = self.rows = self.chosen = self.in_window = self.shards = 0

    async def add(
        self, partition: TopicPartition, span: wire.Span, progress: Progress, total: int
    ) -> None:
        deployment, gatherer, clock = self._deployment, Gatherer(), Clock()
        async for records in wire.read(deployment.cluster, {partition: span}):
            contacts, newest = wire.unpack(records)
            clock, self.rows = clock.seeing(newest), self.rows + len(contacts)
            gatherer.add(deployment.control.erasures.drop_from(contacts.filter(self._chosen)))
            progress("Reading contacts", len(records), total)
        self.chosen += gatherer.contacts
        start = clock.window_start(deployment.model.weeks)
        for keys, seconds in gatherer.parts(PART):
            live = seconds.last() >= start
            recent = seconds.select(live).since(start)
            self.ties += int(live.sum())
            self.in_window -= len(seconds.times) - len(recent.times)
            self._run.add([Ties.of(keys.filter(live), recent, deployment.model)])
        self.in_window += gatherer.contacts
        self.shards += 1

    def has_room(self) -> bool:
        """For one more shard like those so far."""
        growth = 1 + 1 / max(self.shards, 1)
        return self.ties * growth <= MOST_TIES and self.rows * growth <= MOST_CONTACTS

    def account(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "used": self.chosen,
            "filtered": self.rows - self.chosen,
            "rejected": {},
            **self._run.account(self.chosen, self.in_window),
            "share_of_ties": self.shards / self._deployment.shards,
        }


async def refresh_basis(
    deployment: Deployment,
    settings: Analysis,
    progress: Progress = silent,
) -> tuple[AnalysisRun, Choice, dict[str, Any]]:
    """Read the contacts so far, and publish a better basis unless the current one is held.

    Also returns the analysis, and the report's ``input``.
    """
    control, current, learning = deployment.control, deployment.basis, settings.learning
    if not current.is_calendar:  # Unless told otherwise, learn more of the same.
        learning = replace(learning, layers=learning.layers or len(current.names))
    settings = replace(settings, model=deployment.model, learning=learning)
    run = AnalysisRun(settings, pinned=current if control.held else None)
    reading = _Reading(deployment, run, settings.input)
    spans = await wire.spans(deployment.cluster, deployment.partitions("contacts"))
    frames = sum(end - first for first, end in spans.values())
    for partition, span in spans.items():
        if reading.has_room():
            await reading.add(partition, span, progress, frames)

    progress("Choosing the basis", 0, None)
    choice = run.choose_basis(current)
    await control.refresh()
    if deployment.basis != current or control.held:  # An operator's choice goes first.
        choice = Choice(deployment.basis, None)
    elif choice.basis != current:
        await deployment.use_basis(choice.basis, held=False)
    return run, choice, reading.account()


async def run_nightly(
    cluster: Cluster,
    settings: Analysis,
    out: Path | None = None,
    progress: Progress = silent,
) -> Result:
    """Refresh the basis, run the tests, and publish the report. The deployment's model holds."""
    deployment, began = await Deployment.open(cluster), time.time()
    if settings.study.subscribers is not None:
        deployment.check_key(key_fingerprint(settings.input))
    await deployment.start_with(pinned_basis(settings.learning))
    run, choice, account = await refresh_basis(deployment, settings, progress)
    result = run.finish(choice, account, progress)
    result.report["time"] = iso(began)
    reports = [one("reports", key, result.report) for key in (iso(began)[:10], "current")]
    await wire.publish(cluster, [*reports, note("nightly", {"time": began})])
    if out is not None:
        result.write(out)
    return result


async def learn_early(cluster: Cluster, settings: Analysis) -> None:
    """The basis alone, with no report."""
    untested = replace(settings, study=replace(settings.study, skip_tests=True, subscribers=None))
    await refresh_basis(await Deployment.open(cluster), untested)
