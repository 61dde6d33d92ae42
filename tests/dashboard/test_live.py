"""The page in Chromium, on a real broker and a real worker."""

import time
from contextlib import closing
from urllib.parse import urlencode

from playwright.sync_api import expect

from streamproc.units import iso
from tests.dashboard.running import MARKUP, Server
from tests.kafka import QUICK, Broker, Site

MONDAY, WEEK = 1_704_708_000, 7 * 86_400


def event(source, target, second):
    return {"source": source, "target": target, "time": second}


def ids(page):
    return page.locator("tbody .id")


def test_events_appear_and_expired_ties_go_with_no_reload(page, site):
    with Server("dashboard", *site.flags) as server:
        page.goto(f"{server.url}#/people")
        expect(page.locator("#note")).to_contain_text("Waiting for a worker")
        site.worker("--window", "2w").ready()
        expect(page.locator("#state")).to_have_text("Live")
        expect(page.locator("#note")).to_have_text("There are no ties to show.")

        site.send([event("ann", MARKUP, MONDAY)])
        expect(ids(page).filter(has_text="onerror")).to_have_text(MARKUP)
        page.get_by_role("link", name="ann").click()
        expect(ids(page)).to_have_text([MARKUP])

        site.send([event("ann", "bo", MONDAY + 3 * WEEK + 10_000 * n) for n in range(25)])
        expect(ids(page)).to_have_text(["bo"])
        page.goto(f"{server.url}#/tie?{urlencode({'a': 'ann', 'b': 'bo'})}")
        expect(page.locator(".figures dd").first).to_contain_text("25")

        alert = {"time": iso(time.time()), "kind": "drift", "message": MARKUP}
        site.send([alert], topic=f"{site.prefix}.alerts")
        page.get_by_role("link", name="Overview").click()
        expect(page.locator(".alerts p")).to_have_text(MARKUP)
        expect(page.get_by_text("3 shards")).to_be_visible()
        assert server.get("status")["unreadable"] == 0

        site.send([b"not JSON", event("ann", "cy", MONDAY)])
        for outcome in "Rejected: malformed1", "older than the window1":
            expect(page.locator("li", has_text=outcome)).to_be_visible()
        site.workers[0].kill()
        expect(page.locator("#state")).to_have_text("Stalled", timeout=20_000)
        page.goto("about:blank")


def test_the_page_comes_back_after_the_broker_restarts(page, tmp_path):
    broker = Broker(tmp_path / "kafka", *QUICK).start()
    try:
        with closing(Site(broker, tmp_path)) as site, Server("dashboard", *site.flags) as server:
            site.worker().ready()
            site.send([event("ann", "bo", MONDAY)])
            page.goto(f"{server.url}#/people")
            expect(ids(page)).to_have_count(2)

            broker.kill()
            expect(page.locator("#state")).to_have_text("Cut off")
            expect(page.locator("#note")).to_contain_text("Kafka does not answer")
            expect(ids(page)).to_have_count(2)

            broker.start()
            expect(page.locator("#state")).to_have_text("Live")
            site.send([event("ann", "cy", MONDAY)])
            expect(ids(page)).to_have_count(3)
            page.goto("about:blank")
        assert "Traceback" not in server.output
    finally:
        broker.kill()
