"""Has the workers read their feed again."""

from functools import partial

from streamproc.errors import StreamprocError
from streamproc.reading import time_range
from streamproc.service.control import note
from streamproc.service.deployment import Deployment
from streamproc.service.feed_progress import read_progress
from streamproc.service.kafka import clients, topics
from streamproc.settings import Cluster, Input


async def reread(cluster: Cluster, since: str | None) -> dict[str, int]:
    """Rewind intake to the events that reached Kafka at ``since``, or to the oldest that it has.

    Returns how many ``events`` will be read, and how many earlier ones have ``expired``.
    """
    deployment = await Deployment.open(cluster)
    async with clients.Admin(cluster) as admin:
        feed = await admin.run(partial(read_progress, deployment=deployment))
        starts = {partition: progress.first for partition, progress in feed.partitions.items()}
        if since is not None:
            since_ms = 1000 * max(0, time_range(Input(since=since), deployment.model.zone).since)
            found = await admin.run(partial(topics.offsets, wanted=starts, at=int(since_ms)))
            starts = {p: at if at >= 0 else feed.partitions[p].end for p, at in found.items()}
    if all(starts[partition] >= progress.end for partition, progress in feed.partitions.items()):
        names = " or ".join(sorted({partition.topic for partition in starts}))
        raise StreamprocError(
            f"No event has reached {names} since {since}. --since is the time of sending, not of "
            "the contact."
            if since
            else f"Kafka holds no event in {names}. Replay them from files."
        )

    offsets: dict[str, dict[int, int]] = {}
    events = expired = 0
    for partition, progress in feed.partitions.items():
        start = starts[partition]
        if progress.rewound and progress.next is not None:  # Keep an earlier request that waits.
            start = min(start, progress.next)
        offsets.setdefault(partition.topic, {})[partition.partition] = start
        events += progress.end - start
        if start == progress.first:
            expired += max(0, progress.first - progress.note.counted_from)
    number = deployment.control.notes.get("reread", {"number": 0})["number"] + 1
    await deployment.control.write(note("reread", {"number": number, "offsets": offsets}))
    return {"events": events, "expired": expired}
