"""A maintainer has the last word, and the scorecard keeps count of it."""

from datetime import UTC, datetime, timedelta

import pytest

from report_formats.scorecard import Sequel
from tests.support.pages import Page
from tests.support.stepwise import NEEDS_INFO

VERDICT_LABELS = {"confirmed-repro", "needs-decision", "no-repro", "already-fixed", "needs-info"}
SHOWN = {
    "verdict": "as_described",
    "summary": "Nothing says that it shouldn't.",
    "root_cause": {
        "confidence": "medium",
        "locations": [{"path": "slug.py", "start_line": 1, "end_line": 2, "symbol": "slug"}],
    },
    "verification": {
        "summary": "Twice.",
        "runs": [{"name": "First", "commit": "a", "result": "", "failure": "assert 'a' == 'A'"}],
    },
}


async def triaged(bot, repository, finds, **fields):
    bot.finds, issue = finds, await bot.open(repository, **fields)
    await bot.work()
    return issue


async def relabel(bot, issue, name, sender="maintainer", action="labeled"):
    (issue.label if action == "labeled" else issue.unlabel)(name, sender)
    payload = bot.github.opened_payload(issue) | {"action": action}
    await bot.deliver("issues", payload | {"sender": bot.github.documents.user(sender)})


def first_screen(bot, issue):
    return Page.of_markdown(bot.said(issue).report).text(outside="details").strip()


def labels(issue):
    return VERDICT_LABELS & set(issue.labels)


def sequels(bot, repository):
    return [(it.verdict, it.sequel) for it in bot.reports.scores(repository.id)]


async def test_a_withdrawn_verdict_comes_back_only_when_a_maintainer_asks(bot, repository):
    issue = await triaged(bot, repository, {"verdict": "reproduced", "summary": "It crashes."})
    command = await bot.comment(issue, "maintainer", "/triage wrong @all, the test is off")
    screen = first_screen(bot, issue)
    assert (screen.startswith("WITHDRAWN"), "It crashes." in screen) == (True, False)
    assert "the test is off" in screen
    assert "@all" not in Page.of_markdown(bot.said(issue).report).text(outside="code")
    assert (command.reactions, labels(issue), bot.said(issue).verdict) == (["eyes"], set(), None)

    await bot.edit(issue, "Other steps.")
    await bot.tell("reopened", issue, "maintainer")
    await bot.merge(repository.add_pull(body="Fixes #1."))
    assert (await bot.comment(issue, "reporter", "/triage")).reactions == ["confused"]
    await bot.work()
    assert (len(bot.runs), first_screen(bot, issue), bot.updates(issue)) == (1, screen, [])

    bot.finds = {"verdict": "not_reproduced"}
    await bot.comment(issue, "maintainer", "/triage")
    await relabel(bot, issue, "parser")
    assert first_screen(bot, issue) == screen
    await bot.work()
    assert (labels(issue), len(bot.updates(issue))) == ({"no-repro"}, 1)
    assert sequels(bot, repository) == [("reproduced", Sequel.WITHDRAWN)]


async def test_a_comment_whose_report_is_not_stored_can_be_withdrawn(bot, repository):
    issue = await triaged(bot, repository, {"verdict": "reproduced", "summary": "It crashes."})
    bot.reports.forget(repository.id, issue.number)
    await bot.comment(issue, "maintainer", "/triage wrong")
    assert (first_screen(bot, issue)[:9], labels(issue)) == ("WITHDRAWN", set())
    assert "It crashes." in Page.of_markdown(bot.said(issue).report).text(inside="details")


async def test_nobody_else_has_a_say(bot, repository):
    issue = await triaged(bot, repository, SHOWN)
    before = bot.said(issue)
    for login, reactions in (("stranger", []), ("reporter", ["confused"])):
        for word in ("wrong", "intended", "bug"):
            assert (await bot.comment(issue, login, f"/triage {word}")).reactions == reactions
    await relabel(bot, issue, "no-repro", "reporter")
    assert (bot.said(issue), "needs-decision" in issue.labels) == (before, True)


async def test_a_ruling_that_comes_during_a_run_holds_for_its_report(bot, repository):
    issue = await triaged(bot, repository, {"verdict": "reproduced"})
    bot.meanwhile = lambda **_: bot.comment(issue, "maintainer", "/triage wrong")
    await bot.comment(issue, "maintainer", "/triage")
    await bot.work()
    assert (first_screen(bot, issue)[:9], labels(issue)) == ("WITHDRAWN", set())


