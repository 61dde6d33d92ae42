"""A tie's outlook curve: its chance of a contact, by how long it has been silent.

Messages carry the curve, so that a quiet tie need not be emitted every day. Between its points
the curve is a straight line, and beyond its ends it is level.
"""

import numpy as np

from streamproc.arrays import Floats

SILENCES = (0, 7, 14, 28, 56, 112, 182)  # The days of silence at the curve's points.
STRONG = 0.8  # Only a tie whose curve starts at or above this can fade.
FADED = 0.5  # It has faded once its curve is under this.


def chance_after(curves: Floats, silent_days: Floats) -> Floats:
    """Each tie's outlook after some silence.

    Parameters
    ----------
    curves
        A row for each tie, and a column for each of `SILENCES`.
    silent_days
        The days since each tie's last contact.

    Examples
    --------
    >>> chance_after(np.array([[0.9, 0.8, 0.6, 0.4, 0.2, 0.1, 0.1]]), np.array([21.0]))
    array([0.5])
    """
    position = np.interp(silent_days, SILENCES, np.arange(len(SILENCES)))
    point = np.minimum(position.astype(np.int64), len(SILENCES) - 2)
    ties = np.arange(len(curves))
    before = curves[ties, point]
    return np.asarray(before + (position - point) * (curves[ties, point + 1] - before))


def days_until_fading(curves: Floats) -> Floats:
    """The days of silence after which each strong tie has faded, or NaN if it never does.

    Parameters
    ----------
    curves
        A row for each tie, and a column for each of `SILENCES`.

    Examples
    --------
    >>> days_until_fading(np.array([[0.9, 0.8, 0.6, 0.4, 0.2, 0.1, 0.1], [0.3] * 7]))
    array([21., nan])
    """
    ties = np.flatnonzero((curves[:, 0] >= STRONG) & (curves[:, -1] < FADED))
    point = (curves[ties] < FADED).argmax(axis=1)
    before = curves[ties, point - 1]
    position = point - 1 + (before - FADED) / (before - curves[ties, point])
    days = np.full(len(curves), np.nan)
    days[ties] = np.interp(position, np.arange(len(SILENCES)), SILENCES)
    return days
