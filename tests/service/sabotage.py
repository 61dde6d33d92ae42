"""Runs a worker with a fault placed in it: ``python -m tests.service.sabotage FAULT... -- ARGS``.

``POINT:SIGNAL:FILE`` sends the worker that signal at that point, once, if the file exists then.
``no-fencing`` and ``no-waiting`` take a safeguard out, to show that the tests would notice.
``no-topic-ids`` stands in for a broker that gives none.
"""

import os
import signal
import sys
import uuid
from pathlib import Path

from aiokafka import AIOKafkaProducer
from kafka import KafkaAdminClient

from streamproc.cli.main import main
from streamproc.engine import messages
from streamproc.engine.shard import Shard
from streamproc.service.kafka import clients, wire

# The owner and name of a function, and when a call to it is that point.
POINTS = {
    "refit": (messages, "tie_messages", lambda changes, _: not changes.only_layers),
    "swap": (messages, "tie_messages", lambda changes, _: changes.only_layers),
    "transaction": (AIOKafkaProducer, "commit_transaction", lambda _: True),
    "store": (Shard, "commit", lambda _: True),
    "trim": (KafkaAdminClient, "delete_records", lambda *_: True),
}


def place(point, name, trigger):
    owner, attribute, applies = POINTS[point]
    original = getattr(owner, attribute)

    def tripped(*arguments):
        if applies(*arguments) and Path(trigger).exists():
            Path(trigger).unlink(missing_ok=True)
            os.kill(os.getpid(), getattr(signal, name))
        return original(*arguments)

    setattr(owner, attribute, tripped)


def remove_fencing():
    producer = clients.producer

    def unfenced(cluster, **options):
        if "transactional_id" in options:
            options["transactional_id"] += uuid.uuid4().hex
        return producer(cluster, **options)

    clients.producer = unfenced


def remove_waiting():
    delivered = wire.Sender.delivered

    async def unless_transactional(self):
        if self.producer._txn_manager.transactional_id is None:
            await delivered(self)

    wire.Sender.delivered = unless_transactional


def remove_topic_ids():
    describe_topics = KafkaAdminClient.describe_topics

    def without_ids(admin, topics):
        return [
            {k: v for k, v in t.items() if k != "topic_id"} for t in describe_topics(admin, topics)
        ]

    KafkaAdminClient.describe_topics = without_ids


def launcher(*faults):
    return sys.executable, "-m", "tests.service.sabotage", *faults, "--"


if __name__ == "__main__":
    split = sys.argv.index("--")
    for fault in sys.argv[1:split]:
        removals = {
            "no-fencing": remove_fencing,
            "no-waiting": remove_waiting,
            "no-topic-ids": remove_topic_ids,
        }
        removals[fault]() if fault in removals else place(*fault.split(":"))
    del sys.argv[1 : split + 1]
    main()
