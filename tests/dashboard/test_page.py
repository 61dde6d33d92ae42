"""The page in Chromium, on a result folder."""

import re
from urllib.parse import urlencode

import polars as pl
import pytest
from playwright.sync_api import expect

from streamproc.report import LAYER_COLOURS
from tests.dashboard.running import MARKUP, Server


@pytest.fixture(scope="module")
def views(server):
    """Each view's address, and what shows once it is drawn."""
    alter = server.get("person", id=MARKUP, sort="entropy")["ties"][0]["b"]
    return {
        "overview": ".heatmaplayer image",
        "people": "tbody a",
        f"person?{urlencode({'id': MARKUP})}": ".ego text",
        f"tie?{urlencode({'a': MARKUP, 'b': alter})}": ".legendtext",
        "rankings?by=multiplex": "tbody a",
    }


def column(page, number):
    return page.locator(f"tbody td:nth-child({number})")


def test_the_overview_draws_the_layers_and_the_report(page, server, result):
    page.goto(server.url)
    expect(page.locator("#state")).to_have_text("Complete")
    expect(page.locator(".heat-maps h3")).to_have_text(list(result.basis.names))
    expect(page.locator(".heatmaplayer image")).to_have_count(4)
    expect(page.locator(".figures dd").first).to_have_text(f"{len(result.ties):,}")
    expect(page.get_by_role("img", name="Ties by").locator(".bars")).to_have_count(2)
    expect(page.locator(".entries.wide li")).to_have_count(len(server.get("report")["findings"]))


def test_every_view_opens_from_its_address_and_fits_a_phone(page, server, views):
    page.set_viewport_size({"width": 360, "height": 700})
    for view, drawn in views.items():
        page.goto("about:blank")
        page.goto(f"{server.url}#/{view}")
        expect(page.locator(drawn).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view


def test_the_keyboard_leads_from_search_to_a_tie_and_markup_stays_text(page, server, result):
    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(100):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail("Tab never gets there")

    page.goto(server.url)
    tab_to(page.get_by_role("searchbox"))
    page.keyboard.type("<img\n")
    tab_to(page.get_by_role("link", name=MARKUP))
    page.keyboard.press("Enter")
    expect(page.locator("main h1")).to_have_text(MARKUP)
    tab_to(page.get_by_role("link", name="Entropy"))
    page.keyboard.press("Enter")
    expect(page.locator("th[aria-sort=descending]")).to_have_text("Entropy")
    expect(page.get_by_role("link", name="Entropy")).to_be_focused()
    entropies = [float(text) for text in column(page, 5).all_inner_texts()]
    assert entropies == sorted(entropies, reverse=True)
    tab_to(page.get_by_role("link", name="Open the tie").first)
    page.keyboard.press("Enter")
    expect(page.locator("main h1")).to_contain_text(f"{MARKUP} and ")
    expect(
        page.get_by_text(re.compile(r"^[\d.]+ (hour|day|week|minute)s?energy")).first
    ).to_be_visible()
    expect(page.get_by_text("chance would give")).to_be_visible()


def test_a_layer_named_with_markup_stays_text_in_a_chart(page, server, result):
    name = result.basis.names[3]
    [tie] = server.get("rankings", by="monoplex", layer=name, limit=1)["ties"]
    page.goto(f"{server.url}#/tie?{urlencode({'a': tie['a'], 'b': tie['b']})}")
    expect(page.locator(".legendtext")).to_have_text(["contacts", name])


def test_the_filters_of_a_ranking_are_in_its_address(page, server):
    page.goto(f"{server.url}#/rankings")
    page.get_by_role("link", name="Strongest monoplex").click()
    expect(page.locator("th[aria-sort]")).to_have_text("Contacts")
    page.get_by_role("combobox", name="Layer").select_option("weekend_daytime")
    page.get_by_role("link", name="Next").and_(page.locator("[href*=weekend]")).click()
    page.reload()
    expected = server.get("rankings", by="monoplex", layer="weekend_daytime", offset=25)["ties"]
    expect(column(page, 2)).to_have_text([f"{tie['a']} \N{EN DASH} {tie['b']}" for tie in expected])
    expect(page.get_by_role("combobox", name="Layer")).to_have_value("weekend_daytime")


def test_an_unknown_person_is_said_to_be_so(page, server):
    page.goto(f"{server.url}#/person?id=nobody")
    expect(page.locator("#problem")).to_contain_text("Nobody with this id")
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".heatmaplayer image")).to_have_count(4)
    expect(page.locator("#problem")).to_be_hidden()


def test_the_page_comes_back_after_the_server_restarts(page, folder):
    page.expected.append("net::ERR_")
    with Server("dashboard", folder) as first:
        page.goto(f"{first.url}#/rankings?by=multiplex")
        expect(column(page, 1)).to_have_count(25)
    expect(page.locator("#state")).to_have_text("Cut off")
    expect(page.locator("#note")).to_contain_text("out of date")
    with Server("dashboard", folder, port=first.port):
        expect(page.locator("#state")).to_have_text("Complete")
        expect(page.locator("#note")).to_be_hidden()
        expect(column(page, 1)).to_have_count(25)


