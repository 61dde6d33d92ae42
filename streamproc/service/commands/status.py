"""How far a deployment has come, found by following the data from topic to topic."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

import msgspec
from aiokafka import TopicPartition

from streamproc.errors import StreamprocError
from streamproc.measures import TIE_TOPICS
from streamproc.service.deployment import Deployment
from streamproc.service.feed_progress import FeedProgress, read_progress
from streamproc.service.kafka import clients, wire
from streamproc.service.retention import Retention, urgent_erasures
from streamproc.service.topic_checks import find_lost_topics
from streamproc.settings import Cluster

Spans = Mapping[TopicPartition, wire.Span]


async def _feed(deployment: Deployment, admin: clients.Admin) -> FeedProgress:
    await deployment.control.refresh()
    return await admin.run(partial(read_progress, deployment=deployment))


async def _lost_outputs(deployment: Deployment, admin: clients.Admin) -> list[str]:
    await deployment.control.refresh()
    return [name for name in await find_lost_topics(deployment, admin) if name in TIE_TOPICS]


async def _shards(deployment: Deployment, contacts: Spans) -> list[dict[str, Any]]:
    control = deployment.control
    await control.refresh()
    checkpoints = await deployment.checkpoints()
    rows = []
    for partition, (_, end) in contacts.items():
        checkpoint = checkpoints.get(partition.partition)
        erased = (Retention.of(control, partition.partition) or Retention()).erased
        rows.append(
            {
                "shard": partition.partition,
                "ties": checkpoint.ties if checkpoint else 0,
                "lag": max(0, end - (checkpoint.offset if checkpoint else 0)),
                "swept": checkpoint is not None and deployment.is_current(checkpoint),
                "erasing": erased < urgent_erasures(control),
                "holds_erased": erased < len(control.erasures),
            }
        )
    return rows


def _are_done(shards: list[dict[str, Any]]) -> bool:
    return all(row["swept"] and not row["lag"] and not row["erasing"] for row in shards)


async def _last_pulses(deployment: Deployment) -> list[dict[str, Any]]:
    if "pulse" not in deployment.described:
        return []
    spans = await wire.spans(deployment.cluster, deployment.partitions("pulse"), committed=True)
    tail = {p: (max(first, end - 20 * deployment.shards), end) for p, (first, end) in spans.items()}
    pulses = [
        msgspec.json.decode(record.value)
        async for records in wire.read(deployment.cluster, tail)
        for record in records
    ]
    return list({pulse["shard"]: pulse for pulse in pulses}.values())


async def status(deployment: Deployment) -> dict[str, Any]:
    """The deployment as it is now. It is ``settled`` if nothing is waiting anywhere."""
    async with clients.Admin(deployment.cluster) as admin:
        lost = await _lost_outputs(deployment, admin)
        feed = await _feed(deployment, admin)
    contacts = await wire.spans(deployment.cluster, deployment.partitions("contacts"))
    shards = await _shards(deployment, contacts)
    pulses = await _last_pulses(deployment)
    missing = feed.missing_topics + [deployment.cluster.topic(name) for name in lost]
    return {
        "settled": not feed.unread and not missing and _are_done(shards),
        "events": feed.events,
        "events_lag": feed.unread,
        "frames_lag": sum(shard["lag"] for shard in shards),
        "lost_topics": missing,
        "ties": sum(shard["ties"] for shard in shards),
        "dirty": sum(pulse["dirty"] for pulse in pulses),
        "clock": max((pulse["clock"] for pulse in pulses if pulse["clock"]), default=None),
        "last_pulse": max((pulse["time"] for pulse in pulses), default=None),
        "basis": deployment.basis.version,
        "layers": deployment.basis.names,
        "held": deployment.control.held,
        "settings": deployment.model.agreed(),
        "shards": shards,
    }


async def wait(cluster: Cluster, timeout: float) -> Deployment:
    """Return once every event sent so far has been read, and the outputs have followed."""
    stage = "a worker to found the deployment"

    async def until(what: str, done: Callable[[], Awaitable[Any]]) -> Any:
        nonlocal stage
        stage = what
        while not (outcome := await done()):
            await asyncio.sleep(0.2)
        return outcome

    async def topics_exist() -> bool:
        missing = (await _feed(deployment, admin)).missing_topics
        return not missing and not await _lost_outputs(deployment, admin)

    async def events_are_read() -> bool:
        nonlocal stage
        now = (await _feed(deployment, admin)).partitions
        unread = {
            partition.topic
            for partition, progress in now.items()
            # A feed that a worker has named meanwhile is waited for as well.
            if progress.unread_before(ends.setdefault(partition, progress.end))
        }
        stage = f"intake to read {' and '.join(sorted(unread))}"
        return not unread

    async def shards_are_done() -> bool:
        return _are_done(await _shards(deployment, contacts))

    async def outputs_are_visible() -> bool:  # A commit reaches one partition after another.
        stable = await wire.spans(cluster, outputs, committed=True)
        return all(stable[partition][1] >= end for partition, (_, end) in outputs.items())

    ends: dict[TopicPartition, int] = {}
    limit = asyncio.timeout(timeout)
    try:
        async with limit, clients.Admin(cluster) as admin:
            deployment: Deployment = await until(stage, lambda: Deployment.find(cluster))
            deployment.check_vital_topics()
            await until("a deleted topic to be made anew", topics_exist)
            await until("intake to read the events", events_are_read)
            contacts = await wire.spans(cluster, deployment.partitions("contacts"))
            await until("the shards to refit, sweep and erase", shards_are_done)
            partitions = [p for topic in TIE_TOPICS for p in deployment.partitions(topic)]
            outputs = await wire.spans(cluster, partitions)
            await until("the outputs to be committed", outputs_are_visible)
    except TimeoutError:
        if not limit.expired():
            raise
        raise StreamprocError(
            f"Gave up after {timeout:g} s of waiting for {stage}. Check that a worker is running "
            "and ready, or raise --timeout."
        ) from None
    return deployment
