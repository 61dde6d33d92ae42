"""Inputs, and checks that two ways of running agree."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import streamproc
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import offsets_of
from streamproc.simulation import Simulation

WORKED = Path(__file__).parent / "cases/worked"
BASIS = WORKED / "basis.json"


def simulated(ties, weeks, **options):
    """Events in time order, as a frame."""
    contacts = pl.concat(Simulation(ties, weeks, **options).contacts())
    return contacts.select(source="a", target="b", time="second")


def batch_ties(events, **settings):
    defaults = {"timezone": "UTC", "basis": BASIS, "skip_tests": True}
    return streamproc.analyze(events, **defaults | settings).ties


def assert_same_ties(found, expected):
    found, expected = (table.drop("overlap", strict=False) for table in (found, expected))
    assert_frame_equal(found, expected, rel_tol=1e-9, abs_tol=1e-12)


def assert_topics_hold(table_of, expected):
    """Check the three topics, as a subscriber ends up seeing them, against a table of ties."""
    layers, regularity, multiplexity = map(table_of, ("layers", "regularity", "multiplexity"))
    ties = {(tie["a"], tie["b"]): tie for tie in expected.iter_rows(named=True)}
    assert layers.keys() == regularity.keys() == multiplexity.keys() == ties.keys(), (
        "the topics hold other ties"
    )
    for pair, tie in ties.items():
        found = {f"share_{name}": share for name, share in layers[pair]["shares"].items()}
        found |= {key: regularity[pair][key] for key in ("regularity", "active_days", "cycles")}
        found |= {
            key: multiplexity[pair][key] for key in ("entropy", "entropy_nnls", "focal_entropy")
        }
        wanted = {key: tie[key] for key in found}
        assert found == wanted or found == pytest.approx(wanted), pair
        assert {t[pair]["contacts"] for t in (layers, regularity, multiplexity)} == {
            tie["contacts"]
        }, pair


def sparse(dense):
    """Histograms from a matrix with a row for each tie."""
    ties, hours = np.nonzero(dense)
    sizes = np.bincount(ties, minlength=len(dense))
    return Histograms(
        offsets_of(sizes), hours.astype(np.uint8), dense[ties, hours].astype(np.int64)
    )
