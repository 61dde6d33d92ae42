"""What the service assumes of aiokafka and of the broker."""

import asyncio
import struct

import kafka
import pytest
from aiokafka import TopicPartition
from aiokafka.errors import MessageSizeTooLargeError

from streamproc.engine.messages import Messages
from streamproc.service.kafka import clients, wire
from streamproc.settings import Cluster
from tests.kafka import eventually


def create(site, name, **configs):
    with site.admin() as admin:
        spec = {
            "num_partitions": 1,
            "configs": {k.replace("_", "."): v for k, v in configs.items()},
        }
        admin.create_topics({f"{site.prefix}.{name}": spec}, wait_for_metadata=True)
    return Cluster(broker=site.broker.address, prefix=site.prefix)


def has_empty_marker(folder):
    for segment in folder.glob("*.log"):
        data, at = segment.read_bytes() if segment.exists() else b"", 0
        while at + 61 <= len(data):
            length, attributes, records = struct.unpack_from(">8xi9xh34xi", data, at)
            if attributes & 0x20 and records == 0:
                return True
            at += 12 + length
    return False


def test_a_batch_that_fails_is_noticed_before_the_commit(site):
    cluster = create(site, "small", max_message_bytes="1000")

    async def transact():
        async with clients.producer(cluster, transactional_id=site.prefix) as producer:
            sender = wire.Sender(cluster, producer)
            async with sender.transaction():
                await sender.send(
                    sender.pack([Messages("small", [b"k"], [v]) for v in (b"v", b"v" * 2000)])
                )

    with pytest.raises(MessageSizeTooLargeError):
        asyncio.run(transact())


@pytest.mark.parametrize("then", ["sends", "commits", "begins"])
def test_whatever_a_fenced_producer_does_next_is_a_failure_to_recover_from(site, then):
    cluster = create(site, "ties")

    async def transact():
        async with clients.producer(cluster, transactional_id=site.prefix) as producer:
            sender = wire.Sender(cluster, producer)
            message = [Messages("ties", [b"k"], [b"v"])]
            async with clients.producer(cluster, transactional_id=site.prefix):
                pass
            async with sender.transaction():
                with pytest.raises(clients.KAFKA_ERRORS):
                    await sender.deliver(sender.pack(message))
                if then == "sends":
                    await sender.send(sender.pack(message))
                if then == "begins":
                    async with sender.transaction():
                        pass

    with pytest.raises(clients.KAFKA_ERRORS):
        asyncio.run(transact())
    assert site.records("ties") == []


def test_a_topic_can_be_read_after_compaction_has_emptied_a_marker(site):
    """A worker that dies early in a transaction leaves a marker with no data before it. The log
    cleaner keeps its batch, and takes the record out."""
    eager = {"segment_ms": "50", "delete_retention_ms": "0", "min_cleanable_dirty_ratio": "0"}
    cluster = create(site, "ties", cleanup_policy="compact", max_message_bytes="1000", **eager)
    topic = cluster.topic("ties")
    producer = kafka.KafkaProducer(
        bootstrap_servers=site.broker.address, transactional_id=site.prefix
    )
    producer.init_transactions()
    producer.begin_transaction()
    with pytest.raises(kafka.errors.MessageSizeTooLargeError):
        producer.send(topic, b"v" * 2000, b"k").get()
    producer.abort_transaction()
    producer.close()

    def cleaned():
        asyncio.run(wire.publish(cluster, [Messages("ties", [b"k"], [b"v"])]))
        return has_empty_marker(site.broker.folder / "data" / f"{topic}-0")

    eventually(cleaned, timeout=40)
    assert asyncio.run(wire.latest(cluster, [TopicPartition(topic, 0)])) == {b"k": b"v"}
