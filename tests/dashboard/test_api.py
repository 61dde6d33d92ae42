import asyncio
import json
import shutil
import socket
from datetime import datetime

import msgspec
import numpy as np
import polars as pl
import pytest

from streamproc.batch.analyze import analyze
from streamproc.dashboard.folder import Folder
from streamproc.dashboard.history import tie_history
from streamproc.dashboard.listing import SLICE_ROWS
from streamproc.dashboard.mirror import TopicMirror
from tests.dashboard.running import MARKUP, Server
from tests.kafka import ROOT, eventually, streamproc

FIRST_RELEASE_RESULT = ROOT / "tests/dashboard/result-0.1.0"
TOKEN = "a-token-for-this-test-only"


def pairs(ties):
    return [(tie["a"], tie["b"]) for tie in ties]


def test_the_overview_counts_what_the_folder_holds(server, result):
    answer, ties = server.get("overview"), result.ties
    assert answer["ties"] == len(ties)
    assert answer["people"] == result.report["network"]["people"]
    assert answer["contacts"] == ties["contacts"].sum()
    assert answer["layers"] == [
        {"name": name, "ties": (share > 0).sum(), "monoplex": (share == 1).sum()}
        for name in result.basis.names
        for share in [ties[f"share_{name}"]]
    ]
    for measure in "entropy", "regularity":
        values, spread = ties[measure].to_numpy(), answer[measure]
        edges = [0, *spread["edges"][1:-1], np.inf]
        assert spread["zero"] == (values == 0).sum()
        assert sum(spread["ties"]) == (values > 0).sum()
        np.testing.assert_allclose(
            spread["ties"], np.histogram(values[values > 0], edges)[0], atol=2
        )


def test_the_report_comes_with_its_findings(server, result):
    answer = server.get("report")
    assert answer["report"]["network"] == result.report["network"]
    assert {"census", "overlap"} <= {finding["key"] for finding in answer["findings"]}


def test_a_tie_has_its_row_its_histogram_and_its_curve(server, result):
    at = result.ties["contacts"].arg_max()
    row = result.table.row(at, named=True)
    tie = server.get("tie", a=row["b"], b=row["a"])
    for name in "a", "b", "contacts", "entropy", "regularity", "period_minutes", "cycles", "peaks":
        assert tie[name] == row[name]
    assert tie["last"] == row["last"].strftime("%Y-%m-%dT%H:%M:%SZ")
    assert tie["chance_entropy"] == row["entropy"] - row["focal_entropy"]
    assert tie["histogram"] == result.histograms()[[at]].toarray()[0].tolist()
    weights = [row[f"weight_{name}"] for name in result.basis.names]
    np.testing.assert_allclose(
        np.sum(list(tie["fitted"].values()), 0), result.basis.profiles @ weights
    )


def test_a_person_has_their_ties_and_the_ties_among_their_alters(server, result):
    own = result.ties.filter((pl.col("a") == MARKUP) | (pl.col("b") == MARKUP))
    answer = server.get("person", id=MARKUP, sort="entropy", order="asc", limit=500)
    assert (answer["total"], answer["contacts"]) == (len(own), own["contacts"].sum())
    assert [tie["entropy"] for tie in answer["ties"]] == sorted(own["entropy"])
    assert sum(layer["weight"] for layer in answer["layers"]) == pytest.approx(answer["contacts"])
    alters = [tie["b"] for tie in answer["network"]["ties"]]
    among = result.ties.filter(pl.col("a").is_in(alters), pl.col("b").is_in(alters))
    assert sorted(pairs(answer["network"]["links"])) == among["a", "b"].rows() != []
    by_id = server.get("person", id=MARKUP, sort="id", order="asc", limit=500)
    assert pairs(by_id["ties"]) == own["a", "b"].rows()


def test_search_takes_text_literally_and_in_any_case(server):
    assert [p["id"] for p in server.get("people", q="<IMG")["people"]] == [MARKUP]
    assert server.get("people", q="p.*")["total"] == 0
    degrees = [person["ties"] for person in server.get("people")["people"]]
    assert degrees == sorted(degrees, reverse=True)


