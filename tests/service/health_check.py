"""Sets what workers say of their health against what an independent client sees."""

import threading
import time
from contextlib import contextmanager

import kafka
from kafka.admin import OffsetSpec

# A test's worker has a patience of 10 s, and looks every 3 s. The rest allows for a busy machine.
LONGEST_UNNOTICED = 20


class HealthCheck(threading.Thread):
    """For ``with``, under a feed that never pauses.

    No worker may be ready while intake has long stood still with events waiting. And they may not
    all be ready while a shard has long committed nothing.
    """

    def __init__(self, site, feed_topic, shards=3):
        super().__init__(daemon=True)
        self._site, self._stopping = site, threading.Event()
        self._feed_topic, self._shards = feed_topic, shards
        self._moved, self._is_paused = {}, False
        self.looks = 0
        self.longest_stall = self.longest_unnoticed = 0.0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, error, *_):
        assert error or self.is_alive()
        self._stopping.set()
        self.join()
        assert error or self.looks
        assert error or self.longest_unnoticed < LONGEST_UNNOTICED

    @contextmanager
    def feed_paused(self):
        """With no feed, a shard has nothing to commit."""
        self._is_paused = True
        yield
        self._is_paused = False

    def run(self):
        while not self._stopping.is_set():
            try:
                with self._site.admin() as admin:
                    while not self._stopping.wait(0.5):
                        self._look(admin)
            except kafka.errors.KafkaError:  # A broker is away, so nothing is known.
                self._moved.clear()

    def _look(self, admin):
        ready = [worker.page("/ready", timeout=1) is not None for worker in self._site.workers]
        asked_at, group = time.monotonic(), f"{self._site.prefix}.intake"
        commits = admin.list_group_offsets(group)[group]
        numbers = range(len(admin.describe_topics([self._feed_topic])[0]["partitions"]))
        feed = [kafka.TopicPartition(self._feed_topic, n) for n in numbers]
        shards = [
            kafka.TopicPartition(f"{self._site.prefix}.checkpoints", n) for n in range(self._shards)
        ]
        ends = admin.list_partition_offsets(
            dict.fromkeys(feed + shards, OffsetSpec.LATEST), "read_committed"
        )

        intake = 0
        for partition in feed:
            position = commits[partition].offset if partition in commits else 0
            if position >= ends[partition].offset:
                self._moved.pop(partition, None)
            intake = max(intake, self._standing(partition, position, asked_at))
        shard = max(self._standing(p, ends[p].offset, asked_at) for p in shards)
        self.looks += 1
        self.longest_stall = max(self.longest_stall, intake, shard)
        unnoticed = max(intake * any(ready), shard * all(ready))
        if unnoticed >= LONGEST_UNNOTICED:
            print(
                time.strftime("%X"), f"ready: {ready}, intake: {intake:.0f} s, shard: {shard:.0f} s"
            )
        self.longest_unnoticed = max(self.longest_unnoticed, unnoticed)

    def _standing(self, partition, position, now):
        """For how long the position has been the same."""
        if self._is_paused or self._moved.get(partition, (None,))[0] != position:
            self._moved[partition] = position, time.monotonic()
        return max(0, now - self._moved[partition][1])
