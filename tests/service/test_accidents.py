"""No mistake of an operator or a feed is final, and erasure erases."""

import json
import re
import shutil
import time

import polars as pl
import pytest
from kafka.admin import ConfigResource

from streamproc.service.kafka.topics import TOPICS
from tests.compare import BASIS, assert_same_ties, assert_topics_hold, batch_ties, simulated
from tests.kafka import eventually
from tests.service.sabotage import launcher

DAY = 86_400


def strays(days_ago):
    first = (int(time.time()) // DAY - days_ago) * DAY
    return pl.DataFrame({"source": "x", "target": "y", "time": range(first, first + 20)})


def refusal(site, *flags, state="refused"):
    flags = "--state", site.folder / state, "--timezone", "UTC", "--shards", 3, *flags
    done = site.run("worker", *flags, check=False)
    assert done.returncode == 1
    return done.stderr


def test_events_dated_today_do_not_wipe_an_old_log_and_a_wipe_can_be_undone(site):
    events = simulated(300, 6)
    site.worker("--window", "8w", "--basis", BASIS, "--trim-after", 7).ready()
    ties = site.replay(events)["ties"]
    site.send(strays(1).to_dicts())
    assert site.settle()["ties"] == ties + 1
    (alert,) = site.alerts("clock_gap")

    site.send(pl.concat([strays(2), strays(3)]).to_dicts())
    assert site.settle()["ties"] == 1
    time.sleep(3)
    assert min(record.offset for record in site.records("contacts")) == 0

    new = site.successor()
    until = re.search(r"--until ([\d-]+)", alert)[1]
    assert (
        "Check the date"
        in new.run(
            "rebuild", "--from-prefix", site.prefix, "--until", "2014-01-01", check=False
        ).stderr
    )
    done = json.loads(
        new.run("rebuild", "--from-prefix", site.prefix, "--until", until, "--json").stdout
    )
    assert (done["left_out"], done["backfill_before"]) == (60, None)
    new.worker("--window", "8w", "--events-topic", done["events_topic"]).ready()
    assert_same_ties(new.export(), batch_ties(events, window="8w"))


def test_a_rebuild_into_another_zone_counts_zoneless_events_once(site):
    events = simulated(100, 3).with_columns(pl.from_epoch("time").dt.to_string("%F %T"))
    site.worker("--timezone", "Europe/Helsinki").ready()
    site.send(events[::2].to_dicts())
    site.settle()
    new = site.successor()
    said = new.run("rebuild", "--from-prefix", site.prefix, "--timezone", "Asia/Tokyo").stdout
    assert f"keep {site.prefix}.events" in said
    site.send(events[1::2].to_dicts())
    new.worker(
        "--timezone", "Asia/Tokyo", "--basis", BASIS, "--events-topic", f"{site.prefix}.events"
    ).ready()
    new.run("reread")
    expected = batch_ties(events, timezone="Asia/Tokyo", input_timezone="Europe/Helsinki")
    assert_same_ties(new.export(), expected)


def test_topics_that_would_expire_are_refused_at_the_start_and_later(site):
    for name in "contacts", "control":
        site.create_topic(f"{site.prefix}.{name}", 3 if name == "contacts" else 1)
    said = refusal(site)
    assert f"{site.prefix}.contacts needs retention.ms=-1" in said
    assert f"{site.prefix}.control needs cleanup.policy=compact" in said

    def configure(name, key, value):
        with site.admin() as admin:
            admin.alter_configs([ConfigResource("TOPIC", f"{site.prefix}.{name}", {key: value})])

    configure("contacts", "retention.ms", "-1")
    configure("control", "cleanup.policy", "compact")
    worker = site.worker().ready()
    configure("contacts", "retention.bytes", "1000000")
    assert worker.process.wait(60) == 1
    assert "needs retention.bytes=-1" in worker.log.read_text()


def test_deleted_topics_found_nothing_anew_and_no_erased_person_returns(site):
    feed = site.create_topic(f"{site.prefix}-calls")
    site.send(
        [{"source": "ann", "target": t, "time": 1704708000} for t in ("bo", "cy")], topic=feed
    )
    worker = site.worker("--events-topic", feed).ready()
    site.run("forget", "bo")
    site.settle()

    site.delete_topics("contacts")
    assert worker.process.wait(60) == 1
    cure = f"streamproc rebuild --from-prefix {site.prefix}"
    assert cure in worker.log.read_text()
    assert cure in refusal(site)
    assert cure in site.run("status", check=False).stderr
    new = site.successor()
    new.run("rebuild", "--from-prefix", site.prefix)
    new.worker("--events-topic", feed).ready()
    assert new.export()["a", "b"].rows() == [("ann", "cy")]

    site.delete_topics("control")
    assert "erased people" in refusal(site)
    site.delete_topics(*TOPICS.keys() - {"contacts", "control"})
    assert "consumer group" in refusal(site)
    assert "delete the folder" in refusal(site, state=worker.state.name)
    with site.admin() as admin:
        assert not [topic for topic in admin.list_topics() if topic.startswith(f"{site.prefix}.")]


@pytest.mark.parametrize("broker_gives", ["topic ids", "none"])
def test_a_lost_output_topic_is_filled_again(site, broker_gives):
    events = simulated(300, 3)
    faults = ["no-topic-ids"] if broker_gives == "none" else []
    worker = site.worker("--basis", BASIS, launcher=launcher(*faults)).ready()
    site.replay(events[::2])
    site.delete_topics("regularity", "pulse")
    site.send(events[1::2].to_dicts())
    site.settle()
    assert_topics_hold(site.table, batch_ties(events))
    assert len(eventually(lambda: site.alerts("topic_lost")[1:])) == 1

    worker.stop()
    site.delete_topics("layers")
    site.create_topic(f"{site.prefix}.layers", 3, cleanup_policy="compact")
    status = json.loads(site.run("status", "--json").stdout)
    assert (status["settled"], status["lost_topics"]) == (False, [f"{site.prefix}.layers"])
    assert "deleted" in site.run("export", "--out", site.folder / "out", check=False).stderr
    worker.start()
    assert_same_ties(site.export(), batch_ties(events))


def test_a_restricted_nightly_run_publishes_nothing(site):
    events = simulated(300, 6)
    site.worker("--window", "8w", "--trim-after", 7).ready()
    site.replay(events)
    before = [site.values(name) for name in ("reports", "basis")]
    out = site.folder / "night"
    for flags in ["--min-contacts", 5], ["--until", "2024-03-04", "--basis", BASIS]:
        assert (
            "nothing was published"
            in site.run("nightly", "--skip-tests", "--out", out, *flags).stderr
        )
    assert [site.values(name) for name in ("reports", "basis")] == before
    expected = batch_ties(events, window="8w", until="2024-03-04")
    assert_same_ties(pl.read_parquet(out / "ties.parquet"), expected)
    assert "--until" in refusal(site, "--until", "2024-03-04")


def in_contacts(site, person):
    return any(person.encode() in record.value for record in site.records("contacts"))


def test_forget_spells_a_number_as_the_deployment_did_and_says_what_it_found(site):
    calls = pl.DataFrame(
        {"source": "07700 900001", "target": ["07700 900002", "07700 900003"], "time": 1704708000}
    )
    calls.write_csv(site.folder / "log.csv")
    site.run("replay", site.folder / "log.csv", "--timezone", "UTC", "--phone-region", "GB")
    site.worker().ready()
    assert site.settle()["ties"] == 2
    done = site.run("forget", "07700 900001", "07700 900009", "--json")
    assert json.loads(done.stdout)["ties"] == {"07700 900001": 2, "07700 900009": 0}
    assert "Warning: the outputs hold no tie of 07700 900009," in done.stderr
    assert site.settle()["ties"] == 0


@pytest.mark.parametrize("when", ["now", "by the deadline"])
def test_an_erased_id_leaves_contacts_under_a_window_that_never_trims(site, when):
    events = simulated(300, 3)
    person = events["source"].mode().min()
    events = events.with_columns(pl.col("source", "target").replace(person, "erase-me"))
    rest = events.filter(pl.col("source") != "erase-me", pl.col("target") != "erase-me")
    worker = site.worker("--window", "all", "--basis", BASIS).ready()
    site.replay(events)
    site.run("forget", "erase-me")
    assert all(shard["holds_erased"] for shard in site.settle()["shards"])
    assert in_contacts(site, "erase-me")
    if when == "now":
        site.run("forget", "erase-me", "--now")
        site.settle()
    else:
        worker.stop()
        worker.start("--erase-within", 1 / DAY)
        eventually(lambda: not any(shard["holds_erased"] for shard in site.settle()["shards"]))
    assert not in_contacts(site, "erase-me")

    worker.kill()
    shutil.rmtree(worker.state)
    worker.start()
    site.run("nightly", "--skip-tests", "--out", site.folder / "night")
    assert_same_ties(pl.read_parquet(site.folder / "night/ties.parquet"), batch_ties(rest))
    worker.ready()
    assert sum(worker.metric("streamproc_ties")) == len(batch_ties(rest))
