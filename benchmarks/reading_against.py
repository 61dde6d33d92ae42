"""The processor time of reading, as a multiple of what another checkout takes.

Run it as: python -m benchmarks.reading_against CHECKOUT [--rows N] [--only WORD]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import polars as pl

from benchmarks.reading import ZONE, forms, make_log, written
from streamproc.settings import Input

# Runs in each checkout. For every line of input, it reads one file and prints the time taken.
TIMER = """
import json, sys, time
from streamproc.reading import EventReader, read_log
from streamproc.settings import Input
for line in sys.stdin:
    path, options, zone, as_events = json.loads(line)
    values = open(path, "rb").read().splitlines() if as_events else None
    began = time.process_time()
    if as_events:
        reader = EventReader(Input(**options), zone)
        for start in range(0, len(values), 20_000):
            assert not reader.read(values[start : start + 20_000], time.time()).rejects
    else:
        with read_log(path, Input(**options), zone) as log:
            assert sum(map(len, log.batches())) == log.tally.rows
    print(time.process_time() - began, flush=True)
"""
REPEATS = 3


def start_timer(checkout: Path) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-c", TIMER],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def ask(timer: subprocess.Popen[str], job: str) -> float:
    print(job, file=timer.stdin, flush=True)
    return float(timer.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--rows", type=int, default=250_000)
    parser.add_argument("--only", default="", help="run the forms whose names hold this text")
    arguments = parser.parse_args()
    log = make_log(arguments.rows)
    nested = log.select(call=pl.struct("source", "target"), at="time")
    cases = forms(log) | {
        "Events, Unix times": (log.write_ndjson, Input()),
        "Events, ISO times": (written(log, "%Y-%m-%dT%H:%M:%SZ").write_ndjson, Input()),
        "Events, nested": (
            nested.write_ndjson,
            Input(source="call.source", target="call.target", time="at"),
        ),
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        start_timer(arguments.checkout.resolve()) as theirs,
        start_timer(Path(__file__).resolve().parents[1]) as ours,
    ):
        path = Path(folder, "log.xlsx")
        for name, (write, options) in cases.items():
            if arguments.only not in name:
                continue
            write(path)
            given = {key: value for key, value in asdict(options).items() if value}
            job = json.dumps([str(path), given, ZONE, name.startswith("Events")])
            times = [(ask(theirs, job), ask(ours, job)) for _ in range(REPEATS)]
            before, now = map(min, zip(*times, strict=True))
            print(f"{name:36}{before:7.3f} s {now:7.3f} s {now / before:6.2f}", flush=True)


if __name__ == "__main__":
    main()
