"""The kernels beside NetworkX, SciPy and scikit-learn."""

from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import roc_auc_score

from streamproc.maths.scores import auc
from streamproc.network import circles
from streamproc.network.algorithms import link_scores
from streamproc.network.algorithms.components import giant_sizes
from streamproc.network.algorithms.distances import path_lengths
from streamproc.network.algorithms.graph import Graph
from streamproc.network.algorithms.neighbours import has_detour
from streamproc.network.algorithms.triangles import clustering, overlaps, triangles_on_ties
from streamproc.network.claims.link_prediction import unlinked_pairs
from streamproc.network.claims.percolation import low_and_high_first
from streamproc.network.refits import divergence
from streamproc.network.sampling import EqualStrength, ascending

SHAPES = {
    "clustered": nx.powerlaw_cluster_graph(150, 3, 0.6, seed=1),
    "fragments": nx.gnm_random_graph(200, 170, seed=2),
    "dense": nx.gnp_random_graph(25, 0.7, seed=3),
    "hub": nx.compose(nx.star_graph(300), nx.gnm_random_graph(400, 300, seed=4)),
    "chain": nx.path_graph(90),
}


@pytest.fixture(params=SHAPES)
def both(request):
    reference = SHAPES[request.param]
    ends = np.array(sorted(map(sorted, reference.edges)), np.int32)
    return Graph.from_ends(ends, len(reference)), reference


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def with_ties(graph, chosen):
    reference = nx.empty_graph(graph.people)
    reference.add_edges_from(graph.ends[chosen].tolist())
    return reference


def test_overlap(both):
    graph, reference = both
    expected = []
    for a, b in graph.ends.tolist():
        others = (set(reference[a]) | set(reference[b])) - {a, b}
        expected.append(len(nx.common_neighbors(reference, a, b)) / (len(others) or np.nan))
    np.testing.assert_allclose(overlaps(graph, triangles_on_ties(graph)), expected)


def test_clustering(both):
    graph, reference = both
    found = nx.clustering(reference)
    expected = [found[p] if reference.degree[p] > 1 else np.nan for p in range(graph.people)]
    np.testing.assert_allclose(clustering(graph, triangles_on_ties(graph)), expected)


