"""Large logs, limits and what a log writes."""

import gzip
import json
import stat
import subprocess
import sys
import tempfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from streamproc.errors import StreamprocError
from streamproc.reading import read_log, spreadsheet_safe
from streamproc.reading.files import log as log_module
from streamproc.reading.files import text
from streamproc.settings import Input
from streamproc.workspace import local

T = 1704708000


@pytest.fixture
def little_memory(monkeypatch, tmp_path):
    """Shrinks the limits so that a small log goes to disk, in the folder that this returns."""
    monkeypatch.setattr(local, "MEMORY_BYTES", 100_000)
    monkeypatch.setattr(log_module, "SORTED_IN_MEMORY", 2048)
    monkeypatch.setattr(text, "BLOCK_BYTES", 20_000)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def shuffled(path):
    """10,000 contacts in no order, a third of them in one second."""
    random = np.random.default_rng(0)
    seconds = np.where(random.random(10_000) < 0.3, T + 500, T + random.integers(9000, size=10_000))
    frame = pl.DataFrame(
        {"a": "ann", "b": [f"person {n}" for n in range(10_000)], "second": seconds}
    )
    frame.write_csv(path, include_header=False)
    return frame


def test_a_log_larger_than_memory_comes_back_whole_and_in_order(little_memory, tmp_path):
    frame, progress = shuffled(tmp_path / "log"), []
    with read_log(tmp_path / "log", Input(), "UTC", progress=progress.append) as log:
        (folder,) = little_memory.iterdir()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        ordered = list(log.in_time_order(3000))
        assert [len(batch) for batch in ordered] == [3000, 3000, 3000, 1000]
        assert pl.concat(ordered)["second"].is_sorted()
        for batches in (ordered, log.batches(), log.batches()):
            assert_frame_equal(pl.concat(batches).drop("direction"), frame, check_row_order=False)
    assert sum(progress) == 10_000
    assert not list(little_memory.iterdir())


def test_a_refusal_leaves_no_temporary_files(little_memory, tmp_path):
    shuffled(tmp_path / "log")
    with pytest.raises(StreamprocError):
        read_log([tmp_path / "log", tmp_path / "absent"], Input(), "UTC")
    assert not list(little_memory.iterdir())


def test_a_small_log_never_touches_the_disk(little_memory):
    with read_log(pl.DataFrame({"a": ["a"], "b": ["b"], "time": [T]}), Input(), "UTC") as log:
        assert len(list(log.in_time_order(10))) == 1
        assert not list(little_memory.iterdir())


@pytest.mark.parametrize("row", [f"a,b,{T},%s", json.dumps({"a": 1, "b": 2, "t": T, "x": "%s"})])
def test_a_line_over_the_limit_is_rejected_alone(read, row):
    log = read("\n".join([row % "", row % ("é" * 2**19), row % ""]))
    assert (log.used, log.rejects) == (2, [(2, "too_long")])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_line_of_half_a_gigabyte_is_refused_in_little_memory(tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(b"x" * 2**24) * 32)
    script = """
import sys
from streamproc.reading import read_log
from streamproc.reading.files import log as log_module
from streamproc.settings import Input
try:
    read_log(sys.argv[1], Input(), "UTC")
finally:
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    command = [sys.executable, "-c", script, tmp_path / "log.gz"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "StreamprocError" in run.stderr
    assert "limit of 1 MB" in run.stderr
    assert int(run.stdout) < 300_000  # kB


def test_rejects_csv_guards_the_file_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=log.csv").write_text(f"a,b,{T}\na,a,{T}\n")
    with read_log("=log.csv", Input(), "UTC") as log:
        log.write_rejects("rejects.csv")
    assert (tmp_path / "rejects.csv").read_text() == "file,line,reason\n'=log.csv,2,self\n"


def test_formulas_are_guarded_and_signed_numbers_are_not():
    formulas, plain = ["=A1", "+A1", "-1+2", "@SUM(1)", " =A1", "\tx"], ["-1.5", "+44770", "a=b"]
    guarded = pl.DataFrame({"id": [*formulas, *plain, None]}).select(spreadsheet_safe(pl.col("id")))
    assert guarded["id"].to_list() == [*("'" + cell for cell in formulas), *plain, None]
