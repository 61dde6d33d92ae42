"""What all the workers of a deployment share: the topics ``control`` and ``basis``."""

from typing import Any

import msgspec
from aiokafka import ConsumerRecord, TopicPartition

from streamproc.basis import Basis
from streamproc.engine.erasures import Erasures
from streamproc.engine.messages import Messages, one
from streamproc.service.kafka import clients, wire
from streamproc.service.kafka.topics import partitions
from streamproc.settings import Cluster

FOUNDING, FORGET = "founding/", "forget/"


def note(key: str, value: Any) -> Messages:
    return one("control", key, value)


class Control:
    """The two topics as last read. They are read with no consumer group, by every worker."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._partitions = partitions(cluster, "control") + partitions(cluster, "basis")
        self._next: dict[TopicPartition, int] = {}
        self.notes: dict[str, Any] = {}
        self.bases: dict[str, dict[str, Any]] = {}  # By version, oldest first.
        self.erasures = Erasures()
        self.basis: Basis | None = None
        self.held = False  # The nightly job may not replace the basis.
        self.basis_since = 0.0

    async def refresh(self) -> None:
        """Read all that has been written so far."""
        spans = await wire.spans(self._cluster, self._partitions)
        wanted = {p: (max(first, self._next.get(p, 0)), end) for p, (first, end) in spans.items()}
        async for records in wire.read(self._cluster, wanted):
            self._apply(records)

    async def follow(self) -> None:
        async with clients.consumer(self._cluster, auto_offset_reset="earliest") as consumer:
            consumer.assign(self._partitions)
            while True:
                for records in (await consumer.getmany(timeout_ms=1000)).values():
                    self._apply(records)

    def _apply(self, records: list[ConsumerRecord]) -> None:
        erased = []
        for record in records:
            partition = TopicPartition(record.topic, record.partition)
            if record.offset < self._next.get(partition, 0) or None in (record.key, record.value):
                continue
            self._next[partition] = record.offset + 1
            key, value = record.key.decode(), msgspec.json.decode(record.value)
            if key.startswith(FORGET):
                erased += value
            elif partition == self._partitions[0]:
                self.notes[key] = value
            elif key != "current":
                self.bases[key] = value | {"time": record.timestamp / 1000}
            else:
                basis = Basis.from_json(value)
                if basis != self.basis:
                    self.basis, self.basis_since = basis, record.timestamp / 1000
                self.held = value.get("held", False)
        if erased:  # A new object, since a refit in another thread may be using the old one.
            self.erasures = Erasures([*self.erasures.digests, *erased])
