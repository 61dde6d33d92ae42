"""Each kernel against its literal version."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamproc.maths.contacts import Contacts
from streamproc.maths.entropy import ChanceEntropy, entropy, shuffled
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories
from streamproc.maths.kernels import each
from streamproc.maths.shares import bic_shares, nnls_shares
from streamproc.maths.spectrum import largest_peaks
from streamproc.zones import local_hours
from tests import reference
from tests.compare import sparse

seeds = st.integers(0, 2**32 - 1)
seconds = st.integers(1_700_000_000, 1_740_000_000)


def histories(ties):
    packed = sorted(n << 32 | int(time) for n, tie in enumerate(ties) for time in tie)
    return Contacts.unpack(np.array(packed, np.int64), len(ties))


def rows(found):
    return [row.tolist() for row in np.split(found.times, found.offsets[1:-1])]


def dense(histograms):
    x = np.zeros((len(histograms.offsets) - 1, 168), np.int64)
    x[np.repeat(np.arange(len(x)), np.diff(histograms.offsets)), histograms.hours] = (
        histograms.counts
    )
    return x


def random_basis(rng, J):
    H = np.maximum(rng.dirichlet(np.full(168, rng.choice([0.05, 0.5, 5])), J).T, 1e-12)
    return H / H.sum(axis=0)


def random_ties(rng, H, count):
    mixes = rng.dirichlet(np.full(H.shape[1], 0.5), count) @ H.T
    sizes = np.exp(rng.uniform(0, 8, count)).astype(int)
    return rng.multinomial(sizes, 0.98 * mixes + 0.02 / 168)


@given(st.lists(st.lists(st.integers(0, 300)), min_size=1), st.integers(0, 20))
def test_merging_drops_contacts_close_to_the_one_before(ties, gap):
    expected = [reference.merge_within(tie, gap) for tie in ties]
    assert rows(histories(ties).merge_within(gap)) == expected


@given(st.lists(st.tuples(st.lists(st.integers(0, 50)), st.lists(st.integers(0, 50))), min_size=1))
def test_a_history_is_a_set(pairs):
    left, right = zip(*pairs, strict=True)
    assert rows(histories(left).union(histories(right))) == [sorted({*a, *b}) for a, b in pairs]
    is_new, _ = histories(left).news_to(histories(right))
    assert rows(histories(left).where(is_new)) == [sorted({*a} - {*b}) for a, b in pairs]


@given(
    st.lists(st.lists(seconds, unique=True), min_size=1, max_size=5),
    st.sampled_from(
        ["UTC", "Europe/Helsinki", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe"]
    ),
)
def test_histograms_follow_the_local_clock(ties, zone):
    found = histories(ties)
    x = dense(Histograms.of(Histories(found.offsets, local_hours(found.times, zone))))
    np.testing.assert_array_equal(x, [reference.histogram(tie, zone) for tie in ties])


@pytest.mark.parametrize(("J", "ties"), [(2, 20), (4, 10), (8, 1)])
@settings(max_examples=15)
@given(seeds)
def test_bic_shares_are_the_optimum_over_all_subsets(J, ties, seed):
    rng = np.random.default_rng(seed)
    H = random_basis(rng, J)
    x = random_ties(rng, H, ties)
    found, expected = (
        bic_shares(sparse(x), H),
        [reference.bic_shares(t, H) for t in x],
    )
    np.testing.assert_array_equal(found > 0, np.array(expected) > 0)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@settings(max_examples=30)
@given(seeds, st.sampled_from([2, 4, 8]))
def test_bic_shares_are_stationary_even_for_huge_and_tiny_ties(seed, J):
    rng = np.random.default_rng(seed)
    H = random_basis(rng, J)
    x = random_ties(rng, H, 300) * rng.choice([1, 1, 7, 10_000], (300, 1))
    shares = bic_shares(sparse(x), H)
    gradient = (x / (shares @ H.T)) @ H / x.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(gradient[shares > 0], 1, atol=1e-4)
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_of_equal_layers_the_earlier_wins():
    H = random_basis(np.random.default_rng(0), 2)[:, [0, 1, 0, 1]]
    shares = bic_shares(sparse(random_ties(np.random.default_rng(1), H, 200)), H)
    assert not shares[:, 2:].any()
    assert (shares[:, :2] > 0).all(axis=1).any()


@given(seeds, st.sampled_from([2, 4, 8]))
def test_nnls_shares_match_scipy(seed, J):
    rng = np.random.default_rng(seed)
    H = random_basis(rng, J)
    x = random_ties(rng, H, 20)
    expected = [reference.nnls_shares(tie, H) for tie in x]
    np.testing.assert_allclose(nnls_shares(sparse(x), H), expected, atol=1e-8)


def test_shuffled_ties_keep_their_size_and_follow_the_profile():
    rng = np.random.default_rng(0)
    profile, totals = rng.dirichlet(np.ones(168)), rng.integers(1, 400, 3000)
    drawn = shuffled(totals, profile, seed=1)
    np.testing.assert_array_equal(drawn.totals(), totals)
    np.testing.assert_allclose(drawn.pooled() / totals.sum(), profile, atol=1e-3)


def test_chance_entropy_is_the_mean_over_shuffled_ties_whatever_was_asked_before():
    rng = np.random.default_rng(3)
    H = random_basis(rng, 4)
    population, w = H.mean(axis=1), np.array([1, 3, 20, 100, 3000])
    means = [entropy(bic_shares(sparse(rng.multinomial(n, population, 5000)), H)).mean() for n in w]
    at_once, singly = ChanceEntropy(H, population), ChanceEntropy(H, population)
    np.testing.assert_allclose(at_once(w), means, atol=0.03)
    np.testing.assert_array_equal(at_once(w), [singly(w[i : i + 1])[0] for i in range(len(w))])


@settings(max_examples=200)
@given(
    seeds,
    st.sampled_from([1, 2, 3, 5, 30, 300, 1024, 1025, 5000]),
    st.sampled_from([2, 9, 70, 513, 5000, 60_000]),
    st.sampled_from([1, 3, 10]),
    st.sampled_from([1.0, 10.0, 60.0, 1440.0]),
)
def test_peaks_match_a_literal_fft(seed, m, span, n, sigma):
    minutes = np.unique(np.random.default_rng(seed).integers(0, span, m)) + 28_000_000
    found = largest_peaks(histories([minutes]), n, sigma)
    expected = reference.peaks(minutes, n, sigma)
    expected += [(0.0, 0)] * (n - len(expected))
    np.testing.assert_allclose(found.energy[0], [e for e, _ in expected], rtol=1e-6)
    assert found.cycles[0].tolist() == [k for _, k in expected]


def test_a_contact_in_every_minute_has_no_peak():
    assert not largest_peaks(histories([np.arange(500), np.arange(50_000)]), 3, 10.0).energy.any()


def test_bursts_and_rhythms_lose_no_peak_where_the_scan_takes_its_short_cut():
    rng, ties = np.random.default_rng(0), []
    for m in rng.integers(4, 80, 300):
        period = rng.choice([1, 45, 200, 1440])
        starts = rng.integers(0, 20_000 // period, m) * period
        ties.append(np.unique(np.repeat(starts, 3) + rng.integers(0, rng.integers(1, 9), 3 * m)))
    found = largest_peaks(histories(ties), 3, 10.0)
    expected = np.array([reference.peaks(tie, 3, 10.0) for tie in ties])
    np.testing.assert_allclose(found.energy, expected[..., 0], rtol=1e-6)
    np.testing.assert_array_equal(found.cycles, expected[..., 1])


def test_jobs_may_start_jobs_of_their_own():
    assert each(lambda n: sum(each(abs, range(-n, 0))), range(9)) == [
        0,
        1,
        3,
        6,
        10,
        15,
        21,
        28,
        36,
    ]
