"""The page in Chromium, on a mirror that the test feeds with messages."""

import re
import time
from datetime import datetime, timedelta

import polars as pl
import pytest
from playwright.sync_api import expect

from streamproc.basis import BUILT_IN
from streamproc.batch.analyze import analyze
from streamproc.engine.messages import basis_messages, one, tie_messages
from streamproc.engine.shard import Changes
from streamproc.measures import TIE_TOPICS
from streamproc.units import iso
from tests.dashboard.running import EVENTS, FedServer, key, pulse, value

TIE = "layers", [key("ann", "bo")], [value("ann", "bo", 3)]


@pytest.fixture
def fed(page):
    with FedServer() as server:
        yield server
        page.goto("about:blank")


def figure(page, name):
    return page.locator(".figures > div", has=page.get_by_text(name, exact=True))


def test_with_no_worker_the_badge_turns_and_the_figures_show_their_age(page, fed):
    fed.send(TIE, pulse(age=120), state="live")
    page.goto(fed.url)
    expect(page.locator("#state")).to_have_text("Stalled")
    expect(page.locator("#note")).to_contain_text(re.compile(r"No worker.* 2(\.\d)? minutes ago"))
    for name in "Feed rate", "Freshness", "Lag":
        expect(figure(page, name)).to_contain_text(re.compile(r"as of 2(\.\d)? minutes ago"))

    fed.send(pulse(events_lag=82_026, events=EVENTS))
    expect(page.locator("#state")).to_have_text("Live")
    expect(figure(page, "Lag")).to_contain_text("82,028")
    expect(page.get_by_text("as of")).to_have_count(0)
    expect(page.locator("li", has_text="Rejected: malformed")).to_contain_text("2,000")
    expect(page.locator("li", has_text="Late")).to_contain_text("30")

    fed.send(pulse(stalled=True))
    expect(page.locator("#note")).to_contain_text("makes no progress")
    expect(page.locator("#state")).to_have_text("Stalled")


def test_a_start_while_kafka_is_down_shows_an_unknown_network(page, fed):
    fed.send(state="cut_off")
    page.goto(fed.url)
    expect(page.locator("#problem")).to_contain_text("The network is unknown")
    expect(page.locator("#state")).to_have_text("Cut off")
    expect(page.locator("main")).to_be_hidden()
    expect(page.get_by_text("no ties")).to_have_count(0)
    fed.send(TIE, pulse(), state="live")
    expect(figure(page, "Ties").locator("dd")).to_have_text(re.compile(r"^1"))


def test_the_feed_charts_draw_nothing_across_an_outage(page, fed):
    ages = [*range(200, 150, -5), *range(30, 0, -5)]
    fed.send(TIE, *(pulse(age=age, freshness_seconds=age) for age in ages), state="live")
    page.goto(fed.url)
    expect(page.get_by_role("img", name="contacts/s").locator(".js-line")).to_have_count(2)
    freshness = page.get_by_role("img", name="seconds over")
    expect(freshness.locator(".point").first).to_be_attached()
    expect(freshness.locator(".js-line")).to_have_count(0)


def test_on_a_phone_alerts_and_the_badge_stay_in_sight(page, fed):
    alert = one("alerts", None, {"time": iso(time.time()), "kind": "drift", "message": "Moved."})
    fed.send(*basis_messages(BUILT_IN), TIE, pulse(), alert, state="live")
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(fed.url)
    expect(page.get_by_text("Moved.")).to_be_in_viewport()
    page.get_by_text("Words on this page").scroll_into_view_if_needed()
    expect(page.get_by_role("link", name="1 alert")).to_be_in_viewport()
    expect(page.locator("#state")).to_be_in_viewport()
    page.get_by_role("link", name="1 alert").click()
    expect(page.get_by_text("Moved.")).to_be_in_viewport()


