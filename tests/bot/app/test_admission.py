"""Which events and commands start a run, and how they are answered."""

import asyncio

import pytest

from bot.app import notices
from bot.store.reports import StoredRepository
from tests.support.reports import bare_report
from tests.support.stepwise import NEEDS_INFO, NOTHING_TO_SAY

# Whether the page may still be shown.
LOOK = ["GET /repos/acme/widgets", "GET /repos/acme/widgets/issues/1"]


async def test_a_command_is_acknowledged_at_once_and_reaches_the_pipeline(bot, repository):
    issue = repository.add_issue()
    command = await bot.comment(issue, "maintainer", "/Triage look at `parse()`")
    assert (command.reactions, bot.runs) == (["eyes"], [])
    await bot.work()
    assert bot.said(issue).notice == notices.HINT_UNUSED
    await bot.comment(issue, "maintainer", "/triage bisect")
    await bot.work()
    asked = [(run["hint"], run["bisect"]) for run in bot.runs]
    assert asked == [("look at `parse()`", False), ("", True)]
    assert bot.said(issue).verdict == "reproduced"


async def test_strangers_and_bots_get_nothing(bot, github, repository):
    issue = repository.add_issue()
    for word in ("", "help", "cancel", "fix", "bisect"):
        await bot.comment(issue, "stranger", f"/triage {word}")
        await bot.comment(issue, "helper[bot]", f"/triage {word}")
    await bot.open(repository, author="helper[bot]")
    await bot.work()
    assert github.writes() == bot.runs == []


async def test_an_author_has_a_few_plain_reruns(bot, github, repository):
    issue = repository.add_issue()
    bot.finds |= {"suspected_vulnerability": True, "summary": "The secret trick."}
    commands = [await bot.comment(issue, "reporter", "/triage bisect") for _ in range(11)]
    await bot.work()
    assert [run["bisect"] for run in bot.runs] == [False] * 3
    assert [each.reactions for each in commands] == [["eyes"]] * 3 + [["confused"]] * 7 + [[]]
    assert sum(notices.RERUNS_USED in str(call.body) for call in github.calls) == 1
    assert "secret trick" not in bot.said(issue).report
    assert bot.reports.get(repository.id, issue.number).withheld


async def test_help_shares_the_one_comment_with_a_run(bot, repository):
    issue = repository.add_issue()
    await asyncio.gather(
        *(bot.comment(issue, login, "/triage help") for login in ("maintainer", "reporter"))
    )
    assert (bot.said(issue).notice, bot.runs) == (notices.HELP, [])

    bot.meanwhile = lambda **_: bot.comment(issue, "maintainer", "/triage help")
    await bot.comment(issue, "maintainer", "/triage")
    await bot.work()
    said = bot.said(issue)
    assert (said.verdict, said.notice, said.progress) == ("reproduced", notices.HELP, "")


async def test_cancelling_stops_the_run_and_those_that_wait(bot, repository):
    issue = repository.add_issue()
    for _ in range(2):
        await bot.comment(issue, "maintainer", "/triage")

    async def cancel(**_):
        assert (await bot.comment(issue, "reporter", "/triage cancel")).reactions == ["confused"]
        await bot.comment(issue, "maintainer", "/triage cancel")

    bot.meanwhile = cancel
    await bot.work()
    said = bot.said(issue)
    assert (said.notice, said.progress, said.report) == (notices.CANCELLED, "", "")
    assert (len(bot.runs), issue.labels) == (1, [])


@pytest.mark.parametrize(("bodies", "runs"), [(("", "cancel"), 0), (("cancel", ""), 1)])
async def test_a_cancel_holds_for_the_commands_written_before_it(bot, repository, bodies, runs):
    issue = repository.add_issue()
    comments = [issue.add_comment("maintainer", f"/triage {body}") for body in bodies]
    for comment in reversed(comments):
        await bot.deliver("issue_comment", bot.github.comment_payload(issue, comment))
    await bot.work()
    assert len(bot.runs) == runs


async def test_an_answer_or_an_edit_reruns_only_while_information_is_needed(bot, repository):
    bot.finds = NEEDS_INFO
    issue = await bot.open(repository)
    await bot.work()
    await bot.comment(issue, "stranger", "Me too.")
    await bot.work()
    assert (len(bot.runs), "needs-info" in issue.labels) == (1, True)

    await bot.edit(issue, "Better steps.")
    await bot.work()
    bot.finds = NOTHING_TO_SAY  # The question must not stay up all the same.
    for answer in ("Version 2.", "On Linux."):
        await bot.comment(issue, "reporter", answer)
    await bot.work()
    assert (len(bot.runs), "needs-info" in issue.labels) == (3, False)
    assert "Which version?" not in bot.said(issue).report

    bot.github.calls.clear()
    await bot.comment(issue, "reporter", "Thanks.")
    assert list(map(str, bot.github.calls)) == LOOK


