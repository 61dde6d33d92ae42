"""The page in a real browser."""

from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import streamproc
from streamproc.network import TESTS
from streamproc.report import figure, figure_keys, findings, write_page
from tests.needs import program
from tests.network.inputs import analyse, feed

NAMES = ("<b>day</b> & co", "</script><img src=x onerror=alert(1)>", "2024", '$x$ "é" %{y}')
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def contacts():
    return feed(1500)


@pytest.fixture(scope="module")
def report(contacts):
    return analyse(contacts, NAMES).report


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report's page. It may ask for no other file, and may raise no error."""
    page, path, trouble = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))

    def show(report):
        write_page(report, path)
        page.goto(path.as_uri())
        expect(page.locator("figure .plot-container")).to_have_count(page.locator("figure").count())
        return page

    yield show
    page.close()
    assert trouble == []


def test_each_test_has_a_chart_and_its_sentence_and_names_stay_text(show, report):
    page = show(report)
    assert page.locator("#layers figcaption").all_text_contents() == list(NAMES)
    expect(page.locator("#layers .hm image")).to_have_count(4)
    for key, title, verdict, sentence in findings(report):
        expect(page.locator(f"#{key} h2")).to_have_text(title)
        expect(page.locator(f"#{key} .trace").first).to_be_attached()
        expect(page.locator(f"#{key} .finding")).to_contain_text(
            f"{verdict.capitalize()} {sentence}"
        )
    assert page.locator("#ego_layers .legendtext").all_text_contents() == list(NAMES)
    ticks = page.locator("#census figure").first.locator(".ytick").all_text_contents()
    assert sorted(tick.strip() for tick in ticks) == sorted(NAMES)
    expect(page.locator("img, .notice")).to_have_count(0)


def test_the_page_fits_a_phone(show, report):
    page = show(report)
    page.set_viewport_size({"width": 380, "height": 700})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_an_empty_log_says_so(show, contacts):
    page = show(analyse(contacts.clear()).report)
    expect(page.locator(".notice")).to_contain_text("There are no ties")
    expect(page.locator(".verdict")).to_have_count(0)


def test_a_tiny_log_says_so(show, contacts):
    page = show(analyse(contacts.head(3)).report)
    expect(page.locator(".notice")).to_contain_text("This log is tiny")
    expect(page.locator("#summary .thin")).to_have_count(len(TESTS))


def test_skipped_tests_calendar_layers_and_little_structure_are_all_announced(show, report):
    scores = {"gain": 0.01, "spread": 0.02, "calendar_gain": 0.0, "stability": [], "verdict": "No."}
    basis = report["basis"] | {"method": "calendar", "evaluation": scores}
    page = show({key: report[key] for key in report.keys() - TESTS.keys()} | {"basis": basis})
    expect(page.locator(".notice")).to_contain_text(
        ["Calendar layers are in use", "little recurring weekly structure", "--skip-tests"]
    )


def test_subscribers_are_announced(show, contacts):
    page = show(analyse(contacts, subscribers=contacts["a"].unique().sort().head(40)).report)
    expect(page.locator(".notice")).to_contain_text("only the 40 subscribers")


def test_a_hubs_report_has_local_dates_explained_rejects_and_no_verdict_on_structure(show):
    alters = [f"p{n}" for n in range(200)]
    log = pl.DataFrame({"from": "hub", "to": [*alters, "hub"], "time": "2024-03-04T21:15:00"})
    page = show(streamproc.analyze(log, timezone="America/New_York").report)
    expect(page.locator("header")).to_contain_text(
        "from 2024-03-04 to 2024-03-04. Dates and hours are in America/New_York time."
    )
    expect(page.locator("#input")).to_contain_text("rejected: selfThe source and the target are")
    expect(page.locator("#overlap .finding")).to_contain_text("Cannot tell The log looks one-sided")
    expect(page.locator("#overlap figure")).to_have_count(0)


def test_axes_of_shares_and_counts_show_only_possible_values(show, report):
    one_point = {"contacts": 1, "entropy": 0, "rank": 0.5, "overlap": 0, "stderr": 0, "ties": 99}
    page = show(
        {key: report[key] for key in report.keys() - TESTS.keys() | {"percolation"}}
        | {"overlap": report["overlap"] | {"rows": [one_point]}}
        | {"periods": report["periods"] | {"habits": [{"days": 7, "ties": 2}]}}
    )
    ranks = page.locator("#overlap .ytick").all_text_contents()
    assert (ranks[0], ranks[-1]) == ("0%", "100%")
    counts = page.locator("#periods figure").last.locator(".xtick").all_text_contents()
    assert counts == ["0", "1", "2"]


def test_charts_follow_the_dark_theme_and_are_saved_for_white_paper(show, report):
    page = show({key: report[key] for key in report.keys() - TESTS.keys()})
    page.emulate_media(color_scheme="dark")
    expect(page.locator("#layers .xtick text").first).to_have_css("fill", "rgb(228, 233, 239)")
    with page.expect_download() as download:
        page.locator("#layers button").nth(2).click()
    assert download.value.suggested_filename == "layers.2024.svg"
    saved = Path(download.value.path()).read_text("utf-8")
    assert "Hour of the day" in saved
    assert "rgb(228, 233, 239)" not in saved


def test_every_chart_is_also_a_figure(report):
    keys = figure_keys(report)
    assert {key.split(".")[0] for key in keys} >= {"layers", *TESTS}
    assert all(figure(report, key).data for key in keys)
