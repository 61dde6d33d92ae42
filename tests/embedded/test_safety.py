"""Ordinary mistakes with a `Processor` lose nothing, and every event is counted."""

import json
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

from streamproc import Basis, Processor, StreamprocError
from streamproc.engine.store import StoreError
from tests.compare import BASIS, assert_same_ties, batch_ties, simulated

DAY = 86_400
RELEASED = Path(__file__).parents[2] / "state/v1/store"


def test_threads_may_share_a_processor():
    events = [{"source": "ann", "target": "bo", "time": 1_704_708_000 + n} for n in range(100)]
    with Processor(timezone="UTC") as processor, ThreadPoolExecutor(4) as threads:
        list(threads.map(processor.process, events))
        assert processor.ties()["contacts"].to_list() == [100]


def test_a_state_is_refused_under_another_pseudonym_key_or_none(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name * 32)
    keys = [{"pseudonym_key": tmp_path / "a"}, {"pseudonym_key": tmp_path / "b"}, {}]
    for n, own in enumerate(keys):
        options = {"state": tmp_path / f"state-{n}", "timezone": "UTC"}
        with Processor(**options, **own) as processor:
            processor.process(simulated(30, 2))
        for other in keys[:n] + keys[n + 1 :]:
            with pytest.raises(StreamprocError, match="--pseudonym-key"):
                Processor(**options, **other)
        Processor(**options, **own).close()


def test_a_released_state_with_plain_ids_is_refused_under_a_key(tmp_path):
    state = shutil.copytree(RELEASED, tmp_path / "state")
    (tmp_path / "key").write_text("k" * 32)
    options = {"state": state, "timezone": "Europe/Helsinki", "window": "52w"}
    with pytest.raises(StreamprocError, match="has no --pseudonym-key"):
        Processor(**options, pseudonym_key=tmp_path / "key")
    with pytest.warns(UserWarning, match="Pass basis= once"):
        Processor(**options).close()


@pytest.mark.parametrize("given", ["at the start", "later"])
def test_a_state_keeps_its_basis(tmp_path, given):
    events = simulated(30, 3)
    first = {"basis": BASIS} if given == "at the start" else {}
    with Processor(state=tmp_path, timezone="UTC", **first) as processor:
        processor.process(events[::2])
        if given == "later":
            processor.use_basis(Basis.load(BASIS))
    with Processor(state=tmp_path, timezone="UTC") as processor:
        processor.process(events[1::2])
        assert_same_ties(processor.ties(), batch_ties(events))


def test_every_event_is_counted_in_the_update_and_in_the_pulse():
    def event(**changes):
        return {"source": "a", "target": "b", "time": now, "kind": "call"} | changes

    def sink(topic, _, values):
        pulses.extend(map(json.loads, values) if topic == "pulse" else [])

    history, pulses = simulated(100, 4).with_columns(kind=pl.lit("call")), []
    now = history["time"].max()
    with Processor(timezone="UTC", window="1w", where="kind=call", sink=sink) as processor:
        first = processor.process(history).events
        assert first["late"] == len(history) - first["used"] > 0
        assert first["used"] >= processor.ties()["contacts"].sum() > 0
        mixed = [
            event(kind="sms"),
            event(target=["b", "c", "d"]),
            event(time=now - 30 * DAY, target=["b", "c"]),
            event(target="a"),
            event(),
        ]
        counts = {"used": 2, "filtered": 1, "late": 1, "rejected": {"self": 1}}
        assert processor.process(mixed).events == counts
        assert processor.process([event(time="soon")]).events["rejected"] == {"bad_time": 1}
    assert pulses[-1]["events"] == {
        "used": first["used"] + 2,
        "filtered": 1,
        "late": first["late"] + 1,
        "rejected": {"self": 1, "bad_time": 1},
    }


def test_a_stray_batch_does_not_move_the_window_but_three_days_do():
    events = simulated(200, 6)
    far = events["time"].max() + 400 * DAY

    def batch(day):
        return pl.DataFrame(
            {"source": "x", "target": "y", "time": range(far, far + 25)}
        ).with_columns(pl.col("time") + day * DAY)

    with Processor(timezone="UTC", window="8w", basis=BASIS) as processor:
        ties = len(processor.process(events).ties)
        for day in range(3):
            assert len(processor.ties()) == ties + (day > 0)
            processor.process(batch(day))
            events = pl.concat([events, batch(day)])
            assert_same_ties(processor.ties(), batch_ties(events, window="8w"))
        assert len(processor.ties()) == 1


def test_until_ends_the_window_as_in_the_batch(tmp_path):
    events = simulated(200, 6)
    settings = {"timezone": "America/New_York", "window": "4w", "until": "2024-03-01"}
    with Processor(basis=BASIS, state=tmp_path, **settings) as processor:
        processor.process(events)
        assert str(processor.ties()["first"].min().date()) == "2024-02-02"
        assert_same_ties(processor.ties(), batch_ties(events, **settings))
    with pytest.raises(StreamprocError, match="another --until"):
        Processor(state=tmp_path, **settings | {"until": "2042-03-01"})


@pytest.mark.parametrize(
    ("cause", "damaged"),
    [
        ("Corruption: block checksum mismatch", True),
        ("IO error: No such file or directory: While opening MANIFEST-000005", True),
        ("Too many open files (os error 24)", False),
        ("Corruption: IO error: While open a file: 000009.sst: Too many open files", False),
        ("IO error: Stale file handle", False),
    ],
)
def test_only_known_corruption_counts_as_damage(cause, damaged):
    assert StoreError(Path("state"), Exception(cause)).damaged == damaged


@pytest.mark.parametrize(("hard", "works"), [(4096, True), (300, False)])
def test_the_limit_on_open_files_is_raised_or_the_shards_are_refused(tmp_path, hard, works):
    simulated(50, 1).write_csv(tmp_path / "log.csv")
    flags = "--timezone", "UTC", "--shards", "24", "--skip-tests", "--out", tmp_path / "out"
    done = subprocess.run(
        [sys.executable, "-m", "streamproc", "replay", tmp_path / "log.csv", *flags],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode == 0) == works, done.stderr
    assert works or "ulimit" in done.stderr
