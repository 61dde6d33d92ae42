"""Workers under a running feed, and the faults that can befall them."""

import json
import random
import resource
import shutil
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime

import polars as pl
import psutil
from kafka import KafkaProducer

from streamproc.basis import BUILT_IN
from tests.compare import BASIS, assert_topics_hold, batch_ties, simulated
from tests.kafka import ROOT, eventually
from tests.proxy import REQUESTS
from tests.service.health_check import LONGEST_UNNOTICED
from tests.service.sabotage import POINTS, launcher

WEEK = 7 * 86_400


class Feed(threading.Thread):
    """Sends events at a steady rate, some late and some twice, through broker restarts."""

    def __init__(self, site, events, rate, seed, topic=None, at_once=0):
        super().__init__(daemon=True)
        self.topic = topic or f"{site.prefix}.events"
        self._site, self._events, self._rate = site, events, rate
        self._random, self._stopping, self.sent = random.Random(seed), threading.Event(), 0
        self._at_once, self._sending = at_once, threading.Lock()

    def run(self):
        producer = KafkaProducer(
            bootstrap_servers=self._site.broker.address.split(","),
            linger_ms=20,
            reconnect_backoff_max_ms=500,
        )
        first, rest = self._events[: self._at_once], self._events[self._at_once :]
        for part in [first, *rest.iter_slices(self._rate // 5)]:
            old = self._events[self._random.randrange(self.sent + 1) : self.sent].head(5)
            lines = (part.write_ndjson() + old.write_ndjson()).encode().splitlines()
            self._random.shuffle(lines)
            with self._sending:
                for delivery in [producer.send(self.topic, line) for line in lines]:
                    delivery.get()
                self.sent += len(part)
            if self._stopping.wait(0.2):
                break
        producer.close()

    @contextmanager
    def paused(self):
        """It gives all that has been sent."""
        assert self.is_alive(), "the feed ran out, or failed, before the faults did"
        with self._sending:
            yield self._events[: self.sent]

    def finish(self):
        """Stop, and return all that was sent."""
        assert self.is_alive(), "the feed ran out, or failed, before the faults did"
        self._stopping.set()
        self.join()
        return self._events[: self.sent]


class Chaos:
    """A check sees only the window, so one must come before the feed has moved a window on."""

    WINDOW_WEEKS = 13  # About a minute of the feed.
    FAULTS = (
        "kill",
        *(f"kill_in_{point}" for point in POINTS),
        "kill_in_nightly",
        "leave",
        "freeze",
        "lose_disk",
        "corrupt_disk",
        "fill_disk",
        "restart_broker",
    )

    def __init__(self, site, seed, weeks, feed_topic=None):
        self.site, self.random = site, random.Random(seed)
        self.counts, self.recovery = Counter(), defaultdict(list)
        (site.folder / "other.json").write_text(json.dumps(BUILT_IN.to_json()))
        self.bases = [BASIS, site.folder / "other.json"]
        points = launcher(*(f"{point}:SIGKILL:{site.folder / point}" for point in POINTS))
        flags = [
            "--window",
            f"{self.WINDOW_WEEKS}w",
            *(["--events-topic", feed_topic] if feed_topic else []),
        ]
        self.workers = [site.worker(*flags, name=name, launcher=points) for name in "ab"]
        self.ready()
        site.run("basis", "use", self.bases[0])
        events = simulated(2000, weeks, seed=seed).with_columns(pl.col("time") - weeks * WEEK)
        past = int((events["time"] < events["time"][0] + (self.WINDOW_WEEKS + 2) * WEEK).sum())
        self.feed = Feed(site, events, rate=400, seed=seed, topic=feed_topic, at_once=past)
        self.feed.start()

    def ready(self):
        for worker in self.workers:
            worker.ready()
        shards = lambda: sum(len(worker.metric("streamproc_ties")) for worker in self.workers)  # noqa: E731
        eventually(lambda: shards() == 3, what="the shards to be in service")

    def strike(self, fault):
        time.sleep(self.random.uniform(0, 1))
        worker = self.random.choice(self.workers)
        if fault.removeprefix("kill_in_") in POINTS:
            self.kill_at(fault.removeprefix("kill_in_"))
        else:
            getattr(self, fault)(worker)
        began = time.monotonic()
        for worker in self.workers:
            if worker.process.poll() is not None:
                assert worker.process.returncode in (0, -9), worker.log.read_text()[-3000:]
                worker.start()
        self.ready()
        self.recovery[fault].append(time.monotonic() - began)
        self.counts[fault] += 1

    def endure(self, faults, while_paused=nullcontext):
        """Strike with each fault, check the topics now and then, and count the events."""
        checked_at = time.monotonic()
        for fault in faults:
            print(time.strftime("%X"), fault, flush=True)
            self.strike(fault)
            if time.monotonic() - checked_at > 15:
                with while_paused(), self.feed.paused() as sent:
                    self.check(sent)
                checked_at = time.monotonic()
        self.check(sent := self.feed.finish())
        return len(sent)

    def check(self, sent):
        self.site.settle()
        assert_topics_hold(self.site.table, self.expected(sent))
        print(time.strftime("%X"), "no difference", flush=True)

    def expected(self, sent):
        return batch_ties(sent, window=f"{self.WINDOW_WEEKS}w", basis=self.bases[0])

    def kill(self, worker):
        worker.kill()

    def kill_at(self, point):
        (self.site.folder / point).touch()
        if point == "swap":
            self.bases.reverse()
            self.site.run("basis", "use", self.bases[0])
        # After an erasure, the next trim comes only when the feed has moved most of a window on.
        eventually(lambda: any(w.process.poll() is not None for w in self.workers), 180, point)

    def kill_in_nightly(self, worker):
        command = [*launcher(), "nightly", *self.site.flags]
        job = psutil.Popen(command, cwd=ROOT)
        eventually(job.net_connections, what="the job to reach Kafka")
        time.sleep(self.random.uniform(0, 1))
        job.kill()
        job.wait()
        worker.kill()

    def leave(self, worker):
        worker.stop()
        time.sleep(self.random.uniform(0, 3))

    def freeze(self, worker):
        (other,) = set(self.workers) - {worker}
        worker.signal("SIGSTOP")
        eventually(lambda: len(other.metric("streamproc_ties")) == 3, what="the group to drop it")
        worker.signal("SIGCONT")

    def lose_disk(self, worker):
        for store in worker.state.glob("shard-*"):
            shutil.rmtree(store, ignore_errors=True)
        time.sleep(self.random.uniform(0, 1))
        worker.kill()

    def corrupt_disk(self, worker):
        worker.kill()
        for store in worker.state.glob("shard-*"):
            files = [
                f
                for f in sorted(store.iterdir())
                if f.suffix in (".sst", ".log") or "MANIFEST" in f.name
            ]
            file = self.random.choice([f for f in files if f.stat().st_size] or files)
            with file.open("r+b") as damaged:
                damaged.seek(self.random.randrange(file.stat().st_size + 1))
                damaged.write(self.random.randbytes(64))

    def fill_disk(self, worker):
        """No file may grow, which is what a full disk is to a process."""
        failures = lambda: sum(worker.metric("streamproc_restarts_total"))  # noqa: E731
        before, unlimited = failures(), resource.RLIM_INFINITY
        resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (0, unlimited))
        eventually(lambda: failures() >= before + 3, what="writes to fail")
        resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))

    def restart_broker(self, _):
        node = self.random.choice(self.site.broker.nodes)
        node.kill()
        node.start()


