"""Whatever a report's strings hold, they stay text."""

import re
import string

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from report_formats import comment, html, terminal
from report_formats.model import Report
from tests.support.pages import Page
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
    return page


COMMENT_LAYOUT = layout(Page.of_markdown(comment.render(full_report())))
PAGE = Page(html.render(full_report()))


@settings(seeded, max_examples=300)
@given(hostile)
def test_a_comment_keeps_its_layout_and_acts_on_nothing(text):
    report = report_of(f"{text}x")
    assert layout(assert_inert(comment.render(report, limit=None))) == COMMENT_LAYOUT


@pytest.mark.parametrize("text", ["", *FRAGMENTS], ids=range(len(FRAGMENTS) + 1))
def test_each_fragment_alone_is_inert(text):
    assert_inert(comment.render(report_of(text)))


@settings(seeded, max_examples=40)
@given(hostile, st.integers(1_500, 20_000))
def test_a_shortened_comment_is_as_safe(text, limit):
    markdown = comment.render(report_of(text * (1 + 600 // len(text))), limit=limit)
    assert len(markdown) <= limit
    assert_inert(markdown)


@settings(seeded, max_examples=200)
@given(st.lists(st.sampled_from([*string.punctuation.replace("`", ""), *"a1 "])).map("".join))
@example("1. a")
@example("__init__ of a_b")
def test_escaping_loses_no_character(text):
    claim = {"text": text, "status": "verified", "evidence": ""}
    page = Page.of_markdown(comment.render(bare_report(summary=text, claims=[claim])))
    shown = " ".join(text.split())
    assert page.text(inside="p", outside="details").startswith(f"{shown}Bug")
    assert page.text(inside="td") == f"{shown}Verified"


@settings(seeded, max_examples=30)
@given(hostile)
def test_a_page_keeps_its_layout_and_gains_no_element(text):
    page = Page(html.render(report_of(f"{text}x")))
    assert layout(page) == layout(PAGE)
    assert set(page.tags) <= set(PAGE.tags)
    assert all(link.startswith((SITE, "logs/", "#")) for link in page.links)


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
