"""The tests as `analyze` runs them."""

import json
from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest

import streamproc
from streamproc.network import TESTS, refits
from streamproc.report import Verdict, findings
from tests.network.inputs import LAYERS, analyse, feed


@pytest.fixture(scope="module")
def contacts():
    return feed(1500)


@pytest.fixture(scope="module")
def result(contacts):
    return analyse(contacts)


def log_of(pairs):
    a, b = ([str(pair[side]) for pair in pairs] for side in (0, 1))
    seconds = 1_704_067_200 + 7919 * np.arange(len(a)) % 15_000_000
    return pl.DataFrame({"a": a, "b": b, "second": seconds}, {"a": str, "b": str, "second": int})


def test_the_report_is_small_plain_json_with_no_id(result):
    text = json.dumps({key: result.report[key] for key in TESTS}, allow_nan=False)
    assert len(text) < 200_000
    assert not any(f'"{person}"' in text for person in result.ties["a"].unique())


def test_the_seed_and_the_contacts_decide_everything(contacts, result):
    assert analyse(contacts.reverse()).report == result.report
    assert analyse(contacts, seed=1).report["link_prediction"] != result.report["link_prediction"]


def test_the_census_counts_the_table(result):
    ties, census = result.ties, result.report["census"]
    for row in census["layers"]:
        member = ties[f"share_{row['layer']}"] > 0
        assert row["share"] == pytest.approx(member.mean(), abs=1e-6)
        assert row["monoplex"] == pytest.approx((member & (ties["layers"] == 1)).mean(), abs=1e-6)
    row = next(row for row in census["by_contacts"] if row["contacts"] == 8)
    layers = ties.filter(pl.col("contacts").is_between(8, 11))["layers"]
    assert (row["ties"], row["mean"]) == (len(layers), pytest.approx(layers.mean(), abs=1e-6))


def test_refitting_in_slices_changes_nothing(contacts, result, monkeypatch):
    monkeypatch.setattr(refits, "SLICE", 400)
    sliced = analyse(contacts).report
    assert sliced["burstiness"]["active_hours"] == result.report["burstiness"]["active_hours"]


def test_ego_correlations_are_pearsons(result):
    graph, layers = result.to_networkx(), [result.to_networkx(name) for name in LAYERS]
    rows = [[len(layer.adj.get(p, ())) / k for layer in layers] + [k] for p, k in graph.degree]
    found = result.report["ego_layers"]["correlations"]["observed"]
    np.testing.assert_allclose(found, np.corrcoef(rows, rowvar=False), atol=1e-6)


def test_subscribers_limit_what_is_reported_but_not_what_overlap_counts(contacts, result):
    graph = result.to_networkx()
    chosen = sorted(graph)[::3] + sorted(graph)[1::3]
    limited = analyse(contacts, subscribers=[*chosen, "never-seen"])
    between = pl.col("a").is_in(chosen) & pl.col("b").is_in(chosen)
    expected = result.ties.select(pl.when(between).then("overlap"))["overlap"]
    assert limited.ties["overlap"].equals(expected)

    report, core = limited.report, graph.subgraph(chosen)
    giant = max(map(len, nx.connected_components(core))) / len(core)
    assert report["percolation"]["curves"][0]["giant"][-1] == pytest.approx(giant, abs=1e-6)
    assert report["paths"]["removed"] <= core.number_of_edges() // 5
    assert report["ego_layers"]["egos"] == len(chosen)
    assert report["transitivity"]["egos"] == sum(graph.degree[p] >= 5 for p in chosen)


def test_subscribers_who_are_not_in_the_log_leave_those_tests_empty(contacts):
    verdicts = {f.key: f.verdict for f in findings(analyse(contacts, subscribers=["x"]).report)}
    for key in ("overlap", "percolation", "paths", "ego_layers", "transitivity", "embeddedness"):
        assert verdicts[key] is Verdict.THIN


def test_link_prediction_has_every_row_and_no_thinning_is_the_same_for_all(result):
    rows = pl.DataFrame(result.report["link_prediction"]["rows"])
    assert rows.columns == ["method", "weight", "masked", "kept", "auc", "stderr"]
    assert len(rows.unique(["method", "weight", "masked", "kept"])) == 2 * 8 * 3 * 9 == len(rows)
    assert rows.filter(kept=1.0).n_unique(["method", "masked", "auc"]) == 2 * 3


def test_a_share_that_cannot_be_masked_is_reported():
    graph = nx.compose(nx.path_graph(85), nx.complete_graph(range(100, 106)))
    found = analyse(log_of(list(graph.edges))).report["link_prediction"]
    assert (found["maskable"], found["unmet"]) == (15, [0.2])
    assert {row["masked"] for row in found["rows"]} == {0.05, 0.1}


@pytest.mark.parametrize(
    "pairs", [[], [(1, 2)], [(1, 2), (2, 3), (1, 3)], list(combinations(range(7), 2))], ids=len
)
@pytest.mark.filterwarnings("error")
def test_a_tiny_log_is_too_thin_for_every_claim(pairs):
    report = analyse(log_of(pairs)).report
    assert [finding.verdict for finding in findings(report)] == [Verdict.THIN] * len(TESTS)


@pytest.mark.filterwarnings("error")
def test_a_hub_of_100_000_neighbours():
    rim = [(n, n + 1) for n in range(0, 100_000, 2)]
    result = analyse(log_of([("hub", n) for n in range(100_000)] + rim))
    assert result.ties["overlap"].unique().sort().to_list() == [pytest.approx(1 / 99_999), 1.0]
    assert result.report["link_prediction"]["maskable"] == 150_000
    assert result.report["transitivity"]["egos"] == 1
    assert result.report["paths"]["rows"][0]["mean"] == pytest.approx(2, abs=0.01)


def test_the_second_papers_irvine_graph(logs):
    period = {"timezone": "America/Los_Angeles", "since": "2004-05-01", "until": "2004-09-01"}
    report = streamproc.analyze(logs / "irvine.txt", min_contacts=2, **period).report
    assert (report["network"]["ties"], report["network"]["people"]) == (7557, 1325)
    assert report["input"]["rows"] - report["input"]["filtered"] == 51_728
    assert report["link_prediction"]["unmet"] == []
