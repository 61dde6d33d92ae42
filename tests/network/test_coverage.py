"""A test that needs more of the graph than the log shows gives no verdict."""

import polars as pl
import pytest

import streamproc
from streamproc.report import Verdict, figure_keys, findings
from tests.network.inputs import analyse, feed

OF_STRUCTURE = {"overlap", "percolation", "paths", "ego_layers", "transitivity", "embeddedness"}


@pytest.fixture(scope="module")
def contacts():
    return feed(1500)


@pytest.fixture(scope="module")
def one_sided(contacts):
    """The log of 20 phones, whose owners know many people who have no other tie in it."""
    return contacts.with_columns(a=pl.format("phone-{}", pl.col("a").rank("dense") % 20))


def withheld(report):
    return {f.key: f.sentence for f in findings(report) if f.verdict is Verdict.WITHHELD}


def test_a_whole_log_gets_every_verdict(contacts):
    assert withheld(analyse(contacts).report) == {}


def test_a_one_sided_log_asks_for_subscribers_and_is_judged_with_them(one_sided):
    report = analyse(one_sided).report
    assert withheld(report).keys() == OF_STRUCTURE
    assert "one of 19 people" in withheld(report)["paths"]
    assert "--subscribers" in withheld(report)["paths"]
    assert not any(key.split(".")[0] in OF_STRUCTURE for key in figure_keys(report))
    assert withheld(analyse(one_sided, subscribers=one_sided["a"].unique()).report) == {}


def test_a_sample_that_the_first_release_took_has_no_verdict_on_structure(contacts):
    report = analyse(contacts).report
    del report["coverage"]
    report["input"]["share_of_ties"] = 0.25
    assert withheld(report).keys() == {*OF_STRUCTURE, "link_prediction"}
    assert "Only a random 25% of the ties" in withheld(report)["percolation"]


@pytest.mark.parametrize(
    ("log", "one_sided"), [("reality-calls.csv", True), ("irvine.txt", False)], ids=str
)
def test_real_logs(logs, log, one_sided):
    report = streamproc.analyze(logs / log, timezone="UTC", restarts=1).report
    assert withheld(report).keys() == (OF_STRUCTURE if one_sided else set())
