"""Founds a deployment, or joins the one that exists."""

import time
import uuid
from dataclasses import replace
from functools import partial
from typing import Any

from streamproc.errors import StreamprocError
from streamproc.service.control import FOUNDING, note
from streamproc.service.deployment import DEFAULT_WINDOW, Deployment, vital_topic_lost
from streamproc.service.kafka import clients, topics, wire
from streamproc.settings import Cluster, Model, Streaming, check_agreement


async def join(
    cluster: Cluster,
    existing: Deployment | None,
    model: Model,
    streaming: Streaming,
    pseudonyms: str | None,
    input_timezone: str | None = None,
) -> Deployment:
    """Found the deployment if there is none, and refuse settings that differ from its own.

    An existing one supplies a zone, window or shard count that is not given.
    """
    deployment = existing or await _found(cluster, model, streaming, pseudonyms, input_timezone)
    deployment.check_vital_topics()
    check_agreement(
        model.completed_by(deployment.model).agreed()
        | {"shards": streaming.shards or deployment.shards},
        deployment.model.agreed() | {"shards": deployment.shards},
        f"The deployment under --prefix {cluster.prefix}",
        "Use its settings, or fill a new one: "
        f"streamproc rebuild --from-prefix {cluster.prefix} --prefix NEW",
    )
    deployment.check_key(pseudonyms)
    return deployment


async def _found(
    cluster: Cluster,
    model: Model,
    streaming: Streaming,
    pseudonyms: str | None,
    input_timezone: str | None,
) -> Deployment:
    async with clients.Admin(cluster) as admin:
        if trace := await admin.run(partial(_trace_of_a_deployment, cluster=cluster)):
            if founded_meanwhile := await Deployment.find(cluster):
                return founded_meanwhile
            raise StreamprocError(
                f"{vital_topic_lost(cluster, 'control')} To use this prefix afresh, delete {trace}."
            )
        if model.timezone is None:
            raise StreamprocError(
                "A new deployment needs --timezone, the population's zone, such as Europe/Helsinki."
            )
        await admin.run(partial(_check_topics_made_beforehand, cluster=cluster))
        shards = streaming.shards or topics.DEFAULT_SHARDS
        copies = streaming.replication_factor
        made = await admin.run(lambda a: topics.create(a, cluster, topics.TOPICS, shards, copies))
    founding = {
        "model": replace(model, window=model.window or DEFAULT_WINDOW).agreed(),
        "shards": len(made["contacts"]["partitions"]),
        "pseudonyms": pseudonyms,
        "time": time.time(),
        "origin": topics.topic_id(made["contacts"]) or uuid.uuid4().hex,
        "input_timezone": input_timezone,
    }
    await wire.publish(cluster, [note(FOUNDING + uuid.uuid4().hex, founding)])
    return await Deployment.open(cluster)


def _trace_of_a_deployment(admin: Any, cluster: Cluster) -> str | None:
    """Something that only a deployment can have left under this prefix."""
    found = topics.describe_own(admin, cluster, topics.TOPICS.keys() - {"events", "control"})
    ends = topics.offsets(admin, topics.partitions_of(found.values()))
    if used := sorted({partition.topic for partition, end in ends.items() if end}):
        return ", ".join(used)
    group = cluster.topic("intake")
    return f"the consumer group {group}" if admin.list_group_offsets(group)[group] else None


def _check_topics_made_beforehand(admin: Any, cluster: Cluster) -> None:
    found = topics.describe_own(admin, cluster, topics.TOPICS.keys() - {"events"})
    configs = topics.configurations(admin, cluster, found)
    if "contacts" in found.keys() - configs.keys():
        raise StreamprocError(
            f"{cluster.topic('contacts')} was made beforehand, and its retention cannot be "
            "checked. Give this user the ACL DescribeConfigs on the deployment's topics."
        )
    topics.check_retention(cluster, configs)
