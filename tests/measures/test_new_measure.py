"""A measure is one module: nothing else has to know of it."""

import json
import os

import polars as pl
import pytest

from streamproc.measures import Column, outputs_version
from tests.compare import BASIS, WORKED
from tests.dashboard.running import Server
from tests.kafka import streamproc

MODULE = """
import polars as pl

from streamproc.measures import Column, measure


@measure(Column("span_seconds", pl.Int64, "regularity", "Span", "From first to last contact."))
def span(ties):
    return {"span_seconds": ties.counted.last() - ties.counted.first()}
"""


@pytest.fixture
def environment(tmp_path):
    """Variables under which Python finds the module above in the package of measures."""
    (tmp_path / "measures").mkdir()
    (tmp_path / "measures/span.py").write_text(MODULE)
    (tmp_path / "sitecustomize.py").write_text(
        "import streamproc.measures\n"
        f"streamproc.measures.__path__.append({str(tmp_path / 'measures')!r})\n"
        f"assert streamproc.measures.outputs_version() != {outputs_version()!r}\n"
    )
    return {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}


def test_a_new_module_reaches_the_table_a_topic_and_the_dashboard(environment, tmp_path):
    out = tmp_path / "out"
    flags = "--timezone", "UTC", "--basis", BASIS, "--skip-tests", "--out", out
    done = streamproc("replay", WORKED / "log.csv", *flags, env=environment)
    assert "sitecustomize" not in done.stderr

    ties = pl.read_parquet(out / "ties.parquet")
    assert ties["span_seconds"].equals((ties["last"] - ties["first"]).dt.total_seconds())
    a, b, span = ties.top_k(1, by="span_seconds").select("a", "b", "span_seconds").row(0)
    assert span > 0

    messages = map(json.loads, (out / "topics/regularity.jsonl").read_text().splitlines())
    *_, latest = (m["value"] for m in messages if (m["value"]["a"], m["value"]["b"]) == (a, b))
    assert latest["span_seconds"] == span

    with Server("dashboard", out, **environment) as server:
        assert server.reaches("finished").get("tie", a=a, b=b)["span_seconds"] == span


def test_a_column_on_an_unknown_topic_is_refused():
    with pytest.raises(ValueError, match="topic of span"):
        Column("span", pl.Int64, "regulrity", "Span", "From first to last contact.")
