import codecs
import csv
import re

import networkx as nx
import polars as pl
import pytest

from streamproc.errors import StreamprocError
from streamproc.export import thin, to_networkx, write

FORMATS = ["csv", "layers", "graphml", "neo4j"]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_guards_formulas_and_keeps_everything_else(ties, tmp_path):
    found = rows(*write(ties, "csv", tmp_path))
    assert [row["a"] for row in found] == ["+447700900001", "007", "007", "'=SUM(A1)"]
    assert found[3]["b"] == ties["b"][3]
    assert list(found[1]) == ties.columns
    assert (found[1]["last"], found[1]["period_minutes"]) == ("2024-02-02T09:30:15Z", "")


@pytest.mark.parametrize(("format", "marked"), [("csv", True), ("layers", True), ("neo4j", False)])
def test_files_for_spreadsheets_tell_excel_that_they_are_utf8(ties, format, marked, tmp_path):
    for path in write(ties, format, tmp_path):
        assert path.read_bytes().startswith(codecs.BOM_UTF8) is marked


def test_people_go_to_csv_and_onto_graphml_nodes_under_named_keys(ties, tmp_path):
    people = pl.DataFrame({"id": ["=SUM(A1)", "silent"], "contacts": [12, 0], "set_aside": True})
    _, path = write(ties, "csv", tmp_path, people)
    assert [row["id"] for row in rows(path)] == ["'=SUM(A1)", "silent"]
    (path,) = write(ties, "graphml", tmp_path, people)
    assert nx.read_graphml(path).nodes["=SUM(A1)"] == {"contacts": 12, "set_aside": True}
    keys = re.findall(r'<key id="(.*?)"', path.read_text("utf-8"))
    assert {"contacts", "person_contacts", "weight"} <= set(keys)
    assert len(set(keys)) == len(keys)
    assert all(re.fullmatch(r"\w{3,}", key) for key in keys)


def test_layers_has_a_row_for_each_membership(ties, tmp_path):
    found = rows(*write(ties, "layers", tmp_path))
    assert list(found[0].items()) == [
        ("a", "+447700900001"),
        ("b", "007"),
        ("layer", "'=day"),
        ("weight", "4.0"),
    ]
    assert len(found) == 6
    assert sum(float(row["weight"]) for row in found) == ties["contacts"].sum()


def test_networkx_reads_the_graphml_back(ties, tmp_path):
    read = nx.read_graphml(*write(ties, "graphml", tmp_path))
    as_text = ties.with_columns(pl.col("first", "last").dt.strftime("%Y-%m-%dT%H:%M:%SZ"))
    as_text = as_text.cast({"fades_on": pl.String})
    assert nx.utils.edges_equal(read.edges(data=True), to_networkx(as_text).edges(data=True))
    assert set(read) == {*ties["a"], *ties["b"]}
    assert not read.is_directed()


def test_a_refused_graphml_leaves_the_old_file(ties, tmp_path):
    (path,) = write(ties, "graphml", tmp_path)
    before = path.read_bytes()
    with pytest.raises(StreamprocError, match="XML cannot hold"):
        write(ties.with_columns(pl.col("b") + "\uffff"), "graphml", tmp_path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.parametrize("format", FORMATS)
def test_no_ties_give_files_with_no_rows(ties, format, tmp_path):
    for path in write(ties.clear(), format, tmp_path):
        assert len(nx.read_graphml(path) if format == "graphml" else rows(path)) == 0


def test_a_bad_format_or_folder_is_named(ties, tmp_path):
    with pytest.raises(StreamprocError, match="csv, layers, graphml, neo4j"):
        write(ties, "gexf", tmp_path)
    (tmp_path / "taken").touch()
    with pytest.raises(StreamprocError, match=r"Cannot write to .*taken"):
        write(ties, "csv", tmp_path / "taken")


def test_one_layer_as_a_graph(ties):
    graph = to_networkx(ties, "=day")
    assert sorted(weight for *_, weight in graph.edges(data="weight")) == [1.0, 2.5, 4.0]
    with pytest.raises(StreamprocError, match="The layers are: =day, late"):
        to_networkx(ties, "night")


def test_thinning_keeps_the_heaviest_in_their_order_and_drops_nulls_first(ties):
    assert thin(ties, 0.5, "regularity", 0).equals(ties[[0, 2]])
    assert thin(ties, 0.75, "period_minutes", 0).equals(ties[[0, 2, 3]])
    assert thin(ties, 1, "period_minutes", 0).equals(ties)
    assert thin(ties.clear(), 0.5, "contacts", 0).is_empty()


def test_thinning_by_a_column_with_no_values_is_refused(ties):
    with pytest.raises(StreamprocError, match="unknown for every tie"):
        thin(ties.with_columns(duration_seconds=pl.lit(None, pl.Int64)), 0.5, "duration_seconds")


def test_thinning_picks_among_equal_weights_by_seed_and_not_by_id():
    ties = pl.DataFrame({"a": range(1000), "contacts": 1})
    kept = thin(ties, 0.5, "contacts", 1)
    assert 450 < kept["a"].mean() < 550
    assert kept.equals(thin(ties, 0.5, "contacts", 1))
    assert not kept.equals(thin(ties, 0.5, "contacts", 2))


@pytest.mark.parametrize(
    ("keep", "by", "message"),
    [(80, "contacts", "such as 0.8"), (0, "contacts", "above 0"), (0.5, "a", "are: contacts, ")],
)
def test_bad_thinning_is_refused(ties, keep, by, message):
    with pytest.raises(StreamprocError, match=message):
        thin(ties, keep, by, 0)
