"""The first paper's size: 10M ties and 240M contacts, as a batch and in one worker.

Run it as: python -m benchmarks.scale [batch|worker|growth] [TIES]
It needs about 25 GB of disk.
"""

import asyncio
import json
import shutil
import sys
import time
from pathlib import Path

import polars as pl
import psutil

from benchmarks import common
from benchmarks.common import STREAMPROC, row, run
from benchmarks.feeds import renamed
from benchmarks.service import DEFAULTS, cluster_of, describe, preload, produce, settle
from streamproc.simulation import Simulation
from tests.kafka import Worker


def batch(folder: Path, ties: int) -> None:
    flags = "--ties", ties, "--seed", 7, "--out", folder / "log.parquet"
    cost = run(*STREAMPROC, "simulate", *flags)
    row("simulate", f"{cost.seconds:.0f} s", f"{cost.megabytes:,.0f} MB")
    cost = run(
        *STREAMPROC, "analyze", folder / "log.parquet", "--timezone", "UTC", "--out", folder / "out"
    )
    report = json.loads((folder / "out/report.json").read_text())
    what = f"analyze, {report['network']['ties']:,} ties, {report['input']['contacts']:,} contacts"
    row(what, f"{cost.seconds:.0f} s", f"{cost.megabytes:,.0f} MB")


def worker(folder: Path, ties: int) -> None:
    """The same 5M new events over 500,000 of the ties, with only those stored and with all."""
    days = list(Simulation(500_000, 37, seed=7).contacts())
    past, news = pl.concat(days[:182]).sort("a", "b"), pl.concat(days[182:]).head(5_000_000)
    # The new events fall within the stored weeks, so that the window stands still.
    news = renamed(news.with_columns(pl.col("second") - 20 * 7 * 86_400 + 1), 0)
    with common.broker(folder) as broker:
        for parts in 1, ties // 500_000:
            with common.site(broker, folder) as site:
                running = site.worker(*DEFAULTS).ready()
                running.stop()
                asyncio.run(preload(cluster_of(site), (renamed(past, n) for n in range(parts))))
                began = time.perf_counter()
                running.start()
                cost, stored = settle(site, running, began), site.settle()["ties"]
                running.stop()
                disk = common.size(running.state) / stored
                row(
                    f"Loading {stored:,} ties",
                    f"{cost.seconds:.0f} s",
                    f"{cost.megabytes:,.0f} MB",
                    f"{disk:.0f} B a tie",
                )

                asyncio.run(produce(cluster_of(site), news.iter_slices(200_000)))
                began = time.perf_counter()
                running.start()
                row("5M events on top", describe(settle(site, running, began), len(news)))
                row("Disk", f"{common.size(running.state) / stored:.0f} B a tie")
                if parts == 1:
                    recover(running)


def growth(folder: Path, ties: int) -> None:
    """A steady feed for ten windows of two weeks."""
    days = list(Simulation(ties // 40, 20, seed=7).contacts())
    with common.broker(folder) as broker, common.site(broker, folder) as site:
        running = site.worker(*DEFAULTS, "--window", "2w", "--refit-interval", 1).ready()
        for window in range(10):
            for half in 0, 7:
                asyncio.run(produce(cluster_of(site), days[14 * window + half :][:7]))
                settle(site, running, 0)
            time.sleep(3)  # For the trims.
            sizes = {
                "RocksDB": common.size(running.state),
                "contacts": sum(len(record.value) for record in site.records("contacts")),
                "memory": psutil.Process(running.process.pid).memory_info().rss,
            }
            row(f"Window {window + 1}", *(f"{name} {n / 1e6:.0f} MB" for name, n in sizes.items()))


def recover(running: Worker) -> None:
    for fault in "kill -9", "kill -9 and a lost disk":
        running.kill()
        if "disk" in fault:
            shutil.rmtree(running.state)
        began = time.perf_counter()
        running.start()
        running.ready()
        row(f"In service again after {fault}", f"{time.perf_counter() - began:.1f} s")


def main(part: str | None = None, ties: str = "10_000_000") -> None:
    for run_part in [globals()[part]] if part else [batch, worker, growth]:
        with common.scratch() as folder:
            run_part(folder, int(ties))


if __name__ == "__main__":
    main(*sys.argv[1:])