async def test_a_maintainers_reply_that_settles_it_is_the_last_to_rerun(bot, github, repository):
    bot.finds = {"verdict": "as_described"}
    issue = await bot.open(repository)
    await bot.work()
    bot.finds = {"verdict": "reproduced"}
    await bot.comment(issue, "maintainer", "Yes, that is a bug.")
    await bot.work()
    assert {"confirmed-repro", "needs-decision"} & set(issue.labels) == {"confirmed-repro"}
    github.calls.clear()
    await bot.comment(issue, "maintainer", "I will look at it.")
    await bot.work()
    assert (len(bot.runs), github.writes()) == (2, [])


async def test_a_sweeps_report_asked_the_author_nothing(bot, github, repository):
    issue = repository.add_issue()
    home = StoredRepository(repository.id, None, repository.full_name, False)
    bot.reports.save(home, issue.number, bare_report(**NEEDS_INFO))
    await bot.comment(issue, "reporter", "Any news?")
    assert github.calls == []


async def test_an_automatic_run_needs_nobodys_role(bot, github, repository):
    github.fail("/permission", 403, times=9)
    await bot.open(repository)
    await bot.work()
    assert len(bot.runs) == 1


async def test_reopening_reruns_but_not_for_ever_for_the_author(bot, repository):
    issue = repository.add_issue()
    issue.reopen()
    for sender, runs in [("reporter", 1), ("reporter", 2), ("reporter", 3), ("reporter", 3)]:
        await bot.tell("reopened", issue, sender)
        await bot.work()
        assert len(bot.runs) == runs
    assert bot.said(issue).notice == notices.RERUNS_USED
    await bot.tell("reopened", issue, "maintainer")
    await bot.work()
    assert (len(bot.runs), bot.runs[-1]["earlier"], bot.said(issue).notice) == (4, None, "")


async def test_an_opening_that_arrives_after_a_command_starts_nothing(bot, repository):
    issue = repository.add_issue()
    await bot.comment(issue, "maintainer", "/triage")
    await bot.work()
    await bot.tell("opened", issue, issue.author)
    await bot.work()
    assert len(bot.runs) == 1


@pytest.mark.parametrize(
    ("text", "started"),
    [
        ("mode: commands", []),
        ("automatic_for: maintainers", ["maintainer"]),
        ("automatic_for: contributors", ["maintainer", "regular"]),
    ],
)
async def test_whose_issues_run_unasked(bot, github, repository, text, started):
    bot.configure(repository, text)
    ties = {"maintainer": "NONE", "regular": "CONTRIBUTOR", "newcomer": "NONE"}
    for author, tie in ties.items():
        issue = repository.add_issue(author, author=author)
        payload = github.opened_payload(issue)
        payload["issue"]["author_association"] = tie
        await bot.deliver("issues", payload)
    assert (await bot.comment(issue, "newcomer", "/triage")).reactions == []
    await bot.work()
    assert [run["issue"].title for run in bot.runs] == started

    for login in ("maintainer", "newcomer"):  # Once a maintainer has asked, the author may too.
        await bot.comment(issue, login, "/triage")
        await bot.work()
    assert len(bot.runs) == len(started) + 2


async def test_shadow_mode_runs_everything_and_writes_nothing(bot, github, repository):
    bot.configure(repository, "mode: shadow")
    bot.draft = lambda _origin: {"a.py": "new"}
    issue = await bot.open(repository)
    for word in ("help", "fix"):
        await bot.comment(issue, "maintainer", f"/triage {word}")
    await bot.work()
    bot.deploy_with(daily_runs_per_repository=0)
    for word in ("", "cancel", ""):
        await bot.comment(issue, "maintainer", f"/triage {word}")
    await bot.work()
    assert (bool(bot.runs), github.writes()) == (True, [])
    assert bot.reports.get(repository.id, issue.number) is None
    assert bot.reports.get(repository.id, issue.number, shadow=True).report.verdict == "reproduced"


@pytest.mark.parametrize(
    ("path", "text", "told", "words"),
    [
        ("verdict.yml", "\nsimple_fx: true", [1, 3], "line 2, at `simple_fx`: it is not an option"),
        ("verdict.yml", "mode: comands", [3], "(try `commands`)"),
        ("verdict.yml", "mode: shadw", [], ""),
        ("verdict.yaml", "simple_fix: true", [1, 3], "Rename it"),
        ("verdict.yaml", "mode: shadow", [], ""),
    ],
)
async def test_a_mistake_runs_nothing_and_is_told_once(bot, repository, path, text, told, words):
    repository.files[f".github/{path}"] = text
    issues = [await bot.open(repository) for _ in range(3)]
    await bot.comment(issues[1], "reporter", "/triage")
    await bot.comment(issues[2], "maintainer", "/triage")
    await bot.work()
    assert [issue.number for issue in issues if bot.said(issue)] == told
    assert all(words in bot.said(issues[number - 1]).notice for number in told)
    assert (bot.runs, bool(bot.github.writes())) == ([], bool(told))


async def test_only_listed_accounts_are_served(bot, github, repository):
    bot.deploy_with(allowed_accounts="other, ACME")
    outsider = await bot.open(github.add_repository("acme-not/widgets"))
    await bot.comment(outsider, "maintainer", "/triage help")
    assert github.calls == []
    await bot.open(repository)
    await bot.work()
    assert len(bot.runs) == 1
