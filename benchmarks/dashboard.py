"""How fast the dashboard answers while updates flow, and how soon the demo shows charts.

Run it as: python -m benchmarks.dashboard [--ties N] [--only api|demo]
The first part needs Java, and starts its own Kafka. The second needs Chromium.
"""

import argparse
import asyncio
import itertools
import multiprocessing
import random
import shutil
import socket
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from playwright.sync_api import sync_playwright

from streamproc.basis import Basis
from streamproc.batch.analyze import analyze
from streamproc.batch.result import Result
from streamproc.dashboard.mirror import TOPICS
from streamproc.engine.messages import basis_messages, one, tie_messages
from streamproc.engine.shard import Changes
from streamproc.service.kafka import clients, topics, wire
from streamproc.settings import Cluster
from streamproc.simulation import Simulation
from streamproc.simulation.files import write_log
from tests.dashboard.running import Server
from tests.kafka import Broker, eventually

SHARDS = 8
SLICE = 1000


@contextmanager
def kafka(folder: Path) -> Iterator[Cluster]:
    broker = Broker(folder).start()
    try:
        cluster = Cluster(broker=broker.address)
        with clients.admin(cluster) as admin:
            topics.create(admin, cluster, TOPICS, SHARDS, 1)
        yield cluster
    finally:
        broker.kill()


def network(ties: int, folder: Path) -> Result:
    written = write_log(Simulation(ties), folder / "log.parquet", lambda: None)
    return analyze(folder / "log.parquet", timezone="UTC", basis=written.basis, skip_tests=True)


async def publish(cluster: Cluster, table: pl.DataFrame, basis: Basis, rate: float) -> None:
    """Send ties to the three topics, at so many a second."""
    async with clients.producer(cluster) as producer:
        sender, began = wire.Sender(cluster, producer), time.monotonic()
        for n, ties in enumerate(table.iter_slices(SLICE)):
            messages = tie_messages(Changes(ties, pl.Series(dtype=pl.String)), basis)
            await sender.deliver(sender.pack(messages, n % SHARDS))
            await asyncio.sleep(began + (n + 1) * SLICE / rate - time.monotonic())


def update(cluster: Cluster, table: pl.DataFrame, basis: Basis, rate: float) -> float:
    """Publish, and return the ties a second that were sent."""
    began = time.monotonic()
    asyncio.run(publish(cluster, table, basis, rate))
    return len(table) / (time.monotonic() - began)


def ask(server: Server, result: Result, seconds: float) -> dict[str, list[float]]:
    """Milliseconds for each kind of request, from a client that asks every 20 ms."""
    rng, times = random.Random(0), defaultdict(list)
    hub = server.get("people")["people"][0]["id"]
    rankings = itertools.cycle(["periodic", "regularity", "multiplex", "monoplex"])
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        a, b = result.table.row(rng.randrange(len(result.table)))[:2]
        for endpoint, parameters in {
            "status": {},
            "overview": {},
            "report": {},
            "people": {"q": a[-rng.randint(1, 5) :]},
            "person": {"id": rng.choice([a, hub])},
            "tie": {"a": a, "b": b},
            "rankings": {"by": next(rankings), "layer": rng.choice(result.basis.names)},
        }.items():
            began = time.perf_counter()
            server.get(endpoint, **parameters)
            times[endpoint].append(1000 * (time.perf_counter() - began))
            time.sleep(0.02)
    return times | {"all": [*itertools.chain(*times.values())]}


def peak_megabytes(pid: int) -> float:
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def api(cluster: Cluster, result: Result, rate: int, seconds: int) -> None:
    report = one("reports", "current", result.report)
    asyncio.run(wire.publish(cluster, [*basis_messages(result.basis), report]))
    update(cluster, result.table, result.basis, float("inf"))
    began = time.monotonic()
    with (
        Server("dashboard", "--broker", cluster.broker) as server,
        socket.create_connection(("127.0.0.1", server.port)) as stalled,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as producer,
    ):
        eventually(lambda: server.get("status")["state"] == "stalled", 900)  # No worker.
        print(f"Read {server.get('status')['ties']:,} ties in {time.monotonic() - began:.0f} s.")
        stalled.sendall(b"GET /plotly.min.js HTTP/1.1\r\nHost: localhost\r\n\r\n" * 10)
        updates = result.table.sample(rate * (seconds + 1), with_replacement=True, seed=0)
        producer.submit(update, cluster, updates[:1], result.basis, rate).result()
        sent = producer.submit(update, cluster, updates, result.basis, rate)
        time.sleep(1)
        process = psutil.Process(server.process.pid)
        process.cpu_percent()
        times = ask(server, result, seconds)
        load, state = process.cpu_percent(), server.get("status")["state"]
        print(
            f"With {sent.result():,.0f} updated ties a second and a browser that reads nothing, "
            f"it is {state}, takes {load:.0f}% of a core, "
            f"and peaks at {peak_megabytes(process.pid):.0f} MB."
        )
    print("| Request | Asked | Median, ms | 95th percentile, ms |\n|---|---|---|---|")
    for endpoint, taken in times.items():
        median, slow = np.percentile(taken, [50, 95])
        print(f"| {endpoint} | {len(taken)} | {median:.0f} | {slow:.0f} |")


def demo(scratch: Path) -> None:
    """From starting the command until Chromium has drawn the charts of a live feed."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for run in "The very first run", "A later run":
            page, began, times = browser.new_page(), time.monotonic(), []
            page.set_default_timeout(600_000)
            with Server("demo", NUMBA_CACHE_DIR=str(scratch / "kernels")) as server:
                page.goto(server.url)
                for drawn in (
                    ".heatmaplayer image",
                    "body[data-state=live] .barlayer .point",
                    ".wide li",
                ):
                    page.wait_for_selector(drawn, state="attached")
                    times.append(time.monotonic() - began)
                page.close()
            print(
                "{}: the page in {:.1f} s, live charts in {:.1f} s, the report in {:.1f} s.".format(
                    run, *times
                )
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ties", type=int, default=1_000_000)
    parser.add_argument("--rate", type=int, default=5000, help="updated ties a second")
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--only", choices=["api", "demo"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if options.only != "demo":
            result = network(options.ties, scratch)
            with kafka(scratch / "kafka") as cluster:
                api(cluster, result, options.rate, options.seconds)
        if options.only != "api":
            demo(scratch)


if __name__ == "__main__":
    main()
