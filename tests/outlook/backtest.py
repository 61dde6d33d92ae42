"""Running `analyze` at an earlier date of a log, and seeing which ties came back."""

from typing import NamedTuple

import numpy as np
import polars as pl

from streamproc import analyze
from streamproc.maths.scores import Calibration, auc
from streamproc.outlook.sample import HORIZON, Cut
from streamproc.ties.gather import pairs
from streamproc.units import DAY, iso
from tests.outlook.churn_model import mbg_nbd
from tests.outlook.real_logs import as_log, by_tie

WINDOW = 182 * DAY


class Backtest(NamedTuple):
    scores: dict[str, np.ndarray]  # For each tie of `cut`.
    cut: Cut

    def auc(self, name):
        return auc(self.scores[name][self.cut.returned], self.scores[name][~self.cut.returned])

    def calibration_error(self, name):
        return Calibration.of(self.scores[name], self.cut.returned).error


def backtest(contacts, date, merge_within=0):
    """Score the ties of the 26 weeks before a Unix second. The outlook needs no time zone."""
    settings = {"timezone": "UTC", "window": "26w", "merge_within": merge_within}
    table = analyze(as_log(contacts), until=iso(date), skip_tests=True, restarts=1, **settings).ties

    known = contacts.filter(pl.col("second").is_between(date - WINDOW, date + HORIZON, "left"))
    keys, seconds = by_tie(known)
    counted = seconds.merge_within(merge_within)
    cut = Cut.at(counted, date)
    assert pairs(keys.filter(counted.first() < date)).equals(table["a", "b"])
    scores = {name: table[name].to_numpy() for name in ("contacts", "regularity", "outlook")}
    return Backtest(scores | {"MBG/NBD": mbg_nbd(cut.past, date)}, cut)
