"""Chooses the basis. A new one is adopted only if it predicts better than what is in use."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from streamproc.arrays import Floats
from streamproc.basis import calendar
from streamproc.basis.basis import Basis
from streamproc.basis.dominance import dominant_people
from streamproc.basis.names import name_layers
from streamproc.basis.sample import Sample
from streamproc.basis.splits import Candidate, Splits
from streamproc.errors import StreamprocError
from streamproc.settings import Learning

DEFAULT_LAYERS = 4
AUTO_LAYERS = range(2, 9)
_STAYS = "The basis stays: no new one beat it by more than the noise."


@dataclass(frozen=True)
class Choice:
    """The basis to use, and what the report says about it.

    Parameters
    ----------
    basis
        The basis.
    evaluation
        The held-out gains and the verdict, if layers were learnt.
    reason
        Why this basis is used, if none were.
    set_aside
        The people whose ties were not learnt from. None if nothing was learnt from the ties.
    population_match
        For a pinned basis, how well its population's profile fits the ties.
    outlook
        The report's section on the outlook model.
    """

    basis: Basis
    evaluation: dict[str, Any] | None = None
    reason: str | None = None
    set_aside: list[str] | None = None
    population_match: dict[str, Any] | None = None
    outlook: dict[str, Any] | None = None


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
    """Learn a basis, or fall back on calendar layers or on the current one.

    Parameters
    ----------
    sample
        The ties to learn from.
    learning
        The settings.
    current
        The basis in use, if there is one.
    """
    counts = _layer_counts(learning, current)
    aside = dominant_people(sample, max(counts))
    sample = sample.without(aside)
    splits = Splits(sample, learning)
    if not splits.can_score:
        if current is not None and (current.is_calendar or learning.basis_method != "calendar"):
            return Choice(current, reason="The basis stays: too few ties recur to learn another.")
        reason = "Too few ties recur to learn from, so the four built-in calendar layers are used."
        return Choice(calendar.BUILT_IN, reason=reason)
    if learning.basis_method == "calendar":
        choice = _calendar_choice(splits, sample.population(), current)
    else:
        choice = _learnt_choice(splits, sample.population(), counts, learning, current)
    return replace(choice, set_aside=aside)


def _layer_counts(learning: Learning, current: Basis | None) -> list[int]:
    if learning.layers == "auto":
        return list(AUTO_LAYERS)
    return [learning.layers or (len(current.names) if current else DEFAULT_LAYERS)]


def _calendar_basis(population: Floats) -> Basis:
    return Basis.of(calendar.NAMES, calendar.calendar_profiles(population), population, "calendar")


def _calendar_choice(splits: Splits, population: Floats, current: Basis | None) -> Choice:
    # The profile moves a little every day, and a swap emits every tie. So it is cut only once.
    kept = current is not None and current.method == "calendar"
    basis = current if current and kept else _calendar_basis(population)
    reason = f"Calendar layers were asked for. Their held-out gain is {splits.calendar_gain():.3f}."
    return Choice(basis, reason=reason)


def _learnt_choice(
    splits: Splits, population: Floats, counts: list[int], learning: Learning, current: Basis | None
) -> Choice:
    candidates = [splits.learn(count) for count in counts]
    best = max(candidates, key=lambda candidate: candidate.gain)
    learnt = next(found for found in candidates if found.gain >= best.gain - best.spread)
    calendar_gain = splits.calendar_gain()
    current_gain = None if current is None else splits.gain(current.profiles)

    # Where nothing recurs, every learnt layer becomes the population's profile and gains 0. That
    # may well beat the calendar layers, so learnt layers must beat 0 too.
    wins = learnt.gain > max(calendar_gain, 0) + learnt.spread
    if wins or learning.basis_method == "paper":  # To ask for that method is to ask for its layers.
        predecessor = None if current is None or current.is_calendar else current
        names, profiles = name_layers(learnt.profiles, predecessor)
        basis = Basis.of(names, profiles, population, learning.basis_method)
        gain = learnt.gain
        verdict = "The learnt layers predict unseen weeks better than calendar layers do."
        if not wins:
            verdict = "The paper's layers were asked for; calendar layers predict no worse."
    else:
        basis = _calendar_basis(population)
        gain = calendar_gain
        verdict = "The four calendar layers are in use: no learnt ones were clearly better."
        if learnt.gain > calendar_gain + learnt.spread:
            verdict = (
                "The four calendar layers are in use: no learnt ones predicted unseen weeks "
                "clearly better than the population's own weekly profile."
            )

    if current is not None and current_gain is not None and gain <= current_gain + learnt.spread:
        if _was_asked_for(basis, current, learning):
            verdict = "Another number of layers, or another method, was asked for."
        else:
            basis = current
            verdict = _STAYS

    evaluation = {
        "gain": learnt.gain,
        "spread": learnt.spread,
        "calendar_gain": calendar_gain,
        "current_gain": current_gain,
        "stability": [] if basis.is_calendar else learnt.stability(basis.profiles).tolist(),
        "adopted": basis is not current and not basis.is_calendar,
        "verdict": verdict,
    }
    if learning.layers == "auto":
        evaluation["by_layers"] = [_summary(candidate) for candidate in candidates]
        evaluation["chosen_layers"] = learnt.profiles.shape[1]
    return Choice(basis, evaluation)


def _was_asked_for(new: Basis, current: Basis, learning: Learning) -> bool:
    """Whether the settings want ``new`` in place of ``current``, even if it predicts no better."""
    other_count = learning.layers != "auto" and len(new.names) != len(current.names)
    other_method = (new.method == "paper") != (current.method == "paper")
    return not new.is_calendar and (other_count or other_method)


def _summary(candidate: Candidate) -> dict[str, float]:
    return {
        "layers": candidate.profiles.shape[1],
        "gain": candidate.gain,
        "spread": candidate.spread,
        "stability": float(candidate.stability(candidate.profiles).min()),
    }
