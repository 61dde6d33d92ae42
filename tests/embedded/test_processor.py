"""The embedded engine, through `Processor` and `replay`."""

import json
import resource
import shutil
from collections import defaultdict
from itertools import count

import polars as pl
import pytest

import streamproc
from streamproc import Processor, StreamprocError
from streamproc.embedded.pacing import paced
from streamproc.engine.store import Store
from tests.compare import BASIS, assert_same_ties, assert_topics_hold, batch_ties, simulated
from tests.kafka import streamproc as run

SETTINGS = {"timezone": "Europe/Helsinki", "window": "2w", "merge_within": 60, "peaks": 2}


class Subscriber(defaultdict):
    def __init__(self):
        super().__init__(dict)

    def __call__(self, topic, keys, values):
        self[topic].update(zip(keys, values, strict=True))

    def table(self, topic):
        return {tuple(json.loads(k)): json.loads(v) for k, v in self[topic].items() if v}


@pytest.mark.parametrize("size", [1, 37, 10_000])
def test_updates_add_up_to_the_batch_whatever_their_size(size):
    events, seen = simulated(40, 5), {}
    with Processor(basis=BASIS, **SETTINGS) as processor:
        for part in events.iter_slices(size):
            update = processor.process(part.to_dicts())
            seen |= {(tie["a"], tie["b"]): tie for tie in update.ties.to_dicts()}
            for pair in update.removed.rows():
                del seen[pair]
        expected = batch_ties(events, **SETTINGS)
        assert_same_ties(processor.ties(), expected)
        updated = pl.DataFrame(list(seen.values()), expected.schema).sort("a", "b")
        # An update's outlook is as of its own call, and a quiet tie's has fallen since.
        assert (updated["outlook"] >= expected["outlook"] - 1e-12).all()
        assert_same_ties(updated.drop("outlook"), expected.drop("outlook"))
        assert processor.process(events).ties.is_empty()


@pytest.mark.parametrize("window", ["all", "8w"])
@pytest.mark.parametrize("name", ["reality-calls.csv", "irvine.txt"])
def test_real_logs_shuffled_and_sent_twice(logs, name, window):
    layout = {"separator": " ", "has_header": False} if name == "irvine.txt" else {}
    events = pl.read_csv(logs / name, new_columns=["source", "target", "time"], **layout)
    mixed = pl.concat([events] * 2).sample(fraction=1, shuffle=True, seed=1)
    expected = batch_ties(logs / name, window=window)
    assert_same_ties(batch_ties(mixed, window=window), expected)
    with Processor(basis=BASIS, timezone="UTC", window=window) as processor:
        for part in mixed.iter_slices(40_000):
            processor.process(part)
        assert_same_ties(processor.ties(), expected)


def test_a_new_basis_refits_every_tie():
    events = simulated(300, 3)
    with Processor(**SETTINGS) as processor:
        processor.process(events)
        assert_same_ties(processor.use_basis(BASIS).ties, batch_ties(events, **SETTINGS))


class Crash(Exception):
    pass


