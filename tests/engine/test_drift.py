"""Alerts on simulated feeds."""

import numpy as np
import pytest

from streamproc.basis import BUILT_IN
from streamproc.engine.drift import Traffic
from streamproc.simulation import Simulation


def alerts_by_day(simulation, zone="UTC"):
    """Feed a day at a time, as two shards' pulses would."""
    traffic, found = Traffic(shards=2), {}
    for day, contacts in enumerate(simulation.contacts()):
        seconds = contacts["second"].to_numpy()
        for shard in 0, 1:
            hours, counts = np.unique(seconds[shard::2] // 3600, return_counts=True)
            activity = zip(hours.tolist(), counts.tolist(), strict=True)
            traffic.hear(shard, int(seconds[-1] // 86_400), activity, now=seconds[-1])
            if alerts := traffic.drift(traffic.day, BUILT_IN, zone):
                found[day] = {alert.kind for alert in alerts}
    return found, traffic


@pytest.mark.parametrize(("ties", "seed"), [(1500, 0), (1500, 1), (5000, 2), (50_000, 3)])
def test_26_steady_weeks_raise_no_alert(ties, seed):
    assert alerts_by_day(Simulation(ties, 26, seed))[0] == {}


@pytest.mark.parametrize(
    ("ties", "hours", "kind"),
    [(5000, 3, "fit_drift"), (50_000, 1, "mix_drift"), (50_000, 6, "mix_drift")],
)
def test_a_shift_is_found_within_a_week_and_then_accepted(ties, hours, kind):
    found, _ = alerts_by_day(Simulation(ties, 16, shift_hours=hours, shift_week=8))
    assert 56 <= min(found) <= 56 + 7
    assert max(found) < 56 + 14
    assert kind in set().union(*found.values())


def test_silence_is_an_alert_by_day_and_not_by_night():
    _, traffic = alerts_by_day(Simulation(3000, 2))
    midnight = (max(traffic.counts) // 24 + 1) * 86_400
    traffic.hear(0, None, [(midnight // 3600 + 2, 1)], now=midnight + 2.5 * 3600)
    assert traffic.silence(midnight + 4.5 * 3600, patience=900) == []
    assert [alert.kind for alert in traffic.silence(midnight + 12 * 3600, 900)] == ["silence"]
    assert traffic.silence(midnight + 13 * 3600, 900) == []
