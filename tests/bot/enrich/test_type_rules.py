import pytest

from bot.config.settings import Settings
from bot.enrich import classify_issue
from bot.enrich.type_rules import IN_DOUBT, classify
from bot.issue.reading import read
from bot.issue.snapshot import Comment, IssueSnapshot

CRASH = "```\nTypeError: no tea\n```"


@pytest.mark.parametrize(
    ("title", "body", "extra", "kind"),
    [
        ("Totals", "Something is off.", {}, "bug"),
        ("Totals", CRASH, {"labels": ("enhancement",)}, "feature"),
        ("Totals", "It would be nice.", {"labels": ("type: bug", "enhancement")}, "bug"),
        ("Totals", "", {"labels": ("not a bug", "question")}, "question"),
        ("Totals", "", {"labels": ("bug",), "type_name": "Feature"}, "feature"),
        ("Totals", "", {"labels": ("area: windows-support", "feature: parser")}, "bug"),
        ("Totals", "", {"labels": ("kind/feature-request",)}, "feature"),
        ("Memory usage: totals", "", {}, "bug"),
        ("[Question] Totals", CRASH, {}, "bug"),
        ("[Feature Request] Totals", "", {}, "feature"),
        ("[Question] Totals", "", {}, "question"),
        ("Totals", f"**Is your feature request related to a problem?**\n{CRASH}", {}, "feature"),
        ("Add fails", "### Describe the bug\nIt would be nice if it did not.", {}, "bug"),
        ("Add a discount option", "", {}, "feature"),
        ("Add a discount option", CRASH, {}, "bug"),
        ("Totals", "It would be really nice to have them in euros.", {}, "feature"),
        ("Totals are wrong", "It would be great to have this fixed.", {}, "bug"),
        ("Make baskets iterable", 'File "<stdin>", line 1, in f\nTypeError: no', {}, "feature"),
        ("Totals", "This is not a bug in my code.", {}, "bug"),
        ("Totals", "Please add a test. `total([2])` gives `1` instead of `2`.", {}, "bug"),
        ("Allow cents", "```python\ntotal([0.5])  # expected 0.5, got 0\n```", {}, "bug"),
        ("Totals", "It would be nice to keep `total([2])` from crashing.", {}, "bug"),
        ("A shorter error message", "It would be nice to lose the banner.", {}, "feature"),
        ("How do I add tax?", "", {}, "question"),
        ("How do I add tax?", CRASH, {}, "bug"),
        ("Totals", "<!--\n### Feature request\n-->They are off.", {}, "bug"),
    ],
)
def test_classify(title, body, extra, kind):
    issue = IssueSnapshot(title=title, body=body, **extra)
    assert classify(issue, read(issue)) == kind


def typed(title, body="", *comments):
    said = tuple(Comment(role=role, body=text) for role, text in comments)
    found = classify_issue(IssueSnapshot(title=title, body=body, comments=said), Settings())
    return found.issue_type, found.reason != IN_DOUBT


@pytest.mark.parametrize("role", ["author", "maintainer", "other"])
def test_no_comment_turns_a_report_away(role):
    wish = "### Feature request\nNot a bug. It would be nice to have."
    assert typed("Totals", "They are off.", (role, wish)) == ("bug", False)


@pytest.mark.parametrize(
    ("role", "kind"), [("author", "bug"), ("maintainer", "feature"), ("other", "feature")]
)
def test_only_the_authors_comment_can_add_a_failure(role, kind):
    assert typed("Support cents", "", (role, CRASH))[0] == kind


@pytest.mark.parametrize(
    ("title", "body", "expected"),
    [
        ("[Bug] Totals", "", ("bug", True)),
        ("Bug: totals", "", ("bug", False)),
        ("Add a check for empty baskets", "", ("bug", False)),
        ("Add a discount option", "", ("feature", True)),
        ("Totals", "### Steps to reproduce\nOpen the till.", ("bug", False)),
        ("Totals", CRASH, ("bug", False)),
        ("Totals are wrong", "", ("bug", False)),
        ("Is it possible to add tax?", "", ("bug", False)),
        ("How do I add tax?", "It would be nice to have an option.", ("bug", False)),
    ],
)
def test_a_weak_sign_sets_no_type_and_is_still_investigated(title, body, expected):
    assert typed(title, body) == expected
