"""Reports as they are stored: by version 0.1.0, and on the reports topic."""

import json
from pathlib import Path

import pytest

from streamproc.errors import StreamprocError
from streamproc.network import TESTS
from streamproc.report import Verdict, figure, figure_keys, findings, write_page

HERE = Path(__file__).parent


@pytest.fixture
def report():
    """Of 600 simulated ties."""
    return json.loads((HERE / "report-0.1.0.json").read_text())


def test_an_earlier_report_keeps_its_verdicts_and_its_page(report, tmp_path):
    holding = {f.key for f in findings(report) if f.verdict is Verdict.HOLDS}
    assert holding == {"census", "focal", "burstiness", "overlap", "embeddedness", "periods"}
    write_page(report, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(f'<section id="{name}">' in page for name in TESTS)


def test_an_earlier_report_of_a_sample_loses_its_verdicts_on_structure(report):
    report["input"]["share_of_ties"] = 0.125
    judged = {f.key for f in findings(report) if f.verdict is not Verdict.WITHHELD}
    assert judged == {"census", "focal", "burstiness", "periods"}


def test_every_chart_is_a_valid_plotly_figure(report):
    keys = figure_keys(report)
    assert {"layers.workweek_daytime", "focal.focal", "percolation.low_first"} <= set(keys)
    assert all(figure(report, key).data for key in keys)
    curve = figure(report, "percolation.low_first").data[0]
    assert list(curve.y) == report["percolation"]["curves"][0]["giant"]
    with pytest.raises(StreamprocError, match=r"no figure 'focal'.* focal\.induced, "):
        figure(report, "focal")


def test_the_schema_names_every_test():
    schema = json.loads((HERE.parents[1] / "topics/schemas/reports.json").read_text())
    assert TESTS.keys() <= schema["properties"].keys()
