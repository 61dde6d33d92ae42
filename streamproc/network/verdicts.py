"""Whether a paper's claim holds."""

from enum import StrEnum
from typing import NamedTuple

from streamproc.network.effects import Effect


class Verdict(StrEnum):
    """The answer to a test's question, as pages show it."""

    HOLDS = "holds"
    PARTLY = "partly holds"
    FAILS = "does not hold"
    THIN = "too thin to say"
    WITHHELD = "cannot tell"
    """The test needs more of the graph than the log shows."""


class Judgement(NamedTuple):
    """A verdict, and a sentence with the figures or the reason behind it."""

    verdict: Verdict
    sentence: str


def weigh(effect: Effect, notable: float) -> Verdict:
    """A claim holds if its effect is beyond chance, and at least a quarter of the notable size.

    It fails only if the data rule out a notable effect, or show the opposite one.

    >>> [weigh(Effect(*found), 0.1).value for found in [(0.2, 0.01), (0, 0.01), (0, 1)]]
    ['holds', 'does not hold', 'too thin to say']
    """
    if effect.value > effect.margin and effect.value >= notable / 4:
        return Verdict.HOLDS
    return Verdict.FAILS if effect.value + effect.margin < notable else Verdict.THIN
