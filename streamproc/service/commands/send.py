"""Sends the contacts of logs to a deployment."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import polars as pl

from streamproc.engine.fingerprint import key_fingerprint
from streamproc.engine.messages import Messages
from streamproc.errors import StreamprocError
from streamproc.progress import Progress
from streamproc.reading import Log, as_events
from streamproc.service.control import PHONE_REGION, note
from streamproc.service.deployment import DEFAULT_WINDOW, Deployment, no_deployment
from streamproc.service.kafka import clients, topics, wire
from streamproc.service.worker.feed import REPLAYED, REPLAYED_PSEUDONYMS
from streamproc.settings import Analysis, Cluster, Input, Streaming
from streamproc.ties.window import Clock


class Destination(NamedTuple):
    settings: Analysis  # Completed by the deployment's zone and window.
    clock: Clock

    def before_the_window(self, log: Log) -> tuple[int, int]:
        """The window's first second once it has this log, and how many contacts lie before it."""
        clock = self.clock
        for contacts in log.batches():
            clock = clock.seeing(contacts["second"].to_numpy())
        start = clock.window_start(self.settings.model.weeks)
        return start, sum(int((contacts["second"] < start).sum()) for contacts in log.batches())


async def find_destination(cluster: Cluster, settings: Analysis) -> Destination:
    """Wall-clock times in a log must be read as the workers would read them."""
    model = settings.model
    deployment = await Deployment.find(cluster)
    if deployment is None:
        if settings.input.pseudonym_key is not None:
            raise no_deployment(cluster)
        if model.timezone is None:
            raise StreamprocError(
                "Give --timezone, or start a worker first so that its zone is known."
            )
        model = replace(model, window=model.window or DEFAULT_WINDOW)
        return Destination(replace(settings, model=model), Clock())
    deployment.check_vital_topics()
    if settings.input.pseudonym_key is not None:
        deployment.check_key(key_fingerprint(settings.input))
    options = settings.input
    if model.timezone in (None, deployment.model.timezone):
        options = deployment.reading(options)
    model = replace(model.completed_by(deployment.model), window=deployment.model.window)
    return Destination(replace(settings, model=model, input=options), await deployment.clock())


async def send_events(
    cluster: Cluster,
    tables: Iterable[pl.DataFrame],
    options: Input,
    streaming: Streaming,
    progress: Progress,
    total: int,
) -> None:
    """Write contacts to ``events``, which is created if no worker has run yet."""
    key = REPLAYED if options.pseudonym_key is None else REPLAYED_PSEUDONYMS
    names = ["events", "control"] if options.phone_region else ["events"]
    shards = streaming.shards or topics.DEFAULT_SHARDS
    async with clients.Admin(cluster) as admin:
        made = await admin.run(
            lambda client: topics.create(
                client, cluster, names, shards, streaming.replication_factor
            )
        )
        configs = await admin.run(lambda client: topics.configurations(client, cluster, ["events"]))
    if options.phone_region:  # So that `forget` can spell a number as it was spelt here.
        await wire.publish(cluster, [note(PHONE_REGION + options.phone_region.upper(), {})])
    partitions = cycle(range(len(made["events"]["partitions"])))
    remaining = iter(tables)
    async with wire.sender(cluster, topics.message_bytes(configs.values())) as sender:
        while (contacts := await asyncio.to_thread(next, remaining, None)) is not None:
            events = as_events(contacts)
            batches = sender.pack([Messages("events", [key] * len(events), events)])
            await sender.deliver(batch._replace(partition=next(partitions)) for batch in batches)
            progress("Sending", len(events), total)