@pytest.mark.parametrize(
    ("parameters", "column", "condition"),
    [
        ({"by": "periodic"}, "periodicity", pl.col("rhythm_days").is_not_null()),
        ({"by": "regularity", "min_contacts": 30}, "regularity", pl.col("contacts") >= 30),
        (
            {"by": "multiplex", "layer": "weekend_daytime"},
            "entropy",
            pl.col("share_weekend_daytime") > 0,
        ),
        (
            {"by": "monoplex", "layer": "weekend_daytime"},
            "contacts",
            pl.col("share_weekend_daytime") == 1,
        ),
        (
            {"min_period": 1380, "max_period": 1500},
            "periodicity",
            pl.col("rhythm_days") == 1,
        ),
    ],
)
def test_pages_of_a_ranking_hold_each_tie_once_in_order(
    server, result, parameters, column, condition
):
    expected = result.ties.filter(condition, pl.col(column) > 0)
    pages = [
        server.get("rankings", limit=70, offset=at, **parameters)
        for at in range(0, len(expected), 70)
    ]
    ties = [tie for page in pages for tie in page["ties"]]
    assert pages[0]["total"] == len(expected)
    assert [tie[column] for tie in ties] == sorted(expected[column], reverse=True)
    assert sorted(pairs(ties)) == expected["a", "b"].rows()


def as_sent(table):
    """Rows as JSON would carry them."""
    return json.loads(msgspec.json.encode(table.to_dicts()))


def test_fading_ties_are_ranked_from_the_latest_with_their_outlook_at_the_date(server, result):
    date = datetime.fromisoformat(result.report["network"]["date"]).date()
    expected = result.ties.filter(pl.col("fades_on") <= date)
    expected = as_sent(expected.sort("fades_on", "contacts", descending=True, maintain_order=True))
    answer = server.get("rankings", by="fading", limit=500)
    assert answer["total"] == len(expected) > 25
    assert pairs(answer["ties"]) == pairs(expected[:500])
    assert [t["outlook"] for t in answer["ties"]] == [t["outlook"] for t in expected[:500]]


def test_a_person_has_their_row_of_the_table_of_people(server, result):
    [expected] = as_sent(result.people.filter(id=MARKUP))
    answer = server.get("person", id=MARKUP, network="false")
    assert answer["person"] == pytest.approx(expected)
    assert answer["network"] is None
    for only in "new", "fading":
        assert server.get("person", id=MARKUP, only=only)["total"] == expected[f"{only}_ties"]
    outlooks = [tie["outlook"] for tie in server.get("person", id=MARKUP, sort="outlook")["ties"]]
    assert outlooks == sorted(outlooks, reverse=True)


def test_people_are_ranked_and_compared_by_their_indicators(server, result):
    percentiles = eventually(lambda: server.get("population")["percentiles"])
    for name in "contacts", "fading_ties", "expected_ties":
        values = result.people[name]
        ranked = [row[name] for row in server.get("people", by=name)["people"]]
        assert ranked == pytest.approx(values.sort(descending=True).head(25).to_list())
        assert percentiles[name][0::100] == pytest.approx([values.min(), values.max()])
        assert percentiles[name][50] == pytest.approx(values.median(), rel=0.01)
    assert server.get("people", by="evenness", order="asc")["people"][0]["evenness"] is not None


def test_a_csv_file_holds_the_whole_list_in_order(server, result):
    def read(path):
        return pl.read_csv(server.request(f"api/{path}")[2], infer_schema_length=None)

    expected = result.ties.filter(pl.col("regularity") > 0)
    ties = read("rankings.csv?by=regularity")
    assert len(ties) > SLICE_ROWS
    assert ties["regularity"].equals(expected["regularity"].sort(descending=True))
    assert sorted(ties["a", "b"].rows()) == expected["a", "b"].rows()
    assert sorted(read("people.csv?by=contacts")["id", "ties"].rows()) == (
        result.people["id", "ties"].rows()
    )
    assert read("people.csv?q=nobody").columns == ["id", "ties"]
    assert server.request("api/person.csv?id=nobody")[0] == 404


