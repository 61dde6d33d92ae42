"""Overlap beside igraph and NetworKit, and how all network tests scale.

Run it as: python -m benchmarks.graphs [--ties N] [--only libraries|scaling]
The second part takes a tenth and a hundredth of the ties.
The first part needs: pip install -r benchmarks/requirements.txt
"""

import argparse
import multiprocessing
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import polars as pl
import psutil

from streamproc.basis import Basis
from streamproc.maths.entropy import entropy, shuffled
from streamproc.measures import lists
from streamproc.network import TESTS, neighbourhoods, run_suite
from streamproc.network.algorithms.graph import Graph
from streamproc.network.algorithms.triangles import overlaps, triangles_on_ties
from streamproc.simulation import Simulation
from streamproc.workspace import PartedTable, Workspace

HUB = 100_000


def simulated_ties(count: int, hub: bool = False) -> pl.DataFrame:
    """The simulator's ties and shares, under scrambled ids, so that friends do not sort together.

    With ``hub``, some ties are rewired to give one person 100,000 neighbours, or half the ties.
    """
    ties = Simulation(ties=count).truth().drop("period_minutes", "bridge")
    if hub:
        alters = ties["b"].unique(maintain_order=True).shuffle(0).head(min(HUB, count // 2))
        spokes = ties.head(len(alters)).with_columns(a=pl.lit("hub"), b=alters)
        ties = pl.concat([spokes, ties.sample(count - len(spokes), seed=0)])
    a, b = ((pl.col(end).hash(0) % 10**15).cast(pl.String) for end in "ab")
    return ties.with_columns(a=pl.min_horizontal(a, b), b=pl.max_horizontal(a, b)).sort("a", "b")


def timed(work: Callable[[], Any], runs: int) -> tuple[float, Any]:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def exact_overlaps(graph: Graph) -> np.ndarray:
    return overlaps(graph, triangles_on_ties(graph))


def graph_of(ties: pl.DataFrame) -> Graph:
    ids = pl.concat([ties["a"], ties["b"]]).unique().sort()
    ends = ties.select(pl.col("a", "b").cast(pl.Enum(ids)).to_physical().cast(pl.Int32))
    return Graph.from_ends(ends.to_numpy(order="c", writable=True), len(ids))


def contenders(graph: Graph) -> dict[str, list[Callable[..., Any]]]:
    """For each library: how to build the graph, and how to find overlaps in it."""
    import igraph
    import networkit as nk

    ends, people = graph.ends.astype(np.int64), graph.people
    both_degrees = graph.degrees[ends].sum(axis=1)

    def from_triangles(common: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return common / (both_degrees - 2 - common)

    def igraph_overlaps(built: Any) -> np.ndarray:
        jaccard = np.array(built.similarity_jaccard(pairs=pairs, loops=False))
        return from_triangles(np.rint(jaccard * both_degrees / (1 + jaccard)))

    def networkit_graph() -> Any:
        a, b = np.ascontiguousarray(ends.T, np.uint64)
        return nk.GraphFromCoo((a, b), n=people, edgesIndexed=True)

    def networkit_overlaps(built: Any) -> np.ndarray:
        return from_triangles(np.array(nk.sparsification.TriangleEdgeScore(built).run().scores()))

    pairs = list(zip(*ends.T.tolist(), strict=True))
    return {
        "streamproc": [lambda: Graph.from_ends(graph.ends, people), exact_overlaps],
        "igraph": [lambda: igraph.Graph(people, ends), igraph_overlaps],
        "NetworKit": [networkit_graph, networkit_overlaps],
    }


def libraries(count: int, runs: int) -> None:
    graph = graph_of(simulated_ties(count))
    expected = exact_overlaps(graph)
    print(f"{count:,} ties, {graph.people:,} people. Seconds, the median of {runs}.\n")
    print("| | Build the graph | Overlap |\n|---|---|---|")
    seconds = {}
    for name, (build, overlap) in contenders(graph).items():
        building, built = timed(build, runs)
        overlapping, values = timed(lambda: overlap(built), runs)  # noqa: B023
        np.testing.assert_allclose(values, expected)
        seconds[name] = np.array([building, overlapping])
        print(f"| {name} | {building:.2f} | {overlapping:.2f} |", flush=True)
    ratios = np.minimum(seconds["igraph"], seconds["NetworKit"]) / seconds["streamproc"]
    print("| Lead over the faster |", " | ".join(f"{ratio:.1f}×" for ratio in ratios), "|\n")


def arguments(count: int, hub: bool) -> tuple[Any, ...]:
    """About 24 contacts a tie. Their timing is drawn apart from the shares, to save fitting."""
    ties, rng, H = simulated_ties(count, hub), np.random.default_rng(0), Simulation(1).profiles
    contacts = 1 + rng.lognormal(2.3, 1.3, count).astype(np.int64)
    spread = entropy(ties.select(pl.selectors.starts_with("share_")).to_numpy().astype(float))
    span = rng.integers(1, 260_000, count)
    ties = ties.with_columns(
        contacts=contacts,
        minutes=contacts,
        entropy=spread,
        entropy_nnls=(spread + rng.random(count)) / 2,
        focal_entropy=spread - 1,
        span_minutes=span,
        outlook=rng.random(count),
        rhythm_days=pl.lit(None, pl.Int64),
        active_weeks=np.minimum(contacts, 26),
        **{f"energy_{n}": contacts**2 * rng.random(count) for n in (1, 2, 3)},
        **{f"period_{n}": span / rng.geometric(0.05, count) for n in (1, 2, 3)},
    )
    population = H.mean(axis=1)
    offsets, hours, counts = shuffled(contacts, population, 0)
    ties = ties.with_columns(hours=lists(offsets, hours), hour_contacts=lists(offsets, counts))
    basis = Basis.of(Simulation.names, H, population, "file")
    return PartedTable.of(ties), neighbourhoods(graph_of(ties)), basis, Workspace()


def all_tests(count: int, hub: bool) -> str:
    """Seconds, and the peak of memory above what the arguments take."""
    run_suite(*arguments(200, hub))
    given, process, stamps = arguments(count, hub), psutil.Process(), []
    memory, done = [process.memory_info().rss], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            memory.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    run_suite(*given, progress=lambda _: stamps.append(time.perf_counter()))
    end = time.perf_counter()
    done.set()
    slowest = sorted(zip(np.diff([*stamps, end]), TESTS, strict=True), reverse=True)[:4]
    return (
        f"| {count:,} | {'yes' if hub else 'no'} | {end - start:.1f} | "
        f"{(max(memory) - memory[0]) / 1e6:,.0f} | "
        f"{', '.join(f'{name} {seconds:.1f}' for seconds, name in slowest)} |"
    )


def scaling(count: int) -> None:
    print("| Ties | Hub | All tests, s | Added memory, MB | Slowest, s |\n|---|---|---|---|---|")
    fresh = {"mp_context": multiprocessing.get_context("spawn"), "max_tasks_per_child": 1}
    with ProcessPoolExecutor(1, **fresh) as pool:
        for hub in (False, True):
            for ties in (count // 10, count):
                print(pool.submit(all_tests, ties, hub).result(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ties", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=["libraries", "scaling"])
    options = parser.parse_args()
    if options.only != "scaling":
        libraries(options.ties, options.runs)
    if options.only != "libraries":
        scaling(options.ties // 10)


if __name__ == "__main__":
    main()
