"""Whether each paper's claim holds in a report, in one word and one sentence."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

from streamproc.report.questions import QUESTIONS

Outcome = dict[str, Any]

SIGMAS = 3
"""An effect counts only if it is this many standard errors from zero."""
ROBUST = 0.03
"""The first paper's bound on the divergence that bursts cause."""


class Verdict(StrEnum):
    HOLDS = "holds"
    PARTLY = "partly holds"
    FAILS = "does not hold"
    THIN = "too thin to say"


class Finding(NamedTuple):
    key: str
    title: str
    verdict: Verdict
    sentence: str


Judgement = tuple[Verdict, str]


def findings(report: dict[str, Any]) -> list[Finding]:
    """One finding for each network test that the report holds."""
    return [
        Finding(key, question.title, *_JUDGES[key](report[key]))
        for key, question in QUESTIONS.items()
        if key in report
    ]


def weigh(effect: Outcome, notable: float) -> Verdict:
    """A claim holds if its effect is beyond the noise and not trivial, a quarter of ``notable``.

    It fails only if the data rule out a notable effect, or show the opposite one.

    >>> [weigh({"value": v, "stderr": s}, 0.1).value for v, s in [(0.2, 0.01), (0, 0.01), (0, 1)]]
    ['holds', 'does not hold', 'too thin to say']
    """
    value, noise = effect["value"], SIGMAS * effect["stderr"]
    if value > noise and value >= notable / 4:
        return Verdict.HOLDS
    return Verdict.FAILS if value + noise < notable else Verdict.THIN


def _signed(value: float, form: str) -> str:
    return format(value, form).replace("-", "−")


def _give_or_take(effect: Outcome, form: str) -> str:
    return f"{_signed(effect['value'], form)} ± {SIGMAS * effect['stderr']:{form.lstrip('+z')}}"


def _census(result: Outcome) -> Judgement:
    if not (effect := result["effect"]):
        return Verdict.THIN, "There are too few ties, or too little variety among them, to compare."
    return weigh(effect, 0.2), (
        f"{result['in_layers'][0]:.0%} of ties are monoplex, and the number of layers has a "
        f"correlation of {_give_or_take(effect, '+z.2f')} with the (log) number of contacts."
    )


def _focal(result: Outcome) -> Judgement:
    if not (effect := result["effect"]):
        return Verdict.THIN, "Too few ties have more than one contact."
    side = "lower" if effect["value"] >= 0 else "higher"
    size = _give_or_take(effect | {"value": abs(effect["value"])}, ".3f")
    return weigh(effect, 0.08), (
        f"Among ties with more than one contact, entropy is {size} {side} than with random timing."
    )


def _burstiness(result: Outcome) -> Judgement:
    cut, chance = result["active_hours_mean"], result["shuffled_mean"]
    if not cut:
        return Verdict.THIN, "Too few ties have more than one contact."
    noise = SIGMAS * cut["stderr"]
    if cut["value"] + noise < ROBUST:
        verdict = Verdict.HOLDS
    elif cut["value"] + noise < chance["value"] / 4:
        verdict = Verdict.PARTLY
    else:
        verdict = Verdict.FAILS if cut["value"] - noise > ROBUST else Verdict.THIN
    return verdict, (
        f"Ignoring bursts moves a tie's shares by {_give_or_take(cut, '.3f')} on average, against "
        f"{chance['value']:.2f} for random timing and the paper's bound of {ROBUST}."
    )


def _overlap(result: Outcome) -> Judgement:
    if not (effect := result["effect"]):
        return Verdict.THIN, "Too few ties differ in entropy and in common acquaintances."
    return weigh(effect, 0.1), (
        f"Among equally busy ties, entropy has a correlation of {_give_or_take(effect, '+z.2f')} "
        f"with the rank of overlap, over {result['ties']:,} ties."
    )


def _percolation(result: Outcome) -> Judgement:
    if not (effect := result["effect"]):
        return Verdict.THIN, "There are too few ties for a giant component to mean anything."
    verdict, lead = weigh(effect, 0.02), result["lead_over_contacts"]
    if verdict is Verdict.HOLDS and lead <= 0:
        verdict = Verdict.PARTLY
    elif lead < -SIGMAS * effect["stderr"]:
        verdict = Verdict.FAILS
    return verdict, (
        f"Over the first half of the ties added, the largest connected group has {abs(lead):.1%} "
        f"{'more' if lead >= 0 else 'less'} of the population with low entropy first than with the "
        "weakest first; against entropy dealt out at random among equally busy ties, the lead is "
        f"{_give_or_take(effect, '+z.1%')}."
    )


