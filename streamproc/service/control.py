"""What all the workers of a deployment share: the topics ``control`` and ``basis``.

``state/control.md`` lists the notes that ``control`` holds.
"""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec
from aiokafka import ConsumerRecord, TopicPartition

from streamproc.basis import Basis
from streamproc.engine.erasures import Erasures
from streamproc.engine.messages import Messages, one
from streamproc.service.kafka import clients, topics, wire
from streamproc.settings import Cluster

FOUNDING = "founding/"
FORGET = "forget/"
PHONE_REGION = "phone_region/"


def note(key: str, value: Any) -> Messages:
    return one("control", key, value)


class Control:
    """The two topics as last read. They are read with no consumer group, by every worker."""

    def __init__(self, cluster: Cluster, names: Iterable[str] = ("control", "basis")) -> None:
        self._cluster = cluster
        # For each partition, the offset after the last record that has been read.
        self.positions = {topics.partitions(cluster, name)[0]: 0 for name in names}
        self.notes: dict[str, Any] = {}
        self.bases: dict[str, dict[str, Any]] = {}  # By version, oldest first.
        self.erasures = Erasures()
        self.erased_at: list[float] = []  # When each of the erasures was asked for.
        self.basis: Basis | None = None
        self.held = False  # The nightly job may not replace the basis.
        self.basis_since = 0.0

    @property
    def founding(self) -> dict[str, Any] | None:
        """If several workers founded the deployment at once, the first to write counts."""
        return next((v for key, v in self.notes.items() if key.startswith(FOUNDING)), None)

    @property
    def feed(self) -> str | None:
        """The topic that the deployment reads besides its own `events`."""
        feed: str | None = self.notes.get("input", {}).get("events_topic")
        return feed

    @property
    def phone_regions(self) -> set[str]:
        """Every --phone-region that a worker or a replay has cleaned ids with."""
        noted = {
            key.removeprefix(PHONE_REGION) for key in self.notes if key.startswith(PHONE_REGION)
        }
        latest = self.notes.get("input", {}).get("phone_region")
        return noted | ({latest} if latest else set())

    async def write(self, *messages: Messages) -> None:
        """Publish notes or bases, and read them back."""
        await wire.publish(self._cluster, messages)
        await self.refresh()

    async def refresh(self) -> None:
        """Read all that has been written so far."""
        spans = await wire.spans(self._cluster, self.positions)
        wanted = {p: (max(first, self.positions[p]), end) for p, (first, end) in spans.items()}
        async for records in wire.read(self._cluster, wanted):
            self._apply(records)

    async def follow(self, polled: Callable[[], None]) -> None:
        """Read what is written from now on. ``polled`` is called every few seconds."""
        options = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 2000, **clients.QUIET}
        async with clients.consumer(self._cluster, **options) as consumer:
            consumer.assign(list(self.positions))
            for partition, position in self.positions.items():
                consumer.seek(partition, position)
            while True:
                polled()
                for records in (await consumer.getmany(timeout_ms=2000)).values():
                    self._apply(records)

    def _apply(self, records: list[ConsumerRecord]) -> None:
        erased: dict[str, float] = {}
        for record in records:
            partition = TopicPartition(record.topic, record.partition)
            if record.offset < self.positions[partition]:
                continue
            self.positions[partition] = record.offset + 1
            if None in (record.key, record.value):
                continue
            key = record.key.decode()
            value = msgspec.json.decode(record.value)
            time = record.timestamp / 1000
            if record.topic == self._cluster.topic("basis"):
                self._apply_basis(key, value, time)
            elif key.startswith(FORGET):
                for digest in value:
                    if digest not in self.erasures.digests:
                        erased.setdefault(digest, time)
            else:
                self.notes[key] = value
        if erased:  # A new object, since a refit in another thread may be using the old one.
            self.erasures = Erasures([*self.erasures.digests, *erased])
            self.erased_at += erased.values()

    def _apply_basis(self, key: str, value: dict[str, Any], time: float) -> None:
        if key != "current":
            self.bases[key] = value | {"time": time}
            return
        basis = Basis.from_json(value)
        if basis != self.basis:
            self.basis = basis
            self.basis_since = time
        self.held = value.get("held", False)
