"""One worker on real Kafka: its rate on a backlog, beside Quix Streams and Faust.

Run it as: python -m benchmarks.service [backlog|ways]
The first part needs: pip install -r benchmarks/requirements.txt
"""

import asyncio
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import common
from benchmarks.common import STREAMPROC, Cost, median, row, run
from benchmarks.feeds import as_json, events_of
from streamproc.engine.intake import Intake, owners
from streamproc.engine.messages import Messages
from streamproc.service.commands import status
from streamproc.service.kafka import clients, topics, wire
from streamproc.settings import Cluster
from streamproc.simulation import Simulation
from streamproc.ties.gather import keyed
from tests.compare import BASIS, assert_same_ties, batch_ties
from tests.kafka import Site, Worker

BASELINES = Path(__file__).parent / "baselines"
DEFAULTS = "--shards", 8, "--refit-interval", 5, "--session-timeout", 10, "--basis", BASIS


def cluster_of(site: Site) -> Cluster:
    return Cluster(broker=site.broker.address, prefix=site.prefix)


async def produce(cluster: Cluster, frames: Iterable[pl.DataFrame]) -> None:
    """JSON events, keyed and partitioned by tie."""
    await clients.administer(cluster, lambda admin: topics.create(admin, cluster, ["events"], 8, 1))
    async with clients.producer(cluster, compression_type="lz4") as producer:
        sender = wire.Sender(cluster, producer)
        for contacts in frames:
            owner = owners(keyed(contacts)["key"], 8)
            for partition in range(8):
                own = contacts.filter(owner == partition)
                keys = (own["a"] + "-" + own["b"]).cast(pl.Binary).to_list()
                await sender.send(sender.pack([Messages("events", keys, as_json(own))], partition))
            await sender.delivered()


async def preload(cluster: Cluster, tables: Iterable[pl.DataFrame]) -> None:
    """Write contacts as frames. In tie order, the worker refits each tie once and not often."""
    intake = Intake(8)
    async with clients.producer(cluster, compression_type="zstd") as producer:
        sender = wire.Sender(cluster, producer)
        for table in tables:
            for some in table.iter_slices(1_000_000):
                await sender.deliver(sender.pack_frames(intake.route(keyed(some), 0)))


def settle(site: Site, worker: Worker, began: float) -> Cost:
    asyncio.run(status.wait(cluster_of(site), timeout=7200))
    return common.cost_so_far(worker.process.pid, began)


def describe(cost: Cost, events: int) -> str:
    cpu = f"{cost.cpu / events * 1e6:.1f} CPU s a million"
    return f"{events / cost.seconds:,.0f} events/s, {cpu}, {cost.megabytes:,.0f} MB"


def workload() -> pl.DataFrame:
    contacts = pl.concat(Simulation(530_000, 11, seed=7).contacts()).head(5_000_000)
    print(f"{len(contacts):,} events over {contacts['a', 'b'].n_unique():,} ties")
    return contacts


def backlog(folder: Path, repeats: int = 3, sample: int = 150_000) -> None:
    contacts, ours, quix, faust = workload(), [], [], []
    with common.broker(folder) as broker, common.site(broker, folder) as source:
        asyncio.run(produce(cluster_of(source), contacts.iter_slices(200_000)))
        topic, expected = f"{source.prefix}.events", batch_ties(events_of(contacts), window="26w")
        for n in range(repeats):
            with common.site(broker, folder) as site:
                began = time.perf_counter()
                ours.append(settle(site, site.worker(*DEFAULTS, "--events-topic", topic), began))
                assert_same_ties(site.export(), expected)
                assert site.values("alerts") == []
            arguments = broker.address, topic
            quix.append(
                run(
                    sys.executable,
                    BASELINES / "quix.py",
                    *arguments,
                    folder / f"quix{n}",
                    len(contacts),
                )
            )
            run(
                sys.executable,
                BASELINES / "faust_table.py",
                *arguments,
                folder / f"faust{n}",
                sample,
                folder / "seconds",
            )
            faust.append(sample / float((folder / "seconds").read_text()))
    speed, slow = len(contacts) / median(ours).seconds, np.median(faust)
    row("One worker, whole job", describe(median(ours), len(contacts)))
    row(
        "Quix Streams",
        describe(median(quix), len(contacts)),
        f"{median(quix).seconds / median(ours).seconds:.1f}×",
    )
    row("Faust Table", f"{slow:,.0f} events/s", f"{speed / slow:.1f}×")


def ways(folder: Path) -> None:
    """The same events as a batch and through the embedded engine."""
    contacts = workload()
    events_of(contacts).write_csv(folder / "log.csv")
    flags = "--timezone", "UTC", "--window", "26w", "--basis", BASIS, "--skip-tests"
    for command in "analyze", "replay":
        costs = [
            run(*STREAMPROC, command, folder / "log.csv", *flags, "--out", folder / command)
            for _ in range(3)
        ]
        row(f"{command} --out", describe(median(costs), len(contacts)))
    assert_same_ties(*(pl.read_parquet(folder / c / "ties.parquet") for c in ("analyze", "replay")))


def main(*parts: str) -> None:
    for part in parts or ("backlog", "ways"):
        with common.scratch() as folder:
            globals()[part](folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
