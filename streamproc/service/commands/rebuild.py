"""Fills a new deployment from an old one."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import kafka

from streamproc.engine.intake import Intake
from streamproc.errors import StreamprocError
from streamproc.progress import Progress, silent
from streamproc.reading import time_range
from streamproc.service import founding
from streamproc.service.commands.forget import publish_digests
from streamproc.service.control import PHONE_REGION, note
from streamproc.service.deployment import Deployment, no_deployment
from streamproc.service.feed_progress import CommitNote, FeedProgress, read_progress
from streamproc.service.kafka import clients, topics, wire
from streamproc.service.retention import trimmed_before
from streamproc.settings import Cluster, Input, Model, Streaming
from streamproc.ties.window import Clock
from streamproc.units import iso


async def rebuild(
    cluster: Cluster,
    old_prefix: str,
    model: Model,
    streaming: Streaming,
    until: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Found a deployment, and copy another's contacts, erasures and basis into it.

    With ``until``, only earlier contacts are copied, so the window goes back to them.
    """
    old_cluster = replace(cluster, prefix=old_prefix)
    if (old := await Deployment.find(old_cluster)) is None:
        raise no_deployment(old_cluster)
    if old.cluster.topic("contacts") == cluster.topic("contacts"):
        raise StreamprocError(
            "--prefix must differ from --from-prefix: the old deployment stays as it is."
        )
    model = model.completed_by(old.model)
    end = time_range(Input(until=until), model.zone).until
    lost = old.lost_topics()
    # A time that names no zone must stay the instant that it was, or it would count twice.
    input_timezone = old.input_timezone or (
        old.model.zone if old.model.zone != model.zone else None
    )
    streaming = replace(streaming, shards=streaming.shards or old.shards)
    existing = await Deployment.find(cluster)
    new = await founding.join(cluster, existing, model, streaming, old.pseudonyms, input_timezone)
    await publish_digests(new, old.control.erasures.digests)
    await new.control.write(*(note(PHONE_REGION + name, {}) for name in old.control.phone_regions))
    if new.control.basis is None and new.model.zone == old.model.zone:
        await new.use_basis(old.basis, old.control.held)

    done = {
        "contacts": 0,
        "left_out": 0,
        "shards": new.shards,
        "backfill_before": iso(time.time())[:10],
        "events_topic": old.control.feed or old.cluster.topic("events"),
        "input_timezone": new.input_timezone,
    }
    if "contacts" in lost:
        return done
    async with clients.Admin(cluster) as admin:
        # Every event before these offsets is in the frames that are copied next.
        feed = await admin.run(partial(read_progress, deployment=old))
        configs = await admin.run(
            lambda client: topics.configurations(client, cluster, ["contacts"])
        )
    new.message_bytes = topics.message_bytes(configs.values())
    done["contacts"], done["left_out"], clock = await _copy(old, new, end, progress)
    if until is not None and not done["contacts"]:
        raise StreamprocError(
            f"The old deployment holds no contact before {until}. Check the date."
        )
    await clients.administer(cluster, partial(_hand_over, new=new, feed=feed))

    horizon = await trimmed_before(old, {} if "checkpoints" in lost else await old.checkpoints())
    is_short = clock.window_start(new.model.weeks) < horizon
    return done | {"backfill_before": iso(horizon)[:10] if is_short else None}


async def _copy(
    old: Deployment, new: Deployment, until: float, progress: Progress
) -> tuple[int, int, Clock]:
    """Returns how many contacts were copied, how many were too late, and the new clock."""
    spans = await wire.spans(old.cluster, old.partitions("contacts"))
    frames = sum(end - first for first, end in spans.values())
    intake = Intake(new.shards)
    clock = Clock()
    copied = left_out = 0
    async with new.sender(compression_type="zstd") as sender:
        async for records in wire.read(old.cluster, spans):
            contacts = old.control.erasures.drop_from(wire.unpack(records)[0])
            chosen = contacts.filter(contacts["second"] < until)
            await sender.deliver(sender.pack_frames(intake.route(chosen, time.time())))
            clock = clock.seeing(chosen["second"].to_numpy())
            copied += len(chosen)
            left_out += len(contacts) - len(chosen)
            progress("Copying contacts", len(records), frames)
    return copied, left_out, clock


def _hand_over(admin: Any, new: Deployment, feed: FeedProgress) -> None:
    """Let the new workers begin where the old ones were, unless they have begun already."""
    group = new.group("intake")
    commits = {
        kafka.TopicPartition(*partition): kafka.OffsetAndMetadata(
            progress.next, CommitNote(counted_from=progress.next).encode(), -1
        )
        for partition, progress in feed.partitions.items()
        if progress.next is not None
    }
    if commits and not admin.list_group_offsets(group)[group]:
        for error in admin.alter_group_offsets(group, commits).values():
            if error is not kafka.errors.NoError:
                raise error(f"while noting where {group} begins")
