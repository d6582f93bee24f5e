from datetime import UTC, datetime

import pytest

from bot.config.settings import Settings
from bot.enrich import Background, Classification, enrich
from bot.enrich.related.finding import describe, matches
from bot.issue.snapshot import IssueSnapshot
from bot.store.database import connect
from bot.store.issues import IssueIndex
from tests.support.indexed import entry
from tests.support.reports import full_report

FORM = """### Describe the bug, and say what you expected
{}
### Operating system and version
_No response_
- [x] I searched the existing issues and read the contributing guide
"""


def trace(function="parse", home="/home/a", line=3):
    return (
        f'```\nTraceback (most recent call last):\n  File "<stdin>", line 1, in <module>\n'
        f"  File \"{home}/units.py\", line {line}, in {function}\nKeyError: 'd'\n```"
    )


def asking(title, body="", number=500):
    return IssueSnapshot(
        number=number,
        title=title,
        body=body,
        created_at=datetime.fromtimestamp(number, UTC),
        repository_url="https://github.example/a/b",
    )


def shown(index, issue):
    found = [describe(match, issue) for match in matches(index, issue)]
    return [(related.number, related.kind) for related in found]


@pytest.fixture
def index(tmp_path):
    engine = connect(Settings(data_dir=tmp_path))
    yield IssueIndex(engine, 1)
    engine.dispose()


def test_the_index_on_both_databases(engine):
    index, elsewhere = IssueIndex(engine, 1), IssueIndex(engine, 2)
    index.put([entry(1, "Coupons vanish at checkout\0\ud800", labels=["bug"]), entry(2, "Slow")])
    elsewhere.put([entry(3, "Coupons vanish at checkout", trace(), labels=["bug"])])
    issue = asking("Coupon vanishes at checkout")
    assert shown(index, issue) == [(1, "related")]
    assert shown(index, asking("Days", trace())) == []
    assert [example.number for example in index.examples(9)] == [1]

    index.put([entry(1, "An older text", updated=0)])
    assert shown(index, issue) == [(1, "related")]
    index.forget(1)
    assert shown(index, issue) == []


@pytest.mark.parametrize(
    ("number", "changes", "kind"),
    [
        (1, {}, "duplicate"),
        (1, {"state": "closed", "state_reason": "completed", "closed": 9}, "regression"),
        (1, {"state": "closed", "state_reason": "completed", "closed": 900}, "duplicate"),
        (1, {"state": "closed", "state_reason": "not_planned", "closed": 9}, "duplicate"),
        (501, {"created": 500}, "related"),
    ],
)
def test_the_same_failure_at_the_same_place(index, number, changes, kind):
    index.put([entry(number, "Broken timer", trace(home="C:\\lib", line=9), **changes)])
    assert shown(index, asking("Days are refused", trace())) == [(number, kind)]


def test_the_same_error_elsewhere_is_no_duplicate(index):
    index.put([entry(1, "Days are refused", trace("render"))])
    assert shown(index, asking("Days are refused", trace())) == [(1, "related")]


def test_a_shared_template_or_a_bare_title_relates_nothing(index):
    index.put([entry(1, "Bug", FORM.format("Tax is rounded down.")), entry(2, "Bug")])
    assert shown(index, asking("Blank page", FORM.format("Nothing loads."))) == []
    assert shown(index, asking("Bug")) == []
    assert shown(index, asking("")) == []


def test_bodies_alone_relate_nothing(index):
    versions = " ".join(f"package{n} {n}.1" for n in range(40))
    index.put([entry(1, "Tax is rounded down", versions)])
    assert shown(index, asking("Blank page", versions)) == []


def test_three_at_most_and_edits_count_in_a_large_index(index):
    index.put([entry(n, f"Topic{n} word{n}") for n in range(10, 200)])
    index.put([entry(n, "Coupons vanish at checkout") for n in range(1, 6)])
    issue = asking("Coupons vanish at checkout", number=5)
    assert [number for number, _ in shown(index, issue)] == [4, 3, 2]
    index.put([entry(4, "Something else"), entry(6, "Coupons vanish at checkout")])
    assert [number for number, _ in shown(index, issue)] == [6, 3, 2]


def test_two_runs_that_fail_alike_join_issues_that_read_differently(index, tmp_path):
    index.put([entry(1, "Broken timer"), entry(2, "Days are refused"), entry(3, "Odd units")])
    found = Classification(issue_type="bug", reason="So.", background=Background(repository_id=1))

    def related(number, **changes):
        issue = asking(index.get([number])[number].title, number=number)
        settings = Settings(data_dir=tmp_path)
        changes = {"suspected_vulnerability": False} | changes
        report = enrich(full_report(**changes), issue, found, settings, index.engine)
        kinds = [(it.number, it.kind) for it in report.related]
        assert report.next_step.startswith("Compare with issue 1,") == ((1, "duplicate") in kinds)
        return kinds

    assert related(1, suspected_vulnerability=True) == []
    assert related(2) == []
    assert related(1) == [(2, "related")]
    assert related(2) == [(1, "duplicate")]
    assert related(3, verdict="inconclusive") == []


@pytest.mark.parametrize("private", [False, True])
def test_the_failure_of_an_issue_that_was_marked_since_is_kept_back(index, private):
    index.put([entry(70, "Something odd")])
    index.observe(70, "signature")
    index.put([entry(70, "Something odd", labels=["security"])])
    later = IssueSnapshot(title="Unlike any other", body="", number=71, private=private)
    assert [match.entry.number for match in matches(index, later, "signature")] == [70] * private
