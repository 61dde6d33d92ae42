"""How well the population's profile in a pinned basis fits another log."""

from typing import Any

import numpy as np

from streamproc.arrays import Ints
from streamproc.basis.basis import Basis

# A shift of this many nats in the mean `focal_entropy` is a mismatch. The entropy of a tie that
# is split evenly between two layers is 0.69.
MOST_SHIFT = 0.05
# Small ties shift little and can hide the large ones in the mean, so a distant profile is a
# mismatch too, if it rests on enough contacts.
MOST_DISTANCE = 0.25
_LEAST_CONTACTS = 5000
_LEAST_TIES = 100  # Fewer are no population.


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
    shift = float((own.chance_entropy(contacts) - pinned.chance_entropy(contacts)).mean())
    is_distant = distance > MOST_DISTANCE and int(contacts.sum()) >= _LEAST_CONTACTS
    return {
        "source": source,
        "distance": distance,
        "focal_entropy_shift": shift,
        "mismatch": source == "basis" and (abs(shift) > MOST_SHIFT or is_distant),
    }
