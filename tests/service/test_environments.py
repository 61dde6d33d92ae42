"""Kafka, and the worker's surroundings, as users really run them."""

import psutil
import pytest

from tests import needs
from tests.compare import BASIS, assert_same_ties, batch_ties, simulated
from tests.kafka import Broker, Site, eventually, streamproc


@pytest.fixture(params=["3.4.1", pytest.param("3.6.2", marks=pytest.mark.soak)])
def old_and_strict(request, tmp_path):
    """Kafka 3, with small messages and its default limits on a session's timeout."""
    properties = "message.max.bytes=65536", "auto.create.topics.enable=true"
    broker = Broker(tmp_path / "kafka", *properties, version=request.param).start()
    site = Site(broker, tmp_path)
    yield site
    site.close()
    broker.kill()


def test_an_old_broker_with_small_messages_serves_every_command(old_and_strict):
    site, events = old_and_strict, simulated(3000, 8)
    flags = "--state", site.folder / "refused", "--timezone", "UTC", "--shards", 3, "--window", "4w"
    for seconds, advice in (3, "group.min.session.timeout.ms"), (91, "from 1 to 90"):
        assert (
            advice in site.run("worker", *flags, "--session-timeout", seconds, check=False).stderr
        )

    worker = site.worker("--window", "4w", "--basis", BASIS, "--session-timeout", 90).ready()
    site.replay(events)
    site.run("forget", *(f"nobody-{n}" for n in range(3000)), "--now")
    site.run("reread")
    site.run("nightly")
    site.run("rebuild", "--from-prefix", site.prefix, "--prefix", f"{site.prefix}-new")
    assert_same_ties(site.export(), batch_ties(events, window="4w"))
    assert "TooLarge" not in worker.log.read_text()


def test_rejects_are_not_compressed(site):
    site.worker("--shards", 1).ready()
    site.send([b"plainly " * 100] * 50)
    site.settle()
    (segment,) = (site.broker.folder / "data" / f"{site.prefix}.rejects-0").glob("*.log")
    assert segment.read_bytes().count(b"plainly " * 100) == 50


def test_variables_meant_for_others_change_nothing(site):
    unused = needs.free_port()
    variables = {
        "BROKER_URL": f"kafka://127.0.0.1:{unused}",
        "WEB_PORT": str(unused),
        "WEB_BIND": "127.0.0.2",
    }
    worker = site.worker(env=variables).ready()
    listening = [
        c.laddr for c in psutil.Process(worker.process.pid).net_connections() if not c.raddr
    ]
    assert set(listening) == {("127.0.0.1", worker.port)}
    eventually(lambda: any(record.key == b"rhythm" for record in site.records("control")))

    by_kubernetes = {"STREAMPROC_PORT": "tcp://127.0.0.1:9400"}
    assert "--state DIR" in site.run("worker", env=by_kubernetes, check=False).stderr


def test_one_file_of_settings_serves_every_command(tmp_path):
    config, out = tmp_path / "streamproc.toml", tmp_path / "results"
    simulated(50, 2).write_csv(tmp_path / "log.csv")
    streamproc("analyze", tmp_path / "log.csv", "--timezone", "UTC", "--skip-tests", "--out", out)
    config.write_text('format = "asterisk"\nport = 9400\nhost = "0.0.0.0"\nseed = 3\n')
    streamproc("export", out, "--config", config, "--out", tmp_path / "copy")
    assert (tmp_path / "copy/ties.parquet").exists()
    # With the worker's host, the dashboard would first ask for a token.
    assert "Give a result folder" in streamproc("dashboard", "--config", config, check=False).stderr
