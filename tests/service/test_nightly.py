"""The nightly job, basis swaps, alerts, erasure and rebuilds, on a real broker."""

import asyncio
import json
import re
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import kafka
import polars as pl
import psutil
import pytest

import streamproc
from streamproc.engine.frames import ContactBatch
from streamproc.network import TESTS
from streamproc.service.commands.nightly import run_nightly
from streamproc.service.worker.schedule import last_due
from streamproc.settings import Analysis, Cluster, Input, Learning, Model, Study
from tests.compare import BASIS, assert_same_ties, assert_topics_hold, batch_ties, simulated
from tests.kafka import eventually


def nightly(site, *flags):
    site.run("nightly", "--out", site.folder / "night", *flags)
    return json.loads((site.folder / "night/report.json").read_text())


def test_the_basis_follows_a_feeds_habits_and_an_operators_choice(site):
    events, week = simulated(12_000, 24, shift_hours=5, shift_week=14), 7 * 86_400
    weeks = (events["time"] - 1_704_067_200) // week
    worker = site.worker("--window", "10w").ready()
    site.replay(events.filter(weeks < 12))
    first = nightly(site)
    expected = streamproc.analyze(events.filter(weeks < 12), timezone="UTC", window="10w").report
    assert first["basis"]["method"] == "recurrent"
    for key in expected.keys() - {"input", "basis"}:
        assert first[key] == expected[key], key
    assert site.values("reports")[-1] == first

    site.replay(events.filter(weeks.is_between(12, 13)))
    assert nightly(site, "--skip-tests")["basis"]["version"] == first["basis"]["version"]
    assert site.values("alerts") == []

    site.replay(events.filter(weeks >= 14))
    second = nightly(site, "--skip-tests")["basis"]["version"]
    assert second != first["basis"]["version"]
    site.settle()
    assert_topics_hold(
        site.table, batch_ties(events, window="10w", basis=site.folder / "night/basis.json")
    )
    assert {tie["basis"] for tie in site.table("multiplexity").values()} == {second}
    assert {alert["kind"] for alert in eventually(lambda: site.values("alerts"))} <= {
        "mix_drift",
        "fit_drift",
    }

    site.run("basis", "use", first["basis"]["version"])
    assert nightly(site, "--skip-tests")["basis"]["version"] == first["basis"]["version"]
    listed = json.loads(site.run("basis", "list", "--json").stdout)
    assert [(b["current"], b["held"]) for b in listed] == [
        (False, False),
        (True, True),
        (False, False),
    ]
    site.run("basis", "release")
    six = nightly(site, "--skip-tests", "--layers", 6)["basis"]
    assert json.loads(site.run("basis", "show").stdout)["layers"] == six["layers"]
    assert len(site.export().select(pl.col("^share_.*$")).columns) == 6
    assert worker.process.poll() is None


def test_a_new_deployment_leaves_the_built_in_basis_without_waiting_for_the_night(site):
    far_off = (datetime.now(UTC) + timedelta(hours=12)).strftime("%H:%M")
    worker = site.worker("--nightly-at", far_off).ready()
    events = simulated(12_000, 12)
    site.replay(events)
    eventually(lambda: "job is done" in worker.log.read_text(), timeout=240)
    assert site.values("basis")[-1]["method"] == "recurrent"
    assert site.values("reports") == []
    assert_same_ties(site.export(), batch_ties(events, window="26w", basis=None))


def test_a_deployment_of_many_partitions_is_analysed_whole(site, small_parts):
    site.worker("--basis", BASIS).ready()
    events = simulated(900, 8)
    site.replay(events)
    cluster = Cluster(broker=site.broker.address, prefix=site.prefix)
    settings = Analysis(Model(), Study(), Learning(), Input())
    report = asyncio.run(run_nightly(cluster, settings, site.folder / "night")).report
    expected = streamproc.analyze(events, timezone="UTC", basis=BASIS, window="26w")
    night = streamproc.load(site.folder / "night")
    assert night.table.equals(expected.table)
    assert night.people.equals(expected.people)
    assert [report[name] for name in TESTS] == [expected.report[name] for name in TESTS]