def test_an_error_does_not_follow_to_another_view_when_the_server_stops(page, fed):
    page.expected.append("net::ERR_")
    fed.send(TIE, state="finished")
    page.goto(f"{fed.url}#/person?id=nobody")
    expect(page.locator("#problem")).to_contain_text("Nobody with this id")
    fed.stop()
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#problem")).to_contain_text("until the server answers")
    expect(page.locator("#note")).to_contain_text("It last answered")


def send_log(fed, *rows, **options):
    """Analyse rows of caller, callee, local time and seconds, and serve the result."""
    log = pl.DataFrame(rows, ["source", "target", "time", "seconds"], orient="row")
    result = analyze(log, timezone="America/New_York", skip_tests=True, **options)
    ties = tie_messages(Changes(result.table, pl.Series(dtype=pl.String)), result.basis)
    report = one("reports", "current", result.report)
    fed.send(*basis_messages(result.basis), report, *ties, state="finished")


def test_dates_and_days_are_local_and_name_their_zone(page, fed):
    send_log(fed, ("ann", "bo", "2024-03-04T09:00:00", 1), ("ann", "bo", "2024-03-04T21:15:00", 1))
    page.goto(f"{fed.url}#/tie?a=ann&b=bo")
    expect(figure(page, "Last contact")).to_contain_text("2024-03-04at 21:15 in America/New_York")
    expect(figure(page, "Contacts")).to_contain_text("on 1 day")
    expect(page.get_by_role("img", name="Busiest: Mon").locator(".ytick")).to_have_text(["0", "1"])
    page.goto(f"{fed.url}#/person?id=ann")
    expect(page.locator("td").last).to_have_text("2024-03-04")
    expect(page.locator("#zone")).to_contain_text("America/New_York")


def test_a_tie_tells_its_rhythm_direction_and_duration_and_long_ids_show_whole(page, fed):
    ann, bo = (f"accounts.receivable.department.{name}@example.org" for name in ("ann", "bo"))
    weeks = [week for week in range(26) if week not in (3, 8, 9, 15, 20)]
    sundays = [datetime(2024, 1, 7, 19, 5) + timedelta(weeks=week) for week in weeks]
    calls = [(*((ann, bo) if n % 3 else (bo, ann)), str(t), 600) for n, t in enumerate(sundays)]
    send_log(fed, *calls, duration="seconds")
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(f"{fed.url}#/rankings")
    expect(page.locator("td .id")).to_have_text([ann, bo])
    assert page.locator("td .id").first.evaluate("id => id.scrollWidth <= id.clientWidth")
    page.locator("td a").click()
    expect(figure(page, "Rhythm")).to_contain_text("Sundays at 19:00kept in 21 of 26 weeks")
    expect(figure(page, "Duration")).to_contain_text("3.5 hours")
    expect(figure(page, "Outlook")).to_contain_text(re.compile(r"\d\d%"))
    expect(page.locator("li", has_text=f"{ann} to {bo}")).to_contain_text("14")
    expect(page.get_by_text("Layers through time")).to_be_hidden()


def test_ties_from_an_earlier_release_show_unknown_and_say_why(page, fed):
    fed.send(*((topic, *TIE[1:]) for topic in TIE_TOPICS), state="finished")
    page.goto(f"{fed.url}#/tie?a=ann&b=bo")
    expect(page.locator("#note")).to_contain_text("1 tie came from an earlier release")
    expect(page.get_by_text("Hours are in the population's zone")).to_be_visible()
    expect(page.locator("#zone")).to_have_text("Dates and times are in UTC.")
    for name in "Rhythm", "Outlook", "Duration":
        expect(figure(page, name)).to_contain_text("unknown")


def test_the_search_box_finds_ids_that_are_spelt_otherwise(page, fed):
    ids = {
        "Ann Lee <Ann@example.org>": "ann@example.org",
        "jose": "José",
        "7700900002": "07700 900002",
    }
    keys = [key(id, "~") for id in ids.values()]
    fed.send(("layers", keys, [value(id, "~", 1) for id in ids.values()]), state="finished")
    page.goto(fed.url)
    for typed, id in ids.items():
        page.get_by_role("searchbox").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("td .id")).to_have_text([id])
