"""How well the population's profile in a pinned basis fits another log."""

from typing import Any

import numpy as np

from streamproc.arrays import Ints
from streamproc.basis.basis import Basis
from streamproc.maths.entropy import entropy, shuffled
from streamproc.maths.shares import bic_shares

# A shift of this many nats in the mean `focal_entropy` is a mismatch. The entropy of a tie that
# is split evenly between two layers is 0.69.
MOST_SHIFT = 0.05
# Small ties shift little and can hide the large ones in the mean, so a distant profile is a
# mismatch too, if it rests on enough contacts.
MOST_DISTANCE = 0.25
_LEAST_CONTACTS = 5000
_LEAST_TIES = 100  # Fewer are no population.
_DRAWS = 4000


def population_match(
    pinned: Basis, own: Basis, contacts: Ints, source: str
) -> dict[str, Any] | None:
    """The report's ``basis.population_match``, or None for too few ties.

    Parameters
    ----------
    pinned
        The basis as it was given.
    own
        The same with the log's population.
    contacts
        Each tie's number of contacts.
    source
        Whose population the result uses: ``basis`` or ``log``.
    """
    if len(contacts) < _LEAST_TIES:
        return None
    distance = float(np.abs(pinned.population - own.population).sum() / 2)
    # Ties of typical sizes stand for all. Two whole curves of chance entropy would cost far more.
    typical = np.sort(contacts)[np.linspace(0, len(contacts), _DRAWS, endpoint=False).astype(int)]
    shift = _mean_chance_entropy(own, typical) - _mean_chance_entropy(pinned, typical)
    is_distant = distance > MOST_DISTANCE and int(contacts.sum()) >= _LEAST_CONTACTS
    return {
        "source": source,
        "distance": distance,
        "focal_entropy_shift": shift,
        "mismatch": source == "basis" and (abs(shift) > MOST_SHIFT or is_distant),
    }


def _mean_chance_entropy(basis: Basis, contacts: Ints) -> float:
    drawn = shuffled(contacts, basis.population, seed=0)
    return float(entropy(bic_shares(drawn, basis.profiles)).mean())
