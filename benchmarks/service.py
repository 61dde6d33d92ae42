"""One worker on real Kafka: its rate beside Quix Streams and Faust, and its freshness.

Run it as: python -m benchmarks.service [rate|ways|freshness]
The first part needs: pip install -r benchmarks/requirements.txt
"""

import asyncio
import json
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import common
from benchmarks.common import STREAMPROC, Cost, median, row, run
from streamproc.engine.intake import owners
from streamproc.engine.messages import Messages
from streamproc.reading import as_events
from streamproc.service.commands import status
from streamproc.service.kafka import clients, topics, wire
from streamproc.settings import Cluster
from streamproc.simulation import Simulation
from streamproc.ties.gather import keyed
from streamproc.units import DAY, ISO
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
                await sender.send(
                    sender.pack([Messages("events", keys, as_events(own))], partition)
                )
            await sender.delivered()


def settle(site: Site, worker: Worker, began: float) -> Cost:
    asyncio.run(status.wait(cluster_of(site), timeout=7200))
    return common.cost_so_far(worker.process.pid, began)


def events_of(contacts: pl.DataFrame) -> pl.DataFrame:
    return contacts.select(source="a", target="b", time="second")


def describe(cost: Cost, events: int) -> str:
    cpu = f"{cost.cpu / events * 1e6:.1f} CPU s a million"
    return f"{events / cost.seconds:,.0f} events/s, {cpu}, {cost.megabytes:,.0f} MB"


def workload() -> pl.DataFrame:
    contacts = pl.concat(Simulation(530_000, 11, seed=7).contacts()).head(5_000_000)
    print(f"{len(contacts):,} events over {contacts['a', 'b'].n_unique():,} ties")
    return contacts


def rate(folder: Path, repeats: int = 3, sample: int = 150_000) -> None:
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


async def delays(cluster: Cluster, live: pl.DataFrame, per_second: int) -> np.ndarray:
    """Send contacts at a steady rate, and time one tie in 17 until `layers` shows each."""
    pending: dict[bytes, list[tuple[str, float]]] = {}
    found = []

    async def listen(consumer: object) -> None:
        while True:
            for records in (await consumer.getmany(timeout_ms=100)).values():
                for record in (r for r in records if r.value and pending.get(r.key)):
                    last, waiting = json.loads(record.value)["last"], pending[record.key]
                    found.extend(time.time() - sent for when, sent in waiting if when <= last)
                    waiting[:] = [(when, sent) for when, sent in waiting if when > last]

    watched = live.with_row_index().filter(owners(keyed(live)["key"], 17) == 0)
    watched = watched.select(
        tick=pl.col("index") // (per_second // 20),
        key=pl.format('["{}","{}"]', "a", "b").cast(pl.Binary),
        when=pl.from_epoch("second").dt.to_string(ISO),
    ).rows_by_key("tick")
    async with clients.consumer(cluster) as consumer, clients.producer(cluster) as producer:
        outputs = await wire.spans(cluster, topics.partitions(cluster, "layers", 8))
        consumer.assign(list(outputs))
        for partition, (_, end) in outputs.items():
            consumer.seek(partition, end)
        listening, sender = asyncio.create_task(listen(consumer)), wire.Sender(cluster, producer)
        began = time.monotonic()
        for tick, part in enumerate(live.iter_slices(per_second // 20)):
            await asyncio.sleep(began + tick / 20 - time.monotonic())
            for key, when in watched.get(tick, []):
                pending.setdefault(key, []).append((when, time.time()))
            await sender.send(
                sender.pack([Messages("events", [None] * len(part), as_events(part))], tick % 8)
            )
        await sender.delivered()
        async with asyncio.timeout(120):
            while any(pending.values()):
                await asyncio.sleep(0.1)
        listening.cancel()
    return np.array(found)


def a_minute(name: str, site: Site, worker: Worker, live: pl.DataFrame) -> None:
    def frames() -> int:
        return sum(map(common.size, site.broker.folder.glob(f"data/{site.prefix}.contacts-*")))

    before, stored = common.cost_so_far(worker.process.pid, 0), frames()
    took = asyncio.run(delays(cluster_of(site), live, per_second=5000))
    cpu = settle(site, worker, 0).cpu - before.cpu
    row(
        f"Freshness, {name}",
        *(f"{q:.0%}: {np.quantile(took, q):.2f} s" for q in (0.5, 0.99)),
        f"{(took < 2).mean():.1%} under 2 s",
        f"{cpu / len(live) * 1e6:.0f} CPU s a million",
        f"{(frames() - stored) / len(live):.0f} B a contact in frames",
    )


def freshness(folder: Path) -> None:
    days = list(Simulation(1_020_000, 27, seed=7).contacts())
    stored, coming = days[:182], pl.concat(days[182:]).unique(maintain_order=True)
    midnight = (stored[-1]["second"][0] // DAY + 1) * DAY
    with common.broker(folder) as broker, common.site(broker, folder) as site:
        asyncio.run(produce(cluster_of(site), stored))
        worker = site.worker(*DEFAULTS, "--refit-interval", 1)
        settle(site, worker, 0)
        print(f"{site.settle()['ties']:,} ties stored")
        # First a minute within the last stored day, and then one in which the clock passes three.
        still = coming[:300_000].with_columns(second=pl.lit(midnight - 1, pl.Int64))
        still = still.unique(["a", "b"])
        still = pl.concat([still.with_columns(pl.col("second") - n) for n in (1, 0)])[:300_000]
        a_minute("window still", site, worker, still)
        a_minute("window moving", site, worker, coming[:300_000])

        # Then one in which one event in 1,000 is for a tie of a million contacts.
        pair = {"a": pl.lit("ann"), "b": pl.lit("bo")}
        huge = pl.select(**pair, second=midnight - 13 * pl.int_range(1, 1_000_001))
        asyncio.run(produce(cluster_of(site), huge.iter_slices(200_000)))
        settle(site, worker, 0)
        its_turn = pl.int_range(pl.len()) % 1000 == 0
        mixed = coming[300_000:].with_columns(
            pl.when(its_turn).then(one).otherwise(end).alias(end) for end, one in pair.items()
        )
        a_minute("beside a huge tie", site, worker, mixed[:300_000])


def main(*parts: str) -> None:
    for part in parts or ("rate", "ways", "freshness"):
        with common.scratch() as folder:
            globals()[part](folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