def test_a_folder_with_a_history_gives_a_tie_at_each_date(server, tmp_path):
    times = ["2024-01-08 10:00", "2024-01-20 11:00", "2024-01-23 10:00"]
    log = pl.DataFrame({"from": ["cy", "ann", "ann"], "to": "bo", "time": times})
    analyze(log, as_of=["2024-01-15", "2024-01-22", "2024-01-29"], skip_tests=True).write(tmp_path)
    mirror = TopicMirror("test")
    asyncio.run(Folder(tmp_path)(mirror))
    history = tie_history(mirror.history, "bo", "ann")["history"]
    assert [(date["as_of"].day, date["contacts"], date["shares"]) for date in history] == [
        (15, 0, {}),
        (22, 1, {"weekend_daytime": 1}),
        (29, 2, pytest.approx({"weekend_daytime": 0.5, "workweek_daytime": 0.5}, abs=0.001)),
    ]
    assert server.get("history", a="ann", b="bo") == {"history": None}


def test_a_folder_of_the_first_release_opens_whole():
    ties = pl.read_parquet(FIRST_RELEASE_RESULT / "ties.parquet")
    row = as_sent(ties.top_k(1, by="contacts"))[0]
    with Server("dashboard", FIRST_RELEASE_RESULT) as old:
        status = old.reaches("finished").get("status")
        assert (status["ties"], status["outdated"], status["unreadable"]) == (len(ties),) * 2 + (0,)
        tie = old.get("tie", a=row["a"], b=row["b"])
        same = [name for name in row if name in tie]
        assert len(same) == 14
        assert [tie[name] for name in same] == [row[name] for name in same]
        assert (tie["outlook"], sum(tie["histogram"])) == (None, row["contacts"])
        assert old.get("person", id=row["a"])["person"]["fading_ties"] is None
        assert old.get("report")["report"]["network"]["ties"] == len(ties)


@pytest.mark.parametrize(
    ("endpoint", "parameters", "status", "cause"),
    [
        ("rankings", {"by": "charm"}, 400, "by"),
        ("rankings", {"limit": 501}, 400, "limit"),
        ("rankings", {"colour": "red"}, 400, "colour"),
        ("rankings", {"layer": "lunch"}, 404, "lunch"),
        ("person", {}, 400, "id"),
        ("person", {"id": "nobody"}, 404, "Nobody"),
        ("tie", {"a": MARKUP, "b": MARKUP}, 404, "no tie"),
    ],
)
def test_a_bad_request_is_told_why(server, endpoint, parameters, status, cause):
    assert cause in server.get(endpoint, status, **parameters)["error"]


def test_a_foreign_host_is_turned_away(server):
    for path in "", "api/overview":
        assert server.request(path, {"Host": f"localhost:{server.port}"})[0] == 200
        for host in "example.test", "localhost.example.test", "localhost:port":
            assert server.request(path, {"Host": host})[0] == 403


def test_a_browser_that_never_reads_holds_up_nobody(server):
    with socket.create_connection(("127.0.0.1", server.port)) as stalled:
        for path in [b"api/rankings?limit=500"] * 20 + [b"plotly.min.js"] * 5:
            stalled.sendall(b"GET /%b HTTP/1.1\r\nHost: localhost\r\n\r\n" % path)
        assert stalled.recv(12) == b"HTTP/1.1 200"
        assert server.get("rankings")["ties"]
        assert server.request("plotly.min.js")[0] == 200


def test_a_token_guards_the_api_and_is_never_printed(folder):
    with Server("dashboard", folder, STREAMPROC_DASHBOARD_TOKEN=TOKEN) as guarded:
        for wrong in {}, {"Authorization": "Bearer é"}, {"Authorization": f"Bearer {TOKEN}x"}:
            assert guarded.request("api/people", wrong)[0] == 401
        assert guarded.request("api/people", {"Authorization": f"Bearer {TOKEN}"})[0] == 200
    assert TOKEN not in guarded.output
    assert guarded.process.returncode == 0


def test_it_refuses_to_start_and_says_why(server, folder, tmp_path):
    (tmp_path / "token").write_text("short\n")
    damaged = shutil.copytree(folder, tmp_path / "damaged")
    (damaged / "ties.parquet").write_text("not Parquet")
    for arguments, cause in [
        ([folder, "--host", "0.0.0.0"], "--token-file"),
        ([folder, "--token-file", tmp_path / "token"], "16 or more"),
        ([folder, "--port", server.port], "--port 0"),
        ([tmp_path], "no ties.parquet"),
        ([damaged, "--port", 0], "Cannot read"),
        ([], "--broker"),
    ]:
        outcome = streamproc("dashboard", *arguments, check=False)
        assert outcome.returncode == 1
        assert outcome.stderr.startswith("Error: ")
        assert cause in outcome.stderr
