"""A steady feed on real Kafka: its cost beside Kafka Streams and Quix Streams, and its freshness.

    python -m benchmarks.steady cost [--log FILE] [--only NAME ...]
    python -m benchmarks.steady rate [--ties N] [--rate N] [--seconds N]
    python -m benchmarks.steady sweeps [--ties N] [--rate N]

The first needs a JDK, and: pip install -r benchmarks/requirements.txt
"""

import argparse
import asyncio
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil
from confluent_kafka import Consumer, TopicPartition

from benchmarks import common, feeds
from benchmarks.common import row
from benchmarks.feeds import SHARDS, Feed, events_of
from benchmarks.service import BASELINES, DEFAULTS, cluster_of, preload, settle
from streamproc.basis import BUILT_IN
from streamproc.batch.result import write_json
from streamproc.service.commands import status
from streamproc.service.deployment import Deployment
from tests.compare import assert_same_ties, batch_ties
from tests.kafka import ROOT, Site, Worker, eventually

RATES = 500, 5000, 20_000
WARM_UP_SECONDS = 8  # At each rate, before it is measured.
MEASURED_SECONDS = 15
IDLE_SECONDS = 15
FLAGS = *DEFAULTS, "--refit-interval", 1, "--trim-after", 7


class Contender(NamedTuple):
    process: psutil.Process
    catch_up: Callable[[], object]  # Returns once every event that was sent is in the outputs.


@contextmanager
def ours(site: Site, topic: str) -> Iterator[Contender]:
    worker = site.worker(*FLAGS, "--events-topic", topic)
    yield Contender(psutil.Process(worker.process.pid), lambda: settle(site, worker, 0))


@contextmanager
def other(site: Site, topic: str, *command: object) -> Iterator[Contender]:
    site.create_topic(f"{topic}.histograms", SHARDS)
    arguments = *command, site.broker.address, topic, site.folder / "state"
    process = psutil.Popen(list(map(str, arguments)))
    group = Consumer({"bootstrap.servers": site.broker.address, "group.id": f"{topic}.reader"})
    partitions = [TopicPartition(topic, number) for number in range(SHARDS)]

    def has_caught_up() -> bool:
        assert process.poll() is None
        ends = [group.get_watermark_offsets(partition)[1] for partition in partitions]
        return [partition.offset for partition in group.committed(partitions)] == ends

    try:
        yield Contender(process, lambda: eventually(has_caught_up, timeout=1800))
        outputs = [TopicPartition(f"{topic}.histograms", number) for number in range(SHARDS)]
        assert all(group.get_watermark_offsets(partition)[1] for partition in outputs)
    finally:
        process.kill()
        group.close()


def kafka_streams(site: Site, topic: str) -> object:
    jars = "org.apache.kafka:kafka-streams:4.3.1", "org.slf4j:slf4j-simple:1.7.36"
    found = subprocess.check_output([ROOT / "deploy/maven-classpath", *jars], text=True).strip()
    source = BASELINES / "Histograms.java"
    subprocess.run(["javac", "-cp", found, "-d", site.folder, source], check=True)
    # The serial collector is the JVM's own choice for a small machine.
    flags = "-XX:+UseSerialGC", "-Xms1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
    return other(site, topic, "java", *flags, "-cp", f"{site.folder}:{found}", "Histograms")


def quix(site: Site, topic: str) -> object:
    return other(site, topic, sys.executable, BASELINES / "quix_steady.py")


CONTENDERS = {"streamproc": ours, "kafka-streams": kafka_streams, "quix": quix}


def cpu_seconds(*processes: psutil.Process) -> np.ndarray:
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


def steady_cost(
    feed: Feed, live: pl.DataFrame, rate: int, contender: Contender, broker: psutil.Process
) -> str:
    """CPU microseconds an event, and the broker's in brackets."""
    for tick in feed.send_steadily(live, rate):
        if tick == WARM_UP_SECONDS * feeds.TICKS:
            before = cpu_seconds(contender.process, broker)
    own, brokers = (cpu_seconds(contender.process, broker) - before) / rate / MEASURED_SECONDS * 1e6
    sent_at = time.monotonic()
    contender.catch_up()
    if (behind := time.monotonic() - sent_at) > 4:
        return f"falls {behind:.0f} s behind"
    return f"{own:.0f} ({brokers:.0f})"


