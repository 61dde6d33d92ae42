"""Learn a basis, and adopt it only if it predicts better than what is in use."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamproc.arrays import Floats, Ints, Mask
from streamproc.basis import calendar, orthogonal, recurrent
from streamproc.basis.basis import Basis
from streamproc.basis.gain import HeldOut
from streamproc.basis.names import match, name_layers
from streamproc.errors import StreamprocError
from streamproc.maths.histogram import Histograms
from streamproc.maths.histories import Histories
from streamproc.maths.kernels import each, in_parallel
from streamproc.settings import Learning

DEFAULT_LAYERS = 4
SPLITS = 5
MOST_TIES = 500_000
LEAST_SCORED = 10  # With fewer ties to score in a split, a gain means nothing.


class Sample(NamedTuple):
    """The ties to learn from."""

    active: Histories  # Each tie's distinct `local_hours`.
    histograms: Histograms


@dataclass(frozen=True)
class Choice:
    """The basis to use, and the figures behind it: ``evaluation`` in the report."""

    basis: Basis
    evaluation: dict[str, Any] | None


class Gains(NamedTuple):
    """Held-out gains, as means over the splits."""

    gain: float  # Of the learnt layers.
    spread: float
    calendar_gain: float
    current_gain: float | None

    @property
    def learnt_wins(self) -> bool:
        """Where nothing recurs, all learnt layers become the population's profile. They would beat
        the calendar's with a gain of 0, so they must beat that too."""
        return self.gain > max(self.calendar_gain, 0) + self.spread


def pinned_basis(learning: Learning) -> Basis | None:
    """The basis that ``--basis`` gives. Settings that ask for another one are refused."""
    given = learning.basis
    if given is None:
        return None
    basis = Basis.load(given) if isinstance(given, Path) else Basis.from_json(given.to_json())
    if learning.layers not in (None, len(basis.names)):
        raise StreamprocError(
            f"--basis has {len(basis.names)} layers, and --layers asks for {learning.layers}. "
            "A basis that is given is not learnt again, so leave out one of the two."
        )
    if learning.basis_method not in (Learning().basis_method, basis.method):
        raise StreamprocError(
            f"--basis gives the layers, and --basis-method {learning.basis_method} asks for "
            "others. Leave out one of the two."
        )
    return basis


def choose_basis(sample: Sample, learning: Learning, current: Basis | None = None) -> Choice:
    """A learnt basis must beat the calendar layers, and ``current``, by more than its spread."""
    ties = len(sample.active.offsets) - 1
    halves = np.random.default_rng(learning.seed).integers(0, 1 << SPLITS, ties)
    training = [halves >> split & 1 == 1 for split in range(SPLITS)]
    held_out = each(lambda half: HeldOut.split(sample.active, half, learning.seed), training)
    if min(len(half.odd.offsets) - 1 for half in held_out) < LEAST_SCORED:
        return Choice(current or calendar.BUILT_IN, None)

    def gains_of(profiles: Sequence[Floats]) -> Floats:
        return np.array(each(lambda n: held_out[n].gain(profiles[n]), range(SPLITS)))

    subsets = [np.ones(ties, bool), *training, *(~half for half in training)]
    whole, *by_half = _learn(sample, halves, subsets, learning)
    learnt = gains_of(by_half)
    gains = Gains(
        float(learnt.mean()),
        float(learnt.std(ddof=1)),
        float(gains_of([calendar.calendar_profiles(h.population) for h in held_out]).mean()),
        None if current is None else float(gains_of([current.profiles] * SPLITS).mean()),
    )
    population = sample.histograms.pooled().astype(np.float64) + 1e-6
    basis, verdict = _gate(whole, population, gains, learning.basis_method, current)
    stability = [_stability(basis.profiles, *by_half[n::SPLITS]) for n in range(SPLITS)]
    evaluation = {
        "stability": [] if basis.is_calendar else np.mean(stability, axis=0).tolist(),
        "adopted": basis is not current and not basis.is_calendar,
        "verdict": verdict,
    }
    return Choice(basis, gains._asdict() | evaluation)


def _gate(
    H: Floats, population: Floats, gains: Gains, method: str, current: Basis | None
) -> tuple[Basis, str]:
    """The basis to use, and why."""
    predecessor = None if current is None or current.is_calendar else current
    if gains.learnt_wins or method == "paper":  # To ask for that method is to ask for its layers.
        basis, gain = Basis.of(*name_layers(H, predecessor), population, method), gains.gain
        verdict = "The learnt layers predict unseen weeks better than calendar layers do."
        if not gains.learnt_wins:
            verdict = "The paper's layers were asked for; calendar layers predict no worse."
    else:
        profiles, gain = calendar.calendar_profiles(population), gains.calendar_gain
        basis = Basis.of(calendar.NAMES, profiles, population, "calendar")
        verdict = "Calendar layers are in use: no learnt ones were clearly better."
    if current is None or gains.current_gain is None or gain > gains.current_gain + gains.spread:
        return basis, verdict
    if not basis.is_calendar and (
        len(basis.names) != len(current.names) or (method == "paper") != (current.method == "paper")
    ):
        return basis, "Another number of layers, or another method, was asked for."
    return current, "The basis stays: no new one beat it by more than the noise."


def _learn(sample: Sample, halves: Ints, subsets: list[Mask], learning: Learning) -> list[Floats]:
    """The layers of each subset of the ties. The first subset is all of them."""
    J, seed = learning.layers or DEFAULT_LAYERS, learning.seed
    if learning.basis_method == "paper":  # The halves only judge it, and get fewer restarts.
        most = learning.restarts or orthogonal.RESTARTS
        whole = orthogonal.fit(sample.histograms, J, most, seed)
        few = min(most, orthogonal.LANES)
        return [
            whole,
            *each(
                lambda ties: orthogonal.fit(sample.histograms.select(ties), J, few, seed),
                subsets[1:],
            ),
        ]

    # C is a sum over ties, so one pass gives it for both halves of every split.
    parts = in_parallel(
        lambda a, b: recurrent.cross_week(sample.active.between(a, b), halves[a:b], 1 << SPLITS),
        len(halves),
        grain=50_000,
    )
    C, restarts = np.sum(parts, axis=0), learning.restarts or recurrent.RESTARTS
    cells = [np.flatnonzero(np.bincount(halves[ties])) for ties in subsets]
    return each(lambda own: recurrent.fit(C[own].sum(axis=0), J, restarts, seed), cells)


def _stability(H: Floats, one: Floats, other: Floats) -> Floats:
    """For each layer of ``H``, the cosine between its counterparts in two halves' bases."""
    _, _, between = match(one, other)
    layers, counterparts, _ = match(H, one)
    stability = np.zeros(H.shape[1])
    stability[layers] = between[counterparts]
    return stability
