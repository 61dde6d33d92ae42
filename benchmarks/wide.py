"""Commands and the Python API on inputs of other shapes.

Run it as: python -m benchmarks.wide
It also times the logs in STREAMPROC_TEST_LOGS, if that is set.
"""

import os
from datetime import date
from pathlib import Path

import polars as pl

from benchmarks import common
from benchmarks.common import STREAMPROC, median, row, run, scratch, timed
from benchmarks.service import DEFAULTS
from streamproc import Processor, analyze
from tests.compare import BASIS, simulated

REAL = {"irvine.txt": "America/Los_Angeles", "reality-calls.csv": "America/New_York"}


def command(name: str, *arguments: object) -> None:
    cost = median([run(*STREAMPROC, *arguments) for _ in range(3)])
    row(name, f"{cost.seconds:.2f} s", f"{cost.megabytes:,.0f} MB")


def commands(folder: Path) -> None:
    command("--help", "--help")
    command("analyze --help", "analyze", "--help")
    logs = os.environ.get("STREAMPROC_TEST_LOGS")
    for name, zone in REAL.items() if logs else ():
        flags = Path(logs, name), "--timezone", zone, "--out", folder
        command(f"analyze --skip-tests {name}", "analyze", *flags, "--skip-tests")
        command(f"analyze {name}", "analyze", *flags)
    if logs:
        command(f"inspect {name}", "inspect", *flags[:3])
        command(f"replay --skip-tests {name}", "replay", *flags, "--skip-tests")
        command("export --format graphml", "export", folder, "--format", "graphml", "--out", folder)


def shapes() -> None:
    n, usual = pl.int_range(1_000_000, eager=True), simulated(40_000, 26, seed=7)
    tie = pl.DataFrame(
        {"source": "ann", "target": "bo", "time": 1_704_067_200 + n * 104_729 % 15_000_000}
    )
    for name, events, settings in [
        ("1M contacts over 40,000 ties", usual, {"basis": BASIS}),
        ("the same, learning 8 layers", usual, {"layers": 8}),
        ("one tie of 1M contacts", tie, {"basis": BASIS}),
        (
            "one hub of 100,000 ties",
            tie.with_columns(target=(n % 100_000).cast(pl.String)),
            {"basis": BASIS},
        ),
        (
            "1M contacts over five years",
            simulated(4000, 260, start=date(2019, 1, 7)),
            {"basis": BASIS},
        ),
    ]:
        seconds = timed(
            lambda e=events, s=settings: analyze(e, timezone="UTC", skip_tests=True, **s)
        )
        row(f"analyze(), {name}", f"{seconds:.2f} s")


def processor() -> None:
    events = simulated(100_000, 28, seed=8)
    end = events["time"][0] // 86_400 * 86_400 + 182 * 86_400
    coming = events.filter(pl.col("time") >= end)
    with Processor(timezone="Europe/Helsinki", window="26w") as running:
        running.process(events.filter(pl.col("time") < end))
        row(
            "Processor, the day on which the window moves",
            f"{timed(lambda: running.process(coming[:100]), 1):.2f} s",
        )
        at = 100
        for size, calls in (1, 200), (100, 20), (10_000, 3):
            parts = iter(
                [coming[at + n * size : at + (n + 1) * size].to_dicts() for n in range(calls)]
            )
            at, seconds = (
                at + size * calls,
                timed(lambda parts=parts: running.process(next(parts)), calls),
            )
            row(
                f"Processor, {size:,} events a call",
                f"{seconds * 1e3:.1f} ms",
                f"{size / seconds:,.0f} events/s",
            )
        row(
            "Processor, a swap of 100,000 ties",
            f"{timed(lambda: running.use_basis(BASIS), 1):.2f} s",
        )


def deployment(folder: Path) -> None:
    """Each command that talks to Kafka, once for each size, beside a running worker."""
    with common.broker(folder) as broker:
        for ties in 2000, 200_000:
            common.simulate(folder / "log.csv", ties, seed=9)
            with common.site(broker, folder) as site:
                site.worker(*DEFAULTS).ready()
                for words in [
                    ("replay", folder / "log.csv"),
                    ("status", "--wait"),
                    ("status",),
                    ("export", "--out", folder / "export"),
                    ("nightly",),
                    ("basis", "release", "--json"),
                    ("basis", "use", BASIS, "--json"),
                    ("forget", "nobody"),
                    ("rebuild", "--from-prefix", site.prefix),
                ]:
                    copy = ("--prefix", f"{site.prefix}-2") if words[0] == "rebuild" else ()
                    cost = run(*STREAMPROC, *words, *site.flags, *copy)
                    name = " ".join(words[:2] if words[0] in ("basis", "status") else words[:1])
                    row(f"{name}, {ties:,} ties", f"{cost.seconds:.1f} s")


def main() -> None:
    with scratch() as folder:
        commands(folder)
        deployment(folder)
    shapes()
    processor()


if __name__ == "__main__":
    main()
