"""Stored ties and a steady feed for them, and the clients that send it and time it."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from confluent_kafka import Consumer, Producer, TopicPartition

from streamproc.engine.intake import owners
from streamproc.reading import read_log
from streamproc.settings import Input
from streamproc.simulation import Simulation
from streamproc.ties.gather import keyed
from streamproc.units import DAY, ISO

SHARDS = 8
TICKS = 50  # A second.
WINDOW_DAYS = 182


def simulated_past(ties: int) -> pl.DataFrame:
    """The contacts of all but the last day of a window."""
    days = list(Simulation(ties, 26, seed=7).contacts())
    return pl.concat(days[:-1]).select("a", "b", "second")


def real_past(log: Path, ties: int) -> pl.DataFrame:
    """The busiest such days of a real log, copied among other people to make so many ties."""
    with read_log(log, Input(), "UTC") as opened:
        contacts = pl.concat(opened.batches()).select("a", "b", "second").unique().sort("second")
    days = contacts["second"].to_numpy() // DAY
    by_day = np.bincount(days - days[0])
    start = days[0] + np.convolve(by_day, np.ones(WINDOW_DAYS - 1), "valid").argmax()
    contacts = contacts.filter((start <= days) & (days < start + WINDOW_DAYS - 1))
    copies = round(ties / contacts["a", "b"].n_unique())
    return pl.concat(renamed(contacts, copy) for copy in range(copies)).sort("second")


def renamed(contacts: pl.DataFrame, copy: int) -> pl.DataFrame:
    """The same contacts among other people."""
    return contacts.with_columns(**{end: f"{copy:02}-" + pl.col(end) for end in "ab"})


def live_contacts(past: pl.DataFrame, count: int, day: int = 0) -> pl.DataFrame:
    """Contacts on one day after the past, which meet ties in proportion to their strength."""
    start = (int(past["second"].max()) // DAY + 1 + day) * DAY
    drawn = past.sample(count, with_replacement=True, seed=day)
    return drawn.with_columns(second=start + np.arange(count) * DAY // count)


def events_of(contacts: pl.DataFrame) -> pl.DataFrame:
    return contacts.select(source="a", target="b", time="second")


def as_json(contacts: pl.DataFrame) -> list[bytes]:
    return events_of(contacts).write_ndjson().encode().splitlines()


class Feed:
    """Sends contacts to a topic as JSON events, keyed by tie."""

    def __init__(self, broker: str, topic: str) -> None:
        self._topic = topic
        self._producer = Producer(
            {
                "bootstrap.servers": broker,
                "compression.type": "lz4",
                "log_level": 2,  # It outlives the broker.
                "queue.buffering.max.messages": 1_000_000,
            }
        )

    def _prepared(self, contacts: pl.DataFrame) -> list[tuple[bytes, bytes]]:
        keys = (contacts["a"] + "-" + contacts["b"]).cast(pl.Binary).to_list()
        return list(zip(as_json(contacts), keys, strict=True))

    def send_at_once(self, contacts: pl.DataFrame) -> None:
        for part in contacts.iter_slices(200_000):
            for event in self._prepared(part):
                self._producer.produce(self._topic, *event)
            assert self._producer.flush(120) == 0

    def send_steadily(self, contacts: pl.DataFrame, rate: int) -> Iterator[int]:
        """Send so many a second. It gives the number of each tick just before it is sent."""
        began = time.monotonic()
        for second, part in enumerate(contacts.iter_slices(rate)):
            events = self._prepared(part)
            for tick in range(TICKS):
                time.sleep(max(0, began + second + tick / TICKS - time.monotonic()))
                yield second * TICKS + tick
                for event in events[tick * rate // TICKS : (tick + 1) * rate // TICKS]:
                    self._producer.produce(self._topic, *event)
                self._producer.poll(0)
        assert self._producer.flush(120) == 0
        assert time.monotonic() - began < 1.02 * len(contacts) / rate + 1, "the feed fell behind"


def delays(broker: str, prefix: str, contacts: pl.DataFrame, rate: int) -> np.ndarray:
    """Send a steady feed, and time each event of one shard until `layers` shows it.

    An event counts as sent when it was due, so a sender that is held up hides no delay.
    """
    watched = (
        contacts.with_row_index()
        .filter(owners(keyed(contacts)["key"], SHARDS) == SHARDS - 1)
        .select(
            tick=pl.col("index").cast(pl.Int64) * TICKS // rate,
            key=pl.format('["{}","{}"]', "a", "b").cast(pl.Binary),
            when=pl.from_epoch("second").dt.to_string(ISO),
        )
        .rows_by_key("tick")
    )
    consumer = Consumer({"bootstrap.servers": broker, "group.id": "timer", "fetch.wait.max.ms": 50})
    partition = TopicPartition(f"{prefix}.layers", SHARDS - 1)
    partition.offset = consumer.get_watermark_offsets(partition)[1]
    consumer.assign([partition])
    waiting: defaultdict[bytes, list[tuple[str, float]]] = defaultdict(list)
    found = []

    def listen(seconds: float) -> None:
        for message in consumer.consume(100_000, seconds):
            if message.value() and (events := waiting.pop(message.key(), None)):
                last = json.loads(message.value())["last"]
                now = time.monotonic()
                found.extend(now - sent for when, sent in events if when <= last)
                if later := [(when, sent) for when, sent in events if when > last]:
                    waiting[message.key()] = later

    began = None
    for tick in Feed(broker, f"{prefix}.events").send_steadily(contacts, rate):
        began = began or time.monotonic()
        for key, when in watched.get(tick, ()):
            waiting[key].append((when, began + tick / TICKS))
        listen(0)
    give_up_at = time.monotonic() + 120
    while waiting:
        assert time.monotonic() < give_up_at, "some events never reached the outputs"
        listen(0.02)
    consumer.close()
    return np.array(found)
