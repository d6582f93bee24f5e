import random

import pytest

from bot.config.settings import Settings
from bot.enrich import Background, classify_issue
from bot.enrich.lessons import learned_areas
from bot.enrich.type_rules import IN_DOUBT
from bot.issue.snapshot import IssueSnapshot
from bot.store.database import connect
from bot.store.issues import IssueIndex, label_subject
from tests.support.indexed import entry

ASKING, BREAKING = "Guidance wanted on the oven", "Garbled totals in the till"


@pytest.fixture
def index(tmp_path):
    engine = connect(Settings(data_dir=tmp_path))
    index = IssueIndex(engine, 1)
    kinds = [(ASKING, ["question", "area: oven"]), (BREAKING, ["bug", "area: till"])]
    index.put([entry(n, f"{kinds[n % 2][0]} {n}", labels=kinds[n % 2][1]) for n in range(40)])
    yield index
    engine.dispose()


def typed(index, title, body="", repository_id=1, **more):
    issue = IssueSnapshot(title=title, body=body, **more)
    return classify_issue(issue, Settings(), Background(repository_id=repository_id), index.engine)


def test_history_teaches_the_type_to_its_own_repository_alone(index):
    found = typed(index, ASKING)
    assert found.issue_type == "question"
    assert "40 labelled issues" in found.reason
    assert typed(index, ASKING, repository_id=2).reason == IN_DOUBT


def test_history_overrules_no_error_label_or_type_that_it_never_saw(index):
    assert typed(index, ASKING, "`TypeError: no`").issue_type == "bug"
    assert typed(index, ASKING, labels=("bug",)).issue_type == "bug"
    assert typed(index, "Allow totals in the till").issue_type == "feature"


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("```\n180 F\n```\nThat is wrong.", "bug"),
        ("`oven --heat` hangs.", "bug"),
        ("```\nheating failed\n```", "bug"),
        ("I use `oven --heat`.", "question"),
        ("My cakes go wrong.", "question"),
    ],
)
def test_history_alone_turns_away_no_quotation_with_a_word_of_trouble(index, body, kind):
    assert typed(index, ASKING, body).issue_type == kind


def test_verdicts_own_labels_teach_nothing(index):
    for number in range(0, 40, 2):
        index.record_own(number, label_subject("question"), "question")
    assert typed(index, ASKING).reason == IN_DOUBT


def test_areas_are_learned_only_where_the_text_predicts_them(index):
    labels, issue = ["area: oven", "area: till"], IssueSnapshot(title=ASKING, body="")
    assert [it.value for it in learned_areas(index.engine, 1, issue, labels)] == ["area: oven"]

    chance = random.Random(0)
    IssueIndex(index.engine, 2).put(
        [entry(n, f"{ASKING} {n}", labels=chance.choices(labels, [2, 1])) for n in range(90)]
    )
    assert learned_areas(index.engine, 2, issue, labels) == []
