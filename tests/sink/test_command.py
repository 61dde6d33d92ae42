"""``streamproc sink`` on a real broker and real databases."""

import json
import subprocess
import sys
from datetime import date

import polars as pl
import pytest
from kafka import KafkaProducer
from kafka.admin import ConfigResource

from streamproc import analyze
from streamproc.measures import TIE_TOPICS
from streamproc.service.kafka import topics
from streamproc.settings import Cluster
from streamproc.sink.changes import TOPICS
from streamproc.units import DAY
from tests import needs
from tests.compare import BASIS, simulated
from tests.kafka import eventually, streamproc
from tests.postgres import Postgres
from tests.sink.databases import File, Schema, assert_holds, pairs_in, ties, tombstones


class Feed:
    """Output topics with one shard, which the test fills in the place of a worker."""

    def __init__(self, site):
        self.site = site
        self.create()
        self.producer = KafkaProducer(
            bootstrap_servers=site.broker.address, transactional_id=site.prefix, batch_size=500_000
        )
        self.producer.init_transactions()

    def create(self):
        with self.site.admin() as admin:
            topics.create(admin, Cluster(prefix=self.site.prefix), TOPICS, 1, 1)

    def begin(self, *messages):
        self.producer.begin_transaction()
        for topic, keys, values in messages:
            for key, value in zip(keys, values, strict=True):
                self.producer.send(f"{self.site.prefix}.{topic}", value, key=key)
        self.producer.flush()

    def commit(self, *messages):
        self.begin(*messages)
        self.producer.commit_transaction()


@pytest.fixture
def feed(site):
    feed = Feed(site)
    yield feed
    feed.producer.close()


class Sink:
    def __init__(self, site, database, log):
        self.log = log
        command = [sys.executable, "-m", "streamproc", "sink", *site.flags, *database.flags]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*map(str, command), "--timeout", "5"], stdout=output, stderr=output
            )

    def says(self, text):
        def has_said():
            assert self.process.poll() is None, self.log.read_text()
            return text in self.log.read_text()

        eventually(has_said, what=text)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def follow(site, tmp_path):
    """A function that starts a sink."""
    sinks = []

    def follow(database):
        sinks.append(Sink(site, database, tmp_path / f"sink-{len(sinks)}.log"))
        return sinks[-1]

    yield follow
    for sink in sinks:
        sink.kill()


def test_a_deployment_is_followed_through_an_erasure(site, postgres, follow, tmp_path):
    events = simulated(300, 10)
    server = Schema(postgres, site.prefix)
    file = File(tmp_path / "ties.sqlite")
    site.worker("--basis", BASIS).ready()
    running = follow(server)
    site.replay(events)
    site.run("sink", *file.flags, "--once")

    person = str(events["source"][0])
    assert file.query("SELECT ties FROM people WHERE id = ?", person)
    site.run("forget", person)
    site.settle()
    site.run("sink", *file.flags, "--once")

    result = analyze(events, timezone="UTC", basis=BASIS, skip_tests=True)
    kept = result.table.filter(pl.col("a") != person, pl.col("b") != person)
    clock = date.fromisoformat(site.values("pulse")[-1]["clock"])
    second = ((clock - date(1970, 1, 1)).days + 1) * DAY
    eventually(lambda: pairs_in(server, "stored_ties") == set(kept["a", "b"].rows()))
    assert pairs_in(file, "stored_ties") == set(kept["a", "b"].rows())
    for database in server, file:
        assert_holds(database, kept, result.basis, second)
    running.process.terminate()
    assert running.process.wait(20) == 0


def test_sinks_and_the_server_may_be_killed_or_frozen(site, feed, follow):
    pairs = [(f"a{n}", f"b{n}") for n in range(3000)]

    def contacts():
        return database.query("SELECT sum(contacts) AS sum FROM ties")[0]["sum"]

    with Postgres() as server:
        database = Schema(server, site.prefix)
        first = follow(database).says("caught up")
        second = follow(database).says("caught up")
        first.says("stands by")

        # The second is killed inside a transaction, whose next statement waits for this lock.
        with server.connect() as reader, reader.transaction():
            reader.execute(f'LOCK "{site.prefix}".stored_ties IN SHARE MODE')
            feed.commit(*ties(*pairs))
            eventually(lambda: database.query("SELECT 1 FROM pg_locks WHERE NOT granted"))
            second.kill()
        eventually(lambda: contacts() == 3000)

        server.signal("SIGSTOP")
        feed.commit(*ties(*pairs, contacts=2), *tombstones(*pairs[:1000]))
        first.says("did not answer within 5 s")
        server.kill()
        server.start()
        eventually(lambda: contacts() == 4000)
        assert pairs_in(database, "stored_ties") == set(pairs[1000:])
        assert first.log.read_text().count("from the beginning") == 1
        assert server.password not in first.log.read_text()


def test_once_waits_for_open_transactions_and_for_a_topic_that_was_made_anew(site, feed, tmp_path):
    file = File(tmp_path / "ties.sqlite")

    def once():
        return site.run("sink", *file.flags, "--once", "--timeout", 3, check=False)

    feed.commit(*ties("ab", "cd"))
    feed.begin(*ties("xy"))
    failed = once()
    assert failed.returncode == 1
    assert "still open" in failed.stderr
    feed.producer.abort_transaction()

    site.delete_topics("layers")
    with site.admin() as admin:
        eventually(lambda: not topics.describe(admin, [f"{site.prefix}.layers"]))
    feed.create()
    again = Feed(site)
    again.commit(*tombstones("cd", topics=["regularity", "multiplexity"]))
    failed = once()
    assert failed.returncode == 1
    assert "lacks 1 of the ties" in failed.stderr
    assert pairs_in(file, "stored_ties") == {("a", "b")}

    again.commit(*ties("ab", contacts=7))
    again.producer.close()
    assert once().returncode == 0
    assert file.query("SELECT a, contacts FROM ties") == [{"a": "a", "contacts": 7}]


def test_a_tie_goes_though_its_tombstone_went_first(site, feed, tmp_path):
    """Kafka really compacts the tombstones away, as they are kept for four seconds."""
    file = File(tmp_path / "ties.sqlite")
    feed.commit(*ties("ab", "cd"))
    site.run("sink", *file.flags, "--once")
    quick = {"delete.retention.ms": "4000", "max.compaction.lag.ms": "200"}
    with site.admin() as admin:
        admin.alter_configs(
            [ConfigResource("TOPIC", f"{site.prefix}.{name}", quick) for name in TIE_TOPICS]
        )
    feed.commit(*tombstones("cd"))

    def is_compacted():
        feed.commit(*ties("ab"))  # The newest segment is never compacted.
        keys = {record.key for name in TIE_TOPICS for record in site.records(name)}
        return [json.loads(key) for key in keys] == [["a", "b"]]

    eventually(is_compacted)
    assert len(pairs_in(file)) == 2
    site.run("sink", *file.flags, "--once")
    assert pairs_in(file, "stored_ties") == {("a", "b")}


def test_a_wrong_password_is_refused_at_once_and_not_shown(postgres):
    flags = "--broker", f"127.0.0.1:{needs.free_port()}", "--to", postgres.url
    done = streamproc("sink", *flags, check=False, env={"STREAMPROC_DATABASE_PASSWORD": "mistyped"})
    assert done.returncode == 1
    assert "password authentication failed" in done.stderr
    assert "mistyped" not in done.stderr
