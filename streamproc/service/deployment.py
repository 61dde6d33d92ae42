"""A deployment: the topics under one prefix, and the settings that it was founded with."""

import time
import uuid
from dataclasses import dataclass, replace
from typing import Any, Self

from aiokafka import TopicPartition

from streamproc.basis import BUILT_IN, Basis
from streamproc.engine.checkpoint import Checkpoint
from streamproc.engine.messages import basis_messages
from streamproc.errors import StreamprocError
from streamproc.reading import canonical_ids
from streamproc.service.control import FOUNDING, Control, note
from streamproc.service.kafka import clients, topics, wire
from streamproc.settings import Cluster, Input, Model, check_agreement

DEFAULT_WINDOW = "26w"


def key_fingerprint(options: Input) -> str | None:
    """Tells one pseudonym key from another, and gives away neither."""
    if options.pseudonym_key is None:
        return None
    return canonical_ids(["streamproc"], Input(pseudonym_key=options.pseudonym_key))[0][:8]


@dataclass(frozen=True)
class Deployment:
    cluster: Cluster
    control: Control
    model: Model
    shards: int
    pseudonyms: str | None  # The fingerprint of the key.
    founded: float
    origin: str  # The id that Kafka gave to `contacts`: a topic made anew has another.

    @classmethod
    async def find(cls, cluster: Cluster) -> Self | None:
        names = {name: cluster.topic(name) for name in ("contacts", "control", "basis")}
        found = await clients.administer(
            cluster, lambda admin: topics.describe(admin, names.values())
        )
        if len(found) < len(names):
            return None
        control = Control(cluster)
        await control.refresh()
        # If several workers founded it at once, the first to write counts.
        first = next((v for key, v in control.notes.items() if key.startswith(FOUNDING)), None)
        if first is None:
            return None
        origin = str(found[names["contacts"]]["topic_id"])
        return cls(
            cluster,
            control,
            Model(**first["model"]),
            first["shards"],
            first["pseudonyms"],
            first["time"],
            origin,
        )

    @classmethod
    async def open(cls, cluster: Cluster) -> Self:
        if (deployment := await cls.find(cluster)) is None:
            raise StreamprocError(
                f"There is no deployment under --prefix {cluster.prefix} at {cluster.broker}. "
                "Start `streamproc worker` first."
            )
        return deployment

    @classmethod
    async def join(
        cls,
        cluster: Cluster,
        model: Model,
        shards: int | None,
        pseudonyms: str | None,
        copies: int | None,
    ) -> Self:
        """Found the deployment if there is none, create missing topics, and refuse settings that
        differ from its own. It supplies a zone, window or shard count that is not given."""
        existing = await cls.find(cluster)
        if existing is None and model.timezone is None:
            raise StreamprocError(
                "A new deployment needs --timezone, the population's zone, such as Europe/Helsinki."
            )
        count = existing.shards if existing else shards or topics.DEFAULT_SHARDS
        made = await clients.administer(
            cluster, lambda admin: topics.create(admin, cluster, topics.TOPICS, count, copies)
        )
        if existing is None:
            founding = {
                "model": replace(model, window=model.window or DEFAULT_WINDOW).agreed(),
                "shards": len(made["contacts"]["partitions"]),
                "pseudonyms": pseudonyms,
                "time": time.time(),
            }
            await wire.publish(cluster, [note(FOUNDING + uuid.uuid4().hex, founding)])
        self = existing or await cls.open(cluster)
        check_agreement(
            model.completed_by(self.model).agreed() | {"shards": shards or self.shards},
            self.model.agreed() | {"shards": self.shards},
            f"The deployment under --prefix {cluster.prefix}",
            "Use its settings, or fill a new one: "
            f"streamproc rebuild --from-prefix {cluster.prefix} --prefix NEW",
        )
        self.check_key(pseudonyms)
        for name, (sharded, _) in topics.TOPICS.items():
            if sharded and name != "events" and len(made[name]["partitions"]) != self.shards:
                raise StreamprocError(
                    f"{cluster.topic(name)} must have one partition for each of the {self.shards} "
                    "shards. To change their number, use `streamproc rebuild`."
                )
        return self

    def check_key(self, pseudonyms: str | None) -> None:
        if pseudonyms != self.pseudonyms:
            has = "no" if self.pseudonyms is None else "another" if pseudonyms else "a"
            raise StreamprocError(
                f"The deployment under --prefix {self.cluster.prefix} has {has} --pseudonym-key. "
                "Use what it was founded with, or another --prefix: ids would not match."
            )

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
        await wire.publish(self.cluster, basis_messages(basis, held=held))
        await self.control.refresh()

    @property
    def basis(self) -> Basis:
        return self.control.basis or BUILT_IN

    @property
    def last_night(self) -> float:
        """When the nightly job last succeeded, or else when the deployment was founded."""
        return float(self.control.notes.get("nightly", {"time": self.founded})["time"])

    def partitions(self, name: str) -> list[TopicPartition]:
        return topics.partitions(self.cluster, name, self.shards if topics.TOPICS[name][0] else 1)

    def group(self, name: str) -> str:
        """The id of a consumer group or of a transactional producer."""
        return self.cluster.topic(name)

    async def checkpoints(self, *shards: int) -> dict[int, Checkpoint]:
        """The last checkpoint of each of these shards that has one, or of all."""
        partitions = [
            p for p in self.partitions("checkpoints") if not shards or p.partition in shards
        ]
        values: dict[Any, bytes] = await wire.latest(self.cluster, partitions)
        found = {int(key): Checkpoint.decode(value) for key, value in values.items()}
        if any(checkpoint.origin != self.origin for checkpoint in found.values()):
            raise StreamprocError(
                f"{self.cluster.topic('contacts')} was made anew, so the outputs no longer "
                "follow from it. Start under another --prefix, and replay the history into that."
            )
        return found
