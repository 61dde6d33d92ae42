import re
import signal

import numpy as np
import polars as pl
from playwright.sync_api import expect

from streamproc.basis import Basis
from streamproc.batch.analyze import analyze
from streamproc.demo.feed import WEEKS, simulated_calls
from streamproc.simulation import Simulation
from tests.dashboard.running import Server
from tests.kafka import eventually, streamproc


def test_the_demo_shows_a_moving_feed_and_leaves_nothing_behind(page, tmp_path):
    with Server("demo", TMPDIR=str(tmp_path)) as demo:
        page.goto(demo.url)
        expect(page.locator("#state")).to_have_text("Live", timeout=240_000)
        contacts = page.locator(".figures dd").nth(2)
        expect(contacts).not_to_have_text(contacts.text_content())
        expect(page.get_by_role("img", name="contacts/s").locator(".js-line")).to_be_attached()
        expect(page.get_by_text("Learnt from what recurs")).to_be_visible()
        expect(page.locator(".entries.wide li").first).to_be_visible(timeout=240_000)
        page.get_by_role("link", name="Rankings").click()
        expect(page.locator("tbody tr").first).to_contain_text(re.compile(r" at \d+:00"))
        page.get_by_role("link", name="Fading").click()
        expect(page.locator("th[aria-sort]")).to_have_text("Fades on")
        page.locator("td a").first.click()
        for answer in "It faded on", "Its reciprocity is", "of all its contacts":
            expect(page.get_by_text(answer)).to_be_visible()
        expect(page.get_by_role("img", name="at each date").locator(".xtick")).to_have_count(6)
        page.goto("about:blank")
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.communicate(timeout=30)[0] == ""
    assert demo.process.returncode == 0
    assert list(tmp_path.iterdir()) == []


def test_the_demo_of_a_log_ends_with_what_analyze_finds(tmp_path):
    log = tmp_path / "calls.csv"
    streamproc("simulate", "--ties", 1500, "--weeks", 10, "--out", log)
    with log.open("a") as file:
        file.write("ann,ann,1704708000\n")
    expected = analyze(log, timezone="UTC", window="8w", skip_tests=True)
    settings = "--timezone", "UTC", "--window", "8w", "--skip-tests"
    with Server("demo", log, *settings, "--speed", 3_000_000) as demo:
        feed = eventually(lambda: demo.get("overview")["feed"], timeout=240)
        assert feed["events"]["rejected"] == {"self": 1}
        demo.reaches("finished")
        eventually(lambda: demo.get("overview")["basis"]["version"] == expected.basis.version)
        assert demo.get("status")["ties"] == len(expected.ties)
        assert demo.get("report")["report"]["network"] == expected.report["network"]
        entropies = [tie["entropy"] for tie in demo.get("rankings", by="multiplex")["ties"]]
        np.testing.assert_allclose(
            entropies, expected.ties["entropy"].top_k(25).sort(descending=True)
        )
    assert "Rejected: 1 self" in demo.output


def test_the_demo_writes_results_whose_layers_are_the_planted_ones(tmp_path):
    streamproc("demo", "--out", tmp_path, "--skip-tests")
    ties = pl.read_parquet(tmp_path / "ties.parquet")
    calls = pl.concat(simulated_calls(WEEKS, seed=0))
    assert len(ties) == calls.n_unique(["a", "b"]) > 16_000
    assert ties["duration_seconds"].null_count() == ties["a_to_b"].null_count() == 0
    learnt, planted = Basis.load(tmp_path / "basis.json").profiles, Simulation(1).profiles
    cosines = (learnt / np.linalg.norm(learnt, axis=0)).T @ (
        planted / np.linalg.norm(planted, axis=0)
    )
    assert cosines.max(axis=0).min() > 0.99
