"""The kernels beside per-tie SciPy and a literal FFT, and `analyze` beside those.

Run it as: python -m benchmarks.kernels
"""

import os
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from benchmarks.common import STREAMPROC, median, row, run, scratch, simulate, timed
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories
from streamproc.maths.shares import bic_shares
from streamproc.maths.spectrum import largest_peaks
from streamproc.simulation import Simulation
from streamproc.ties.gather import Gatherer, keyed
from streamproc.zones import local_hours
from tests import reference

SAMPLE = 400  # Ties on which the slow loops are timed.


def gathered(simulation: Simulation) -> tuple[Histories, Histograms, csr_array]:
    gatherer = Gatherer()
    for contacts in simulation.contacts():
        gatherer.add(keyed(contacts))
    ((_, seconds),) = gatherer.parts(10**9, 10**9)
    x = Histograms.of(Histories(seconds.offsets, local_hours(seconds.times, "UTC")))
    return seconds, x, csr_array((x.counts, x.hours, x.offsets), (len(x.offsets) - 1, 168))


def pin(cores: set[int]) -> None:
    """Keep every thread of this process on these cores."""
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), cores)


def against_the_loops() -> float:
    """Returns the seconds that the two loops take for one tie."""
    simulation = Simulation(100_000, seed=7)
    (seconds, x, matrix), H = gathered(simulation), simulation.profiles
    minutes, ties = seconds.distinct(seconds.times // 60), matrix.shape[0]
    sample = np.random.default_rng(0).choice(ties, SAMPLE, replace=False).tolist()
    dense, lists = matrix[sample].toarray(), [minutes.between(n, n + 1).times for n in sample]

    def scipy_loop() -> list[np.ndarray]:  # Its loosest tolerance that gives shares to 1e-4.
        return [reference.bic_shares(tie, H, tolerance=1e-10) for tie in dense]

    def fft_loop() -> list[float]:
        return [sum(energy for energy, _ in reference.peaks(tie, 1, 10)) for tie in lists]

    np.testing.assert_allclose(bic_shares(x, H)[sample], scipy_loop(), atol=1e-4)
    np.testing.assert_allclose(largest_peaks(minutes, 1, 10.0).energy[sample, 0], fft_loop(), 1e-8)
    everywhere = os.sched_getaffinity(0)
    pin({min(everywhere)})
    scipy, fft = timed(scipy_loop) / SAMPLE, timed(fft_loop) / SAMPLE
    for name, slow, work in [
        ("Shares, one core", scipy, lambda: bic_shares(x, H)),
        ("Regularity, one core", fft, lambda: largest_peaks(minutes, 1, 10.0)),
        ("The same with three peaks", fft, lambda: largest_peaks(minutes, 3, 10.0)),
    ]:
        fast = timed(work, 5) / ties
        row(name, f"{fast * 1e6:.1f} µs a tie", f"{slow * 1e3:.1f} ms", f"{slow / fast:,.0f}×")
    pin(everywhere)
    return scipy + fft


def whole_command(loops: float) -> None:
    with scratch() as folder:
        written = simulate(folder / "log.csv", 300_000)
        command = *STREAMPROC, "analyze", folder / "log.csv", "--timezone", "UTC", "--skip-tests"
        for name, flags in ("learning the basis", []), ("with --basis", ["--basis", written.basis]):
            cost = median([run(*command, *flags, "--out", folder / "out") for _ in range(3)])
            slow = loops * len(pl.read_parquet(folder / "out/ties.parquet"))
            figures = f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB", f"{slow:,.0f} s"
            row(f"analyze --skip-tests, {name}", *figures, f"{slow / cost.seconds:,.0f}×")


def main() -> None:
    whole_command(against_the_loops())


if __name__ == "__main__":
    main()
