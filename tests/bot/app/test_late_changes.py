"""A security label or shadow mode that comes after a run has read its issue."""

import json
from datetime import UTC, datetime

import pytest

from bot.app.page_checks import PageChecks
from bot.store.inbox import Inbox
from bot.store.issues import IssueIndex
from tests.support.stepwise import NEEDS_INFO

SECRET = {"verdict": "reproduced", "summary": "The secret trick."}


async def mark(bot, issue, sender="maintainer"):
    issue.label("security", sender)
    payload = bot.github.opened_payload(issue) | {"action": "labeled"}
    await bot.deliver("issues", payload | {"sender": bot.github.documents.user(sender)})


@pytest.mark.parametrize("ending", ["publish", "cancel"])
async def test_a_report_has_no_page_before_it_is_published(bot, repository, ending):
    issue, pages = await bot.open(repository), []

    async def look():
        pages.append(bot.reports.counts())
        if ending == "cancel":
            await bot.comment(issue, "maintainer", "/triage cancel")

    bot.meanwhile, bot.before_step["publish"] = lambda **_: mark(bot, issue), look
    await bot.work()
    assert [*pages, bot.reports.counts()] == [{}, {}]


async def test_a_label_that_comes_while_the_comment_is_written_is_noticed(
    bot, repository, monkeypatch
):
    bot.finds, issue = SECRET, await bot.open(repository)
    add_comment = issue.add_comment
    monkeypatch.setattr(
        issue, "add_comment", lambda *it: issue.label("security") or add_comment(*it)
    )
    await bot.work()
    assert ("secret trick" in bot.said(issue).report, bot.reports.counts()) == (False, {})


async def test_a_switch_to_shadow_mode_leaves_the_posted_page_as_it_is(bot, repository):
    issue = await bot.open(repository)
    await bot.work()
    posted = bot.reports.get(repository.id, 1)

    async def switch(**_):
        bot.configure(repository, "mode: shadow")

    bot.finds, bot.meanwhile = SECRET, switch
    await bot.comment(issue, "maintainer", "/triage")
    await bot.work()
    assert bot.reports.get(repository.id, 1) == posted
    assert bot.reports.get(repository.id, 1, shadow=True).report.summary == SECRET["summary"]


@pytest.mark.parametrize("sender", ["maintainer", "labeller[bot]"])
async def test_a_late_label_takes_back_the_page_the_details_and_the_failure(
    bot, repository, sender
):
    bot.finds, issue = SECRET | NEEDS_INFO, await bot.open(repository)
    await bot.work()
    index = IssueIndex(bot.workload.engine, repository.id)
    index.observe(issue.number, "signature")
    assert "secret trick" in bot.said(issue).report
    issue.close()
    await mark(bot, issue, sender)
    assert (bot.reports.counts(), index.failing_with("signature", 1)) == ({}, [])
    assert "secret trick" not in bot.said(issue).report
    assert (bot.said(issue).verdict, "needs-info" in issue.labels) == ("inconclusive", False)


async def test_what_a_maintainer_published_after_the_label_stays(bot, repository):
    bot.finds, issue = SECRET, await bot.open(repository)
    await bot.work()
    await mark(bot, issue)
    bot.finds = SECRET | {"created_at": datetime.now(UTC)}
    await bot.comment(issue, "maintainer", "/triage")
    await bot.work()
    await mark(bot, issue)
    assert "secret trick" in bot.said(issue).report
    assert bot.reports.counts() == {repository.id: 1}


async def test_a_label_takes_back_what_a_maintainer_had_published_before_it(bot, repository):
    bot.finds, issue = SECRET | {"suspected_vulnerability": True}, await bot.open(repository)
    await bot.comment(issue, "maintainer", "/triage")
    await bot.work()
    assert "secret trick" in bot.said(issue).report
    await mark(bot, issue)
    assert ("secret trick" in bot.said(issue).report, bot.reports.counts()) == (False, {})


@pytest.mark.parametrize("occasion", ["event", "start-up"])
async def test_a_label_whose_webhook_was_lost_is_found(bot, app, repository, occasion):
    bot.finds, issue = SECRET, await bot.open(repository)
    await bot.work()
    issue.label("security")
    if occasion == "event":
        await bot.comment(issue, "reporter", "Thanks.")
    else:
        await PageChecks(bot.workload.engine).run(app)
        (delivery,) = Inbox(bot.workload.engine).claim(9, 60)
        await bot.workload.index(delivery.id, json.loads(delivery.request))
    assert ("secret trick" in bot.said(issue).report, bot.reports.counts()) == (False, {})


@pytest.mark.parametrize("report_is", ["published by a maintainer", "no longer stored"])
async def test_start_up_finds_a_label_on_a_report_that_is(bot, app, repository, report_is):
    await bot.open(repository)
    bot.finds, issue = SECRET | {"suspected_vulnerability": True}, await bot.open(repository)
    await bot.comment(issue, "maintainer", "/triage")
    await bot.work()
    assert "secret trick" in bot.said(issue).report
    if report_is == "no longer stored":
        bot.reports.forget(repository.id, issue.number)
    issue.label("security")
    for _ in range(2):  # The second round has nothing new to ask for.
        await PageChecks(bot.workload.engine).run(app)
    (delivery,) = Inbox(bot.workload.engine).claim(9, 60)
    await bot.workload.index(delivery.id, json.loads(delivery.request))
    said = bot.said(issue)
    assert said.report.startswith("### REPRODUCED\n\nThe details are withheld")
    assert ("secret trick" in said.report, said.verdict) == (False, "reproduced")


async def test_any_event_shows_a_change_to_private_and_going_public_withholds(bot, app, repository):
    issue = await bot.open(repository)
    await bot.work()
    repository.private = True
    await mark(bot, issue)
    assert bot.reports.repository(repository.id).private
    assert bot.reports.counts() == {repository.id: 1}
    repository.private = False
    await PageChecks(bot.workload.engine).run(app)
    assert (bot.reports.repository(repository.id).private, bot.reports.counts()) == (False, {})


async def test_an_issue_whose_deletion_was_missed_loses_its_page(bot, app, repository):
    deleted, kept = await bot.open(repository), await bot.open(repository)
    await bot.work()
    deleted.delete()
    checks = PageChecks(bot.workload.engine)
    for _ in range(2):  # The second round of a day lists nothing.
        await checks.run(app)
    (delivery,) = Inbox(bot.workload.engine).claim(9, 60)
    await bot.workload.index(delivery.id, json.loads(delivery.request))
    assert [entry.number for entry in bot.reports.entries(repository.id)] == [kept.number]