def _paths(result: Outcome) -> Judgement:
    if not (effect := result["effect"]):
        return Verdict.THIN, "There are too few monoplex ties to remove."
    return weigh(effect, 0.02), (
        f"Removing {result['removed']:,} monoplex ties changes path lengths by "
        f"{_give_or_take(effect, '+z.1%')}, compared with removing as many equally weak ties."
    )


def _ego_layers(result: Outcome) -> Judgement:
    if not (effect := result["effect"]):
        return Verdict.THIN, "Too few people differ in how their ties fall into layers."
    verdict, chance = weigh(effect, 0.1), result["mean_correlation_shuffled"]
    real = chance - effect["value"]
    if verdict is Verdict.HOLDS and abs(real) > abs(chance):  # Layers compete, more than by chance.
        verdict = Verdict.PARTLY
    return verdict, (
        f"Over {result['egos']:,} people, the mean correlation between layers is "
        f"{_signed(real, '+z.2f')}, against {_signed(chance, '+z.2f')} with random timing: a gap "
        f"of {_give_or_take(effect, '+z.2f')}."
    )


def _in_small_layers(result: Outcome, counted: str) -> Judgement:
    """The paper's ratio must pass 1, and also what layers dealt out at random would give."""
    if not (effect := result["effect"]):
        return Verdict.THIN, "Too few people have a small layer and acquaintances who are tied."
    verdict, ratio, permuted = weigh(effect, 0.2), result["confined"], result["permuted"]
    noise = SIGMAS * effect["stderr"] * permuted
    if verdict is Verdict.HOLDS and ratio - noise <= 1:
        verdict = Verdict.PARTLY
    return verdict, (
        f"People in someone's small layers have {ratio:.2f} times the expected ties {counted}, "
        f"where layers dealt out at random give {permuted:.2f} ± {noise:.2f}."
    )


def _link_prediction(result: Outcome) -> Judgement:
    if not (leads := result["leads"]):
        return Verdict.THIN, "Too few ties could be hidden and still be guessed from the others."
    rivals = {"random": "random ties", "period": "the longest-lasting", "count": "the busiest"}
    verdicts = [weigh(leads[rival], 0.01) for rival in rivals]
    if set(verdicts) == {Verdict.HOLDS}:
        verdict = Verdict.HOLDS
    elif Verdict.HOLDS in verdicts:
        verdict = Verdict.PARTLY
    else:
        verdict = Verdict.FAILS if Verdict.FAILS in verdicts else Verdict.THIN
    one, two, three = (f"{_give_or_take(leads[r], '+z.3f')} against {rivals[r]}" for r in rivals)
    return verdict, f"Keeping the most regular ties changes the AUC by {one}, {two} and {three}."


def _periods(result: Outcome) -> Judgement:
    rhythms = {name: found for name, found in result["rhythms"].items() if found["effect"]}
    if not rhythms:
        return Verdict.THIN, "Too few ties repeat at anything like a day or a week."
    verdicts = {weigh(found["effect"], 0.15) for found in rhythms.values()}
    verdict = next(v for v in (Verdict.HOLDS, Verdict.THIN, Verdict.FAILS) if v in verdicts)
    counts = " and ".join(
        f"{found['near']:,} repeat about every {name} (neighbouring periods suggest "
        f"{found['beside'] / 2:,.0f})"
        for name, found in rhythms.items()
    )
    return verdict, (
        f"Of {result['ties']:,} ties with a period, {counts}, while for {result['span_only']:.0%} "
        "the period is merely how long the tie lasted."
    )


_JUDGES: dict[str, Callable[[Outcome], Judgement]] = {
    "census": _census,
    "focal": _focal,
    "burstiness": _burstiness,
    "overlap": _overlap,
    "percolation": _percolation,
    "paths": _paths,
    "ego_layers": _ego_layers,
    "transitivity": lambda result: _in_small_layers(result, "to each other in that layer"),
    "embeddedness": lambda result: _in_small_layers(result, "to that person's acquaintances"),
    "link_prediction": _link_prediction,
    "periods": _periods,
}
