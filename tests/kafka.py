"""A real broker, real worker processes, and kafka-python as the independent client."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from pathlib import Path

import polars as pl
import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from tests import needs

ROOT = Path(__file__).parents[1]


def eventually(condition, timeout=90, what=None):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(0.1)
    return value


def streamproc(*arguments, check=True, env=None):
    """Run the command as a user would."""
    command = [sys.executable, "-m", "streamproc", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))
    assert not check or done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


class Broker:
    """Clients that begin at ``proxied_address`` reach it only through a `tests.proxy.Proxy`."""

    def __init__(self, folder, *properties, port=None, version=None):
        needs.program("java")
        needs.program("mvn")
        self.folder, self.properties, self.version = Path(folder), properties, version
        self.port, self.controller = port or needs.free_port(), needs.free_port()
        self.proxy_port, self.behind_proxy = needs.free_port(), needs.free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.proxied_address = f"127.0.0.1:{self.proxy_port}"
        self.nodes = [self]

    def allow_proxy(self):
        self.properties += (
            f"listeners=PLAINTEXT://{self.address},CONTROLLER://127.0.0.1:{self.controller},"
            f"PROXIED://127.0.0.1:{self.behind_proxy}",
            f"advertised.listeners=PLAINTEXT://{self.address},PROXIED://{self.proxied_address}",
            "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:PLAINTEXT",
        )
        return self

    def launch(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        variables = {
            "KAFKA_CONTROLLER_PORT": str(self.controller),
            "KAFKA_VERSION": self.version or "",
        }
        with (self.folder / "output").open("a") as output:
            self.process = subprocess.Popen(
                [ROOT / "deploy/kafka/run", str(self.port), self.folder, *self.properties],
                env=os.environ | variables,
                stdout=output,
                stderr=output,
            )

    def wait(self):
        eventually(self._listens, timeout=280, what="Kafka")
        KafkaAdminClient(bootstrap_servers=self.address, bootstrap_timeout_ms=120_000).close()

    def start(self):
        self.launch()
        self.wait()
        return self

    def _listens(self):
        assert self.process.poll() is None, (self.folder / "output").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()


class ThreeBrokers:
    """A cluster that keeps three copies of everything."""

    def __init__(self, folder, *properties):
        self.nodes = [Broker(Path(folder) / str(n), *properties).allow_proxy() for n in range(3)]
        voters = ",".join(f"{n}@127.0.0.1:{node.controller}" for n, node in enumerate(self.nodes))
        for n, node in enumerate(self.nodes):
            node.properties += (
                f"node.id={n}",
                f"controller.quorum.voters={voters}",
                "offsets.topic.num.partitions=3",
                "offsets.topic.replication.factor=3",
                "transaction.state.log.num.partitions=3",
                "transaction.state.log.replication.factor=3",
                "transaction.state.log.min.isr=2",
            )
        self.address = ",".join(node.address for node in self.nodes)
        self.proxied_address = ",".join(node.proxied_address for node in self.nodes)

    def start(self):
        for node in self.nodes:
            node.launch()
        for node in self.nodes:
            node.wait()
        return self

    def kill(self):
        for node in self.nodes:
            node.kill()


class Worker:
    def __init__(self, site, name, flags, launcher, env):
        self.env = os.environ | (env or {})
        self.state, self.log = site.folder / name, site.folder / f"{name}.log"
        self.port = needs.free_port()
        self._command = [
            *launcher,
            "worker",
            *site.flags,
            *site.worker_flags,
            "--state",
            self.state,
            "--port",
            self.port,
            *flags,
        ]
        self.start()

    def start(self, *flags):
        """Flags given here hold for this run only."""
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*map(str, [*self._command, *flags])],
                stdout=log,
                stderr=log,
                cwd=ROOT,
                env=self.env,
            )

    def page(self, path, timeout=5):
        """The text of a health or metrics page, or None if it does not answer 200."""
        try:
            with urllib.request.urlopen(
                f"http://127.0.0.1:{self.port}{path}", timeout=timeout
            ) as page:
                return page.read().decode()
        except OSError:
            return None

    def metric(self, name):
        """The values of a metric, one for each set of labels."""
        lines = (self.page("/metrics") or "").splitlines()
        return [float(line.split()[-1]) for line in lines if line.split()[0].split("{")[0] == name]

    def ready(self):
        def is_ready():
            assert self.process.poll() is None, self.log.read_text()
            return self.page("/ready")

        eventually(is_ready, what=f"{self.log}")
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def signal(self, name):
        self.process.send_signal(getattr(signal, name))


class Site:
    """One deployment, under a prefix of its own."""

    def __init__(self, broker, folder):
        self.broker, self.folder, self.workers = broker, Path(folder), []
        self.folder.mkdir(parents=True, exist_ok=True)
        self.prefix = f"test-{uuid.uuid4().hex[:8]}"
        self.flags = ["--broker", broker.address, "--prefix", self.prefix]
        self.worker_flags = []

    def run(self, *arguments, **options):
        """Run a command on this deployment. Its own flags override the site's."""
        words = 2 if arguments[0] == "basis" else 1
        return streamproc(*arguments[:words], *self.flags, *arguments[words:], **options)

    def worker(
        self, *flags, name="worker", launcher=(sys.executable, "-m", "streamproc"), env=None
    ):
        """Start a worker that is quick to refit and to be missed. Flags override the defaults."""
        quick = (
            "--timezone",
            "UTC",
            "--shards",
            3,
            "--refit-interval",
            0.2,
            "--session-timeout",
            3,
            "--nightly-at",
            "never",
            "--trim-after",
            0,
        )
        self.workers.append(Worker(self, name, [*quick, *flags], launcher, env))
        return self.workers[-1]

    def settle(self, timeout=120):
        done = self.run("status", "--wait", "--timeout", timeout, "--json", check=False)
        logs = "\n".join(worker.log.read_text()[-3000:] for worker in self.workers)
        assert done.returncode == 0, done.stderr + logs
        return json.loads(done.stdout)

    def export(self):
        self.settle()
        self.run("export", "--out", self.folder / "export")
        return pl.read_parquet(self.folder / "export/ties.parquet")

    def send(self, events, topic=None, key=None, **options):
        """Produce dicts as JSON, and anything else as it is."""
        producer = KafkaProducer(
            bootstrap_servers=self.broker.address.split(","),
            linger_ms=5,
            batch_size=200_000,
            **options,
        )
        values = (json.dumps(e).encode() if isinstance(e, dict) else e for e in events)
        sent = [
            producer.send(topic or f"{self.prefix}.events", value, key=key if value else b"k")
            for value in values
        ]
        producer.flush()
        producer.close()
        return [future.get() for future in sent]

    def records(self, name):
        """All the committed records of a topic."""
        topic = f"{self.prefix}.{name}"
        consumer = KafkaConsumer(
            bootstrap_servers=self.broker.address.split(","),
            isolation_level="read_committed",
            fetch_max_wait_ms=20,
        )
        try:
            partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            ends, records = consumer.end_offsets(partitions), []
            while any(consumer.position(p) < end for p, end in ends.items()):
                for part in consumer.poll(timeout_ms=50, max_records=50_000).values():
                    records += part
            return records
        finally:
            consumer.close()

    def values(self, name):
        return [json.loads(record.value) for record in self.records(name)]

    def table(self, name):
        """What a compacted topic of ties comes to, by ``(a, b)``."""
        latest = {record.key: record.value for record in self.records(name)}
        return {tuple(json.loads(key)): json.loads(value) for key, value in latest.items() if value}

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.broker.address.split(","))

    def alerts(self, kind):
        return [alert["message"] for alert in self.values("alerts") if alert["kind"] == kind]

    def replay(self, events, *flags):
        """Send a frame of events as a log, and wait for the outputs."""
        events.write_parquet(self.folder / "log.parquet")
        self.run("replay", self.folder / "log.parquet", *flags)
        return self.settle()

    def create_topic(self, topic, partitions=1, **configs):
        configs = {key.replace("_", "."): str(value) for key, value in configs.items()}
        copies = len(self.broker.nodes)
        spec = {"num_partitions": partitions, "replication_factor": copies, "configs": configs}
        with self.admin() as admin:
            admin.create_topics({topic: spec}, wait_for_metadata=True)
        return topic

    def delete_topics(self, *names):
        with self.admin() as admin:
            admin.delete_topics([f"{self.prefix}.{name}" for name in names])

    def successor(self):
        """A site under another prefix, whose workers are stopped with this one's."""
        other = Site(self.broker, self.folder / "successor")
        other.workers = self.workers
        return other

    def close(self):
        for worker in self.workers:
            worker.kill()


QUICK = (
    "auto.create.topics.enable=true",  # Kafka's default, which must not get to make our topics.
    "group.min.session.timeout.ms=1000",
    "log.cleaner.backoff.ms=500",
    "log.retention.check.interval.ms=1000",
    "log.initial.task.delay.ms=1000",
)


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("kafka"), *QUICK).allow_proxy().start()
    yield broker
    broker.kill()


@pytest.fixture
def site(broker, tmp_path):
    site = Site(broker, tmp_path)
    yield site
    site.close()
