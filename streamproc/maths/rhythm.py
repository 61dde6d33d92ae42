"""Whether a tie's conversations start at the same time in cycle after cycle, beyond chance.

Time is cut into cycles of one of the `PERIODS`. A slot is two adjacent hours of the cycle, and its
hits are the cycles in which a conversation starts in it. The hits of every slot are compared with
what the tie's layers would give by chance. docs/rhythm-and-outlook.md has the formulas.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamproc.arrays import Floats, Ints
from streamproc.maths.histories import Histories
from streamproc.maths.kernels import in_parallel, kernel, step
from streamproc.units import HOUR, HOURS

PERIODS = (1, 2, 3, 7, 14, 28)  # In days.
SIGNIFICANT = 2.0  # A tie keeps a rhythm if its periodicity is above this.
LEAST_CYCLES = 4  # A period is tested only if this many of its cycles hold a contact.
_OWN_WEIGHT = 0.8  # Of the tie's layers in its weekly curve. The rest is the population's.
_MARGIN = 1.5  # Every chance is raised by this factor, since layers fit a tie only roughly.


class Rhythms(NamedTuple):
    """One value a tie. The last three are 0 where the tie keeps no rhythm.

    Attributes
    ----------
    periodicity
        ``−log10 p``, where ``p`` bounds the chance of so good a slot in a tie with no rhythm.
    days
        The period.
    hour
        Where the slot starts: the hour of the week for whole weeks, or else of the day.
    kept
        The share of the slots between the tie's first and last contact that were hit.
    """

    periodicity: Floats
    days: Ints
    hour: Ints
    kept: Floats


def conversation_hours(seconds: Histories, hours: Ints) -> Histories:
    """What `find_rhythms` needs to know of the contacts. It does not depend on the basis.

    A conversation starts at a contact that comes over an hour after the one before.

    Parameters
    ----------
    seconds
        The counted contacts of each tie.
    hours
        The `local_hours` of those contacts.

    Returns
    -------
    Histories
        For each hour with a contact, twice the hour, plus 1 if a conversation starts in it.
        A tie with too few conversations to keep a rhythm is left empty.
    """
    return Histories(*_conversation_hours(seconds.offsets, seconds.times, hours))


def find_rhythms(
    conversations: Histories, shares: Floats, profiles: Floats, population: Floats
) -> Rhythms:
    """Find the slot of each tie that chance explains least well.

    Parameters
    ----------
    conversations
        The result of `conversation_hours`.
    shares
        Each tie's share of each layer.
    profiles
        The weekly profile of each layer, as columns that sum to 1.
    population
        The weekly profile of all contacts, which sums to 1.

    Examples
    --------
    A call at 19:00 on ten Sundays:

    >>> hours = 6 * 24 + 19 + HOURS * np.arange(10)
    >>> calls = conversation_hours(Histories(np.array([0, 10]), hours * HOUR), hours)
    >>> flat = np.full(HOURS, 1 / HOURS)
    >>> rhythms = find_rhythms(calls, np.ones((1, 1)), flat[:, None], flat)
    >>> rhythms.periodicity.round(1), rhythms.days, rhythms.hour, rhythms.kept
    (array([14.5]), array([7]), array([163]), array([1.]))
    """
    ties = len(shares)
    found = Rhythms(
        np.zeros(ties), np.zeros(ties, np.int64), np.zeros(ties, np.int64), np.zeros(ties)
    )
    masses = _slot_masses(_OWN_WEIGHT * profiles + (1 - _OWN_WEIGHT) * population[:, None])
    marks = conversations.times.astype(np.int64, copy=False)
    shares = np.ascontiguousarray(shares)

    def search(start: int, stop: int) -> None:
        part: list[Any] = [column[start:stop] for column in found]
        _search(conversations.offsets[start : stop + 1], marks, shares[start:stop], masses, *part)

    in_parallel(search, ties)
    return found


def _slot_masses(curves: Floats) -> Floats:
    """Each curve's mass in the 168 slots of the week, and below them in the 24 of the day."""
    weekly = curves + np.roll(curves, -1, axis=0)
    return np.concatenate([weekly, weekly.reshape(7, 24, -1).sum(axis=0)])


