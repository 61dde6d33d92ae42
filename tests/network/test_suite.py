"""The tests as `analyze` runs them."""

import json
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import msgspec
import networkx as nx
import numpy as np
import polars as pl
import pytest

import streamproc
from streamproc.network import TESTS, charts, refits
from streamproc.network.verdicts import Judgement
from streamproc.report import Verdict, figure, findings
from streamproc.units import iso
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


def test_a_new_test_needs_one_declaration_and_moves_no_other_result(contacts, result, monkeypatch):
    class Busiest(msgspec.Struct):
        contacts: int

    def draw(found, layer_names):
        bars = charts.bars("", {"busiest": found.contacts}, 0)
        return {"bar": charts.chart("Contacts", [bars], charts.axis(""), charts.names_axis())}

    made_up = replace(
        TESTS["census"],
        name="busiest",
        result=Busiest,
        compute=lambda evidence, rng: Busiest(evidence.network["contacts"].max()),
        judge=lambda found: Judgement(Verdict.HOLDS, f"It has {found.contacts}."),
        draw=draw,
    )
    for module in ("network.suite", "report.findings"):
        reordered = {"busiest": made_up} | dict(reversed(TESTS.items()))
        monkeypatch.setattr(sys.modules[f"streamproc.{module}"], "TESTS", reordered)
    report = analyse(contacts).report
    most = result.ties["contacts"].max()
    assert report == result.report | {"busiest": {"contacts": most}}
    assert findings(report)[0].sentence == f"It has {most}."
    assert figure(report, "busiest.bar").data[0].x == (most,)


def test_running_and_judging_the_tests_does_not_load_plotly():
    code = "import sys, streamproc.network, streamproc.report; sys.exit('plotly' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_rhythms_are_counted_by_their_own_column(result):
    habits = {row["days"]: row["ties"] for row in result.report["periods"]["habits"]}
    assert habits[7] == (result.ties["rhythm_days"] == 7).sum() > 0
    assert sum(habits.values()) == result.ties["rhythm_days"].count()
    assert f"{habits[7]} weekly" in findings(result.report)[-1].sentence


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
    inside = report["census"]["between_subscribers"]
    monoplex = result.ties.filter(between)["layers"] == 1
    assert inside["ties"] == len(monoplex)
    assert inside["in_layers"][0] == pytest.approx(monoplex.mean(), abs=1e-6)
    assert f"{monoplex.mean():.0%} are monoplex: that is the figure" in findings(report)[0].sentence
    assert report["ego_layers"]["egos"] == len(chosen)
    assert report["transitivity"]["egos"] == sum(graph.degree[p] >= 5 for p in chosen)


def test_subscribers_who_are_not_in_the_log_leave_those_tests_empty(contacts):
    verdicts = {f.key: f.verdict for f in findings(analyse(contacts, subscribers=["x"]).report)}
    for key in ("overlap", "percolation", "paths", "ego_layers", "transitivity", "embeddedness"):
        assert verdicts[key] is Verdict.THIN


def test_link_prediction_has_every_row_and_no_thinning_is_the_same_for_all(result):
    rows = pl.DataFrame(result.report["link_prediction"]["rows"])
    assert rows.columns == ["method", "weight", "masked", "kept", "auc", "stderr"]
    assert len(rows.unique(["method", "weight", "masked", "kept"])) == 2 * 9 * 3 * 9 == len(rows)
    assert rows.filter(kept=1.0).n_unique(["method", "masked", "auc"]) == 2 * 3


def test_nothing_after_the_date_reaches_the_outlook_in_link_prediction(contacts):
    log = contacts.select(source="a", target="b", time="second")
    date = int(log["time"].quantile(0.8))
    other_future = log.filter((pl.col("time") < date) | (pl.col("source").hash() % 2 == 0))
    one, other = (
        streamproc.analyze(events, timezone="UTC", until=iso(date)).report
        for events in (log, other_future)
    )
    assert one["outlook"]["model"] == "learnt"
    assert "outlook" in one["link_prediction"]["leads"]
    assert one["link_prediction"] == other["link_prediction"]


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