def test_the_page_asks_for_the_token_and_sends_it_with_a_download(page, folder, tmp_path):
    page.expected.append("401")
    (tmp_path / "token").write_text("a-token-for-this-test-only\n")
    with Server("dashboard", folder, "--token-file", tmp_path / "token") as guarded:
        page.goto(f"{guarded.url}#/rankings?by=multiplex")
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type("wrong\n")
        expect(page.locator("#note")).to_have_text("That is not the token.")
        page.keyboard.type("a-token-for-this-test-only\n")
        expect(column(page, 1)).to_have_count(25)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV").click()
        total = int(page.locator(".pager span").first.inner_text().split()[-1].replace(",", ""))
        assert len(pl.read_csv(download.value.path(), infer_schema=False)) == total > 25
        page.goto("about:blank")


def test_a_filter_that_is_being_typed_survives_a_click_on_another_tab(page, server):
    page.goto(f"{server.url}#/rankings")
    page.get_by_label("Fewest contacts").click()
    page.keyboard.type("010")
    page.get_by_role("link", name="Most multiplex").click()
    expect(page).to_have_url(f"{server.url}#/rankings?by=multiplex&min_contacts=10")
    total = server.get("rankings", by="multiplex", min_contacts=10)["total"]
    expect(page.locator(".pager")).to_contain_text(f"of {total:,}")


def test_bad_values_in_an_address_are_named_and_the_view_still_shows(page, server):
    page.goto(f"{server.url}#/rankings?by=multiplex&layer=lunch&min_contacts=010&limit=0&x=1")
    expect(page.locator("#ignored")).to_contain_text("layer=lunch, limit=0, x=1")
    expect(column(page, 1)).to_have_count(25)
    expect(page.get_by_label("Fewest contacts")).to_have_value("10")

    page.goto(f"{server.url}#/rankings?by=multiplex&offset=999999")
    expect(page.locator(".pager")).to_contain_text("past the end")
    page.get_by_role("link", name="Last page").click()
    expect(column(page, 1).last).to_have_text(
        f"{server.get('rankings', by='multiplex')['total']:,}"
    )


def test_a_shared_address_fills_the_search_box_and_a_custom_period(page, server):
    page.goto(f"{server.url}#/people?q=p12")
    expect(page.get_by_role("searchbox")).to_have_value("p12")
    page.goto(f"{server.url}#/rankings?min_period=120&max_period=7200")
    chosen = page.get_by_role("combobox", name="Rhythm").locator(":checked")
    expect(chosen).to_have_text("Custom: from 2 hours up to 5 days")


def test_next_goes_to_the_top_of_the_table_and_back_to_where_one_was(page, server):
    page.set_viewport_size({"width": 1000, "height": 500})
    page.goto(f"{server.url}#/rankings?by=multiplex")
    page.get_by_role("link", name="Next").click()
    expect(column(page, 1).first).to_have_text("26")
    expect(column(page, 1).first).to_be_in_viewport()

    link = column(page, 2).nth(20).get_by_role("link")
    link.scroll_into_view_if_needed()
    position = page.evaluate("scrollY")
    link.click()
    expect(page.get_by_text("All measures")).to_be_visible()
    assert page.evaluate("scrollY") == 0
    page.go_back()
    expect(column(page, 1).first).to_have_text("26")
    assert page.evaluate("scrollY") == position > 300


def test_the_dark_theme_reaches_the_charts_and_layers_have_the_reports_colours(page, server):
    page.goto(server.url)
    tick = page.locator(".xtick text").first
    expect(tick).to_have_css("fill", "rgb(86, 99, 115)")
    page.emulate_media(color_scheme="dark")
    expect(tick).to_have_css("fill", "rgb(160, 173, 188)")
    expect(page.locator("html")).to_have_css("background-color", "rgb(14, 20, 27)")
    colours = page.locator(".heat-maps h3 path").evaluate_all(
        "shapes => shapes.map(shape => shape.getAttribute('fill'))"
    )
    assert colours == list(LAYER_COLOURS[:4])
    expect(page.locator(".terms dt")).to_contain_text(["Monoplex", "Entropy", "Refit", "Shard"])


def test_a_ranking_of_people_leads_to_their_indicators_and_fading_ties(page, server, result):
    most = result.people["fading_ties"].max()
    page.goto(f"{server.url}#/people")
    page.get_by_role("link", name="Fading ties").click()
    expect(page.locator("th[aria-sort]")).to_have_text("Fading ties")
    column(page, 1).first.get_by_role("link").click()
    expect(page.locator("li", has_text="Fading ties")).to_contain_text(f"{most}Above 99% of people")
    page.get_by_role("link", name=f"Fading ({most})").click()
    expect(column(page, 1)).to_have_count(most)
    page.get_by_role("link", name="Open the tie").first.click()
    expect(page.get_by_text("It faded on")).to_be_visible()
