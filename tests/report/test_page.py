"""The page in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright

from streamproc.network import TESTS
from streamproc.report import findings, write_page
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
