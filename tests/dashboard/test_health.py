"""What the API says about the workers, from their pulses."""

import time

from streamproc.dashboard import overview
from streamproc.dashboard.mirror import TopicMirror
from tests.dashboard.running import EVENTS, pulse, send


def live(*messages):
    """A mirror that found these messages on the topics when it started."""
    mirror = send(TopicMirror("test"), *messages)
    mirror.set_state("live")
    return mirror


def state(mirror):
    return overview.status(mirror)["state"]


def test_the_feed_rate_adds_up_shards_whose_pulses_are_out_of_step():
    now = time.time()
    first = [pulse(0, age, now, contacts=50, freshness_seconds=0.5) for age in range(60, 0, -5)]
    second = [pulse(1, age, now, contacts=9, freshness_seconds=2.0) for age in range(59, 0, -3)]
    feed = overview.overview(live(*first, *second))["feed"]
    assert (feed["shards"], feed["lag"], feed["dirty"], feed["freshness_seconds"]) == (2, 4, 2, 2)
    assert feed["contacts_per_second"] == 13
    assert set(feed["history"]["contacts_per_second"][1:]) == {13}


def test_three_missed_pulses_end_live_and_the_next_one_restores_it():
    assert state(live(pulse(age=10))) == "live"
    mirror = live(pulse(age=15))
    assert state(mirror) == "stalled"
    assert "No worker" in overview.status(mirror)["note"]
    assert overview.overview(mirror)["feed"]["stale"]
    assert state(send(mirror, pulse())) == "live"


def test_topics_with_no_pulse_at_all_are_not_live():
    assert state(live()) == "stalled"


def test_one_silent_shard_is_enough():
    assert "1 of 2 shards" in overview.status(live(pulse(0), pulse(1, age=20)))["note"]
    assert "2 of 3 shards" in overview.status(live(pulse(0, shards=3)))["note"]


def test_a_stalled_pulse_is_not_live():
    mirror = live(pulse(0, stalled=True), pulse(1))
    assert state(mirror) == "stalled"
    assert state(send(mirror, pulse(0, stalled=False))) == "live"


def test_a_worker_whose_clock_is_wrong_is_judged_by_when_its_pulses_come(monkeypatch):
    assert state(send(live(), pulse(age=300))) == "live"
    ahead = live(pulse(age=-300))
    later = time.time() + 15
    monkeypatch.setattr(time, "time", lambda: later)
    assert state(ahead) == "stalled"


def test_unread_events_count_once_in_the_lag_and_are_unknown_in_an_old_pulse():
    pulses = [pulse(shard, events_lag=1000, events=EVENTS) for shard in range(3)]
    feed = overview.overview(live(*pulses))["feed"]
    assert (feed["lag"], feed["events_lag"], feed["events"].late) == (1006, 1000, 30)
    old = overview.overview(live(pulse()))["feed"]
    assert (old["lag"], old["events_lag"], old["events"]) == (2, None, None)


def test_the_history_holds_nothing_for_an_outage():
    ages = [*range(200, 150, -5), *range(30, 0, -5)]
    now = time.time()
    history = overview.overview(live(*(pulse(0, age, now) for age in ages)))["feed"]["history"]
    assert not [s for s in history["second"] if 40 < now - s < 150]
    assert len(history["second"]) == 45 + 30


def test_a_network_that_was_never_read_is_unknown_and_an_empty_one_is_zero():
    mirror = TopicMirror("test")
    mirror.set_state("cut_off")
    assert overview.status(mirror)["ties"] is None
    assert overview.overview(mirror)["contacts"] is None
    mirror.set_state("live")
    mirror.set_state("cut_off")
    assert overview.status(mirror)["ties"] == 0
