import base64
import hashlib
import re

from report_formats import html
from tests.support.pages import Page
from tests.support.reports import OUTPUT, SITE, TEST, bare_report, full_report


def test_the_page_holds_the_whole_report():
    page = Page(html.render(full_report()))
    assert page.text(inside="h1") == "parse() crashes on days"
    assert page.text(inside="title") == "REPRODUCED · parse() crashes on days"
    assert page.tags.count("section") == 13
    for text in (TEST, OUTPUT, "Root-cause confidence: high", "Machine-generated"):
        assert text in page.text()
    assert {f"{SITE}/issues/41", f"{SITE}/issues/7", "logs/first-checkout.log"} <= set(page.links)


def test_code_is_highlighted_and_excerpts_are_numbered():
    source = html.render(full_report())
    assert '<span class="linenos">11</span><span class="k">def</span>' in source


def test_the_policy_allows_the_pages_own_style_and_nothing_else():
    page = Page(html.render(full_report()))
    style = page.text(inside="style")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    [policy] = [it["content"] for _, it in page.elements if "http-equiv" in it]
    assert policy.startswith(f"default-src 'none'; style-src 'sha256-{digest}';")
    assert not re.search(r"url\(|@import", style)
    assert not {"script", "link"} & set(page.tags)
    assert not any({"src", "style"} & attributes.keys() for _, attributes in page.elements)


def test_a_question_has_a_page_too():
    page = Page(html.render(bare_report(issue_type="question", verdict=None)))
    assert [text for tags, text in page.texts if "h2" in tags] == ["Question", "Appendix"]
    assert "None" not in page.text()
