"""Whatever is killed, frozen, resent or lost, the topics end up equal to the batch."""

import json
import shutil
import statistics
from contextlib import ExitStack, closing

import kafka
import polars as pl
import psutil
import pytest
from kafka.admin import ConfigResource, OffsetSpec

from tests.compare import BASIS, assert_topics_hold, batch_ties, simulated
from tests.kafka import QUICK, Site, ThreeBrokers, eventually
from tests.proxy import Proxy
from tests.service.chaos import Chaos, WiderChaos
from tests.service.health_check import HealthCheck
from tests.service.sabotage import launcher


@pytest.mark.timeout(600)
def test_one_fault_of_each_kind(site):
    chaos = Chaos(site, seed=1, weeks=150)
    assert chaos.endure(Chaos.FAULTS) > 0


@pytest.mark.soak
@pytest.mark.timeout(7200)
def test_soak(tmp_path):
    with ExitStack() as stack:
        brokers = ThreeBrokers(tmp_path / "kafka", *QUICK)
        stack.callback(brokers.kill)
        site = stack.enter_context(closing(Site(brokers.start(), tmp_path)))
        proxy = stack.enter_context(Proxy(site))
        chaos = WiderChaos(site, proxy, seed=2, weeks=500)
        faults = list(WiderChaos.FAULTS) * 3
        chaos.random.shuffle(faults)
        with HealthCheck(site, chaos.feed.topic) as health:
            events = chaos.endure(faults, health.feed_paused)
        print(f"\n{events:,} events and {len(faults)} faults, with no difference")
    print(
        f"Stalls lasted up to {health.longest_stall:.0f} s, "
        f"and went unreported for up to {health.longest_unnoticed:.0f} s"
    )
    for fault, times in sorted(chaos.recovery.items()):
        usual = statistics.median(times)
        print(
            f"{fault:<20} ×{len(times)}: in service after {usual:.1f} s ({max(times):.1f} at most)"
        )


def wake_a_frozen_worker(site, *sabotage):
    """It has a refit ready, and sends it after its successor has sent a newer one."""
    events, trigger = simulated(200, 6), site.folder / "trigger"
    flags = "--shards", 1, "--basis", BASIS
    frozen = site.worker(
        *flags, name="frozen", launcher=launcher(f"refit:SIGSTOP:{trigger}", *sabotage)
    ).ready()
    site.settle()
    trigger.touch()
    site.send(events[::2].to_dicts())
    eventually(lambda: psutil.Process(frozen.process.pid).status() == "stopped")
    successor = site.worker(*flags, name="successor", launcher=launcher(*sabotage))
    site.send(events[1::2].to_dicts())
    eventually(lambda: successor.metric("streamproc_contacts_total") == [len(events.unique())])
    frozen.signal("SIGCONT")
    frozen.ready()
    counts = {}
    for tie in site.values("layers"):
        assert tie["contacts"] >= counts.get((tie["a"], tie["b"]), 0), "a stale refit was committed"
        counts[tie["a"], tie["b"]] = tie["contacts"]
    site.settle()
    assert_topics_hold(site.table, batch_ties(events))


def refuse_one_topics_batches(site, *sabotage):
    def limit(size):
        with site.admin() as admin:
            admin.alter_configs(
                [
                    ConfigResource(
                        "TOPIC", f"{site.prefix}.regularity", {"max.message.bytes": str(size)}
                    )
                ]
            )

    events = simulated(200, 6)
    worker = site.worker("--basis", BASIS, launcher=launcher(*sabotage)).ready()
    limit(500)
    site.send(events.to_dicts())
    eventually(lambda: sum(worker.metric("streamproc_contacts_total")) >= len(events.unique()))
    limit(1 << 20)
    site.settle()
    assert_topics_hold(site.table, batch_ties(events))


def test_a_worker_that_wakes_after_the_group_dropped_it_is_fenced(site):
    wake_a_frozen_worker(site)


def test_a_transaction_with_a_failed_batch_is_not_committed(site):
    refuse_one_topics_batches(site)


@pytest.mark.soak
def test_that_test_fails_without_fencing(site):
    with pytest.raises(AssertionError, match="stale refit"):
        wake_a_frozen_worker(site, "no-fencing")


@pytest.mark.soak
def test_that_test_fails_without_the_wait_for_deliveries(site):
    with pytest.raises(AssertionError, match="the topics hold other ties"):
        refuse_one_topics_batches(site, "no-waiting")


def held(site, name, shards):
    """The first and end offsets of a topic's partitions."""
    partitions = [kafka.TopicPartition(f"{site.prefix}.{name}", n) for n in range(shards)]
    with site.admin() as admin:
        ends = (
            admin.list_partition_offsets(dict.fromkeys(partitions, spec))
            for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
        )
        return [[found[p].offset for p in partitions] for found in ends]


def test_a_steady_feed_levels_off_and_a_lost_disk_is_recovered_after_trims(site):
    worker = site.worker("--shards", 1, "--window", "1w", "--basis", BASIS).ready()
    events, sizes = simulated(1500, 10), []
    for _, week in events.group_by(
        (pl.col("time") - events["time"][0]) // (7 * 86_400), maintain_order=True
    ):
        for day in week.iter_slices(len(week) // 3 + 1):
            site.send(day.to_dicts())
        status = site.settle()
        sizes.append(
            (status["ties"], sum(len(record.value) for record in site.records("contacts")))
        )
    for column in zip(*sizes, strict=True):
        assert max(column[-3:]) < 1.5 * max(column[2:5])
    assert held(site, "contacts", 1)[0][0] > 0

    worker.kill()
    shutil.rmtree(worker.state)
    emitted = len(site.records("layers"))
    worker.start()
    worker.ready()
    assert site.settle()["ties"] == sizes[-1][0]
    assert len(site.records("layers")) == emitted
    later = events.tail(300).with_columns(pl.col("time") + 3 * 86_400)
    site.send(later.to_dicts())
    site.settle()
    assert_topics_hold(site.table, batch_ties(pl.concat([events, later]), window="1w"))

    longer = site.run(
        "rebuild",
        "--from-prefix",
        site.prefix,
        "--window",
        "8w",
        "--json",
        "--prefix",
        f"{site.prefix}-8w",
    )
    assert json.loads(longer.stdout)["backfill_before"] > "2024-02-01"


def test_events_lost_to_retention_are_counted_in_an_alert(site):
    worker = site.worker("--shards", 1).ready()
    events = simulated(50, 2).to_dicts()
    site.send(events[:10])
    site.settle()
    worker.stop()
    site.send(events[10:])
    with site.admin() as admin:
        admin.delete_records({kafka.TopicPartition(f"{site.prefix}.events", 0): 35})
    worker.start()
    site.settle()
    assert [(a["kind"], a["events"]) for a in site.values("alerts")] == [("data_loss", 25)]
    assert sum(tie["contacts"] for tie in site.table("layers").values()) == len(events) - 25


def test_a_newer_frame_stops_the_worker_and_commits_nothing(site):
    worker = site.worker("--shards", 1).ready()
    site.settle()
    checkpoints = site.values("checkpoints")
    site.send([b"\x63 of a later release"], topic=f"{site.prefix}.contacts")
    assert worker.process.wait(60) == 1
    assert "Upgrade streamproc" in worker.log.read_text()
    assert site.values("checkpoints") == checkpoints
