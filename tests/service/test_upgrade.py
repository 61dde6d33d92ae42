"""From the first release to this one, and contacts with attributes through Kafka."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from streamproc import Basis, Processor
from streamproc.engine.frames import ContactBatch
from streamproc.settings import Model
from streamproc.ties.gather import Gatherer
from streamproc.ties.stored import Ties
from streamproc.ties.table import describe
from tests import needs
from tests.compare import BASIS, assert_same_ties, batch_ties
from tests.kafka import ROOT, eventually
from tests.measures.events import (
    ATTRIBUTE_COLUMNS,
    FLAGS,
    OPTIONS,
    reported_twice,
    shuffled_and_doubled,
)

FIRST_RELEASE = "51c38d6"
OLD_COMMAND = """
import sys, streamproc.cli.main
newer_flag = sys.argv.index("--trim-after")
del sys.argv[newer_flag : newer_flag + 2]
streamproc.cli.main.main()
"""
OLD_PROCESSOR = """
import sys, polars, streamproc
with streamproc.Processor(state=sys.argv[1], basis=sys.argv[2], timezone="UTC", window="6w") as p:
    p.process(polars.read_csv(sys.argv[3]))
"""


@pytest.fixture(scope="module")
def old_python(tmp_path_factory):
    """The command of a Python that imports the first release."""
    command = [needs.program("git"), "archive", FIRST_RELEASE, "streamproc"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"the commit {FIRST_RELEASE} is not in this clone")
    folder = tmp_path_factory.mktemp("first-release")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return "env", f"PYTHONPATH={folder}", sys.executable, "-P"


def test_a_processor_carries_on_from_the_first_release_s_state(old_python, tmp_path):
    events = reported_twice(200, 8)
    earlier, later = events[: len(events) // 2], events[len(events) // 2 :]
    earlier.write_csv(tmp_path / "earlier.csv")
    old_run = [
        *old_python,
        "-c",
        OLD_PROCESSOR,
        tmp_path / "state",
        BASIS,
        tmp_path / "earlier.csv",
    ]
    subprocess.run(old_run, check=True)

    settings = OPTIONS | {"timezone": "UTC", "window": "6w"}
    with Processor(state=tmp_path / "state", basis=BASIS, **settings) as processor:
        assert processor.ties()["a_to_b"].is_null().all()
        assert_same_ties(
            processor.ties().drop(ATTRIBUTE_COLUMNS),
            batch_ties(earlier, window="6w").drop(ATTRIBUTE_COLUMNS),
        )
        assert_same_ties(processor.process(later).ties, processor.ties())
        processor.process(earlier)
        assert_same_ties(processor.ties(), batch_ties(events, **settings))

    rolled_back = subprocess.run(old_run, capture_output=True, text=True)
    assert "has format 2" in rolled_back.stderr


def ties_in_frames(site):
    """The table of ties that the topic `contacts` holds."""
    gatherer = Gatherer()
    for record in site.records("contacts"):
        gatherer.add(ContactBatch.decode(record.value).contacts)
    ((keys, contacts),) = gatherer.parts(10**6)
    return describe(Ties.of(keys, contacts, Model()), Model(), Basis.load(BASIS))


def test_two_workers_are_upgraded_one_at_a_time_under_a_running_feed(site, old_python):
    events = reported_twice(300, 8).select("source", "target", "time")
    parts = [part.to_dicts() for part in events.iter_slices(10)]
    is_upgraded = Event()

    def feed():
        while not is_upgraded.wait(0.4):  # There are enough parts for nine minutes.
            site.send(parts.pop(0))

    def share_the_feed(*workers):
        """Wait until all have shards, and then until each has stored more contacts."""
        eventually(lambda: sum(len(w.metric("streamproc_ties")) for w in workers) == 3)
        eventually(lambda: all(w.metric("streamproc_ties") for w in workers))
        for worker in workers:
            enough = sum(worker.metric("streamproc_contacts_total")) + 20
            eventually(lambda w=worker, n=enough: sum(w.metric("streamproc_contacts_total")) > n)
        assert all(worker.process.poll() is None for worker in workers)

    def start(name, **options):
        return site.worker("--basis", BASIS, name=name, **options).ready()

    old = [start(name, launcher=(*old_python, "-c", OLD_COMMAND)) for name in ("first", "second")]
    with ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(feed)
        try:
            share_the_feed(*old)
            old[0].stop()
            first = start("first")
            share_the_feed(first, old[1])
            first.stop()  # Its shards go back to the old worker, with its frames and checkpoints.
            share_the_feed(old[1])
            first.start()
            share_the_feed(first.ready(), old[1])
            old[1].stop()
            share_the_feed(first, start("second"))
        finally:
            is_upgraded.set()
        feeding.result()
    sent = events[: len(events) - sum(map(len, parts))]

    # Events that an old worker took in have no direction. All others must have kept theirs.
    found = site.export()
    expected = batch_ties(sent, window="26w")
    assert_same_ties(found.drop(ATTRIBUTE_COLUMNS), expected.drop(ATTRIBUTE_COLUMNS))
    assert_same_ties(found[ATTRIBUTE_COLUMNS], ties_in_frames(site)[ATTRIBUTE_COLUMNS])
    assert 0 < found["a_to_b"].sum() < expected["a_to_b"].sum()

    site.send(events.to_dicts())
    assert_same_ties(site.export(), batch_ties(events, window="26w"))


def test_shuffled_and_doubled_events_with_every_attribute(site):
    site.worker("--window", "6w", "--merge-within", 5, "--basis", BASIS, *FLAGS).ready()
    events = reported_twice(200, 8)
    mixed = shuffled_and_doubled(events)
    for part in mixed.iter_slices(len(mixed) // 4):
        site.send(part.to_dicts())
    assert_same_ties(site.export(), batch_ties(events, window="6w", merge_within=5, **OPTIONS))
