"""A result in a notebook, in its folder, and made again from that folder."""

import json
from pathlib import Path

import polars as pl
import pytest

import streamproc
from streamproc import Basis, StreamprocError
from tests.compare import BASIS, simulated

OLD_FOLDER = Path(__file__).parent / "cases/result-0.1"


@pytest.fixture(scope="module")
def result():
    return streamproc.analyze(simulated(300, 6), timezone="UTC", basis=BASIS)


def test_a_folder_loads_as_the_result_that_was_written(result, tmp_path):
    result.write(tmp_path)
    loaded = streamproc.load(tmp_path)
    assert loaded.table.equals(result.table)
    assert loaded.people.equals(result.people)
    assert loaded.basis == result.basis
    assert loaded.figure_keys() == result.figure_keys()
    assert loaded.history is None


def test_a_folder_of_version_0_1_loads():
    loaded = streamproc.load(OLD_FOLDER)
    written = pl.read_parquet(OLD_FOLDER / "ties.parquet")
    assert loaded.ties[written.columns].equals(written)
    assert loaded.histograms().sum() == loaded.people["contacts"].sum() / 2 == 209
    assert loaded.people["expected_ties"].is_null().all()
    assert all(loaded.figure(key).data for key in loaded.figure_keys())


def test_a_basis_of_another_result_is_refused(result, tmp_path):
    result.write(tmp_path)
    other = Basis.of("wxyz", result.basis.profiles, result.basis.population, "file")
    (tmp_path / "basis.json").write_text(json.dumps(other.to_json()))
    with pytest.raises(StreamprocError, match="different layers"):
        streamproc.load(tmp_path)


def test_figures_and_pandas(result):
    assert result.figure("focal.focal").data
    assert result.people.to_pandas()["ties"].sum() == 2 * len(result.ties.to_pandas())
    assert result.people["clustering"].max() > 0


def test_the_summary_keeps_a_layers_name_as_text(result):
    basis = Basis.of(["<b>", *"xyz"], result.basis.profiles, result.basis.population, "file")
    named = streamproc.analyze(simulated(30, 4), timezone="UTC", basis=basis, skip_tests=True)
    assert f"<b>{len(named.ties)} ties</b>" in named._repr_html_()
    assert "<td>&lt;b&gt;</td>" in named._repr_html_()


def test_a_result_is_made_again_from_its_folder_and_its_report_holds_no_id(result, tmp_path):
    events = simulated(200, 6).with_columns(pl.col("source", "target") + "-secret")
    people = events["source"].unique().sort()
    events.write_csv(tmp_path / "secret.csv")
    (tmp_path / "secrets.txt").write_text("\n".join(people[:50]))
    first = streamproc.analyze(
        tmp_path.glob("*.csv"),
        timezone="Asia/Tokyo",
        basis=result.basis,
        subscribers=tmp_path / "secrets.txt",
        exclude=people[:2],
        where=f"source!={people[3]}",
        since="2001-01-01",
        skip_tests=True,
    )
    first.write(tmp_path / "out")
    run = streamproc.load(tmp_path / "out").run
    again = streamproc.analyze(run["logs"], **run["settings"])
    assert again.table.equals(first.table)
    assert again.report == first.report
    assert first.report["settings"]["since"] == "2001-01-01"
    assert first.report["provenance"]["subscribers"] == first.people["subscriber"].sum() == 48
    for name in "report.json", "report.html":
        assert "secret" not in (tmp_path / "out" / name).read_text()


def test_with_pseudonyms_the_record_holds_no_listed_id(tmp_path):
    (tmp_path / "key").write_text("k" * 32)
    settings = {"timezone": "UTC", "basis": BASIS, "skip_tests": True, "exclude": ["ann-secret"]}
    made = streamproc.analyze(simulated(30, 4), pseudonym_key=tmp_path / "key", **settings)
    assert "ann-secret" not in json.dumps(made.run)
