"""The files in cases/, each a kind of fault that real logs have, and the real logs themselves."""

import json
from collections import Counter
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from streamproc.cli.main import app
from streamproc.errors import StreamprocError
from streamproc.reading.files import log as log_module
from streamproc.workspace import local

FOLDER = Path(__file__).parent / "cases"
CASES = json.loads((FOLDER / "cases.json").read_text("utf-8"))
GOOD = [pytest.param(case, id=case["about"]) for case in CASES if "contacts" in case]
REFUSED = [pytest.param(case, id=case["about"]) for case in CASES if "error_names" in case]

REAL_LOGS = {
    "irvine.txt": ("--timezone America/Los_Angeles", 59_835, {}),
    "enron-2000.csv": ("", 15_470, {}),
    "friends-family-sms.csv": ("--merge-within 60", 87_453, {"self": 1368}),
    "reality-calls.csv": ("--timezone America/New_York", 103_607, {"self": 1236}),
    "email-eu-core.txt.gz": ("--time-origin 2003-10-20T00:00", 332_334, {}),
    "copenhagen-calls.csv": ("--time-origin 2014-02-02T00:00", 3_600, {}),
    "nodobo-calls.csv": (
        "--source user --target other --timezone Europe/London",
        13_035,
        {"self": 10, "stray": 31},
    ),
}


def files(case):
    return [FOLDER / name for name in case["files"]]


def keywords(case):
    flags, values = case["options"][::2], case["options"][1::2]
    given = {flag[2:].replace("-", "_"): value for flag, value in zip(flags, values, strict=True)}
    return {"timezone": None} | {name: value for name, value in given.items() if name != "window"}


def expected(case):
    return {(a, b, datetime.fromisoformat(time).timestamp()) for a, b, time in case["contacts"]}


def analyze(paths, options, out):
    arguments = ["analyze", *map(str, paths), *options, "--skip-tests", "--out", str(out)]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    return json.loads((out / "report.json").read_text())["input"]


@pytest.mark.parametrize("case", GOOD)
def test_a_case_gives_its_contacts(read, case):
    options = keywords(case)
    merges = options.pop("merge_within", None)
    log = read(files(case), **options)
    assert set(log.contacts) > expected(case) if merges else set(log.contacts) == expected(case)
    assert log.rejected == case["rejected"]


@pytest.mark.parametrize("case", REFUSED)
def test_an_ambiguous_case_is_refused_with_what_settles_it(read, case):
    with pytest.raises(StreamprocError, match=case["error_names"]):
        read(files(case), **keywords(case))


@pytest.mark.parametrize("case", GOOD)
def test_analyze_gives_the_ties_of_a_case(case, tmp_path):
    account = analyze(files(case), case["options"], tmp_path)
    ties = pl.read_parquet(tmp_path / "ties.parquet")
    counts = Counter((a, b) for a, b, _ in expected(case))
    assert {(a, b): count for a, b, count in ties["a", "b", "contacts"].rows()} == counts
    assert ties["last"].max().timestamp() == max(second for _, _, second in expected(case))
    assert account["rejected"] == case["rejected"]


@pytest.mark.parametrize("case", REFUSED)
def test_analyze_refuses_an_ambiguous_case(case, tmp_path):
    with pytest.raises(StreamprocError, match=case["error_names"]):
        analyze(files(case), case["options"], tmp_path)


def test_replay_streams_a_log_that_does_not_fit_in_memory(tmp_path, monkeypatch):
    log, options = FOLDER / "stray-year.csv", ["--timezone", "UTC"]
    analyze([log], options, tmp_path / "whole")
    monkeypatch.setattr(local, "MEMORY_BYTES", 0)
    monkeypatch.setattr(log_module, "SORTED_IN_MEMORY", 16)
    arguments = ["replay", str(log), *options, "--out", str(tmp_path / "spooled")]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    whole, spooled = (
        pl.read_parquet(tmp_path / run / "ties.parquet") for run in ("whole", "spooled")
    )
    assert spooled["contacts"].to_list() == [100]
    assert_frame_equal(spooled.drop("overlap", strict=False), whole)


@pytest.mark.parametrize("name", REAL_LOGS)
def test_every_row_of_a_real_log_is_accounted_for(name, logs, tmp_path):
    options, rows, rejected = REAL_LOGS[name]
    account = analyze([logs / name], [*options.split(), "--restarts", "1"], tmp_path)
    assert (account["rows"], account["rejected"]) == (rows, rejected)
    used = sum(account[key] for key in ("contacts", "duplicates", "filtered", "outside_window"))
    assert used + sum(rejected.values()) == rows
