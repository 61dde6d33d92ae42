"""``streamproc export`` on result folders."""

import json

import polars as pl
import pytest
from typer.testing import CliRunner

import streamproc
from streamproc.cli.main import app
from streamproc.errors import StreamprocError
from tests.network.inputs import analyse, feed


@pytest.fixture(scope="module")
def result():
    return analyse(feed(300), subscribers=["silent"], skip_tests=True)


@pytest.fixture
def folder(result, tmp_path):
    result.write(tmp_path / "results")
    return tmp_path / "results"


def export(*arguments):
    words = ["export", *map(str, arguments), "--json"]
    return json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_file())


def test_an_export_over_a_result_leaves_no_stale_report(result, folder, tmp_path):
    result.write(tmp_path / "out")
    (tmp_path / "out/notes.txt").write_text("mine")
    done = export(folder, "--keep", 0.5, "--out", tmp_path / "out")
    written = ["basis.json", "details.parquet", "people.parquet", "ties.parquet"]
    assert done["files"] == [str(tmp_path / "out" / name) for name in written]
    assert names_in(tmp_path / "out") == sorted([*written, "notes.txt"])

    thinned = streamproc.load(tmp_path / "out")
    assert len(thinned.ties) == round(len(result.ties) / 2)
    assert thinned.people["id"].equals(result.people["id"])
    assert thinned.people["contacts"].sum() == 2 * thinned.ties["contacts"].sum()


def test_a_result_is_not_exported_over_itself(result, folder):
    with pytest.raises(StreamprocError, match="Choose another --out"):
        export(folder, "--keep", 0.5, "--out", folder)
    assert streamproc.load(folder).ties.equals(result.ties)


@pytest.mark.parametrize("format", ["csv", "graphml", "neo4j", "infomap", "multinet", "pymnet"])
def test_other_formats_leave_the_result_beside_them(result, folder, format):
    before = names_in(folder)
    files = export(folder, "--format", format, "--out", folder)["files"]
    assert len(names_in(folder)) == len(before) + len(files)
    if format == "csv":
        assert pl.read_csv(folder / "ties.csv").columns == result.ties.columns
        people = pl.read_csv(folder / "people.csv", infer_schema=False)
        assert people["id"].equals(result.people["id"])
