"""Health is reported only while the feed moves, and every event is accounted for."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import polars as pl
import pytest

from tests.compare import BASIS, assert_same_ties, assert_topics_hold, batch_ties, simulated
from tests.kafka import eventually
from tests.proxy import REQUESTS, Proxy
from tests.service.chaos import Feed
from tests.service.health_check import LONGEST_UNNOTICED, HealthCheck

DAY = 86_400


def kinds(*always):
    return [pytest.param(k, marks=() if k in always else pytest.mark.soak) for k in REQUESTS]


@pytest.mark.parametrize("kind", kinds("OffsetFetch"))
def test_a_cold_start_reads_the_feed_though_requests_are_slow(site, kind):
    events, feed = simulated(100, 3), site.create_topic(f"{site.prefix}-calls", 2)
    site.send(events.to_dicts(), topic=feed)
    with Proxy(site) as proxy, proxy.delaying(kind):
        site.worker("--events-topic", feed, "--basis", BASIS).ready()
        assert site.settle()["events"]["used"] == len(events)
        eventually(lambda: proxy.mistreated[kind])
    assert_topics_hold(site.table, batch_ties(events))


@pytest.mark.parametrize("kind", kinds("Fetch"))
def test_lost_requests_are_reported_and_recovered_from(site, kind):
    with Proxy(site) as proxy:
        worker = site.worker("--basis", BASIS, "--window", "all").ready()
        feed = Feed(site, simulated(1000, 60), rate=100, seed=0)
        feed.start()
        with HealthCheck(site, feed.topic) as health, proxy.dropping(kind):
            time.sleep(3)
            if not proxy.mistreated[kind]:  # Only a worker that starts sends this kind.
                worker.kill()
                worker.start()
            eventually(lambda: proxy.mistreated[kind])
            time.sleep(LONGEST_UNNOTICED + 2)
        log = worker.log.read_text()
        eventually(lambda: worker.process.poll() is not None or worker.page("/ready"))
        if worker.process.poll() is not None:  # It could not even start.
            assert worker.process.returncode == 1
            assert "Error: " in worker.log.read_text()
            worker.start()
        elif health.longest_stall > LONGEST_UNNOTICED and "Worker of" in log.rpartition("Shard")[2]:
            assert "Restarting" in log
        worker.ready()
        events = feed.finish()
        site.settle()
    assert "Traceback" not in worker.log.read_text()
    assert kind != "Fetch" or (site.alerts("stalled") and "Restarting intake" in log)
    assert_topics_hold(site.table, batch_ties(events))


@pytest.mark.soak
@pytest.mark.timeout(3600)
def test_fifty_cold_starts_on_a_busy_machine_all_read_their_feed(site):
    events, feed = simulated(100, 3), site.create_topic(f"{site.prefix}-calls", 4)
    site.send(events.to_dicts(), topic=feed)
    with ExitStack() as stack:
        for _ in range(2):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        for n in range(50):
            fresh = site.successor()
            worker = fresh.worker("--events-topic", feed, name=f"worker-{n}").ready()
            assert worker.metric("streamproc_used_total") == [len(events)]
            eventually(lambda w=worker: sum(w.metric("streamproc_ties")) == len(batch_ties(events)))
            worker.kill()


def test_a_second_worker_with_nothing_to_do_harms_nobody(site):
    events = simulated(100, 3)
    first = site.worker("--shards", 1, "--basis", BASIS).ready()
    site.send(events[::2].to_dicts())
    second = site.worker("--shards", 1, name="second").ready()
    site.send(events[1::2].to_dicts())
    assert site.settle()["events"]["used"] == len(events)
    first.ready()
    second.ready()
    assert_topics_hold(site.table, batch_ties(events))


def test_status_metrics_and_pulses_account_for_every_event(site):
    events = simulated(100, 2).with_columns(kind=pl.lit("call"))
    last = events.row(-1, named=True)
    worker = site.worker("--window", "4w", "--where", "kind=call").ready()
    site.send(events.to_dicts())
    site.settle()
    site.run("forget", "erased")
    worker.stop()
    worker.start()
    site.send(
        [
            *[last | {"time": last["time"] - 100 * DAY}] * 3,
            *[last | {"kind": "sms"}] * 4,
            last | {"source": "erased"},
            last | {"target": ["x", "y", "z"]},
            last | {"time": "soon"},
            *[b"?"] * 2,
        ]
    )
    rejected = {"malformed": 2, "bad_time": 1}
    expected = {"used": len(events) + 1, "filtered": 5, "late": 3, "rejected": rejected}
    assert site.settle()["events"] == expected
    eventually(lambda: site.values("pulse")[-1]["events"] == expected)
    assert worker.metric("streamproc_feed_events") == [len(events) + 1, 5, 3, 2, 1]
    assert worker.metric("streamproc_late_total") == [3]
    assert site.values("alerts") == []

    old = events.with_columns(pl.col("time") - 50 * DAY)
    pl.concat([old, events]).write_csv(site.folder / "log.csv")
    assert (
        f"{len(old):,} of them lie before the window"
        in site.run("replay", site.folder / "log.csv").stdout
    )
    assert site.settle()["events"]["late"] == 3 + len(old)


def check_a_wrong_mapping_and_a_reread(site, events, wrong, right, zone):
    feed = site.create_topic(f"{site.prefix}-calls", 3)
    site.send(events.write_ndjson().encode().splitlines(), topic=feed)
    worker = site.worker(
        "--events-topic", feed, "--basis", BASIS, "--timezone", zone, "--window", "all", *wrong
    )
    assert site.settle()["events"]["rejected"] == {"missing_field": len(events)}
    said = site.run("status").stdout
    assert "Settled" not in said
    assert "most events were rejected" in said
    assert "--source" in site.alerts("many_rejects")[0]
    assert "streamproc reread" in worker.log.read_text()

    worker.stop()
    worker.start(*right)
    worker.ready()
    assert site.settle()["ties"] == 0
    assert json.loads(site.run("reread", "--json").stdout) == {"events": len(events), "expired": 0}
    counts = site.settle()["events"]
    assert "missing_field" not in counts["rejected"]
    assert counts["used"] + sum(counts["rejected"].values()) == len(events)
    assert_same_ties(site.export(), batch_ties(events, timezone=zone))


def test_a_typo_in_a_field_is_alerted_and_a_reread_makes_it_good(site):
    events = simulated(200, 4)
    check_a_wrong_mapping_and_a_reread(
        site, events, ["--source", "sourec"], ["--source", "source"], "UTC"
    )

    assert "No event has reached" in site.run("reread", "--since", "2999-01-01", check=False).stderr
    assert "not a date" in site.run("reread", "--since", "yesterday", check=False).stderr
    time.sleep(1.1)
    since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    site.send(events[:7].to_dicts(), topic=f"{site.prefix}-calls")
    site.settle()
    assert json.loads(site.run("reread", "--since", since, "--json").stdout)["events"] == 7
    assert site.settle()["events"]["used"] == len(events) + 14


def test_a_real_log_under_a_wrong_mapping_and_then_a_reread(site, logs):
    events = pl.read_csv(logs / "reality-calls.csv")
    right = ["--source", events.columns[0]]
    check_a_wrong_mapping_and_a_reread(
        site, events, ["--source", "typo"], right, "America/New_York"
    )


def test_a_worker_that_lacks_the_feed_is_not_ready_and_nothing_is_settled(site):
    feed = site.create_topic(f"{site.prefix}-calls")
    site.worker("--events-topic", feed).ready().stop()
    site.send(simulated(50, 2).to_dicts(), topic=feed)
    worker = site.worker(name="forgetful")
    (alert,) = eventually(lambda: site.alerts("stalled"))
    assert f"--events-topic {feed}" in alert
    assert worker.page("/ready") is None
    waited = site.run("status", "--wait", "--timeout", 3, check=False)
    assert waited.returncode == 1
    assert feed in waited.stderr
    pulse = eventually(lambda: [p for p in site.values("pulse") if p["stalled"]])[-1]
    assert pulse["events_lag"] == len(simulated(50, 2))

    worker.stop()
    worker.start("--events-topic", f"{site.prefix}.events")  # As the alert says to end a feed.
    worker.ready()
    assert site.settle()["settled"]


def test_a_wait_that_succeeds_says_settled_under_a_running_feed(site):
    site.worker().ready()
    feed = Feed(site, simulated(1000, 20), rate=200, seed=0)
    feed.start()
    assert site.run("status", "--wait").stdout.startswith("Settled: every event sent before")
    feed.finish()