class WiderChaos(Chaos):
    """Also a bad network, failover between brokers, and an operator's mistakes."""

    FAULTS = (
        *Chaos.FAULTS,
        "slow_requests",
        "lose_requests",
        "kill_coordinator",
        "mistype_a_field",
        "forget_the_feed",
        "delete_an_output",
        "send_strays",
        "erase_now",
    )

    def __init__(self, site, proxy, seed, weeks):
        self.proxy, self.strays, self.erased = proxy, [], []
        super().__init__(site, seed, weeks, site.create_topic(f"{site.prefix}-calls", 2))

    def expected(self, sent):
        # Each in a file of its own, or the reader would reject the strays, which a feed takes in.
        files = [self.site.folder / name for name in ("sent.parquet", "strays.parquet")]
        sent.write_parquet(files[0])
        pl.DataFrame(self.strays, sent.schema).write_parquet(files[1])
        ties = super().expected(files)
        return ties.filter(~pl.col("a").is_in(self.erased), ~pl.col("b").is_in(self.erased))

    def slow_requests(self, _):
        with self.proxy.delaying(*self.random.sample(sorted(REQUESTS), 5)):
            time.sleep(6)

    def lose_requests(self, _):
        steady = ["Fetch", "OffsetCommit", "EndTxn"]
        with self.proxy.dropping(steady[self.counts["lose_requests"] % len(steady)]):
            time.sleep(LONGEST_UNNOTICED + 5)

    def kill_coordinator(self, _):
        group = f"{self.site.prefix}.{self.random.choice(['intake', 'shards'])}"
        with self.site.admin() as admin:
            number = admin._manager.run(admin._find_coordinator_ids, [group])[group]
        self.site.broker.nodes[number].kill()
        time.sleep(15)
        self.ready()  # On the two that are left.
        self.site.broker.nodes[number].start()

    def mistype_a_field(self, worker):
        since = datetime.now(UTC).isoformat()
        worker.stop()
        worker.start("--source", "sourec")
        eventually(lambda: worker.metric("streamproc_rejects_total"), what="rejects")
        worker.stop()
        self.site.run("reread", "--since", since)

    def forget_the_feed(self, _):
        """Every worker is started again with an empty --events-topic."""
        for worker in self.workers:
            worker.stop()
            worker.start("--events-topic", "")
        assert self.site.run(
            "status", "--wait", "--timeout", LONGEST_UNNOTICED + 5, check=False
        ).returncode
        for worker in self.workers:
            worker.stop()

    def delete_an_output(self, _):
        before = len(self.site.alerts("topic_lost"))
        self.site.delete_topics(self.random.choice(["layers", "regularity", "multiplexity"]))
        eventually(lambda: len(self.site.alerts("topic_lost")) > before, what="the alert")

    def send_strays(self, _):
        first = 1_750_000_000 + len(self.strays)
        strays = [{"source": "x", "target": "y", "time": first + n} for n in range(20)]
        self.strays += strays
        self.site.send(strays, topic=self.feed.topic)

    def erase_now(self, _):
        self.erased.append(self.random.choice(sorted(self.site.table("multiplexity")))[0])
        self.site.run("forget", self.erased[-1], "--now")
