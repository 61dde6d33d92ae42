"""Comparing two results."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from streamproc.basis import Basis
from streamproc.cli.compare import compare as command
from streamproc.comparison import compare
from streamproc.errors import StreamprocError
from tests.network.inputs import LAYERS, analyse, feed


@pytest.fixture(scope="module")
def contacts():
    return feed(1500)


@pytest.fixture(scope="module")
def result(contacts):
    return analyse(contacts, skip_tests=True)


def row(found, measure, layer=None):
    chosen = found.changes.filter(pl.col("layer").eq_missing(layer), measure=measure)
    return chosen.row(0, named=True)


def test_the_values_are_those_of_the_table(result):
    found = compare(result, result)
    ties = result.ties
    for name in LAYERS:
        share = ties[f"weight_{name}"].sum() / ties["contacts"].sum()
        assert row(found, "share_of_contacts", name)["a"] == pytest.approx(share)
        members = (ties[f"share_{name}"] > 0).mean()
        assert row(found, "share_of_ties", name)["b"] == pytest.approx(members)
    assert row(found, "entropy")["a"] == pytest.approx(ties["entropy"].mean())
    assert not found.refitted


def test_another_basis_is_matched_and_is_no_change(result):
    profiles = np.column_stack([result.basis.profiles[:, [2, 0, 3, 1]], np.eye(168)[3]])
    other = Basis.of(["w", "x", "y", "z", "monday_at_3"], profiles, result.basis.population, "file")
    found = compare(result, replace(result, basis=other))
    pairs = [*zip(LAYERS, ["x", "z", "w", "y"], strict=True), (None, "monday_at_3")]
    assert found.layers.select("a", "b").rows() == pairs
    assert found.changes["change"].abs().max() == 0
    assert "fitted to A's layers" in str(found)


def test_a_move_from_the_day_to_the_evening_stands_out(contacts, result):
    moved = pl.when(pl.col("a").hash() % 4 == 0).then(8 * 3600).otherwise(0)
    later = analyse(contacts.with_columns(pl.col("second") + moved), skip_tests=True)
    found = compare(result, later)
    daytime = row(found, "share_of_contacts", "workweek_daytime")
    assert daytime["change"] < -3 * daytime["stderr"] < 0
    assert found.ties["both"] == len(result.ties)


def test_the_errors_allow_for_ties_that_share_a_person(result, monkeypatch):
    """People come with their 15 most alike ties, so errors over ties would be far too small."""
    monkeypatch.setattr(Basis, "chance_entropy", staticmethod(np.zeros_like))  # It is slow.
    ties = result.table.sort("entropy").with_columns(
        a=pl.format("ego-{}", pl.int_range(pl.len()) // 15),
        b=pl.format("other-{}", pl.int_range(pl.len())),
    )
    sigmas = []
    for seed in range(30):
        half = pl.col("a").hash(seed) % 2 == 0
        one, other = (replace(result, table=ties.filter(side)) for side in (half, ~half))
        entropy = row(compare(one, other), "entropy")
        sigmas.append(entropy["change"] / entropy["stderr"])
    assert 0.7 < np.std(sigmas) < 1.4


def test_the_command_takes_folders_and_refuses_others(result, tmp_path, capsys):
    result.write(tmp_path)
    command(tmp_path, tmp_path, as_json=True)
    assert json.loads(capsys.readouterr().out) == compare(result, result).to_json()
    with pytest.raises(StreamprocError, match="not a result folder"):
        command(tmp_path, tmp_path / "typo")
    with pytest.raises(StreamprocError, match="second result has 0 ties"):
        compare(result, replace(result, table=result.table.clear()))
