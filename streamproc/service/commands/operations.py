"""What an operator does to a deployment: send it logs, erase people, or fill it from another."""

import asyncio
import time
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle

import polars as pl

from streamproc.engine.erasures import digest
from streamproc.engine.intake import Intake
from streamproc.engine.messages import Messages
from streamproc.errors import StreamprocError
from streamproc.progress import Progress, silent
from streamproc.reading import as_events, canonical_ids
from streamproc.service.control import FORGET, note
from streamproc.service.deployment import Deployment, key_fingerprint
from streamproc.service.kafka import clients, topics, wire
from streamproc.service.worker.feed import REPLAYED, REPLAYED_PSEUDONYMS
from streamproc.service.worker.trim import MARGIN
from streamproc.settings import Cluster, Input, Model, Streaming
from streamproc.units import iso

_DIGESTS_A_MESSAGE = 10_000


async def with_zone(cluster: Cluster, model: Model) -> Model:
    """Wall-clock times in a log must be read in the zone that the workers count hours in."""
    if model.timezone is not None:
        return model
    if (deployment := await Deployment.find(cluster)) is None:
        raise StreamprocError("Give --timezone, or start a worker first so that its zone is known.")
    return model.completed_by(deployment.model)


async def send_events(
    cluster: Cluster,
    frames: Iterable[pl.DataFrame],
    options: Input,
    streaming: Streaming,
    progress: Progress,
    total: int,
) -> None:
    """Write contacts to ``events``, which is created if no worker has run yet."""
    key = REPLAYED if options.pseudonym_key is None else REPLAYED_PSEUDONYMS
    if options.pseudonym_key is not None:
        (await Deployment.open(cluster)).check_key(key_fingerprint(options))
    count, copies = streaming.shards or topics.DEFAULT_SHARDS, streaming.replication_factor
    made = await clients.administer(
        cluster, lambda admin: topics.create(admin, cluster, ["events"], count, copies)
    )
    partitions, remaining = cycle(range(len(made["events"]["partitions"]))), iter(frames)
    async with clients.producer(cluster) as producer:
        sender = wire.Sender(cluster, producer)
        while (contacts := await asyncio.to_thread(next, remaining, None)) is not None:
            events = as_events(contacts)
            batches = sender.pack([Messages("events", [key] * len(events), events)])
            async with asyncio.timeout(120):
                await sender.deliver(
                    batch._replace(partition=next(partitions)) for batch in batches
                )
            progress("Sending", len(events), total)


async def forget(cluster: Cluster, people: Sequence[str], options: Input) -> int:
    """Ask every shard to erase these people, now and whenever they come again."""
    deployment = await Deployment.open(cluster)
    deployment.check_key(key_fingerprint(options))
    region = options.phone_region or deployment.control.notes.get("input", {}).get("phone_region")
    # Ids may have been stored before the region was set, so both spellings go.
    spellings = (canonical_ids(people, replace(options, phone_region=r)) for r in {region, None})
    await _publish_digests(cluster, sorted({digest(person) for ids in spellings for person in ids}))
    return len(set(people))


async def _publish_digests(cluster: Cluster, digests: Sequence[str]) -> None:
    starts = range(0, len(digests), _DIGESTS_A_MESSAGE)
    await wire.publish(
        cluster,
        [note(FORGET + uuid.uuid4().hex, digests[at : at + _DIGESTS_A_MESSAGE]) for at in starts],
    )


async def rebuild(
    cluster: Cluster,
    old_prefix: str,
    model: Model,
    streaming: Streaming,
    progress: Progress = silent,
) -> dict[str, int | str | None]:
    """Found a deployment and copy another's contacts, erasures and basis into it."""
    old = await Deployment.open(replace(cluster, prefix=old_prefix))
    if old.cluster.topic("contacts") == cluster.topic("contacts"):
        raise StreamprocError(
            "--prefix must differ from --from-prefix: the old deployment stays as it is."
        )
    new = await Deployment.join(
        cluster,
        model.completed_by(old.model),
        streaming.shards or old.shards,
        old.pseudonyms,
        streaming.replication_factor,
    )
    await _publish_digests(cluster, list(old.control.erasures.digests))
    if new.control.basis is None and new.model.zone == old.model.zone:
        await new.use_basis(old.basis, old.control.held)

    spans = await wire.spans(cluster, old.partitions("contacts"))
    frames = sum(end - first for first, end in spans.values())
    intake, copied = Intake(new.shards), 0
    async with clients.producer(cluster, compression_type="zstd") as producer:
        sender = wire.Sender(cluster, producer)
        async for records in wire.read(cluster, spans):
            contacts = old.control.erasures.drop_from(wire.unpack(records)[0])
            await sender.deliver(sender.pack_frames(intake.route(contacts, time.time())))
            copied += len(contacts)
            progress("Copying contacts", len(records), frames)

    trimmed = any(first > 0 for first, _ in spans.values())
    feed = old.control.notes.get("input", {}).get("events_topic") or old.cluster.topic("events")
    return {
        "contacts": copied,
        "shards": new.shards,
        "backfill_before": await _complete_from(old, new.model) if trimmed else None,
        "events_topic": feed,
    }


async def _complete_from(old: Deployment, model: Model) -> str | None:
    """The day before which contacts may have been trimmed, if the new window reaches that far."""
    checkpoints = (await old.checkpoints()).values()
    horizon = max(checkpoint.settled.start for checkpoint in checkpoints) - MARGIN
    start = min(checkpoint.clock.window_start(model.weeks) for checkpoint in checkpoints)
    return iso(horizon)[:10] if start < horizon else None
