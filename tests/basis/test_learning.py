"""Learning, judging and naming a basis."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import streamproc
from streamproc import Basis, StreamprocError
from streamproc.basis import BUILT_IN, orthogonal, recurrent
from streamproc.basis.gain import HeldOut
from streamproc.basis.names import match, name_layers
from streamproc.maths.histories import Histories
from streamproc.simulation import Simulation
from tests.compare import simulated, sparse


def learn(events, **settings):
    return streamproc.analyze(events, **{"timezone": "UTC", "skip_tests": True} | settings)


def random_active_hours(rng, ties=60):
    packed = rng.integers(0, ties, 900) << 32 | rng.integers(0, 4 * 168, 900)
    return Histories.unpack(np.sort(packed), ties)


def weeks_of(active):
    """Each tie's 0/1 matrix of weeks by hours."""
    return [
        np.bincount(t, minlength=4 * 168).reshape(4, 168)
        for t in np.split(active.times, active.offsets[1:-1])
    ]


@pytest.mark.parametrize("seed", [0, 1])
def test_planted_layers_are_recovered(seed):
    basis = learn(simulated(30_000, 26, seed=seed)).basis
    assert match(Simulation(1).profiles, basis.profiles)[2].min() >= 0.99
    assert basis.names == Simulation.names


@pytest.mark.parametrize(
    ("name", "settings", "probe"),
    [
        ("reality-calls.csv", {"timezone": "America/New_York"}, 0.102),
        ("email-eu-core.txt.gz", {"timezone": None, "time_origin": "2003-10-20T00:00"}, 0.127),
        ("irvine.txt", {"timezone": "America/Los_Angeles"}, 0.012),
    ],
)
def test_held_out_gain_on_real_logs(logs, name, settings, probe):
    evaluation = learn(logs / name, **settings).report["basis"]["evaluation"]
    assert evaluation["gain"] >= probe - 0.01
    assert evaluation["gain"] > evaluation["calendar_gain"]


@pytest.mark.parametrize(
    ("method", "layers"), [("recurrent", 3), ("recurrent", 8), ("paper", 2), ("paper", 5)]
)
def test_any_number_of_layers_gets_unique_names(method, layers):
    result = learn(
        simulated(4000, 12, shift_hours=4), basis_method=method, layers=layers, restarts=3
    )
    assert result.basis.method == method
    assert len(set(result.basis.names)) == layers
    np.testing.assert_allclose(
        result.ties.select(f"share_{n}" for n in result.basis.names).sum_horizontal(), 1
    )


def test_calendar_layers_stay_when_nothing_recurs():
    events = simulated(3000, 12)
    result = learn(events.with_columns(events["time"].shuffle(seed=0)), layers=6)
    assert result.basis.version.startswith("calendar-")
    assert result.basis.names == BUILT_IN.names


def test_the_cross_week_matrix_follows_its_definition():
    active, expected = random_active_hours(np.random.default_rng(0)), np.zeros((168, 168))
    for y in weeks_of(active):
        own = np.outer(y.sum(axis=0), y.sum(axis=0)) - y.T @ y
        expected += own * y.sum() / own.sum() if own.any() else 0
    np.testing.assert_allclose(
        recurrent.cross_week(active, np.zeros(60, np.int64), 1)[0], expected, atol=1e-12
    )


def test_held_out_gain_follows_its_definition():
    active, H = random_active_hours(np.random.default_rng(1)), BUILT_IN.profiles
    held_out = HeldOut.split(active, np.arange(60) < 30, seed=0)
    population, mean, gain, hours = held_out.population, np.full(4, 0.25), 0, 0
    for _ in range(1000):
        mean = mean * (population / (H @ mean) @ H)
    for y in weeks_of(active)[30:]:
        even, odd, alpha = y[::2].sum(axis=0), y[1::2].sum(axis=0), mean
        if even.any() and odd.any():
            for _ in range(100):
                alpha = (alpha * (even / (H @ alpha) @ H) + 6 * mean) / (even.sum() + 6)
            gain, hours = gain + odd @ np.log(H @ alpha / population), hours + odd.sum()
    assert held_out.gain(H) == pytest.approx(gain / hours, abs=1e-5)


def test_orthogonal_hals_follows_its_definition():
    rng = np.random.default_rng(2)
    counts, starts = rng.poisson(0.2, (5000, 168)), rng.random((3, 168, 4))
    X = counts / counts.sum(axis=1, keepdims=True)
    for found, H in zip(orthogonal.factorise(sparse(counts), starts, 5), starts, strict=True):
        H, G = H / np.linalg.norm(H, axis=0), np.zeros((5000, 4))
        for _ in range(5):
            for j in range(4):
                G[:, j] = np.maximum(1e-12, G[:, j] + X @ H[:, j] - G @ H.T @ H[:, j])
            A, B = X.T @ G, G.T @ G
            for j in range(4):
                u, v = H.sum(axis=1) - H[:, j], A[:, j] - H @ B[:, j] + B[j, j] * H[:, j]
                h = np.maximum(1e-12, v - u @ v / (u @ u) * u)
                H[:, j] = h / np.linalg.norm(h)
        np.testing.assert_allclose(found, H, atol=1e-3)


def test_a_layer_keeps_its_name_and_place_while_it_means_the_same():
    H = Simulation(1).profiles
    current = Basis.of(["w", "x", "y", "z"], H, H.mean(axis=1), "file")
    night = np.tile(np.arange(24) < 4, 7) / 28
    names, profiles = name_layers(
        np.column_stack([H[:, 3], night, np.roll(H[:, 0], 1), H[:, 1]]), current
    )
    assert names == ["w", "x", "night", "z"]
    np.testing.assert_array_equal(profiles[:, 3], H[:, 3])


@pytest.mark.parametrize(
    ("layers", "names"),
    [
        ([("a", [1] * 168)], "2 to 8"),
        ([("a", [1] * 168), ("b", [1] * 24)], "168"),
        ([("a", [1] * 168), ("b", [-1] * 168)], "negative"),
        ([("a", [1] * 168), ("a", [1] * 168)], "one name"),
        ([("a", [1] * 168), ("b", [0] * 168)], "zeros"),
    ],
)
def test_a_bad_basis_is_refused(layers, names):
    with pytest.raises(StreamprocError, match=names):
        Basis.from_json(
            {"layers": [{"name": name, "profile": profile} for name, profile in layers]}
        )


@pytest.mark.parametrize(("before", "after"), [(2, 2), (4, 4), (3, 6), (8, 5)])
def test_layers_are_paired_as_scipy_would(before, after):
    rng = np.random.default_rng(before)
    old, new = (rng.dirichlet(np.full(168, 0.1), J).T for J in (before, after))
    cosines = 1 - cdist(old.T, new.T, "cosine")
    rows, columns = linear_sum_assignment(cosines, maximize=True)
    np.testing.assert_allclose(match(old, new), [rows, columns, cosines[rows, columns]])
