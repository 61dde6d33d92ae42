import json

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from streamproc.batch.analyze import analyze
from streamproc.simulation import Simulation
from tests import needs
from tests.dashboard.running import MARKUP, Server


@pytest.fixture(scope="session")
def result(tmp_path_factory):
    """A simulated network, in which the busiest person and one layer are named with markup."""
    simulation = Simulation(2000, weeks=20, life_weeks=20)
    hub = simulation.truth().unpivot(["a", "b"])["value"].mode().min()
    events = pl.concat(simulation.contacts()).select(
        source=pl.col("a").replace(hub, MARKUP),
        target=pl.col("b").replace(hub, MARKUP),
        time="second",
        seconds=pl.col("second") % 300,
    )
    names = [*simulation.names[:3], '<a href="/x">night</a>']
    layers = [
        {"name": name, "profile": (5 * profile).tolist()}
        for name, profile in zip(names, simulation.profiles.T, strict=True)
    ]
    basis = tmp_path_factory.mktemp("basis") / "basis.json"
    basis.write_text(json.dumps({"layers": layers}))
    return analyze(events, timezone="UTC", basis=basis, duration="seconds")


@pytest.fixture(scope="session")
def folder(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("results")
    result.write(path)
    return path


@pytest.fixture(scope="module")
def server(folder):
    with Server("dashboard", folder) as running:
        yield running.reaches("finished")


@pytest.fixture(scope="module")
def browser():
    chromium = needs.program("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def page(browser):
    """A page that must end with no console error, no request elsewhere and no markup run.

    A test that expects a request to fail adds the reason to `page.expected`.
    """
    page, errors, addresses = browser.new_page(), [], []
    page.expected = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: addresses.append(request.url))
    yield page
    injected = page.evaluate(
        "window.ran || document.querySelector('main img, main b, [href=\"/x\"]')"
    )
    page.close()
    assert not injected
    assert [text for text in errors if not any(reason in text for reason in page.expected)] == []
    assert all(url.startswith(("http://127.0.0.1:", "data:", "blob:")) for url in addresses)
