"""The pages as a browser shows them, opened from files as an export is."""

import shutil
from datetime import date

import pytest
from playwright.sync_api import sync_playwright

from report_formats import html, index
from tests.support.reports import TEST_PATH, full_report

PHONE = {"width": 360, "height": 740}
LONG = "a_name_that_never_breaks" * 12
VERDICTS = ["reproduced", "already_fixed", "inconclusive", "question"]
REPORT = html.render(full_report(summary=f"{LONG} `{LONG}`"), tests={TEST_PATH: f"test/{LONG}"})


def index_of(count):
    entries = [
        index.Entry(
            url="report.html",
            number=number,
            title=LONG if number == count else f"Crash in `f{number}()`",
            outcome=VERDICTS[number % 4],
            priority=["High", "Low", None][number % 3],
            areas=["cli", 'a "b" <c>', LONG] if number % 5 == 0 else ["cli tools"],
            day=date(2026, 3, 4),
        )
        for number in range(count, 0, -1)
    ]
    return index.reports("example/durations", entries)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Chromium is not installed. Run `scripts/install-system-packages test`."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and in the end fails if it logged an error or asked for anything else."""
    pages, noise = [], []

    def visit(source, **options):
        (tmp_path / "report.html").write_text(REPORT)
        (tmp_path / "page.html").write_text(source)
        pages.append(page := browser.new_page(**options))
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", noise.append)
        page.on("request", lambda it: it.is_navigation_request() or noise.append(it.url))
        page.goto((tmp_path / "page.html").as_uri())
        return page

    visit.noise = noise
    yield visit
    for page in pages:
        page.close()
    assert noise == []


def style(page, selector, name):
    return page.locator(selector).first.evaluate(f"it => getComputedStyle(it).{name}")


def shown(page):
    return page.evaluate(
        "[...document.querySelectorAll('li a')]"
        ".filter(it => it.checkVisibility()).map(it => parseInt(it.textContent.slice(1)))"
    )


def test_a_report_follows_the_colour_scheme_and_highlights_code(visit):
    page, looks = visit(REPORT), []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        looks.append((style(page, "body", "backgroundColor"), style(page, "pre .k", "color")))
        assert style(page, "pre .k", "color") != style(page, "pre", "color")
    (light, light_keyword), (dark, dark_keyword) = looks
    assert (light, dark) == ("rgb(255, 255, 255)", "rgb(13, 17, 23)")
    assert light_keyword != dark_keyword


def test_nothing_is_wider_than_a_phone(visit):
    page = visit(index_of(10), viewport=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.click("li a")
    page.wait_for_selector(".answer")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_policy_stops_markup_that_slipped_through(visit):
    smuggled = "<script>document.title = 'ran'</script><img src='report.html'></main>"
    page = visit(index_of(1).replace("</main>", smuggled))
    assert page.title() != "ran"
    assert sum("Content Security Policy" in line for line in visit.noise) == 2
    visit.noise.clear()


def test_filters_combine_over_thousands_of_reports_and_survive_the_back_button(visit):
    page = visit(index_of(3000))
    assert shown(page) == list(range(3000, 2900, -1))
    page.click("#more")
    assert len(shown(page)) == 200

    page.select_option("[name=verdict]", label="REPRODUCED (750)")
    assert page.inner_text("#count") == "750 of 3,000 reports"
    page.select_option("[name=priority]", "High")
    page.select_option("[name=area]", "cli")
    assert shown(page) == list(range(3000, 0, -60))
    assert page.is_hidden("#more")
    page.select_option("[name=area]", 'a "b" <c>')
    page.fill("[name=q]", "CRASH f120(")
    assert shown(page) == [120]

    page.click("li.shown a")
    page.wait_for_selector(".answer")
    page.go_back()
    assert shown(page) == [120]


def test_without_scripts_the_whole_list_shows_and_no_dead_filter(visit):
    page = visit(index_of(120), java_script_enabled=False)
    assert len(shown(page)) == 120
    assert page.is_hidden("form")
