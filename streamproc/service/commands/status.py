"""How far a deployment has come, found by following the data from topic to topic."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import msgspec
from aiokafka import TopicPartition

from streamproc.engine.messages import TIE_TOPICS
from streamproc.engine.shard import OutputSpec
from streamproc.errors import StreamprocError
from streamproc.service.deployment import Deployment
from streamproc.service.kafka import clients, topics, wire
from streamproc.settings import Cluster

Spans = Mapping[TopicPartition, wire.Span]


async def _event_spans(deployment: Deployment) -> Spans:
    cluster = deployment.cluster
    names = {cluster.topic("events"), deployment.control.notes.get("input", {}).get("events_topic")}
    found = await clients.administer(
        cluster, lambda admin: topics.describe(admin, filter(None, names))
    )
    partitions = [
        TopicPartition(name, n)
        for name, topic in found.items()
        for n in range(len(topic["partitions"]))
    ]
    return await wire.spans(cluster, partitions, committed=True)


async def _unread_events(deployment: Deployment, spans: Spans) -> int:
    group = deployment.group("intake")
    commits = await clients.administer(
        deployment.cluster, lambda admin: admin.list_group_offsets({group: None})[group]
    )
    read = {TopicPartition(*partition): commit.offset for partition, commit in commits.items()}
    return sum(max(0, end - max(first, read.get(p, 0))) for p, (first, end) in spans.items())


async def _shards(deployment: Deployment, spans: Spans) -> list[dict[str, Any]]:
    await deployment.control.refresh()
    checkpoints = await deployment.checkpoints()
    spec = OutputSpec(deployment.basis, deployment.control.erasures)
    rows = []
    for partition, (_, end) in spans.items():
        checkpoint = checkpoints.get(partition.partition)
        rows.append(
            {
                "shard": partition.partition,
                "ties": checkpoint.ties if checkpoint else 0,
                "lag": max(0, end - (checkpoint.offset if checkpoint else 0)),
                "swept": checkpoint is not None
                and checkpoint.is_current(
                    spec.version(checkpoint.clock.window_start(deployment.model.weeks))
                ),
            }
        )
    return rows


async def _last_pulses(deployment: Deployment) -> dict[int, dict[str, Any]]:
    spans = await wire.spans(deployment.cluster, deployment.partitions("pulse"), committed=True)
    tail = {p: (max(first, end - 20 * deployment.shards), end) for p, (first, end) in spans.items()}
    pulses = [
        msgspec.json.decode(r.value) async for rs in wire.read(deployment.cluster, tail) for r in rs
    ]
    return {pulse["shard"]: pulse for pulse in pulses}


async def status(deployment: Deployment) -> dict[str, Any]:
    unread = await _unread_events(deployment, await _event_spans(deployment))
    shards = await _shards(
        deployment, await wire.spans(deployment.cluster, deployment.partitions("contacts"))
    )
    pulses, basis = (await _last_pulses(deployment)).values(), deployment.basis
    return {
        "settled": not unread and all(shard["swept"] and not shard["lag"] for shard in shards),
        "events_lag": unread,
        "frames_lag": sum(shard["lag"] for shard in shards),
        "ties": sum(shard["ties"] for shard in shards),
        "dirty": sum(pulse["dirty"] for pulse in pulses),
        "clock": max((pulse["clock"] for pulse in pulses if pulse["clock"]), default=None),
        "last_pulse": max((pulse["time"] for pulse in pulses), default=None),
        "basis": basis.version,
        "layers": basis.names,
        "held": deployment.control.held,
        "settings": deployment.model.agreed(),
        "shards": shards,
    }


async def wait(cluster: Cluster, timeout: float) -> Deployment:
    """Return once every event sent so far, and every erasure, is in the outputs."""
    stage = "a worker to found the deployment"

    async def until(what: str, done: Callable[[], Awaitable[Any]]) -> Any:
        nonlocal stage
        stage = what
        while not (outcome := await done()):
            await asyncio.sleep(0.2)
        return outcome

    async def events_are_read() -> bool:
        return not await _unread_events(deployment, events)

    async def shards_are_done() -> bool:
        return all(row["swept"] and not row["lag"] for row in await _shards(deployment, contacts))

    async def outputs_are_visible() -> bool:  # A commit reaches one partition after another.
        stable = await wire.spans(cluster, outputs, committed=True)
        return all(stable[partition][1] >= end for partition, (_, end) in outputs.items())

    try:
        async with asyncio.timeout(timeout):
            deployment: Deployment = await until(stage, lambda: Deployment.find(cluster))
            events = await _event_spans(deployment)
            await until("intake to read the events", events_are_read)
            contacts = await wire.spans(cluster, deployment.partitions("contacts"))
            await until("the shards to refit", shards_are_done)
            outputs = await wire.spans(
                cluster, [p for topic in TIE_TOPICS for p in deployment.partitions(topic)]
            )
            await until("the outputs to be committed", outputs_are_visible)
    except TimeoutError:
        raise StreamprocError(
            f"Gave up after {timeout:g} s of waiting for {stage}. Check that a worker is running, "
            "or raise --timeout."
        ) from None
    return deployment
