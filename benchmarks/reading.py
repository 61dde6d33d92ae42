"""How fast each form of log, and each form of event, is read.

Run it as: python -m benchmarks.reading [--rows N] [--only WORD]
"""

import argparse
import gzip
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from streamproc.reading import EventReader, read_log
from streamproc.settings import Input

ZONE = "Europe/Helsinki"
EVENTS_IN_A_BATCH = 100_000
WORKBOOK_ROWS = 100_000
ISO = "%Y-%m-%d %H:%M:%S"

Writer = Callable[[Path], object]


def make_log(rows: int) -> pl.DataFrame:
    """Half a year of calls between phone numbers, with one person for every 50 rows."""
    random, people = np.random.default_rng(0), max(2, rows // 50)
    source = random.integers(people, size=rows)
    target = (source + random.integers(1, people, size=rows)) % people
    seconds = np.sort(random.integers(1_704_067_200, 1_719_792_000, size=rows))
    frame = pl.DataFrame({"source": source, "target": target, "time": seconds})
    numbers = (pl.col("source", "target") + 7_700_000_000).cast(pl.String)
    return frame.with_columns(numbers.str.zfill(11))


def written(log: pl.DataFrame, pattern: str) -> pl.DataFrame:
    return log.with_columns(pl.from_epoch("time").dt.to_string(pattern))


def asterisk(log: pl.DataFrame) -> pl.DataFrame:
    def text(**cells: str) -> list[pl.Expr]:
        return [pl.lit(cell).alias(name) for name, cell in cells.items()]

    return written(log, ISO).select(
        *text(account=""),
        "source",
        "target",
        *text(context="office", name='"Desk, front" <201>', one="SIP/201", other="SIP/202"),
        *text(application="Dial", data="SIP/202,20"),
        *(pl.col("time").alias(name) for name in ("start", "answer", "end")),
        *text(duration="60", billed="55", outcome="ANSWERED", flags="DOCUMENTATION"),
    )


def forms(log: pl.DataFrame) -> dict[str, tuple[Writer, Input]]:
    def timed(pattern: str) -> Writer:
        return lambda path: written(log, pattern).write_csv(path)

    mail = log.with_columns(pl.col("source", "target") + "@Example.org")
    plain: dict[str, Writer] = {
        "CSV, Unix times": log.write_csv,
        "CSV, ISO times": timed(ISO),
        "CSV, ISO times with offsets": timed("%Y-%m-%dT%H:%M:%S%.3f+01:00"),
        "CSV, day-first times": timed("%d/%m/%Y %H:%M"),
        "CSV, 12-hour times": timed("%m/%d/%Y %I:%M:%S %p"),
        "CSV, RFC 2822 times": timed("%a, %d %b %Y %H:%M:%S +0100"),
        "CSV, compact times": timed("%Y%m%d %H%M"),
        "CSV, float times": log.with_columns(pl.col("time") + 0.25).write_csv,
        "CSV, e-mail addresses": mail.write_csv,
        "CSV, all quoted": partial(log.write_csv, quote_style="always"),
        "CSV, a line break in every row": log.with_columns(note=pl.lit("a\nb")).write_csv,
        "CSV, UTF-16 and CRLF": lambda path: path.write_text(
            log.write_csv(), "utf-16", newline="\r\n"
        ),
        "CSV, gzip": lambda path: path.write_bytes(gzip.compress(log.write_csv().encode(), 1)),
        "Edge list": partial(log.write_csv, separator=" ", include_header=False),
        "Edge list, padded": lambda path: path.write_text(log.write_csv().replace(",", " \t ")),
        "JSON Lines": log.write_ndjson,
        "Parquet": log.write_parquet,
        "xlsx": lambda path: log.head(WORKBOOK_ROWS).write_excel(path),
    }
    return {name: (write, Input()) for name, write in plain.items()} | {
        "Asterisk": (
            partial(asterisk(log).write_csv, include_header=False, quote_style="always"),
            Input(format="asterisk", input_timezone=ZONE),
        ),
        "CSV, --phone-region": (log.write_csv, Input(phone_region="GB")),
    }


def measure(run: Callable[[], int], repeats: int = 3) -> str:
    """The median of rows per second, and of processor time per row."""
    rates, costs = [], []
    for _ in range(repeats):
        wall, processor = time.perf_counter(), time.process_time()
        rows = run()
        rates.append(rows / (time.perf_counter() - wall))
        costs.append((time.process_time() - processor) / rows * 1e6)
    return f"{statistics.median(rates):12,.0f} /s {statistics.median(costs):9.2f} µs of CPU each"


def read_file(path: Path, options: Input) -> int:
    with read_log(path, options, ZONE) as log:
        assert sum(len(batch) for batch in log.batches()) == log.tally.rows
        return log.tally.rows


def read_events(batches: list[list[bytes]]) -> int:
    reader = EventReader(Input(), ZONE)
    return sum(len(reader.read(batch, time.time()).contacts) for batch in batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--only", default="", help="run the forms whose names hold this text")
    arguments = parser.parse_args()
    log = make_log(arguments.rows)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.xlsx")
        for name, (write, options) in forms(log).items():
            if arguments.only in name:
                write(path)
                print(f"{name:42}{measure(partial(read_file, path, options))}", flush=True)

    few = log.head(EVENTS_IN_A_BATCH)
    feeds = {
        "Unix times": few,
        "ISO times": written(few, "%Y-%m-%dT%H:%M:%SZ"),
        "ISO times with offsets": written(few, "%Y-%m-%dT%H:%M:%S+01:00"),
    }
    for form, frame in feeds.items():
        values = frame.write_ndjson().encode().splitlines()
        sizes = {"in batches": [values] * 3, "singly": [[value] for value in values[:300]]}
        for size, batches in sizes.items():
            if arguments.only in (name := f"Events {size}, {form}"):
                print(f"{name:42}{measure(partial(read_events, batches))}", flush=True)


if __name__ == "__main__":
    main()
