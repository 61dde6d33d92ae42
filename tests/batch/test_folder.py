"""A result folder is replaced whole or not at all."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import streamproc
from streamproc import StreamprocError
from streamproc.batch.analyze import analyze_to_folder
from streamproc.batch.folder import replacing
from streamproc.batch.result import read_ties
from streamproc.settings import Analysis, Input, Learning, Model, Study
from tests.compare import BASIS, simulated

SETTINGS = Analysis(Model(timezone="UTC"), Study(skip_tests=True), Learning(basis=BASIS), Input())


def result_of(ties, weeks=4):
    return streamproc.analyze(simulated(ties, weeks), timezone="UTC", basis=BASIS, skip_tests=True)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in files
        if ".streamproc" not in path.parts
    }


def write(folder, *names, text="new"):
    with replacing(folder) as new:
        for name in names:
            (new / name).parent.mkdir(exist_ok=True)
            (new / name).write_text(text)


def interrupt(*_):
    raise KeyboardInterrupt


def test_ctrl_c_while_writing_leaves_the_old_result(tmp_path, monkeypatch):
    result_of(20).write(tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr("streamproc.report.write_page", interrupt)
    with pytest.raises(KeyboardInterrupt):
        analyze_to_folder(simulated(30, 4), SETTINGS, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("moved", range(3))
@pytest.mark.parametrize("killed", [False, True])
def test_an_interruption_among_the_moves_is_finished(tmp_path, monkeypatch, moved, killed):
    write(tmp_path, "one", "two", "stale", text="old")
    replace = Path.replace
    calls = iter(range(99))

    def failing(path, target):
        call = next(calls)
        return interrupt() if call == moved or (killed and call > moved) else replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", failing)
        write(tmp_path, "one", "two")
    if killed:
        with pytest.raises(StreamprocError, match="half replaced"):
            read_ties(tmp_path)
        with pytest.raises(KeyboardInterrupt), replacing(tmp_path):
            interrupt()
    assert contents(tmp_path) == {"one": b"new", "two": b"new"}


def test_stale_files_go_and_the_users_stay(tmp_path):
    write(tmp_path, "ties.parquet", "report.html", "topics/layers.jsonl", "history/ties.parquet")
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "topics/mine.txt").write_text("mine")
    write(tmp_path, "ties.parquet")
    assert contents(tmp_path).keys() == {"ties.parquet", "notes.txt", "topics/mine.txt"}
    assert not (tmp_path / "history").exists()


def test_a_folder_without_a_list_of_its_files_opens_and_is_replaced(tmp_path):
    result = result_of(20)
    result.write(tmp_path)
    shutil.rmtree(tmp_path / ".streamproc")
    assert read_ties(tmp_path).equals(result.table)
    for name in "people.parquet", "run.json":  # Version 0.1 wrote neither.
        (tmp_path / name).unlink()
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, "ties.parquet")
    assert contents(tmp_path).keys() == {"ties.parquet", "notes.txt"}


@pytest.mark.parametrize("written", ["report.html", "ties.parquet", "history/ties.parquet"])
def test_a_file_of_the_users_is_not_overwritten(tmp_path, written):
    name = written.partition("/")[0]
    (tmp_path / name).write_text("mine")
    with pytest.raises(StreamprocError, match="not part of an earlier result"):
        write(tmp_path, written)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize("log", ["ties.parquet", "."])
def test_an_input_is_not_overwritten(tmp_path, log):
    result_of(20).write(tmp_path)
    simulated(30, 4).write_parquet(tmp_path / "ties.parquet")
    before = contents(tmp_path)
    with pytest.raises(StreamprocError, match="input"):
        analyze_to_folder([str(tmp_path / log)], SETTINGS, tmp_path)
    assert contents(tmp_path) == before


def test_a_log_may_lie_beside_its_result(tmp_path):
    simulated(30, 4).write_parquet(tmp_path / "log.parquet")
    for _ in range(2):
        report = analyze_to_folder(tmp_path / "log.parquet", SETTINGS, tmp_path)
    assert len(read_ties(tmp_path)) == report["network"]["ties"] > 0


def test_a_failed_run_makes_no_folder(tmp_path):
    with pytest.raises(StreamprocError):
        analyze_to_folder(tmp_path / "missing.csv", SETTINGS, tmp_path / "a/b")
    assert not list(tmp_path.iterdir())


def test_two_writers_do_not_mix(tmp_path):
    with replacing(tmp_path) as new:
        (new / "one").write_text("first")
        with pytest.raises(StreamprocError, match="Another command"):
            write(tmp_path, "one")
    assert contents(tmp_path) == {"one": b"first"}


@pytest.mark.parametrize("change", [pl.col("a") + "x", pl.col("contacts") + 1])
def test_ties_and_details_that_disagree_are_refused(tmp_path, change):
    result = result_of(20)
    result.write(tmp_path)
    result.ties.with_columns(change).write_parquet(tmp_path / "ties.parquet")
    with pytest.raises(StreamprocError, match="different results"):
        read_ties(tmp_path)