def test_a_missed_night_is_made_up_and_a_failed_one_raises_an_alert(site):
    worker = site.worker().ready()
    site.replay(simulated(300, 3))
    worker.stop()
    yesterday = json.dumps({"time": time.time() - 86_400}).encode()
    site.send([yesterday], topic=f"{site.prefix}.control", key=b"nightly")

    due = (datetime.now(UTC) - timedelta(hours=2)).strftime("%H:%M")
    worker = site.worker("--nightly-at", due, name="again")
    job = eventually(lambda: re.search(r"running as process (\d+)", worker.log.read_text()))
    psutil.Process(int(job[1])).kill()
    assert eventually(lambda: site.values("alerts"))[0]["kind"] == "nightly_failed"
    eventually(lambda: worker.metric("streamproc_nightly_ok") == [0])
    assert "percolation" in eventually(lambda: site.values("reports"), timeout=200)[-1]
    eventually(lambda: worker.metric("streamproc_nightly_ok") == [1])


@pytest.mark.parametrize(
    ("now", "due"),
    [
        ("2024-06-01T00:29Z", "2024-05-31T00:30Z"),
        ("2024-06-01T00:30Z", "2024-06-01T00:30Z"),
        ("2024-03-31T12:00Z", "2024-03-31T01:30Z"),  # 03:30 is skipped that night...
        ("2024-10-27T01:45Z", "2024-10-27T00:30Z"),  # ...and comes twice on this one.
    ],
)
def test_the_job_is_due_once_a_night_on_the_local_clock(now, due):
    now, due = (datetime.fromisoformat(moment).timestamp() for moment in (now, due))
    assert last_due("03:30", "Europe/Helsinki", now) == due


def test_a_feed_that_falls_silent_raises_an_alert(site):
    site.worker("--silence", 2).ready()
    n = pl.int_range(400_000, eager=True)
    week_ago = int(time.time()) - 7 * 86_400
    busy = pl.DataFrame(
        {"source": "ann", "target": (n // 7200).cast(pl.String), "time": week_ago - 3600 + n % 7200}
    )
    site.replay(pl.concat([busy, busy[:1].with_columns(time=pl.lit(int(time.time()), pl.Int64))]))
    assert [alert["kind"] for alert in eventually(lambda: site.values("alerts"))] == ["silence"]


def test_a_forgotten_person_stays_gone_after_a_resend_a_lost_disk_and_a_rebuild(site):
    events = simulated(400, 4)
    person = events["source"].mode().min()
    events = events.with_columns(pl.col("source", "target").replace(person, "erase-me"))
    rest = events.filter(pl.col("source") != "erase-me", pl.col("target") != "erase-me")
    worker = site.worker("--basis", BASIS).ready()
    site.replay(events)

    def on_disk():
        return any(b"erase-me" in file.read_bytes() for file in worker.state.glob("shard-*/*"))

    assert on_disk()
    site.run("forget", "erase-me")
    assert_same_ties(site.export(), batch_ties(rest))
    worker.stop()
    assert not on_disk()
    assert not any(b"erase-me" in record.value for record in site.records("checkpoints"))

    site.worker(name="fresh")
    site.replay(events)
    assert_topics_hold(site.table, batch_ties(rest))
    assert nightly(site, "--skip-tests")["network"]["ties"] == len(batch_ties(rest))

    new = site.successor()
    settings = "--timezone", "Asia/Tokyo", "--window", "2w", "--shards", 2
    assert (
        json.loads(new.run("rebuild", "--from-prefix", site.prefix, *settings, "--json").stdout)[
            "backfill_before"
        ]
        is None
    )
    new.worker(*settings, "--basis", BASIS, "--events-topic", f"{site.prefix}.events").ready()
    assert_same_ties(new.export(), batch_ties(rest, timezone="Asia/Tokyo", window="2w"))
    assert not any(
        "erase-me" in key
        for frame in new.records("contacts")
        for key in ContactBatch.decode(frame.value).contacts["key"]
    )


def test_a_new_leader_hears_the_pulses_that_the_last_one_had_not_saved(site):
    def saved():
        notes = [json.loads(r.value) for r in site.records("control") if r.key == b"rhythm"]
        return notes and notes[-1]["counts"]

    site.worker().ready().stop()
    pulse = {"shard": 0, "clock": None, "lag": 0, "activity": [[473_400, 7]]}
    (sent,) = site.send([pulse], topic=f"{site.prefix}.pulse")
    group = {"bootstrap_servers": site.broker.address, "group_id": f"{site.prefix}.watch"}
    with closing(kafka.KafkaConsumer(**group)) as faust:
        faust.commit({sent.topic_partition: kafka.OffsetAndMetadata(sent.offset + 1, "", -1)})
    site.worker()
    eventually(lambda: saved() == {"473400": 7})
