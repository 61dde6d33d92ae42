"""Tie updates a second from Kafka into each database, and the time to look one person up.

    python -m benchmarks.sink [TIES]

An update is a tie's three messages. The sink stores every tie, and then an update of each, in a
random order. Each time is that of `sink --once`, less that of one with nothing to read.
"""

import asyncio
import statistics
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks import common
from streamproc import analyze
from streamproc.basis import Basis
from streamproc.service.kafka import topics, wire
from streamproc.settings import Cluster
from streamproc.sink.changes import TOPICS
from tests.compare import simulated
from tests.postgres import Postgres
from tests.sink.databases import File, Schema, messages_of

SHARDS = 8
MEASURED_TIES = 2000
TIES_A_PERSON = 10


def many_ties(count: int) -> tuple[pl.DataFrame, Basis]:
    """The rows of a small simulation, repeated under random phone numbers."""
    result = analyze(simulated(MEASURED_TIES, 26), timezone="UTC", skip_tests=True)
    random = np.random.default_rng(7)
    ends = np.sort(random.integers(2 * count // TIES_A_PERSON, size=(count, 2))) + 358_400_000_000
    table = result.table.sample(count, with_replacement=True, seed=7).with_columns(
        a="+" + pl.Series(ends[:, 0]).cast(pl.String), b="+" + pl.Series(ends[:, 1]).cast(pl.String)
    )
    return table.filter(pl.col("a") != pl.col("b")).unique(["a", "b"]), result.basis


async def publish(cluster: Cluster, table: pl.DataFrame, basis: Basis) -> None:
    shuffled = table.sample(fraction=1, shuffle=True, seed=int(table["contacts"].sum()))
    async with wire.sender(cluster) as sender:
        for shard in range(SHARDS):
            part = shuffled.filter(pl.col("a").hash() % SHARDS == shard)
            await sender.deliver(sender.pack(messages_of(part, basis), shard))


def server_cpu(server: Postgres) -> float:
    """Of its processes, those that have ended included."""
    time.sleep(0.2)
    first = psutil.Process(server.process.pid)
    return sum(sum(process.cpu_times()[:4]) for process in [first, *first.children()])


def lookup_milliseconds(database: File | Schema, people: pl.Series) -> float:
    times = []
    with closing(database.open()) as connection:
        for person in people:
            began = time.perf_counter()
            assert connection.execute("SELECT * FROM people WHERE id = ?", [person])
            times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


def main(count: int, folder: Path) -> None:
    table, basis = many_ties(count)
    with common.broker(folder) as broker, common.site(broker, folder) as site, Postgres() as server:
        cluster = Cluster(broker=broker.address, prefix=site.prefix)
        with site.admin() as admin:
            topics.create(admin, cluster, TOPICS, SHARDS, 1)
        databases = {
            "SQLite": File(folder / "ties.sqlite"),
            "PostgreSQL": Schema(server, site.prefix),
        }

        def catch_up(name: str) -> common.Cost:
            before = server_cpu(server)
            flags = [*site.flags, *databases[name].flags]
            cost = common.run(*common.STREAMPROC, "sink", "--once", *flags)
            return cost._replace(cpu=cost.cpu + server_cpu(server) - before)

        catch_up("SQLite")  # The broker's first answers are slow.
        idle = {name: catch_up(name) for name in databases}
        common.row(f"{len(table):,} ties", "Ties a second", "CPU a tie", "The sink's memory")
        for work in "new ties", "updates":
            table = table.with_columns(pl.col("contacts") + 1)
            asyncio.run(publish(cluster, table, basis))
            for name, database in databases.items():
                cost = catch_up(name)
                stored = database.query("SELECT sum(contacts) AS sum FROM ties")
                assert stored == [{"sum": table["contacts"].sum()}]
                common.row(
                    f"{name}, {work}",
                    f"{len(table) / (cost.seconds - idle[name].seconds):,.0f}",
                    f"{1e6 * (cost.cpu - idle[name].cpu) / len(table):.0f} µs",
                    f"{cost.megabytes:.0f} MB",
                )
        for name, database in databases.items():
            took = lookup_milliseconds(database, table["a"].sample(100, seed=7))
            common.row(f"{name}, one row of people", f"{took:.1f} ms")
        common.row("SQLite, bytes a tie", f"{databases['SQLite'].path.stat().st_size // count:,}")


if __name__ == "__main__":
    with common.scratch() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 150_000, scratch)
