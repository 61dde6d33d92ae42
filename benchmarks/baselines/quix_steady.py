"""Quix Streams, keeping each tie's histogram in RocksDB and emitting it as JSON.

Events are keyed by tie and state is raw bytes. Like the other contenders, it commits every second,
exactly once. Arguments: BROKER TOPIC STATE_FOLDER. It writes to TOPIC.histograms.
"""

import gc
import sys
from array import array

from quixstreams import Application, State

broker, topic, folder = sys.argv[1:]
EMPTY = bytes(168 * 4)


def count(event: dict, state: State) -> list[int]:
    histogram = array("I", state.get_bytes("histogram", EMPTY))
    histogram[(event["time"] // 3600 + 72) % 168] += 1
    state.set_bytes("histogram", histogram.tobytes())
    return histogram.tolist()


app = Application(
    broker_address=broker,
    consumer_group=f"{topic}.reader",
    auto_offset_reset="earliest",
    state_dir=folder,
    processing_guarantee="exactly-once",
    commit_interval=1,
    loglevel="WARNING",
    consumer_extra_config={"fetch.queue.backoff.ms": 10, "fetch.min.bytes": 500_000},
)
histograms = app.dataframe(app.topic(topic)).apply(count, stateful=True)
histograms.to_topic(app.topic(f"{topic}.histograms"))
gc.set_threshold(200_000, 10, 10)  # As streamproc has it.
app.run()
