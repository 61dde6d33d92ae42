"""What rhythm and outlook together cost a tie of the simulated workload, in CPU time.

Run it as: python -m benchmarks.rhythm_and_outlook_cost [TIES]
"""

import statistics
import sys
import time
from collections.abc import Callable

import polars as pl

from benchmarks.common import row
from streamproc.basis import BUILT_IN, Basis
from streamproc.measures import Inputs, Measure
from streamproc.measures.outlook import outlook, outlook_curve
from streamproc.measures.rhythm import rhythm
from streamproc.settings import Model
from streamproc.simulation import Simulation
from streamproc.ties.stored import Ties
from streamproc.ties.table import describe
from tests.outlook.real_logs import by_tie


def cpu_seconds(work: Callable[[], object]) -> float:
    """The median of seven runs, summed over all threads."""
    times = []
    for _ in range(7):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return statistics.median(times)


def main(count: int) -> None:
    simulation = Simulation(count, seed=7)
    keys, seconds = by_tie(pl.concat(simulation.contacts()))
    model = Model(timezone="UTC")
    basis = Basis.of(simulation.names, simulation.profiles, BUILT_IN.population, "file")
    ties = Ties.of(keys, seconds, model)
    table = describe(ties, model, basis)
    # It caches the local hours and the shares, which the layers need in any case.
    inputs = Inputs(ties.counted, ties.peaks, model, basis)

    def columns_of(measure: Measure) -> list[object]:
        values = measure.compute(inputs)
        return [column.arrays(values[column.name], basis.names) for column in measure.columns]

    date = int(seconds.times.max())
    costs = {
        "Rhythm": cpu_seconds(lambda: columns_of(rhythm)),
        "Outlook curve": cpu_seconds(lambda: columns_of(outlook_curve)),
        "Outlook at a date": cpu_seconds(lambda: outlook.compute(table, date)),
    }
    for name, cost in (costs | {"Together": sum(costs.values())}).items():
        row(name, f"{cost / len(keys) * 1e6:.2f} µs a tie")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
