"""Makes sure that a deployment's topics are still there, and still keep what they must."""

from functools import partial

from streamproc.errors import StreamprocError
from streamproc.measures import TIE_TOPICS
from streamproc.service.control import note
from streamproc.service.deployment import Deployment, vital_topic_lost
from streamproc.service.kafka import clients, topics

LEAST_MESSAGE_BYTES = 1 << 15


async def find_lost_topics(deployment: Deployment, admin: clients.Admin) -> list[str]:
    """Look at the topics. Raise if a vital one is lost, and name the others that are."""
    cluster = deployment.cluster
    deployment.described = await admin.run(partial(topics.describe_own, cluster=cluster))
    deployment.check_vital_topics()
    for name, topic in deployment.described.items():
        sharded, _ = topics.TOPICS[name]
        if sharded and name != "events" and len(topic["partitions"]) != deployment.shards:
            cure = "To change their number, use `streamproc rebuild`."
            if name in TIE_TOPICS:
                cure = "Delete it, and a worker makes it anew and fills it."
            raise StreamprocError(
                f"{topic['name']} must have one partition for each of the {deployment.shards} "
                f"shards. {cure}"
            )

    # Where brokers give no topic ids, a topic that was made anew shows by being too short.
    read = dict(deployment.control.positions)
    for partition, end in (await admin.run(partial(topics.offsets, wanted=read))).items():
        if end < read[partition]:
            raise vital_topic_lost(cluster, partition.topic.rpartition(".")[2])
    return deployment.lost_topics() or await _emptied_outputs(deployment, admin)


async def _emptied_outputs(deployment: Deployment, admin: clients.Admin) -> list[str]:
    """The output topics that hold nothing of a shard that has emitted its ties."""
    outputs = {p: name for name in TIE_TOPICS for p in deployment.partitions(name)}
    look = partial(topics.offsets, wanted=outputs)
    if not (empty := {p.partition for p, end in (await admin.run(look)).items() if not end}):
        return []
    emitted = {
        shard
        for shard, checkpoint in (await deployment.checkpoints(*empty)).items()
        if checkpoint.ties and checkpoint.settled.refills == deployment.output_spec.refills
    }
    ends = await admin.run(look)
    return sorted({outputs[p] for p, end in ends.items() if not end and p.partition in emitted})


async def check_and_mend(
    deployment: Deployment, admin: clients.Admin, copies: int | None
) -> list[str]:
    """Refuse topics that would lose data, make lost ones anew, and return the names of those.

    If an output topic is among them, the shards are asked to emit every tie again.
    """
    cluster = deployment.cluster
    if lost := await find_lost_topics(deployment, admin):
        await deployment.control.refresh()  # Another worker may have seen to it.
        lost = await find_lost_topics(deployment, admin)
    if lost:
        deployment.described = await admin.run(
            lambda client: topics.create(client, cluster, topics.TOPICS, deployment.shards, copies)
        )
    if lost or "topics" not in deployment.control.notes:
        state = {
            "ids": {name: topics.topic_id(topic) for name, topic in deployment.described.items()},
            "refills": deployment.output_spec.refills + any(name in TIE_TOPICS for name in lost),
        }
        await deployment.control.write(note("topics", state))
    configs = await admin.run(lambda client: topics.configurations(client, cluster, topics.TOPICS))
    topics.check_retention(cluster, configs)
    deployment.message_bytes = max(topics.message_bytes(configs.values()), LEAST_MESSAGE_BYTES)
    deployment.retention_is_checked = bool(configs)
    return lost
