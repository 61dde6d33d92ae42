"""How the use of the layers differs between two results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from streamproc.arrays import Floats
from streamproc.basis import Basis
from streamproc.basis.names import match
from streamproc.batch.result import Result, load
from streamproc.errors import StreamprocError
from streamproc.maths.entropy import entropy
from streamproc.maths.shares import bic_shares
from streamproc.network.effects import MIN_SAMPLE, SIGMAS
from streamproc.ties.table import histograms_of


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. Printing it gives the tables of ``streamproc compare``.

    Parameters
    ----------
    layers
        A row for each layer of either result: its name in ``a`` and in ``b``, and the ``cosine``
        of the two profiles. If one result has more layers, those left over have nulls.
    changes
        A row for each ``measure`` and ``layer``: its value in ``a`` and in ``b``, the ``change``
        and its ``stderr``. The layer is null for a measure of whole ties.
    ties
        The number of ties in ``a``, in ``b`` and in ``both``.
    refitted
        Whether the bases differ, so that the ties of ``b`` were fitted to the layers of ``a``.
    """

    layers: pl.DataFrame
    changes: pl.DataFrame
    ties: dict[str, int]
    refitted: bool

    def to_json(self) -> dict[str, Any]:
        """The same, with the tables as lists of rows."""
        return vars(self) | {"layers": self.layers.to_dicts(), "changes": self.changes.to_dicts()}

    def __str__(self) -> str:
        lines = [
            "{a:,} ties in A and {b:,} in B, of which {both:,} are in both.".format(**self.ties)
        ]
        if self.refitted:
            lines.append("The layers differ, so B's ties were fitted to A's layers. They match as:")
            lines.append(_as_text(self.layers))
        beyond_chance = pl.col("change").abs() > SIGMAS * pl.col("stderr") + 1e-9
        mark = pl.when(beyond_chance).then(pl.lit("*")).alias("")
        lines.append(_as_text(self.changes.with_columns(mark)))
        lines.append(f"* marks a change of over {SIGMAS} standard errors.")
        return "\n".join(lines)


class _Ratio(NamedTuple):
    """A measure that is one sum over the ties divided by another. Each has a term for each tie."""

    numerator: Floats
    denominator: Floats

    def value(self) -> float:
        return float(self.numerator.sum() / self.denominator.sum())

    def influence(self) -> Floats:
        """How far each tie moves the value, to first order."""
        return (self.numerator - self.value() * self.denominator) / float(self.denominator.sum())


def compare(a: Result | str | Path, b: Result | str | Path) -> Comparison:
    """Match two results' layers, and give the change in each layer's use and in entropy.

    Both are measured on the layers of ``a``, so a change is one of behaviour and not of the basis.

    Parameters
    ----------
    a, b
        Results or result folders, such as those of an earlier and a later period.
    """
    ties_a, basis_a = _ties_and_basis(a, "first")
    ties_b, basis_b = _ties_and_basis(b, "second")
    pairs = _all_pairs(ties_a, ties_b)
    before = _measures(ties_a, basis_a)
    after = _measures(ties_b, basis_a)
    rows = [
        {
            "measure": measure,
            "layer": layer,
            "a": old.value(),
            "b": new.value(),
            "change": new.value() - old.value(),
            "stderr": _stderr(pairs, old, new),
        }
        for ((measure, layer), old), new in zip(before.items(), after.values(), strict=True)
    ]
    return Comparison(
        layers=_matched_layers(basis_a, basis_b),
        changes=pl.DataFrame(rows),
        ties={"a": len(ties_a), "b": len(ties_b), "both": len(pairs.drop_nulls())},
        refitted=basis_a.names != basis_b.names
        or not np.array_equal(basis_a.profiles, basis_b.profiles),
    )


