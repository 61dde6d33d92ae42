"""How far intake has read the feed, and what became of the events so far.

Both are in the commits of intake's consumer group: the offset, and a note beside it.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from aiokafka import TopicPartition
from kafka.admin import OffsetSpec

from streamproc.engine.accounting import EventCounts, add_counts
from streamproc.service.deployment import Deployment
from streamproc.service.kafka import topics


class CommitNote(msgspec.Struct, frozen=True):
    """What is committed beside a partition's offset."""

    events: EventCounts = msgspec.field(default_factory=lambda: add_counts([]))
    counted_from: int = 0  # The offset of the first of those events.
    rereads: int = 0  # The number of the last `streamproc reread` that has been acted on.

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


class PartitionProgress(NamedTuple):
    first: int  # The oldest event that Kafka still has.
    end: int
    next: int | None  # Where reading goes on, or None if it has never begun.
    note: CommitNote
    rewound: bool  # `next` and `note` follow a `reread` that intake has not acted on yet.

    @property
    def unread(self) -> int:
        return self.unread_before(self.end)

    def unread_before(self, end: int) -> int:
        # A position beyond the end means that the topic was made anew, and is read from its start.
        is_valid = self.next is not None and self.first <= self.next <= self.end
        return max(0, end - (self.next if self.next and is_valid else self.first))


class FeedProgress(NamedTuple):
    partitions: dict[TopicPartition, PartitionProgress]
    events: EventCounts  # Also those of topics that are no longer read.
    missing_topics: list[str]

    @property
    def unread(self) -> int:
        return sum(partition.unread for partition in self.partitions.values())


def feed_topics(deployment: Deployment, also: Iterable[str] = ()) -> set[str]:
    own = deployment.cluster.topic("events")
    return {own, deployment.control.feed or own, *also}


def read_progress(admin: Any, deployment: Deployment, also: Iterable[str] = ()) -> FeedProgress:
    """Ask the brokers about the deployment's feed, and ``also`` about these topics."""
    reread = deployment.control.notes.get("reread", {"number": 0, "offsets": {}})
    names = feed_topics(deployment, also)
    found = topics.describe(admin, names)
    group = deployment.group("intake")
    commits = {
        TopicPartition(*partition): (commit.offset, _note_of(commit))
        for partition, commit in admin.list_group_offsets(group)[group].items()
        if commit.offset >= 0
    }
    partitions = topics.partitions_of(found.values())
    firsts = topics.offsets(admin, partitions, OffsetSpec.EARLIEST)
    ends = topics.offsets(admin, partitions, committed=True)

    progress = {}
    for partition in partitions:
        first = firsts[partition]
        position, note = commits.pop(partition, (None, CommitNote(counted_from=first)))
        target = reread["offsets"].get(partition.topic, {}).get(str(partition.partition))
        rewound = position is not None and target is not None and note.rereads < reread["number"]
        if position is not None and rewound:
            position = min(position, max(target, first))
            if position <= note.counted_from:  # Each of its events will be counted anew.
                note = CommitNote(counted_from=position)
        note = msgspec.structs.replace(note, rereads=max(note.rereads, reread["number"]))
        progress[partition] = PartitionProgress(first, ends[partition], position, note, rewound)
    notes = [p.note for p in progress.values()] + [note for _, note in commits.values()]
    events = add_counts(note.events for note in notes)
    return FeedProgress(progress, events, sorted(names - found.keys()))


def _note_of(commit: Any) -> CommitNote:
    try:
        return msgspec.json.decode(commit.metadata or "", type=CommitNote)
    except msgspec.DecodeError:  # It was committed by another tool, such as Kafka's own.
        return CommitNote(counted_from=commit.offset)
