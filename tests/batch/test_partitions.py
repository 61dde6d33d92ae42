"""The result does not depend on how the work is cut up, or on where it runs."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import polars as pl
import pytest
from distributed import Client

import streamproc
from streamproc import StreamprocError
from streamproc.batch import memory
from streamproc.network import TESTS
from streamproc.workspace import cluster
from tests import needs
from tests.compare import BASIS, simulated
from tests.kafka import eventually
from tests.kafka import streamproc as command

KEY = "a secret that no scheduler may see"


@pytest.fixture(scope="module")
def events():
    """Some ids are not ASCII, and two people are hubs."""
    events = simulated(1200, 12)
    ids = events["source"].unique().sort()
    odd = dict(zip(ids, ["10", "9", "Z", "é", "\uff5e", "😀"], strict=False))
    to_hubs = events[::40].with_columns(source=pl.format("hub {}", pl.col("time") % 2))
    return pl.concat([events, to_hubs]).with_columns(
        pl.col("source", "target").replace(odd), seconds=pl.col("time") % 100
    )


def assert_same(found, expected):
    assert found.table.equals(expected.table)
    assert found.people.equals(expected.people)
    assert found.report == expected.report
    assert (found.history is None) == (expected.history is None)
    for one, other in zip(found.history or (), expected.history or (), strict=True):
        assert one.equals(other)


@pytest.mark.parametrize(
    "options",
    [
        {"restarts": 1, "duration": "seconds"},
        {"basis": BASIS, "max_ties": 60, "min_contacts": 3, "merge_within": 60, "listed": True},
        {"basis": BASIS, "window": "4w", "every": "4w", "listed": True},
    ],
    ids=["learnt", "selected", "history"],
)
def test_many_parts_on_disk_give_what_one_in_memory_does(events, options, request, tmp_path):
    options = options | {"timezone": "Europe/Helsinki", "scratch": tmp_path}
    if options.pop("listed", False):
        options["subscribers"] = ["!", "hub 0", "😁", *events["target"].unique().sort()[::2]]
    whole = streamproc.analyze(events, **options)
    request.getfixturevalue("small_parts")
    assert_same(streamproc.analyze(events, **options), whole)
    assert whole.people["id"].to_list() == sorted(whole.people["id"])
    assert not list(tmp_path.iterdir())


def test_tests_that_cannot_fit_are_left_out_and_the_rest_is_kept(events, monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "BYTES_A_TIE", 10**9)
    result = streamproc.analyze(events, timezone="UTC", basis=BASIS)
    assert result.report.keys().isdisjoint(TESTS)
    needed = f"need about {len(result.ties) + memory.BYTES_FOR_THE_REST / 1e9:,.1f} GB"
    assert needed in result.report["tests_left_out"]
    result.write(tmp_path)
    assert needed in (tmp_path / "report.html").read_text()


def test_a_job_leaves_the_last_of_a_disk_to_others(events, small_parts, monkeypatch, tmp_path):
    nearly_full = SimpleNamespace(total=10**11, free=10**8)
    monkeypatch.setattr("shutil.disk_usage", lambda _: nearly_full)
    with pytest.raises(StreamprocError, match=r"nearly full.*--scratch"):
        streamproc.analyze(events, timezone="UTC", scratch=tmp_path)
    assert not list(tmp_path.iterdir())


@contextmanager
def dask(folder, workers):
    """A scheduler and workers as an operator starts them. It gives the address and the workers."""
    port = needs.free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = "--host", "127.0.0.1", "--no-dashboard"
    commands = [["scheduler", *local, "--port", port, "--dashboard-address", "127.0.0.1:0"]]
    commands += [["worker", address, *local, "--no-nanny", "--nthreads", 1]] * workers
    with (folder / "dask.log").open("w") as log:
        processes = [
            subprocess.Popen(
                [sys.executable, "-m", "dask", *map(str, words)],
                stdout=log,
                stderr=log,
                cwd=folder,
                env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)},
            )
            for words in commands
        ]
    try:
        with Client(address, timeout=120, set_as_default=False) as client:
            eventually(lambda: len(client.nthreads()) == workers)
            yield address, client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_result(
    events, tmp_path, monkeypatch, request
):
    for name in "logs", "shared", "dask":
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path)  # The workers are elsewhere, so relative paths must not reach them.
    events[::2].write_csv("logs/one.csv")
    events[1::2].write_parquet("logs/two.parquet")
    (tmp_path / "key").write_text(KEY)
    options = {"timezone": "UTC", "restarts": 1, "every": "6w", "pseudonym_key": "key"}
    expected = streamproc.analyze("logs", **options)

    pickles = []
    pickled = cluster._pickled

    def keep_a_copy(workspace, value):
        pickles.append((path := pickled(workspace, value)).read_bytes())
        return path

    monkeypatch.setattr(cluster, "_pickled", keep_a_copy)
    request.getfixturevalue("small_parts")
    with dask(tmp_path / "dask", workers=2) as (address, client, workers):

        def kill_a_busy_worker():
            eventually(lambda: len(pickles) > 30 and all(client.processing().values()), 200)
            workers[0].kill()

        killer = threading.Thread(target=kill_a_busy_worker, daemon=True)
        killer.start()
        found = streamproc.analyze("logs", **options, scheduler=address, scratch="shared")
        assert workers[0].poll() == -9
        killer.join()
        assert_same(found, expected)

        (tmp_path / "bad.csv").write_text("source,target,time\nann,bo,soon\n")
        with pytest.raises(StreamprocError, match=r"bad\.csv has 1 unreadable rows"):
            streamproc.analyze("bad.csv", timezone="UTC", scheduler=address, scratch="shared")
        workers[1].kill()
        monkeypatch.setattr(cluster, "PATIENCE", 1)
        with pytest.raises(StreamprocError, match="no worker"):
            streamproc.analyze("logs", **options, scheduler=address, scratch="shared")
    assert not list((tmp_path / "shared").iterdir())
    assert not any(KEY.encode() in data for data in pickles)
    assert KEY not in (tmp_path / "dask/dask.log").read_text()


def test_mistakes_with_a_cluster_are_named(events, tmp_path, monkeypatch):
    events.write_parquet(log := tmp_path / "log.parquet")
    address = f"tcp://127.0.0.1:{needs.free_port()}"
    for flags, cause in {
        ("--scheduler", address): "needs --scratch",
        ("--scheduler", "localhost", "--scratch", tmp_path): "tcp://HOST:PORT",
        ("--scratch", tmp_path / "absent"): "is not a folder",
    }.items():
        done = command("analyze", log, "--out", tmp_path / "out", *flags, check=False)
        assert done.returncode == 1
        assert cause in done.stderr
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with pytest.raises(StreamprocError, match="Cannot reach the Dask scheduler"):
        streamproc.analyze(log, timezone="UTC", scheduler=address, scratch=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["log.parquet"]
