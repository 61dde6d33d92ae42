"""Reads the output topics back into the table of ties."""

from collections.abc import Mapping

import polars as pl
from aiokafka import TopicPartition

from streamproc.basis import Basis
from streamproc.engine.messages import TIE_TOPICS, table_of
from streamproc.errors import StreamprocError
from streamproc.progress import Progress, silent
from streamproc.service.deployment import Deployment
from streamproc.service.kafka import wire
from streamproc.settings import Cluster

_ATTEMPTS = 20


async def read_ties(cluster: Cluster, progress: Progress = silent) -> tuple[pl.DataFrame, Basis]:
    """Every tie, each with all its columns from one refit, though the feed may be running."""
    deployment = await Deployment.open(cluster)
    basis, tables = deployment.basis, []
    for shard in range(deployment.shards):
        tables.append(await _read_shard(deployment, shard, basis))
        progress("Reading the topics", 1, deployment.shards)
    return pl.concat(tables).sort("a", "b"), basis


async def _read_shard(deployment: Deployment, shard: int, basis: Basis) -> pl.DataFrame:
    """Read on until the three topics agree, as they do between two transactions."""
    partitions = {deployment.partitions(topic)[shard]: topic for topic in TIE_TOPICS}
    latest: dict[str, dict[bytes, bytes | None]] = {topic: {} for topic in TIE_TOPICS}
    reached: Mapping[TopicPartition, wire.Span] = {}
    for _ in range(_ATTEMPTS):
        spans = await wire.spans(deployment.cluster, partitions, committed=bool(reached))
        wanted = {
            p: (reached[p][1] if reached else first, end) for p, (first, end) in spans.items()
        }
        async for records in wire.read(deployment.cluster, wanted):
            topic = partitions[TopicPartition(records[0].topic, shard)]
            latest[topic].update((record.key, record.value) for record in records)
        reached = spans
        table = table_of(
            {topic: filter(None, values.values()) for topic, values in latest.items()}, basis
        )
        if table is not None:
            return table
    raise StreamprocError(
        f"The output topics are not all on basis {basis.version} yet. "
        "Run `streamproc status --wait`, and then this again."
    )
