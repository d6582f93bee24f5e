"""Whatever a report's strings hold, they stay text."""

import re
import string
from datetime import date
from html import unescape
from json import loads

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bot.config.scrub import REDACTED, Scrubber
from bot.github.marker import is_marked
from report_formats import comment, html, index, json, terminal
from report_formats.model import Report
from report_formats.screenshots import PictureAddresses
from tests.support.pages import Page
from tests.support.pictures import FAILURE, FIXED, pictured_report
from tests.support.reports import SITE, bare_report, full_report

FRAGMENTS = [
    *string.punctuation,
    *" \t\n\r\0\x0b\x1b\x85\xa0\u2028\u202eaé1",
    *["\n\n", "\n# ", "\n---\n", "\n===\n", "\n- ", "\n1. ", "\n> ", "\n    ", "\\|", "| a |"],
    *["``", "```", "\n```\n", "\n~~~\n", "`" * 90, f"\n{'`' * 300}\n", "`a`", "**a**", "_a_"],
    *["@someone", "@org/team", "&#64;someone", "&commat;a", "#1", "GH-1", "a/b#1", "a/b/pull/1"],
    *["https://example.com/a", "www.example.com", "a@example.com", "<https://example.com>"],
    *["![a](b)", "[a](b)", "[a]: b", "[^1]", "[ ] ", "[!WARNING]", ":tada:", "$a$", "\x1b[31m"],
    *["<img src=a>", "<script>", "</details>", "</code>", "<h1>", "<!-- verdict -->", "<!--"],
    *["<!-- verdict:report v=1 verdict=reproduced -->", "</title>", "</style>", "</option>"],
    *['" onclick="a', "' onclick='a", "javascript:a", "{{ 7 * 7 }}", "&lt;img src=a&gt;"],
]
hostile = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=8).map("".join)
seeded = settings(derandomize=True, database=None, deadline=None)

# Closed sets of values, and addresses, which have a test of their own.
NOT_FREE_TEXT = {"verdict", "supersedes", "issue_type", "status", "state", "confidence"}
NOT_FREE_TEXT |= {
    "investigator",
    "kind",
    "url",
    "repository_url",
    "pull_request_url",
    "log",
    "recommendation",
}
ACTED_ON = re.compile(r"@\w|#\d|gh-\d|https?://|www\.|/pull/\d|:tada:", re.IGNORECASE)
LAYOUT = {"h1", "h2", "h3", "details", "summary", "section", "table", "tr", "td", "sub"}
COMMENT_TAGS = LAYOUT | {"p", "ul", "li", "blockquote", "thead", "tbody", "th", "pre", "code"}
COMMENT_TAGS |= {"a", "b", "strong", "br"}


def report_of(text):
    def fill(value):
        if isinstance(value, dict):
            return {k: v if k in NOT_FREE_TEXT else fill(v) for k, v in value.items()}
        if isinstance(value, list):
            return [fill(item) for item in value]
        return text if isinstance(value, str) else value

    fields = fill(full_report().model_dump())
    fields["reproduction"]["files"] = {text: text}
    fields["environment"]["dependencies"] = {text: text}
    fields["related"].append(fields["related"][0] | {"kind": "duplicate"})
    fields["appendix"]["cost"]["stage_seconds"] = {text: 1}
    return Report.model_validate(fields)


def layout(page):
    return [tag for tag in page.tags if tag in LAYOUT]


def assert_inert(markdown):
    page = Page.of_markdown(markdown)
    assert set(page.tags) <= COMMENT_TAGS
    assert [tag for tag in page.tags if re.fullmatch(r"h\d", tag)] == ["h3"]
    for tags, text in page.texts:
        assert tags & {"code", "a"} or not ACTED_ON.search(text)
    ours = (f"{SITE}/blob/", f"{SITE}/commit/", SITE.replace("//", "//redirect."))
    assert all(link.startswith(ours) for link in page.links)
    assert "<!-- verdict" not in markdown
    assert not any(map(is_marked, markdown.splitlines()))
    return page


def pages_of(text):
    """A report's page and both kinds of list, with `text` wherever text can go."""
    entry = index.Entry("1/index.html", 1, text, "reproduced", text, [text], date(2026, 3, 4))
    return [
        Page(html.render(report_of(text), tests={f"{text}x": "test/1.txt"})),
        Page(index.reports(text, [entry])),
        Page(index.repositories([index.ListedRepository("1/index.html", text, 1)])),
    ]


def attribute_names(page):
    return {(tag, name) for tag, attributes in page.elements for name in attributes}


COMMENT_LAYOUT = layout(Page.of_markdown(comment.render(full_report())))
PAGES = pages_of("x")


@settings(seeded, max_examples=100)
@given(hostile)
def test_a_comment_keeps_its_layout_and_acts_on_nothing(text):
    report = report_of(f"{text}x")
    assert layout(assert_inert(comment.render(report, limit=None))) == COMMENT_LAYOUT