def cost(folder: Path, options: argparse.Namespace) -> None:
    ties = options.ties or 200_000
    past = feeds.real_past(options.log, ties) if options.log else feeds.simulated_past(ties)
    sizes = [rate * (WARM_UP_SECONDS + MEASURED_SECONDS) for rate in RATES]
    live = feeds.live_contacts(past, sum(sizes))
    runs = [live[sum(sizes[:n]) :][:size] for n, size in enumerate(sizes)]
    print(f"{past['a', 'b'].n_unique():,} ties and {len(past):,} contacts are stored.")
    row(
        "CPU µs an event (the broker's)",
        "Backlog",
        *(f"{rate:,}/s" for rate in RATES),
        "Idle, in cores",
    )
    distinct = [
        run[:rate]["a", "b"].n_unique() / rate for run, rate in zip(runs, RATES, strict=True)
    ]
    row("Ties an event, in one second", "", *(f"{share:.2f}" for share in distinct), "")
    with common.broker(folder) as broker:
        for name in options.only:
            with common.site(broker, folder) as site:
                topic = site.create_topic(f"{site.prefix}.feed", SHARDS)
                feed = Feed(broker.address, topic)
                # A histogram costs the same whatever it holds, and Quix would need minutes.
                backlog = past.unique(["a", "b"]) if name == "quix" else past
                feed.send_at_once(backlog)
                with CONTENDERS[name](site, topic) as contender:
                    contender.catch_up()
                    cells = [f"{cpu_seconds(contender.process)[0] / len(backlog) * 1e6:.1f}"]
                    kafka = psutil.Process(broker.process.pid)
                    for run, rate in zip(runs, RATES, strict=True):
                        cells.append(steady_cost(feed, run, rate, contender, kafka))
                    time.sleep(3)
                    before = cpu_seconds(contender.process)
                    time.sleep(IDLE_SECONDS)
                    idle = (cpu_seconds(contender.process) - before)[0] / IDLE_SECONDS
                row(name, *(["", *cells[1:]] if name == "quix" else cells), f"{idle:.3f}")
                if name == "streamproc":
                    everything = events_of(pl.concat([past, live]))
                    assert_same_ties(site.export(), batch_ties(everything, window="26w"))


@contextmanager
def loaded(folder: Path, ties: int) -> Iterator[tuple[Site, Worker, pl.DataFrame]]:
    """A worker with so many ties, and a sample of their contacts."""
    some = feeds.simulated_past(min(ties, 500_000)).sort("a", "b")
    copies = range(max(1, ties // 500_000))
    with common.broker(folder) as broker, common.site(broker, folder) as site:
        worker = site.worker(*FLAGS).ready()
        worker.stop()
        asyncio.run(preload(cluster_of(site), (feeds.renamed(some, copy) for copy in copies)))
        began = time.perf_counter()
        worker.start()
        loading = settle(site, worker, began)
        stored = site.settle()["ties"]
        disk = f"{common.size(worker.state) / stored:.0f} B a tie"
        row(
            f"Loading {stored:,} ties",
            f"{loading.seconds:.0f} s",
            f"{loading.megabytes:,.0f} MB",
            disk,
        )
        sample = some.sample(len(some) // len(copies), seed=0)
        yield site, worker, pl.concat(feeds.renamed(sample, copy) for copy in copies)


def timed_feed(name: str, site: Site, worker: Worker, live: pl.DataFrame, rate: int) -> None:
    before = common.cost_so_far(worker.process.pid, 0)
    took = feeds.delays(site.broker.address, site.prefix, live, rate)
    after = common.cost_so_far(worker.process.pid, 0)
    row(
        f"{name}: {rate:,} events/s for {len(live) // rate} s",
        *(f"{q:.0%} within {np.quantile(took, q):.2f} s" for q in (0.5, 0.99)),
        f"{(after.cpu - before.cpu) / len(live) * 1e6:.0f} CPU µs an event",
        f"{after.megabytes:,.0f} MB",
    )


def rate(folder: Path, options: argparse.Namespace) -> None:
    with loaded(folder, options.ties or 1_000_000) as (site, worker, past):
        live = feeds.live_contacts(past, options.rate * (WARM_UP_SECONDS + options.seconds))
        warm_up = options.rate * WARM_UP_SECONDS
        timed_feed("Warm-up", site, worker, live[:warm_up], options.rate)
        timed_feed("Steady", site, worker, live[warm_up:], options.rate)


def sweeps(folder: Path, options: argparse.Namespace) -> None:
    """The feed goes on, ten seconds at a time, until each sweep is done."""
    with loaded(folder, options.ties or 10_000_000) as (site, worker, past):
        size = 10 * options.rate
        timed_feed("No sweep", site, worker, feeds.live_contacts(past, 2 * size), options.rate)
        live = feeds.live_contacts(past, 500 * size, day=1).iter_slices(size)

        async def is_swept() -> bool:
            found = await status.status(await Deployment.open(cluster_of(site)))
            return all(shard["swept"] for shard in found["shards"])

        for name in "The window moves a day", "A swap":
            if name == "A swap":
                write_json(BUILT_IN.to_json(), folder / "basis.json")
                site.run("basis", "use", folder / "basis.json")
            began = time.monotonic()
            took = [feeds.delays(site.broker.address, site.prefix, next(live), options.rate)]
            while not asyncio.run(is_swept()):
                took.append(
                    feeds.delays(site.broker.address, site.prefix, next(live), options.rate)
                )
            row(
                f"{name}, under {options.rate:,} events/s",
                f"{time.monotonic() - began:.0f} s",
                *(
                    f"{q:.0%} within {np.quantile(np.concatenate(took), q):.2f} s"
                    for q in (0.5, 0.99)
                ),
                f"{common.cost_so_far(worker.process.pid, 0).megabytes:,.0f} MB",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["cost", "rate", "sweeps"])
    parser.add_argument("--log", type=Path, help="a real log, whose ties are copied")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--ties", type=int)
    parser.add_argument("--rate", type=int, default=5000)
    parser.add_argument("--seconds", type=int, default=300)
    options = parser.parse_args()
    with common.scratch() as folder:
        globals()[options.part](folder, options)


if __name__ == "__main__":
    main()
