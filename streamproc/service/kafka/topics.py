"""The topics of a deployment, and how each is kept."""

from collections.abc import Iterable
from typing import Any

import kafka.errors
from aiokafka import TopicPartition

from streamproc.errors import StreamprocError
from streamproc.settings import Cluster
from streamproc.units import DAY, HOUR

DEFAULT_SHARDS = 8
_HOUR_MS, _DAY_MS = 1000 * HOUR, 1000 * DAY

_A_WEEK = {"cleanup.policy": "delete", "retention.ms": 7 * _DAY_MS, "segment.ms": _DAY_MS}
_SMALL = {"cleanup.policy": "compact", "segment.ms": _HOUR_MS}
_TIES = {
    "cleanup.policy": "compact",
    "max.compaction.lag.ms": _DAY_MS,
    "delete.retention.ms": _DAY_MS,
}
_CONTACTS = {
    "cleanup.policy": "delete",
    "retention.ms": -1,  # It is the changelog: only a shard may trim it.
    "retention.bytes": -1,
    "segment.ms": _DAY_MS,
    "segment.bytes": 128 << 20,
}

# Whether a topic has a partition for each shard, and its configuration.
TOPICS: dict[str, tuple[bool, dict[str, Any]]] = {
    "events": (True, _A_WEEK),
    "contacts": (True, _CONTACTS),
    "checkpoints": (True, _SMALL),
    "layers": (True, _TIES),
    "regularity": (True, _TIES),
    "multiplexity": (True, _TIES),
    "basis": (False, _SMALL),
    "reports": (False, _SMALL),
    "control": (False, _SMALL),
    "pulse": (False, _A_WEEK),
    "alerts": (False, _A_WEEK),
    "rejects": (False, _A_WEEK),
}


def partitions(cluster: Cluster, name: str, count: int = 1) -> list[TopicPartition]:
    return [TopicPartition(cluster.topic(name), number) for number in range(count)]


def describe(admin: Any, topics: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The metadata of those of these topics that exist."""
    found = {}
    for topic in admin.describe_topics(list(topics)):
        error = kafka.errors.for_code(topic["error_code"])
        if error is kafka.errors.NoError:
            found[topic["name"]] = topic
        elif error is not kafka.errors.UnknownTopicOrPartitionError:
            raise error(topic["name"])
    return found


def create(
    admin: Any, cluster: Cluster, names: Iterable[str], shards: int, copies: int | None
) -> dict[str, dict[str, Any]]:
    """Create those of these topics that are missing, and describe them all by their short names."""
    full = {cluster.topic(name): name for name in names}
    if missing := full.keys() - describe(admin, full).keys():
        brokers = len(admin.describe_cluster()["brokers"])
        copies = copies or min(3, brokers)
        if copies > brokers:
            raise StreamprocError(
                f"--replication-factor {copies} needs as many brokers, and there are {brokers}. "
                "Lower it, or leave it out."
            )
        wanted = {}
        for topic in missing:
            sharded, config = TOPICS[full[topic]]
            config = config | {"min.insync.replicas": max(1, copies - 1)}
            wanted[topic] = {
                "num_partitions": shards if sharded else 1,
                "replication_factor": copies,
                "configs": {key: str(value) for key, value in config.items()},
            }
        for outcome in admin.create_topics(wanted, raise_errors=False)["topics"]:
            error = kafka.errors.for_code(outcome["error_code"])
            if error not in (kafka.errors.NoError, kafka.errors.TopicAlreadyExistsError):
                raise error(f"{outcome['name']}: {outcome['error_message']}")
        admin.wait_for_topics(list(missing), timeout_ms=30_000)
    return {full[topic]: metadata for topic, metadata in describe(admin, full).items()}
