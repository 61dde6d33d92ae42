"""At what frequencies do ties' spectra peak? (Shinkuma et al., section 6)"""

import math

import numpy as np

from streamproc.arrays import Floats
from streamproc.maths.spectrum import LEAST_CYCLES
from streamproc.network.multiplex import Multiplex
from streamproc.network.summary import FEWEST, Effect, Outcome

EDGES = -np.log10(1440 * 7 ** (np.arange(45.5, -30, -1) / 8))
"""Of the bins, as log10 of cycles per minute. A day and a week each lie in the middle of one."""
RHYTHMS = {"day": 1440, "week": 10_080}
BAND = 0.07
"""A period is near another if their logarithms differ by no more than this."""


def periods(network: Multiplex) -> Outcome:
    first, spans = network["period_1"], network["span_minutes"]
    cycles = np.rint(spans / first)
    peaked = int(np.isfinite(first).sum())
    return {
        "log10_frequency_edges": EDGES,
        "peaks": [_distribution(network[f"period_{rank}"]) for rank in (1, 2, 3)],
        "ties": peaked,
        "span_only": (cycles == 1).sum() / (peaked or np.nan),
        "rhythms": {
            name: _concentration(first[cycles >= LEAST_CYCLES], minutes)
            for name, minutes in RHYTHMS.items()
        },
    }


def _distribution(minutes: Floats) -> list[int]:
    counts, _ = np.histogram(-np.log10(minutes[np.isfinite(minutes)]), EDGES)
    return [int(count) for count in counts]


def _concentration(minutes: Floats, rhythm: int) -> Outcome:
    """Count periods near the rhythm, and in the equally wide band on each side of it."""
    distances = np.abs(np.log(minutes / rhythm))
    near, around = int((distances <= BAND).sum()), int((distances <= 3 * BAND).sum())
    effect = None
    if around >= FEWEST:  # With no concentration, each of them is near with a chance of a third.
        effect = Effect(value=near / around - 1 / 3, stderr=math.sqrt(2 / 9 / around))
    return {"near": near, "beside": around - near, "effect": effect}
