"""The outlook model: a logistic regression on a tie's features and its silence."""

from datetime import datetime
from typing import Annotated

import msgspec
import numpy as np

from streamproc.arrays import Floats
from streamproc.outlook.curve import SILENCES
from streamproc.outlook.features import FEATURES

# These features also change how much silence matters.
_WITH_SILENCE = ("days", "span", "recent_7")
TERMS = (
    "constant",
    *FEATURES,
    "silence",
    *(f"silence_x_{name}" for name in _WITH_SILENCE),
    "silence_squared",
)
_DECIMALS = 4  # Of a curve. More would only make messages longer.


def _silence(days: Floats) -> Floats:
    """Silence as the regression takes it: ``ln(1 + weeks)``.

    In days, it would bend most within the first week, where a curve has no point to show it.
    """
    return np.log1p(days / 7)


def term_values(features: Floats, silent_days: Floats) -> Floats:
    """The regression's design matrix: a row for each tie, and a column for each of `TERMS`.

    Parameters
    ----------
    features
        The result of `tie_features`.
    silent_days
        The days since each tie's last contact.
    """
    silence = _silence(silent_days)
    products = [silence * features[:, FEATURES.index(name)] for name in _WITH_SILENCE]
    return np.column_stack([np.ones(len(features)), features, silence, *products, silence**2])


class OutlookModel(msgspec.Struct, frozen=True):
    """The coefficients of the outlook, as a basis file holds them.

    Parameters
    ----------
    coefficients
        One for each of `TERMS`.
    learnt_until
        The model has seen no contact from this time on. None if it has seen none of this feed.
    """

    coefficients: dict[str, Annotated[float, msgspec.Meta(ge=-1000, le=1000)]]
    learnt_until: Annotated[datetime, msgspec.Meta(tz=True)] | None = None

    def __post_init__(self) -> None:
        if set(self.coefficients) != set(TERMS):
            raise ValueError(f"Expected the coefficients {', '.join(TERMS)}")

    @property
    def vector(self) -> Floats:
        """The coefficients in the order of `TERMS`."""
        return np.array([self.coefficients[term] for term in TERMS])

    def curves(self, features: Floats) -> Floats:
        """Each tie's chance of a contact in the next 28 days, after each of `SILENCES`.

        A curve never rises: each point is at most the one before it.

        Parameters
        ----------
        features
            The result of `tie_features`.
        """
        # Sums of columns, since a matrix product's last bits depend on the size of the batch.
        weight = self.coefficients
        column = dict(zip(FEATURES, features.T, strict=True))
        level = weight["constant"] + sum(weight[name] * column[name] for name in FEATURES)
        slope = weight["silence"] + sum(
            weight[f"silence_x_{name}"] * column[name] for name in _WITH_SILENCE
        )
        silence = _silence(np.array(SILENCES))[:, None]
        log_odds = level + silence * slope + weight["silence_squared"] * silence**2
        chances = (1 + np.tanh(np.minimum.accumulate(log_odds) / 2)) / 2
        return np.ascontiguousarray(chances.round(_DECIMALS).T)


# Fitted on five public logs by: python -m benchmarks.rhythm_and_outlook built-in
BUILT_IN_OUTLOOK = OutlookModel(
    {
        "constant": -0.8126,
        "days": 0.5556,
        "span": -0.0228,
        "contacts_a_day": -0.18,
        "recent_7": 0.4524,
        "recent_28": 0.4036,
        "recent_weeks": 0.6119,
        "silence": -0.9877,
        "silence_x_days": -0.3885,
        "silence_x_span": 0.1596,
        "silence_x_recent_7": -0.4083,
        "silence_squared": 0.0123,
    }
)