@pytest.mark.parametrize("text", ["", *FRAGMENTS], ids=range(len(FRAGMENTS) + 1))
def test_each_fragment_alone_is_inert(text):
    assert_inert(comment.render(report_of(text)))


@settings(seeded, max_examples=20)
@given(hostile, st.integers(1_500, 20_000))
def test_a_shortened_comment_is_as_safe(text, limit):
    markdown = comment.render(report_of(text * (1 + 600 // len(text))), limit=limit)
    assert len(markdown) <= limit
    assert_inert(markdown)


@settings(seeded, max_examples=100)
@given(st.lists(st.sampled_from([*string.punctuation.replace("`", ""), *"a1 "])).map("".join))
@example("1. a")
@example("__init__ of a_b")
def test_escaping_loses_no_character(text):
    claim = {"text": text, "status": "verified", "evidence": ""}
    page = Page.of_markdown(comment.render(bare_report(summary=text, claims=[claim])))
    shown = " ".join(text.split())
    assert page.text(inside="p", outside="details").startswith(f"{shown}Bug")
    assert page.text(inside="td") == f"{shown}Verified"


@settings(seeded, max_examples=40)
@given(hostile)
@example("".join(FRAGMENTS))
def test_pages_keep_their_layout_and_gain_no_element_attribute_or_script(text):
    for page, plain in zip(pages_of(f"{text}x"), PAGES, strict=True):
        assert layout(page) == layout(plain)
        assert set(page.tags) <= {*plain.tags, "code"}
        assert attribute_names(page) <= attribute_names(plain)
        for tag in ("script", "style"):
            assert page.text(inside=tag) == plain.text(inside=tag)
        assert all(it.startswith((SITE, "logs/", "test/", "1/", "#")) for it in page.links)


@settings(seeded, max_examples=30)
@given(hostile)
def test_a_filters_choice_is_the_value_that_its_row_has(text):
    entry = index.Entry("a", 1, "a", "reproduced", f"x{text}", [f"x{text}"], date(2026, 3, 4))
    elements = Page(index.reports("a/b", [entry])).elements
    [facets] = [loads(it["data-facets"]) for tag, it in elements if tag == "li"]
    assert facets == [[it["value"]] for tag, it in elements if tag == "option" and it["value"]]


SECRETS = ["ghp_" + "Ab1" * 12, "sk-" + "Cd2" * 12, "the-Webhooks-own-secret-7"]


@settings(seeded, max_examples=30)
@given(hostile, st.sampled_from(SECRETS), st.integers(0, 24), st.sampled_from(["", "\x1b[1m"]))
@example("a", SECRETS[0], 9, "\x1b[1m")
@example("a", SECRETS[1], 0, "\x1b[1m")
def test_no_secret_comes_out_of_a_scrubbed_report(text, secret, cut, colour):
    """Test runners colour their output, and the renderers take the colours out again."""
    report = report_of(f"{text} {secret[:cut]}{colour}{secret[cut:]} {text}")
    report = Scrubber([SECRETS[2]], {}).report(report)
    for shown in (
        Page.of_markdown(comment.render(report, limit=None)).text(),
        unescape(re.sub("</?span[^>]*>", "", html.render(report))),
        terminal.render(report),
        json.render(report),
    ):
        assert secret not in shown
        assert REDACTED in shown


@settings(seeded, max_examples=60)
@given(hostile)
@example("a) ![b](c")
def test_an_address_stays_one_link(text):
    url = f"{SITE}/a/{text}"
    related = {"number": 7, "title": "a", "url": url, "state": "open", "reason": "b"}
    report = bare_report(related=[related])
    for page in (Page.of_markdown(comment.render(report, page_url=url)), Page(html.render(report))):
        assert "img" not in page.tags
        assert all(link.startswith(f"{SITE}/a/") for link in page.links)
        assert all(list(names) == ["href"] for tag, names in page.elements if tag == "a")


@settings(seeded, max_examples=100)
@given(hostile)
def test_a_terminal_gets_no_control_character(text):
    shown = terminal.render(report_of(text))
    assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]", shown)


@pytest.mark.parametrize("url", ["javascript:alert(1)", "//example.com/a", f"{SITE}/../../a/b"])
def test_only_web_addresses_become_links(url):
    related = {"number": 7, "title": "a", "url": url, "state": "open", "reason": "b"}
    report = bare_report(related=[related])
    assert Page.of_markdown(comment.render(report)).links == []
    assert Page(html.render(report)).links == []


@settings(seeded, max_examples=30)
@given(hostile)
@example("` | ![a](https://example.com/a.png) <img src=a> @someone")
def test_a_caption_loads_no_picture_and_stays_in_its_cell(caption):
    report = pictured_report(caption)
    body = Page.of_markdown(comment.render(report, hosting=PictureAddresses.beside(report)))
    assert body.pictures == Page(html.render(report)).pictures == [FAILURE, FIXED]
    assert "With the throwaway fix" in body.text(inside="td")
    assert "@someone" not in body.text(outside="code")
