"""Reads the output topics back into the table of ties."""

from collections.abc import Mapping

import polars as pl
from aiokafka import TopicPartition

from streamproc.basis import Basis
from streamproc.engine.messages import table_of
from streamproc.errors import StreamprocError
from streamproc.measures import TIE_TOPICS
from streamproc.progress import Progress, silent
from streamproc.service.deployment import Deployment
from streamproc.service.kafka import clients, wire
from streamproc.service.topic_checks import find_lost_topics
from streamproc.settings import Cluster
from streamproc.ties.window import result_date

_ATTEMPTS = 20
_WAIT = "Run `streamproc status --wait`, and then this again."


async def read_ties(cluster: Cluster, progress: Progress = silent) -> tuple[pl.DataFrame, Basis]:
    """Every tie, each with all its columns from one refit, though the feed may be running."""
    deployment = await Deployment.open(cluster)
    async with clients.Admin(cluster) as admin:
        lost = set(await find_lost_topics(deployment, admin)).intersection(TIE_TOPICS)
    refills = {
        checkpoint.settled.refills for checkpoint in (await deployment.checkpoints()).values()
    }
    if lost or refills - {deployment.output_spec.refills}:
        raise StreamprocError(f"An output topic was deleted, and is not full again yet. {_WAIT}")
    basis = deployment.basis
    tables = []
    for shard in range(deployment.shards):
        tables.append(await _read_shard(deployment, shard, basis))
        progress("Reading the topics", 1, deployment.shards)
    return pl.concat(tables).sort("a", "b"), basis


async def read_date(cluster: Cluster) -> int:
    """The Unix second that the deployment's ties are as of."""
    return result_date(await (await Deployment.open(cluster)).clock())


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
    raise StreamprocError(f"The output topics are not all on basis {basis.version} yet. {_WAIT}")
