"""A Faust agent with a RocksDB Table, keeping only each tie's histogram.

Events are keyed by tie, so that nothing is repartitioned.
Arguments: BROKER TOPIC STATE EVENTS RESULT. It writes the seconds from its first event to its last
into RESULT, so that its slow start does not count against it.
"""

import asyncio
import gc
import os
import sys
import time
from array import array
from pathlib import Path

import faust
import uvloop

broker, topic, folder, events, result = sys.argv[1:]
EMPTY = bytes(168 * 4)


async def main() -> None:
    app = faust.App(
        folder.rpartition("/")[2],
        broker=f"kafka://{broker}",
        store="rocksdb://",
        datadir=folder,
        topic_partitions=8,
        web_enabled=False,
        stream_buffer_maxsize=65_536,
        broker_max_poll_records=10_000,
        producer_linger=0.1,
        producer_max_batch_size=900_000,
    )
    table = app.Table("histograms", key_type=bytes, value_type=bytes)

    @app.agent(app.topic(topic, key_type=bytes))
    async def count(stream: faust.Stream) -> None:
        counted = 0
        async for key, event in stream.items():
            if not counted:
                began = time.perf_counter()
            histogram = array("I", table.get(key) or EMPTY)
            histogram[(event["time"] // 3600 + 72) % 168] += 1
            table[key] = histogram.tobytes()
            if (counted := counted + 1) == int(events):
                Path(result).write_text(str(time.perf_counter() - began))
                os._exit(0)

    await app.start()
    await asyncio.Event().wait()


gc.set_threshold(200_000, 10, 10)  # As streamproc has it.
uvloop.run(main())
