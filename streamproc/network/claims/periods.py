"""At what frequencies do ties' spectra peak? (Shinkuma et al., section 6)"""

import math
from collections.abc import Sequence
from itertools import pairwise

import msgspec
import numpy as np
from numpy.random import Generator

from streamproc.arrays import Floats
from streamproc.maths.spectrum import LEAST_CYCLES
from streamproc.network import charts
from streamproc.network.coverage import Needs
from streamproc.network.declaration import NetworkTest
from streamproc.network.effects import MIN_SAMPLE, Effect
from streamproc.network.evidence import Evidence
from streamproc.network.verdicts import Judgement, Verdict, weigh

EDGES = -np.log10(1440 * 7 ** (np.arange(45.5, -30, -1) / 8))
"""The bins' edges, as log10 of cycles a minute. A day and a week each lie in the middle of one."""
TESTED_MINUTES = {"day": 1440, "week": 10_080}
BAND = 0.07
"""A period is near another if their logarithms differ by no more than this."""
AXIS_MINUTES = {"hour": 60, "6 hours": 360, **TESTED_MINUTES, "month": 43_830, "year": 525_960}


class Concentration(msgspec.Struct):
    """Strongest peaks near one period, and in the equally wide band on each side of it."""

    near: int
    beside: int
    effect: Effect | None


class Habit(msgspec.Struct):
    """How many ties keep a rhythm of this many days, by their ``rhythm_days``."""

    days: int
    ties: int


class Periods(msgspec.Struct):
    """Where ties' spectra peak, and how many ties keep a rhythm."""

    log10_frequency_edges: list[float]
    peaks: list[list[int]]
    """The ties in each bin, for their first, second and third peaks."""
    ties: int
    """Those with a peak."""
    span_only: float | None
    """The share of them whose strongest peak is at the tie's whole span."""
    rhythms: dict[str, Concentration]
    """The paper's test of spectral peaks, for a ``day`` and a ``week``."""
    habits: list[Habit] | None = None


def compute(evidence: Evidence, rng: Generator) -> Periods:
    network = evidence.network
    strongest = network["period_1"]
    cycles = np.rint(network["span_minutes"] / strongest)
    with_peak = int(np.isfinite(strongest).sum())
    rhythms = network["rhythm_days"]
    periods, counts = np.unique(rhythms[rhythms > 0], return_counts=True)
    return Periods(
        log10_frequency_edges=EDGES.tolist(),
        peaks=[_distribution(network[f"period_{rank}"]) for rank in (1, 2, 3)],
        ties=with_peak,
        span_only=(cycles == 1).sum() / (with_peak or np.nan),
        rhythms={
            name: _concentration(strongest[cycles >= LEAST_CYCLES], minutes)
            for name, minutes in TESTED_MINUTES.items()
        },
        habits=[Habit(int(days), int(ties)) for days, ties in zip(periods, counts, strict=True)],
    )


def _distribution(minutes: Floats) -> list[int]:
    counts, _ = np.histogram(-np.log10(minutes[np.isfinite(minutes)]), EDGES)
    return [int(count) for count in counts]


def _concentration(minutes: Floats, centre: int) -> Concentration:
    distances = np.abs(np.log(minutes / centre))
    near = int((distances <= BAND).sum())
    around = int((distances <= 3 * BAND).sum())
    effect = None
    if around >= MIN_SAMPLE:
        # With no concentration, a third of the peaks in the three bands are in the middle one.
        effect = Effect(value=near / around - 1 / 3, stderr=math.sqrt(2 / 9 / around))
    return Concentration(near=near, beside=around - near, effect=effect)


def judge(result: Periods) -> Judgement:
    verdicts = set()
    counts = []
    for name, found in result.rhythms.items():
        if found.effect is not None:
            verdicts.add(weigh(found.effect, notable=0.15))
            counts.append(
                f"{found.near:,} have it at about a {name} (neighbouring periods suggest "
                f"{found.beside / 2:,.0f})"
            )
    if not verdicts:
        reason = "Too few ties have their strongest spectral peak near a day or a week."
        return Judgement(Verdict.THIN, reason + _count_habits(result))
    best = next(v for v in (Verdict.HOLDS, Verdict.THIN, Verdict.FAILS) if v in verdicts)
    return Judgement(
        best,
        f"Of {result.ties:,} ties with a strongest spectral peak, {' and '.join(counts)}, while "
        f"for {result.span_only:.0%} its period is merely how long the tie lasted."
        + _count_habits(result),
    )


def _count_habits(result: Periods) -> str:
    if result.habits is None:
        return ""
    ties = {habit.days: habit.ties for habit in result.habits}
    daily = ties.pop(1, 0)
    weekly = ties.pop(7, 0)
    return (
        f" Ties that keep a rhythm beyond chance: {daily:,} daily, {weekly:,} weekly and "
        f"{sum(ties.values()):,} of another length."
    )


def draw(result: Periods, layer_names: Sequence[str]) -> dict[str, charts.Chart]:
    minutes = [10 ** -((low + high) / 2) for low, high in pairwise(result.log10_frequency_edges)]
    used = [at for at, counts in enumerate(zip(*result.peaks, strict=True)) if any(counts)]
    shown = range(min(used, default=0), max(used, default=-1) + 1)
    lines = [
        charts.line(
            f"{rank} peak",
            [(minutes[at], result.peaks[style][at]) for at in shown],
            style,
            hoverinfo="y+name",
            yhoverformat=",",
        )
        for style, rank in enumerate(("strongest", "second", "third"))
    ]
    x = charts.axis(
        "Period", type="log", tickvals=list(AXIS_MINUTES.values()), ticktext=list(AXIS_MINUTES)
    )
    y = charts.count_axis("Ties", largest=max(map(max, result.peaks)))
    habits = {
        "every day" if habit.days == 1 else f"every {habit.days} days": habit.ties
        for habit in result.habits or []
    }
    return {
        "peaks": charts.chart("The spectral peaks of ties", lines, x, y),
        "habits": charts.chart(
            "Ties that keep a rhythm",
            [charts.bars("ties", habits, 0)],
            charts.count_axis("Ties", largest=max(habits.values(), default=0)),
            charts.names_axis(),
        ),
    }


TEST = NetworkTest(
    name="periods",
    question="Do ties' spectra peak at a day or a week?",
    claim="The second paper finds that ties' strongest spectral peaks gather at a day and a week "
    "in office e-mail, at a day in family texts, and nowhere on a student network.",
    chart_guide="A spectral peak is not a habit: sleeping at night is enough for a spike at a "
    "day, and long periods mostly reflect how long ties lasted. A tie counts as keeping a rhythm "
    "only if chance would match it less than once in a hundred times.",
    needs=Needs.SAMPLE,
    result=Periods,
    compute=compute,
    judge=judge,
    draw=draw,
)