def _ties_and_basis(result: Result | str | Path, which: str) -> tuple[pl.DataFrame, Basis]:
    if not isinstance(result, Result):
        result = load(result)
    if len(result.table) < MIN_SAMPLE:
        raise StreamprocError(
            f"The {which} result has {len(result.table)} ties, and a comparison needs "
            f"{MIN_SAMPLE}. Check its dates, or take a longer period."
        )
    return result.table, result.basis


def _matched_layers(a: Basis, b: Basis) -> pl.DataFrame:
    matches = {
        a.names[i]: (b.names[j], float(cosine))
        for i, j, cosine in zip(*match(a.profiles, b.profiles), strict=True)
    }
    matched = {name for name, _ in matches.values()}
    rows: list[tuple[Any, ...]] = [(name, *matches.get(name, (None, None))) for name in a.names]
    rows += [(None, name, None) for name in b.names if name not in matched]
    return pl.DataFrame(rows, {"a": pl.String, "b": pl.String, "cosine": pl.Float64}, orient="row")


def _measures(ties: pl.DataFrame, basis: Basis) -> dict[tuple[str, str | None], _Ratio]:
    """By measure and layer."""
    histograms = histograms_of(ties)
    counts = histograms.totals()
    contacts = counts.astype(np.float64)
    ones = np.ones(len(ties))
    shares = bic_shares(histograms, basis.profiles)
    by_layer = dict(zip(basis.names, shares.T, strict=True))
    entropies = entropy(shares)
    # Chance is taken from these ties' own week, or a shift of everybody would pass for focus.
    week = histograms.pooled().astype(np.float64)
    by_chance = Basis.of(basis.names, basis.profiles, week, basis.method).chance_entropy(counts)
    return {
        **{("share_of_contacts", n): _Ratio(s * contacts, contacts) for n, s in by_layer.items()},
        **{("share_of_ties", n): _Ratio(np.sign(s), ones) for n, s in by_layer.items()},
        ("entropy", None): _Ratio(entropies, ones),
        ("focal_entropy", None): _Ratio(entropies - by_chance, ones),
        ("contacts", None): _Ratio(contacts, ones),
    }


def _all_pairs(ties_a: pl.DataFrame, ties_b: pl.DataFrame) -> pl.DataFrame:
    """Each tie of either table: its two people as numbers, and its row in each table or null."""
    rows_a = ties_a.select("a", "b").with_row_index("row_a")
    rows_b = ties_b.select("a", "b").with_row_index("row_b")
    pairs = rows_a.join(rows_b, ["a", "b"], how="full", coalesce=True, maintain_order="left_right")
    ids = pl.concat([pairs["a"], pairs["b"]]).unique().sort()
    return pairs.with_columns(pl.col("a", "b").cast(pl.Enum(ids)).to_physical())


def _stderr(pairs: pl.DataFrame, old: _Ratio, new: _Ratio) -> float:
    """The standard error of a change, when ties that share a person need not be independent.

    This is the dyadic cluster-robust error. A tie in both results counts once, by its own change.
    """

    def by_pair(ratio: _Ratio, rows: str) -> Floats:
        return pl.Series(ratio.influence()).gather(pairs[rows]).fill_null(0).to_numpy()

    influence = by_pair(new, "row_b") - by_pair(old, "row_a")
    ends = np.concatenate([pairs["a"].to_numpy(), pairs["b"].to_numpy()])
    by_person = np.bincount(ends.astype(np.int64), np.tile(influence, 2))
    if_independent = influence @ influence
    # The sum over people counts each tie's own square twice. With few people it can fall short.
    return float(np.sqrt(max(by_person @ by_person - if_independent, if_independent)))


def _as_text(table: pl.DataFrame) -> str:
    """The whole table in aligned columns, with numbers to three decimals."""
    with pl.Config(
        tbl_formatting="NOTHING",
        tbl_hide_dataframe_shape=True,
        tbl_hide_column_data_types=True,
        tbl_cell_numeric_alignment="RIGHT",
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=64,
        float_precision=3,
    ):
        return str(table.with_columns(pl.col(pl.String).fill_null("")))