def test_giant_component(both, rng):
    graph, _ = both
    order = rng.permutation(len(graph.ends)).astype(np.int32)
    stages = (with_ties(graph, order[: step * len(order) // 100]) for step in range(101))
    expected = [max(map(len, nx.connected_components(stage))) for stage in stages]
    assert giant_sizes(graph, order).tolist() == expected


def test_percolation_goes_low_first_and_then_high_first(both, rng):
    graph, _ = both
    key = rng.permutation(len(graph.ends))
    low, high = low_and_high_first(graph, [key], rng.permutation(len(key)))
    assert low.tolist() == giant_sizes(graph, np.argsort(key)).tolist()
    assert high.tolist() == giant_sizes(graph, np.argsort(-key)).tolist()


def test_path_lengths(both, rng):
    graph, reference = both
    sources = rng.permutation(graph.people)[:130].astype(np.int32)
    searches = (nx.single_source_shortest_path_length(reference, int(s)) for s in sources)
    expected = Counter(hops for found in searches for hops in found.values() if hops)
    assert {hops: n for hops, n in enumerate(path_lengths(graph, sources)) if n} == expected


def test_detours(both):
    graph, reference = both
    expected = [
        b
        in nx.single_source_shortest_path_length(nx.restricted_view(reference, [], [(a, b)]), a, 3)
        for a, b in graph.ends.tolist()
    ]
    assert has_detour(graph).tolist() == expected


def test_adamic_adar_and_katz_in_every_thinned_graph(both, rng):
    graph, _ = both
    masked = rng.random(len(graph.ends)) < 0.2
    orders = [rng.permutation(len(masked)).astype(np.int32) for _ in range(2)]
    pairs = np.vstack([graph.ends[masked], unlinked_pairs(graph, rng)[::10]])
    adamic_adar, katz = link_scores.scores(
        graph, pairs, link_scores.thinning_levels(orders, masked)
    )
    for by, order in enumerate(orders):
        heaviest = order[~masked[order]][::-1]
        for at, kept in enumerate(link_scores.KEPT):
            thinned = with_ties(graph, heaviest[: round(kept * len(heaviest))])
            expected = [score for *_, score in nx.adamic_adar_index(thinned, pairs.tolist())]
            np.testing.assert_allclose(adamic_adar[by, at], expected, atol=1e-9)
            A = 0.05 * nx.to_scipy_sparse_array(thinned)
            walks = (A + A @ A + A @ A @ A).toarray()
            np.testing.assert_allclose(katz[by, at], walks[*pairs.T], atol=1e-9)


def test_unlinked_pairs_have_no_tie_and_are_all_there_if_few(both, rng):
    graph, reference = both
    pairs = {tuple(pair) for pair in unlinked_pairs(graph, rng).tolist()}
    possible = {tuple(sorted(pair)) for pair in nx.non_edges(reference)}
    assert pairs <= possible
    assert pairs == possible or 4000 < len(pairs) <= 5000 < len(possible)


def test_auc_with_equal_scores(rng):
    positive, negative = rng.poisson(1.5, 300) / 3, rng.poisson(0.7, 500) / 3
    expected = roc_auc_score([1] * 300 + [0] * 500, [*positive, *negative])
    assert auc(positive, negative) == pytest.approx(expected)


def test_divergence(rng):
    p, q = rng.dirichlet([0.05] * 4, (2, 200))
    np.testing.assert_allclose(divergence(p, q), jensenshannon(p, q, 2, axis=1) ** 2, atol=1e-12)


def test_observed_triangles(both, rng):
    graph, reference = both
    people = np.flatnonzero(graph.degrees >= 2).astype(np.int32)
    memberships = rng.integers(1, 4, len(graph.ends)).astype(np.uint8)
    around = circles.Circles.around(graph, people)
    found = circles.tally(around, np.zeros((2, len(around.egos) + 1)), memberships, 2)
    for j in range(2):
        layer = with_ties(graph, memberships >> j & 1 == 1)
        closed, embedded = found.counts[:, circles.OBSERVED, j]
        for at, ego in enumerate(people.tolist()):
            assert found.alters[j, at] == layer.degree[ego]
            assert closed[at] == 2 * nx.triangles(layer, ego)
            assert embedded[at] == sum(
                len(nx.common_neighbors(reference, ego, a)) for a in layer[ego]
            )


def test_expected_triangles_are_those_of_weighted_draws_without_replacement(rng, monkeypatch):
    monkeypatch.setattr(circles, "DRAWS", 4000)
    reference = nx.gnp_random_graph(9, 0.5, seed=5)
    reference.add_edges_from((0, alter) for alter in range(1, 9))
    graph = Graph.from_ends(np.array(sorted(map(sorted, reference.edges)), np.int32), 9)
    weights = np.log([2, 2, 3, 2, 400, 9, 2, 5000])
    around = circles.Circles.around(graph, np.array([0], np.int32))
    draws = [1 + rng.choice(8, 3, False, weights / weights.sum()) for _ in range(4000)]
    closed = [2 * sum(reference.has_edge(*pair) for pair in combinations(d, 2)) for d in draws]
    embedded = [sum(reference.degree[alter] - 1 for alter in d) for d in draws]
    found = circles.expected_counts(around, weights, rng)[:, 3]
    np.testing.assert_allclose(found, [np.mean(closed), np.mean(embedded)], rtol=0.04)


def test_equal_keys_are_ordered_at_random(rng):
    keys = np.repeat([0.5, -0.0, 3e9], 1000)
    order = ascending(keys, rng.permutation(3000))
    assert (np.diff(keys[order]) >= 0).all()
    assert abs(np.corrcoef(order[:1000], np.arange(1000))[0, 1]) < 0.1


def test_peers_trade_only_with_ties_of_their_strength(rng):
    contacts = rng.integers(1, 21, 2000)
    source = EqualStrength(contacts).permute(np.arange(2000), rng)
    assert (contacts[source] == contacts).all()
    assert sorted(source) == list(range(2000))
    assert (source != np.arange(2000)).mean() > 0.9