async def test_a_maintainers_label_withdraws_the_verdict_while_it_is_there(bot, repository):
    issue = await triaged(bot, repository, {"verdict": "reproduced"})
    before = bot.said(issue)
    await relabel(bot, issue, "no-repro")
    await bot.comment(issue, "maintainer", "/triage")
    await bot.work()
    assert "maintainer labelled it no-repro" in first_screen(bot, issue)
    assert (first_screen(bot, issue)[:9], labels(issue)) == ("WITHDRAWN", {"no-repro"})
    assert sequels(bot, repository) == [("reproduced", Sequel.WITHDRAWN)]
    await relabel(bot, issue, "no-repro", action="unlabeled")
    assert (bot.said(issue), labels(issue)) == (before, {"confirmed-repro"})
    assert sequels(bot, repository) == [("reproduced", Sequel.UNKNOWN)]


@pytest.mark.parametrize(
    ("found", "word", "heading", "label", "sequel"),
    [
        ("as_described", "bug", "REPRODUCED", {"confirmed-repro"}, Sequel.AGREED),
        ("as_described", "intended", "AS DESCRIBED", set(), Sequel.AGREED),
        ("reproduced", "intended", "AS DESCRIBED", set(), Sequel.WITHDRAWN),
        ("already_fixed", "bug", "OVERRULED", set(), Sequel.WITHDRAWN),
    ],
)
async def test_a_decision_settles_or_overrules(
    bot, repository, found, word, heading, label, sequel
):
    issue = await triaged(bot, repository, NEEDS_INFO | {"verdict": found})
    await bot.comment(issue, "maintainer", f"/triage {word}")
    await bot.comment(issue, "reporter", "```python\ntotal([])\n```")
    await bot.work()
    assert first_screen(bot, issue).startswith(heading)
    assert "maintainer decided that it is" in first_screen(bot, issue)
    assert (labels(issue), len(bot.runs), sequels(bot, repository)) == (label, 1, [(found, sequel)])


async def test_a_bug_that_a_maintainer_confirmed_can_be_fixed(bot, repository):
    issue = await triaged(bot, repository, SHOWN)
    await relabel(bot, issue, "confirmed-repro")
    assert (bot.said(issue).verdict, labels(issue)) == ("reproduced", {"confirmed-repro"})
    bot.finds = {"verdict": "already_fixed", "created_at": datetime.now(UTC) + timedelta(minutes=1)}
    await bot.merge(repository.add_pull(body="Fixes #1."))
    await bot.work()
    assert bot.said(issue).verdict == "already_fixed"
    assert sequels(bot, repository) == [("as_described", Sequel.FIXED)]


@pytest.mark.parametrize(
    ("word", "label"),
    [("intended", set()), ("bug", {"confirmed-repro"}), ("wrong", {"needs-decision"})],
)
async def test_a_later_report_of_the_same_behaviour_follows(bot, repository, word, label):
    first = await triaged(bot, repository, SHOWN, title="Slugs lose capitals")
    command = await bot.comment(first, "maintainer", f"/triage {word}")
    first.close()
    later = await triaged(bot, repository, SHOWN, title="Odd addresses", body="Other words.")
    assert labels(later) == label
    assert (f"#issuecomment-{command.id}" in bot.said(later).report) is (word != "wrong")
    assert sequels(bot, repository)[0] == ("as_described", Sequel.UNKNOWN)

    await bot.comment(later, "maintainer", "/triage bug")
    assert labels(later) == {"confirmed-repro"}


@pytest.mark.parametrize(("closer", "follows"), [("maintainer", True), ("reporter", False)])
async def test_a_copy_of_an_issue_that_is_not_planned_follows(bot, repository, closer, follows):
    text = {"title": "Coupons vanish at checkout", "body": "Add a coupon, then pay. It is gone."}
    repository.add_issue(**text).close(closer, "not_planned")
    copy = await triaged(bot, repository, {"verdict": "reproduced"}, **text)
    assert ("maintainer closed it as not planned" in first_screen(bot, copy)) is follows
    assert labels(copy) == (set() if follows else {"confirmed-repro"})


async def test_shadow_mode_keeps_score_and_writes_nothing(bot, github, repository):
    bot.configure(repository, "mode: shadow")
    verdicts = ["reproduced"] * 3 + ["not_reproduced"]
    agreed, dismissed, wrong, missed = [
        await triaged(bot, repository, {"verdict": verdict}) for verdict in verdicts
    ]
    await bot.comment(agreed, "maintainer", "Thanks, this is a bug.")
    await bot.comment(wrong, "maintainer", "/triage wrong")
    dismissed.close(reason="not_planned")
    missed.close(commit="a" * 40)
    for issue in (dismissed, missed):
        await bot.deliver(
            "issues",
            github.opened_payload(agreed)
            | {"action": "closed"}
            | {"issue": github.documents.issue(issue)},
        )
    assert [(it.sequel, it.is_disputed) for it in reversed(bot.reports.scores(repository.id))] == [
        (Sequel.AGREED, False),
        (Sequel.NOT_PLANNED, True),
        (Sequel.WITHDRAWN, True),
        (Sequel.WITHDRAWN, True),
    ]
    assert github.writes() == []