def test_a_crash_at_each_step_of_a_commit_loses_nothing(tmp_path, monkeypatch):
    events = simulated(30, 7)
    parts, expected = list(events.iter_slices(len(events) // 3 + 1)), batch_ties(events, **SETTINGS)
    steps, crash_at = count(), -1

    def fallible(function):
        def step(*arguments):
            if next(steps) == crash_at:
                raise Crash
            function(*arguments)
            if next(steps) == crash_at:
                raise Crash

        return step

    for name in "hold", "commit":
        monkeypatch.setattr(Store, name, fallible(getattr(Store, name)))
    for crash_at in count():
        steps, subscriber = count(), Subscriber()
        options = {"basis": BASIS, "state": tmp_path / str(crash_at), "sink": fallible(subscriber)}
        with Processor(**options, **SETTINGS) as processor:
            try:
                for done, part in enumerate(parts):  # noqa: B007
                    processor.process(part)
                break
            except Crash:
                pass
        with Processor(**options, **SETTINGS) as processor:
            processor.process(pl.concat(parts[done:]))  # In one batch, which moves the window too.
            assert_same_ties(processor.ties(), expected)
        assert_topics_hold(subscriber.table, expected)
    assert crash_at > 40


def test_a_full_disk_is_named_and_loses_nothing(tmp_path):
    events = simulated(300, 2)
    with Processor(state=tmp_path, basis=BASIS, **SETTINGS) as processor:
        processor.process(events[:100])
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        try:
            with pytest.raises(StreamprocError, match="disk full"):
                processor.process(events[100:])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with Processor(state=tmp_path, basis=BASIS, **SETTINGS) as processor:
        processor.process(events[100:])
        assert_same_ties(processor.ties(), batch_ties(events, **SETTINGS))


@pytest.mark.parametrize("fault", ["a torn end", "a bad spot"])
def test_only_the_unfinished_end_of_the_log_may_be_dropped(tmp_path, fault):
    events, crashed = simulated(300, 2), tmp_path / "crashed"
    with Processor(state=tmp_path / "state", basis=BASIS, **SETTINGS) as processor:
        processor.process(events[:300])
        processor.process(events[300:])
        shutil.copytree(tmp_path / "state", crashed)
    log = max(crashed.glob("*/*.log"))
    data = log.read_bytes()
    if fault == "a torn end":
        log.write_bytes(data[:-10])
        with Processor(state=crashed, basis=BASIS, **SETTINGS) as processor:
            processor.process(events[300:])
            assert_same_ties(processor.ties(), batch_ties(events, **SETTINGS))
    else:
        log.write_bytes(data[:100] + bytes([data[100] ^ 1]) + data[101:])
        with pytest.raises(StreamprocError, match="damaged"):
            Processor(state=crashed, basis=BASIS, **SETTINGS)


def test_state_is_refused_under_other_settings_and_while_in_use(tmp_path):
    with Processor(state=tmp_path, **SETTINGS) as processor:
        processor.process(simulated(10, 1))
        with pytest.raises(StreamprocError, match="in use"):
            Processor(state=tmp_path, **SETTINGS)
    with pytest.raises(StreamprocError, match=r"--window 2w \(not 3w\)"):
        Processor(state=tmp_path, **SETTINGS | {"window": "3w"})
    with pytest.raises(StreamprocError, match="closed"):
        processor.ties()


def test_bad_events_are_returned_and_spoil_nothing():
    good = {"source": "ann", "target": "bo", "time": "2024-01-08 10:00"}
    with Processor() as processor:
        update = processor.process([good | {"target": "ann"}, good, good | {"time": "soon"}])
    assert [reject.index for reject in update.rejects] == [0, 2]
    assert update.ties["a", "b"].rows() == [("ann", "bo")]


def test_replay_learns_tests_and_emits_what_analyze_finds(tmp_path):
    simulated(3000, 10).write_csv(tmp_path / "log.csv")
    run(
        "replay",
        tmp_path / "log.csv",
        "--timezone",
        "UTC",
        "--window",
        "8w",
        "--shards",
        3,
        "--out",
        tmp_path,
    )
    expected = streamproc.analyze(tmp_path / "log.csv", timezone="UTC", window="8w")
    assert pl.read_parquet(tmp_path / "ties.parquet").equals(expected.ties)
    assert json.loads((tmp_path / "report.json").read_text()) == expected.report

    def table(topic):
        lines = map(json.loads, (tmp_path / f"topics/{topic}.jsonl").read_text().splitlines())
        return {k: v for k, v in {tuple(m["key"]): m["value"] for m in lines}.items() if v}

    assert_topics_hold(table, expected.ties)


def test_pacing_releases_each_contact_when_it_is_due(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    monkeypatch.setattr("time.sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))
    frames = pl.DataFrame({"second": [100, 105, 110, 111, 160]}).iter_slices(2)
    released = [(now[0], frame["second"].to_list()) for frame in paced(frames, speed=10, tick=1)]
    assert released == [(0, [100]), (1, [105, 110]), (2, [111]), (6, [160])]
