"""The outlook: the chance that a tie has a contact in the next 28 days, and how it is learnt."""

from streamproc.outlook.curve import SILENCES, chance_after, days_until_fading
from streamproc.outlook.features import tie_features
from streamproc.outlook.learning import OutlookChoice, choose_outlook
from streamproc.outlook.model import BUILT_IN_OUTLOOK, OutlookModel
from streamproc.outlook.sample import HORIZON_DAYS, OutlookSample

__all__ = [
    "BUILT_IN_OUTLOOK",
    "HORIZON_DAYS",
    "SILENCES",
    "OutlookChoice",
    "OutlookModel",
    "OutlookSample",
    "chance_after",
    "choose_outlook",
    "days_until_fading",
    "tie_features",
]
