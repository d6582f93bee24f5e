import pytest

from bot.enrich.type_rules import classify
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot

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
        ("How do I add tax?", "", {}, "question"),
        ("How do I add tax?", CRASH, {}, "bug"),
        ("Totals", "<!--\n### Feature request\n-->They are off.", {}, "bug"),
    ],
)
def test_classify(title, body, extra, kind):
    issue = IssueSnapshot(title=title, body=body, **extra)
    assert classify(issue, read(issue)) == kind
