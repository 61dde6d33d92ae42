"""Quix Streams, keeping only each tie's histogram in RocksDB.

Its best case: events keyed by tie so that nothing is repartitioned, state as raw bytes, no
changelog topic, and rare commits so that most updates stay in its cache.
Arguments: BROKER TOPIC STATE EVENTS.
"""

import gc
import sys
from array import array

from quixstreams import Application, State

broker, topic, folder, events = sys.argv[1:]
EMPTY, counted = bytes(168 * 4), 0


def count(event: dict, state: State) -> None:
    global counted
    histogram = array("I", state.get_bytes("histogram", EMPTY))
    histogram[(event["time"] // 3600 + 72) % 168] += 1
    state.set_bytes("histogram", histogram.tobytes())
    counted += 1


app = Application(
    broker_address=broker,
    consumer_group=folder.rpartition("/")[2],
    auto_offset_reset="earliest",
    state_dir=folder,
    use_changelog_topics=False,
    commit_interval=30,
    loglevel="WARNING",
    consumer_extra_config={"fetch.queue.backoff.ms": 10},
)
app.dataframe(app.topic(topic)).update(count, stateful=True)
gc.set_threshold(200_000, 10, 10)  # As streamproc has it.
app.run(count=int(events), collect=False)
assert counted == int(events)
