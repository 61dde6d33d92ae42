"""The topics of a deployment, and how each must be kept. Most functions take an admin client."""

from collections.abc import Iterable, Mapping
from typing import Any

import kafka
import kafka.errors
from aiokafka import TopicPartition
from kafka.admin import ConfigResource, OffsetSpec

from streamproc.errors import StreamprocError
from streamproc.settings import Cluster
from streamproc.units import DAY, HOUR

Metadata = dict[str, Any]  # Of one topic, as kafka-python gives it.

DEFAULT_SHARDS = 8
USUAL_MESSAGE_BYTES = 1 << 20  # What a default broker allows.
_HOUR_MS = 1000 * HOUR
_DAY_MS = 1000 * DAY

_A_WEEK = {"cleanup.policy": "delete", "retention.ms": 7 * _DAY_MS, "segment.ms": _DAY_MS}
_CHECKPOINTS = {"cleanup.policy": "compact", "segment.ms": _HOUR_MS}
_DOCUMENTS = _CHECKPOINTS | {"max.message.bytes": USUAL_MESSAGE_BYTES}  # These cannot be split.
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
TOPICS: dict[str, tuple[bool, Mapping[str, Any]]] = {
    "events": (True, _A_WEEK),
    "contacts": (True, _CONTACTS),
    "checkpoints": (True, _CHECKPOINTS),
    "layers": (True, _TIES),
    "regularity": (True, _TIES),
    "multiplexity": (True, _TIES),
    "basis": (False, _DOCUMENTS),
    "reports": (False, _DOCUMENTS),
    "control": (False, _DOCUMENTS),
    "pulse": (False, _A_WEEK),
    "alerts": (False, _A_WEEK),
    "rejects": (False, _A_WEEK),
}
VITAL = "control", "contacts", "checkpoints", "basis"  # What these hold cannot be made again.


def partitions(cluster: Cluster, name: str, count: int = 1) -> list[TopicPartition]:
    return [TopicPartition(cluster.topic(name), number) for number in range(count)]


def partitions_of(topics: Iterable[Metadata]) -> list[TopicPartition]:
    return [TopicPartition(t["name"], n) for t in topics for n in range(len(t["partitions"]))]


def topic_id(topic: Metadata) -> str | None:
    """Kafka's id of a topic, which changes when it is made anew. Some brokers give none."""
    text = str(topic.get("topic_id") or "")
    return text if text.strip("0-") else None


def describe(admin: Any, topics: Iterable[str]) -> dict[str, Metadata]:
    """The metadata of those of these topics that exist."""
    found = {}
    for topic in admin.describe_topics(list(topics)):
        error = kafka.errors.for_code(topic["error_code"])
        if error is kafka.errors.NoError:
            found[topic["name"]] = topic
        elif error is not kafka.errors.UnknownTopicOrPartitionError:
            raise error(topic["name"])
    return found


def describe_own(
    admin: Any, cluster: Cluster, names: Iterable[str] = TOPICS
) -> dict[str, Metadata]:
    """As `describe`, with the names that a deployment's topics have without their prefix."""
    short = {cluster.topic(name): name for name in names}
    return {short[name]: topic for name, topic in describe(admin, short).items()}


def offsets(
    admin: Any,
    wanted: Iterable[TopicPartition],
    at: int = OffsetSpec.LATEST,
    committed: bool = False,
) -> dict[TopicPartition, int]:
    """Each partition's end, or its offset ``at`` another spec or a time in milliseconds.

    With ``committed``, a partition ends at its first open transaction.
    """
    found = admin.list_partition_offsets(
        {kafka.TopicPartition(*partition): at for partition in wanted},
        "read_committed" if committed else "read_uncommitted",
    )
    return {TopicPartition(*partition): answer.offset for partition, answer in found.items()}


def create(
    admin: Any, cluster: Cluster, names: Iterable[str], shards: int, copies: int | None
) -> dict[str, Metadata]:
    """Create those of these topics that are missing, and describe them all by their short names."""
    names = list(names)
    if missing := set(names) - describe_own(admin, cluster, names).keys():
        brokers = len(
            admin._manager.cluster.brokers()
        )  # `describe_cluster` fails before Kafka 3.7.
        copies = copies or min(3, brokers)
        if copies > brokers:
            raise StreamprocError(
                f"--replication-factor {copies} needs as many brokers, and there are {brokers}. "
                "Lower it, or leave it out."
            )
        wanted = {}
        for name in missing:
            sharded, config = TOPICS[name]
            config = {**config, "min.insync.replicas": max(1, copies - 1)}
            wanted[cluster.topic(name)] = {
                "num_partitions": shards if sharded else 1,
                "replication_factor": copies,
                "configs": {key: str(value) for key, value in config.items()},
            }
        for outcome in admin.create_topics(wanted, raise_errors=False)["topics"]:
            error = kafka.errors.for_code(outcome["error_code"])
            if error not in (kafka.errors.NoError, kafka.errors.TopicAlreadyExistsError):
                raise error(f"{outcome['name']}: {outcome['error_message']}")
        admin.wait_for_topics(list(wanted), timeout_ms=30_000)
    found = describe_own(admin, cluster, names)
    if unknown := set(names) - found.keys():  # One broker may hear of a topic after another.
        raise kafka.errors.UnknownTopicOrPartitionError(cluster.topic(min(unknown)))
    return found


def configurations(admin: Any, cluster: Cluster, names: Iterable[str]) -> dict[str, dict[str, str]]:
    """The settings of each of these topics. One that this user may not look at is left out."""
    keys = [
        "cleanup.policy",
        "retention.ms",
        "retention.bytes",
        "max.message.bytes",
        "delete.retention.ms",
    ]
    short = {cluster.topic(name): name for name in names}
    if not short:
        return {}
    asked = [ConfigResource("TOPIC", topic, keys) for topic in short]
    return {
        short[topic]: {key: entry["value"] for key, entry in config.items()}
        for topic, config in admin.describe_configs(asked, config_filter="all")["topic"].items()
        if config
    }


def message_bytes(configs: Iterable[Mapping[str, str]]) -> int:
    """The size of the largest message, or batch of them, that all these topics take."""
    limits = (int(config.get("max.message.bytes", USUAL_MESSAGE_BYTES)) for config in configs)
    return min([USUAL_MESSAGE_BYTES, *limits])


def check_retention(cluster: Cluster, configs: Mapping[str, Mapping[str, str]]) -> None:
    """Refuse topics from which Kafka would delete what must be kept."""
    cures = []
    for name, config in sorted(configs.items()):
        wanted = TOPICS[name][1]
        keys = ["cleanup.policy"] if wanted is not _A_WEEK else []
        keys += ["retention.ms", "retention.bytes"] if wanted is _CONTACTS else []
        if wrong := [
            f"{k}={wanted[k]}" for k in keys if config.get(k) not in (None, str(wanted[k]))
        ]:
            cures.append(f"{cluster.topic(name)} needs {','.join(wrong)}")
    if cures:
        raise StreamprocError(
            f"Kafka would delete data that must be kept: {'; '.join(cures)}. Set each with "
            "kafka-configs.sh --alter --entity-type topics --entity-name TOPIC --add-config …"
        )
