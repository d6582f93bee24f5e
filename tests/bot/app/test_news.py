"""Which replies bring another run, and what a retried job still owes its issue."""

import pytest

from bot.github.api.errors import RefusedError
from tests.support.stepwise import NEEDS_INFO

UNDECIDED = {"verdict": "as_described"}


async def test_as_described_reruns_only_for_a_decision_or_a_new_fact(bot, repository):
    bot.finds, issue = UNDECIDED, await bot.open(repository)
    await bot.work()
    for login, body, runs in [
        ("stranger", "This is a bug.", 1),
        *[("maintainer", "cc @someone", 1)] * 3,
        ("reporter", "Any news?", 1),
        ("reporter", "Also:\n\n```python\ntotal([])\n```", 2),
        ("maintainer", "That is by design.", 3),
        ("maintainer", "As I said, it is intended.", 3),
        ("maintainer", "Yes, this is a bug.", 4),
    ]:
        await bot.comment(issue, login, body)
        await bot.work()
        assert len(bot.runs) == runs, body
    assert [run["earlier"] is not None for run in bot.runs] == [False, False, True, True]


@pytest.mark.parametrize("author", ["reporter", "maintainer"])
async def test_a_decision_during_the_first_run_brings_a_second(bot, repository, author):
    bot.finds, issue = UNDECIDED, await bot.open(repository, author=author)
    bot.meanwhile = lambda **_: bot.comment(issue, "maintainer", "Yes, this is a bug.")
    await bot.work()
    assert [run["earlier"] is not None for run in bot.runs] == [False, True]


@pytest.mark.parametrize(
    ("first", "login", "verdict"),
    [
        (NEEDS_INFO, "reporter", "reproduced"),
        (UNDECIDED, "maintainer", "reproduced"),
        (UNDECIDED, None, "already_fixed"),
    ],
)
async def test_a_retried_job_posts_what_it_could_not(
    bot, github, repository, first, login, verdict
):
    bot.finds, issue = first, await bot.open(repository)
    await bot.work()
    bot.finds = {"verdict": verdict}
    if login:
        await bot.comment(issue, login, "Yes, this is a bug.")
    else:
        await bot.merge(repository.add_pull(body="Fixes #1."))

    async def refuse():
        github.fail("PATCH .*/comments", 403)

    bot.before_step["publish"] = refuse
    await bot.work(failing=[RefusedError])
    assert bot.said(issue).verdict == first["verdict"]
    if not login:
        bot.finds = {"verdict": "not_reproduced"}  # No new run could tell that it ever failed.
    assert bot.retry_last_job()
    await bot.work()
    assert bot.said(issue).verdict == verdict


@pytest.mark.parametrize(("model", "for_talk"), [(None, 0), ("scripted", 3)])
async def test_small_talk_uses_up_no_rerun(bot, repository, model, for_talk):
    bot.deploy_with(model=model)
    bot.finds, issue = NEEDS_INFO, await bot.open(repository, labels=["bug", "priority: low"])
    await bot.work()
    for day in ("tomorrow", "on Monday", "soon", "next week"):
        await bot.comment(issue, "reporter", f"Will check {day}.")
        await bot.work()
    assert (len(bot.runs), bot.said(issue).notice) == (1 + for_talk, "")
    for answer in ("```python\ntotal([])\n```", "It is 2.1.0", "My time zone is Asia/Tokyo"):
        await bot.comment(issue, "reporter", answer)
        await bot.work()
    assert len(bot.runs) == 4 + for_talk


async def test_only_a_changed_verdict_is_told_and_only_once(bot, github, repository):
    issue = repository.add_issue()
    github.fail("POST .*/comments$", None, times=2, after_effect=True)
    for verdict in ("reproduced", "reproduced", "not_reproduced", "not_reproduced", "reproduced"):
        bot.finds = {"verdict": verdict}
        await bot.comment(issue, "maintainer", "/triage")
        await bot.work(repeat=1 + (verdict == "not_reproduced"))
    assert [text.partition(", at")[0] for text in bot.updates(issue)] == [
        "The verdict has changed from REPRODUCED to **NOT REPRODUCED**",
        "The verdict has changed from NOT REPRODUCED to **REPRODUCED**",
    ]


@pytest.mark.parametrize("access", ["write", "read"])
async def test_a_merged_fix_that_does_not_work_is_told_on_both(bot, github, repository, access):
    github.permissions["pull_requests"] = access
    issue = await bot.open(repository)
    await bot.work()
    mention, fix = repository.add_pull(body="Part of #1."), repository.add_pull(body="Fixes #1.")
    issue.closing_pulls.append(fix)
    issue.close()
    for pull in (mention, fix):
        await bot.merge(pull)
    await bot.work(repeat=2)
    (told,) = bot.updates(issue)
    assert told.startswith("#3 was merged to fix #1, but the bug **still reproduces**")
    assert (bot.updates(mention), bot.updates(fix)) == ([], [told] * (access == "write"))