@kernel
def _conversation_hours(offsets: Ints, seconds: Ints, hours: Ints) -> tuple[Ints, Ints]:
    kept_offsets = np.zeros_like(offsets)
    marks = np.empty_like(hours)
    n = 0
    for tie in range(len(offsets) - 1):
        conversations = 0
        for at in range(offsets[tie], offsets[tie + 1]):
            first = at == offsets[tie]
            # An hour that the local clock repeats is taken once.
            if first or hours[at] > marks[n - 1] >> 1:
                starts = first or seconds[at] - seconds[at - 1] > HOUR
                marks[n] = 2 * hours[at] + starts
                conversations += starts
                n += 1
        if conversations < LEAST_CYCLES:
            n = kept_offsets[tie]
        kept_offsets[tie + 1] = n
    return kept_offsets, marks[:n].copy()


@step
def _count_cycles(
    marks: Ints, length: int, active: Ints, hits: Ints, listed: Ints, slots: Ints
) -> tuple[int, int]:
    """Cut one tie's hours into cycles of ``length`` hours.

    Fills ``active`` with the number of active hours in each cycle that has any, and ``slots`` with
    the slots that have a start in their first hour. Returns how many there are of both. It adds
    the starts to ``hits``, and marks in ``listed`` what it put in ``slots``.

    The loop uses arithmetic in place of branches, which the processor could not predict.
    """
    m = found = hours_in_cycle = 0
    previous_cycle = previous_start = -2
    for mark in marks:
        hour = mark >> 1
        starts = mark & 1
        cycle = int(np.uint32(hour) // np.uint32(length))  # Quicker than a signed division.
        slot = hour - cycle * length
        m += cycle != previous_cycle
        hours_in_cycle = hours_in_cycle * (cycle == previous_cycle) + 1
        active[m - 1] = hours_in_cycle
        hits[slot] += starts
        # A start also hits the slot before, unless a start in the hour before did that already.
        hits[slot - 1 + length * (slot == 0)] += starts & (previous_start != hour - 1)
        slots[found] = slot
        found += starts & ~listed[slot]
        listed[slot] |= starts
        previous_cycle = cycle
        previous_start = hour * starts
    return m, found


@step
def _recut_cycles(marks: Ints, length: int, active: Ints) -> int:
    """Fill ``active`` for cycles that start an hour earlier, and return how many have a contact.

    This is for the slot that spans the end of a cycle, whose two hours must lie in one.
    """
    m = 0
    previous_cycle = -1
    for mark in marks:
        cycle = ((mark >> 1) + 1) // length
        if cycle != previous_cycle:
            active[m] = 0
            m += 1
        active[m - 1] += 1
        previous_cycle = cycle
    return m


@step
def _slot_chance(slot: int, days: int, shares: Floats, masses: Floats) -> float:
    """``q``: the chance that one active hour lies in this slot of its cycle."""
    row, repeats = (HOURS + slot % 24, days) if days % 7 else (slot % HOURS, days // 7)
    mass = 0.0
    for layer in range(len(shares)):
        mass += shares[layer] * masses[row, layer]
    # No slot counts as rarer than it is for a tie that is active at any hour.
    return min(1.0, _MARGIN * max(mass / repeats, 2 / (24 * days)))


@step
def _hit_chance(q: float, active: Ints) -> float:
    """``e``: the mean chance that a cycle hits a slot, if its active hours fall at random.

    They are distinct, so they are drawn without replacement, from ``2 / q`` equally likely hours.
    """
    first = q / 2
    second = q / (2 - q)
    missed = 0.0
    for n in active:
        missed += (1 - n * first) * max(0.0, 1 - n * second)
    return 1 - missed / len(active)


@step
def _is_ordinary(hits: int, m: int, chance: float) -> bool:
    """Whether the hits are at most √3 standard deviations above their mean.

    The binomial tail is then over 1/144, so the score is 0 even for the period with fewest slots.
    """
    excess = max(0.0, hits - m * chance)
    return excess * excess <= 3 * m * chance * (1 - chance)


@step
def _score(hits: int, m: int, e: float, length: int) -> float:
    """``−log10`` of ``P(Binomial(m, e) ≥ hits)`` times the number of tests, and at least 0."""
    if _is_ordinary(hits, m, e):
        return 0.0
    log_first = math.lgamma(m + 1) - math.lgamma(hits + 1) - math.lgamma(m - hits + 1)
    log_first += hits * math.log(e) + (m - hits) * math.log1p(-e)
    term = 1.0
    tail = 1.0  # Relative to its first term.
    for k in range(hits, m):
        term *= (m - k) / (k + 1) * e / (1 - e)
        tail += term
        if term < 1e-12:
            break
    return max(0.0, -(log_first + math.log(tail * length * len(PERIODS))) / math.log(10))


@kernel
def _search(
    offsets: Ints,
    all_marks: Ints,
    shares: Floats,
    masses: Floats,
    periodicity: Floats,
    period_days: Ints,
    slot_hour: Ints,
    kept: Floats,
) -> None:
    longest = 0
    for tie in range(len(offsets) - 1):
        longest = max(longest, offsets[tie + 1] - offsets[tie])
    active = np.empty((2, longest), np.int64)
    slots = np.empty(longest, np.int64)
    hits = np.zeros(24 * PERIODS[-1], np.int64)
    listed = np.zeros(24 * PERIODS[-1], np.int64)
    for tie in range(len(offsets) - 1):
        marks = all_marks[offsets[tie] : offsets[tie + 1]]
        if len(marks):
            found = _best_slot(marks, shares[tie], masses, active, hits, listed, slots)
            periodicity[tie], days, slot, slot_hits = found
            if periodicity[tie] > SIGNIFICANT:
                length = 24 * days
                first = (marks[0] >> 1) - 1  # The first slot that can hold the first contact.
                last = marks[-1] >> 1
                period_days[tie] = days
                slot_hour[tie] = slot % (24 if days % 7 else HOURS)
                kept[tie] = slot_hits / ((last - slot) // length - (first - 1 - slot) // length)


@step
def _best_slot(
    marks: Ints,
    shares: Floats,
    masses: Floats,
    active: Ints,
    hits: Ints,
    listed: Ints,
    slots: Ints,
) -> tuple[float, int, int, int]:
    """One tie's periodicity, and the period, place and hits of its best slot.

    The last four arguments are room to work in. ``hits`` and ``listed`` are left all zeros.
    """
    best_score = 0.0
    best = 0.0, 0, 0, 0
    for days in PERIODS:
        length = 24 * days
        cycles, found = _count_cycles(marks, length, active[0], hits, listed, slots)
        for slot in slots[:found]:
            k = hits[slot]
            if k < 2:
                continue
            spans_cycles = slot == length - 1
            m = _recut_cycles(marks, length, active[1]) if spans_cycles else cycles
            q = _slot_chance(slot, days, shares, masses)
            # `e` is at least `q`, so hits that are ordinary for `q` are so for `e` too.
            if m < LEAST_CYCLES or _is_ordinary(k, m, q):
                continue
            e = _hit_chance(q, active[int(spans_cycles), :m])
            score = _score(k, m, e, length)
            if score > best_score:
                best_score = score
                # The slot must also stand out from those on either side, whatever the layers say.
                beside = max(hits[(slot - 2) % length], hits[(slot + 2) % length])
                e = min(1.0, max(e, _MARGIN * (beside - 1) / m))
                best = _score(k, m, e, length), days, slot, k
        for slot in slots[:found]:
            hits[slot] = 0
            hits[slot - 1 + length * (slot == 0)] = 0
            listed[slot] = 0
    return best
