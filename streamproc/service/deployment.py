"""A deployment: the topics under one prefix, and the settings that it was founded with."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Self

from aiokafka import TopicPartition

from streamproc.basis import BUILT_IN, Basis
from streamproc.engine.checkpoint import Checkpoint
from streamproc.engine.fingerprint import check_key
from streamproc.engine.messages import basis_messages
from streamproc.engine.shard import OutputSpec
from streamproc.errors import StreamprocError
from streamproc.service.control import Control
from streamproc.service.kafka import clients, topics, wire
from streamproc.settings import Cluster, Input, Model
from streamproc.ties.window import Clock

DEFAULT_WINDOW = "26w"


@dataclass
class Deployment:
    cluster: Cluster
    control: Control
    model: Model
    shards: int
    pseudonyms: str | None  # The fingerprint of the key.
    founded: float
    origin: str  # Names this deployment's `contacts`, in checkpoints and stores.
    input_timezone: str | None  # Of times that name none, where a rebuild has changed the zone.
    described: dict[str, topics.Metadata]  # By short name, the topics found at the last look.
    message_bytes: int = topics.USUAL_MESSAGE_BYTES  # The most that its topics take.
    retention_is_checked: bool = False  # It cannot be without the ACL DescribeConfigs.

    @classmethod
    async def find(cls, cluster: Cluster) -> Self | None:
        """The deployment under the cluster's prefix, even if it has lost topics."""
        found = await clients.administer(cluster, partial(topics.describe_own, cluster=cluster))
        if "control" not in found:
            return None
        control = Control(cluster, [name for name in ("control", "basis") if name in found])
        await control.refresh()
        if (founding := control.founding) is None:
            return None
        if found.keys() < topics.TOPICS.keys():  # It may have been founded just now.
            found = await clients.administer(cluster, partial(topics.describe_own, cluster=cluster))
            if "basis" in found and len(control.positions) == 1:
                return await cls.find(cluster)
        return cls(
            cluster,
            control,
            Model(**founding["model"]),
            founding["shards"],
            founding["pseudonyms"],
            founding["time"],
            founding.get("origin") or str(found.get("contacts", {}).get("topic_id")),
            founding.get("input_timezone"),
            found,
        )

    @classmethod
    async def open(cls, cluster: Cluster) -> Self:
        """The deployment under the cluster's prefix, which must exist and be whole."""
        if (deployment := await cls.find(cluster)) is None:
            raise no_deployment(cluster)
        deployment.check_vital_topics()
        return deployment

    def lost_topics(self) -> list[str]:
        """The topics that are missing, or that were made anew since a worker noted their ids."""
        noted: Mapping[str, str | None] = self.control.notes.get("topics", {}).get("ids", {})

        def is_lost(name: str) -> bool:
            if name not in self.described:
                return True
            ids = {noted.get(name), topics.topic_id(self.described[name])}
            return len(ids - {None}) > 1

        return list(filter(is_lost, topics.TOPICS))

    def check_vital_topics(self) -> None:
        for name in self.lost_topics():
            if name in topics.VITAL:
                raise vital_topic_lost(self.cluster, name)

    def check_key(self, pseudonyms: str | None) -> None:
        whose = f"The deployment under --prefix {self.cluster.prefix}"
        check_key(pseudonyms, self.pseudonyms, whose, "--prefix")

    def reading(self, options: Input) -> Input:
        """These settings, with the deployment's zone for times that name none."""
        return replace(options, input_timezone=options.input_timezone or self.input_timezone)

    async def start_with(self, pinned: Basis | None) -> None:
        """Make sure that there is a basis, and that it is the pinned one if that is given."""
        current = self.control.basis
        if pinned and current and self.control.held and pinned.version != current.version:
            raise StreamprocError(
                f"The deployment is held on basis {current.version}, not on {pinned.version}. "
                "Leave out --basis, or change it for all workers: streamproc basis use FILE"
            )
        if current is None or (pinned and not self.control.held):
            await self.use_basis(pinned or BUILT_IN, held=pinned is not None)

    async def use_basis(self, basis: Basis, held: bool) -> None:
        await self.control.write(*basis_messages(basis, held=held))

    @property
    def basis(self) -> Basis:
        return self.control.basis or BUILT_IN

    @property
    def output_spec(self) -> OutputSpec:
        refills = self.control.notes.get("topics", {}).get("refills", 0)
        return OutputSpec(self.basis, self.control.erasures, refills)

    def is_current(self, checkpoint: Checkpoint) -> bool:
        """Whether a shard's outputs have followed its window, the basis and the erasures."""
        start = checkpoint.clock.window_start(self.model.weeks)
        return checkpoint.is_current(self.output_spec.version(start))

    @property
    def last_night(self) -> float:
        """When the nightly job last succeeded, or else when the deployment was founded."""
        return float(self.control.notes.get("nightly", {"time": self.founded})["time"])

    def partitions(self, name: str) -> list[TopicPartition]:
        return topics.partitions(self.cluster, name, self.shards if topics.TOPICS[name][0] else 1)

    def group(self, name: str) -> str:
        """The id of a consumer group or of a transactional producer."""
        return self.cluster.topic(name)

    def sender(self, **options: Any) -> AbstractAsyncContextManager[wire.Sender]:
        """A producer whose batches fit the deployment's topics."""
        return wire.sender(self.cluster, self.message_bytes, **options)

    async def checkpoints(self, *shards: int) -> dict[int, Checkpoint]:
        """The last checkpoint of each of these shards that has one, or of all."""
        partitions = [
            p for p in self.partitions("checkpoints") if not shards or p.partition in shards
        ]
        values: dict[Any, bytes] = await wire.latest(self.cluster, partitions)
        found = {int(key): Checkpoint.decode(value) for key, value in values.items()}
        if any(checkpoint.origin != self.origin for checkpoint in found.values()):
            raise vital_topic_lost(self.cluster, "contacts")
        return found

    async def clock(self) -> Clock:
        """The feed's clock, as far as the shards have come."""
        clocks = (checkpoint.clock for checkpoint in (await self.checkpoints()).values())
        return reduce(Clock.joined, clocks, Clock())


def no_deployment(cluster: Cluster) -> StreamprocError:
    return StreamprocError(
        f"There is no deployment under --prefix {cluster.prefix} at {cluster.broker}. "
        "Start `streamproc worker` first."
    )


def vital_topic_lost(cluster: Cluster, name: str) -> StreamprocError:
    cure = (
        f"`streamproc rebuild --from-prefix {cluster.prefix} --prefix NEW` saves the erasures and "
        "all else that is left, and says what to replay."
    )
    if name == "control":
        cure = (
            "It held the settings and the list of erased people, who would return. Start under "
            "another --prefix, run `streamproc forget` for them again, and replay the history."
        )
    return StreamprocError(f"The topic {cluster.topic(name)} was deleted or emptied. {cure}")
