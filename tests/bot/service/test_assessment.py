"""Which type the pipeline is given. It is scripted here, and the classification is real."""

import threading

import pytest

from bot.config.options import RepositoryConfig
from bot.config.settings import Settings
from bot.enrich import Background
from bot.issue.snapshot import IssueSnapshot
from bot.service.assessment import Assignment, assess
from bot.triage.pipeline import TriageOutcome
from bot.workspace.origin import Origin
from tests.support.reports import bare_report

WISH = "It would be nice to have a total there. Please add one."


@pytest.fixture
def asked(monkeypatch):
    """Assess an issue, and give the pipeline's options."""

    def asked(issue, **more):
        given = {}
        outcome = TriageOutcome(bare_report(), {})
        monkeypatch.setattr(
            "bot.triage.pipeline.triage", lambda *_, **options: given.update(options) or outcome
        )
        snapshot = IssueSnapshot(
            **{"title": "Totals of an empty basket", "body": "See it."} | issue
        )
        assignment = Assignment(issue=snapshot, config=RepositoryConfig(), **more)
        assess(assignment, Origin("a", "a"), Settings(), progress=print, stop=threading.Event())
        return given

    return asked


@pytest.mark.parametrize("role", ["other", "maintainer"])
def test_comments_by_others_never_change_the_type(asked, role):
    assert asked({"body": WISH})["issue_type"] == "feature"
    assert asked({"comments": [{"body": WISH, "role": role}]})["issue_type"] == "bug"


@pytest.mark.parametrize(
    ("verdict", "issue", "own_labels", "issue_type"),
    [
        ("reproduced", {}, [], "bug"),
        ("partially_reproduced", {}, [], "bug"),
        ("as_described", {}, [], "bug"),
        ("reproduced", {"title": "[Question] Totals"}, [], "bug"),
        ("reproduced", {"labels": ["enhancement"]}, ["enhancement"], "bug"),
        ("reproduced", {"labels": ["enhancement"]}, [], "feature"),
        ("reproduced", {"labels": ["maybe later"]}, [], "feature"),
        ("as_described", {"type_name": "Question"}, [], "question"),
        ("not_reproduced", {}, [], "feature"),
        ("inconclusive", {}, [], "feature"),
    ],
)
def test_only_a_persons_label_or_type_outweighs_a_failed_test(
    asked, verdict, issue, own_labels, issue_type
):
    issue = {"body": WISH, "comments": [{"body": WISH, "role": "author"}]} | issue
    background = Background(own_labels=own_labels, names={"feature": "maybe later"})
    assert asked(issue, background=background, earlier_verdict=verdict)["issue_type"] == issue_type

    given = asked(issue, background=background, earlier=(stored := bare_report(verdict=verdict)))
    assert given["issue_type"] == issue_type
    assert given["earlier"] == (stored if issue_type == "bug" else None)
