"""A job from its start to its last write, while the issue changes and GitHub misbehaves."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from bot.app import notices
from bot.app.context import IssueContext
from bot.investigators.protocol import Brief, Explanation, Investigation
from bot.store.conversations import TurnLostError, conversations
from bot.verify.candidate import Candidate, Check, Symptom
from handlers.routing import route
from report_formats.model import Cost, Verdict
from tests.support.repos import Repo
from tests.support.scripted_model import ScriptedModel, call
from tests.support.stepwise import AREAS, IN_AN_AREA, NEEDS_INFO, NOTHING_TO_SAY, BrokenRunError


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


@pytest.fixture
def fixable(bot, github, repository, tmp_path):
    github.permissions |= {"contents": "write", "pull_requests": "write"}
    repository.roles = {"writer": "write", "helper": "triage"}
    repository.code = tmp_path / "code"
    bot.finds |= {"base": {"commit": Repo(repository.code).commit({"a.py": "old"})}}
    bot.draft = lambda _origin: {"a.py": "new"}
    return repository.add_issue()


async def test_every_step_twice_with_lost_answers_makes_one_of_each(bot, github, fixable):
    for pattern in ("POST .*/1/comments", "POST .*/1/labels", "POST .*/pulls", "PATCH"):
        github.fail(pattern, None, after_effect=True)
    bot.deploy_with(public_url="https://verdict.example")
    await bot.comment(fixable, "writer", "/triage fix")
    await bot.work(repeat=2)
    home = fixable.repository
    url = bot.reports.get(home.id, 1).report.proposed_fix.pull_request_url
    assert (url.endswith("/pull/2"), len(home.issues)) == (True, 2)
    assert fixable.labels.count("confirmed-repro") == 1
    assert bot.reports.logs(home.id, 1) == {"logs/run.log": "Ran."}
    assert "https://verdict.example/" in bot.said(fixable).report

    fixable.closing_pulls.append(home.issues[2])
    await bot.comment(fixable, "helper", "/triage")
    await bot.work()
    assert f"[a draft pull request]({url})" in bot.said(fixable).report


@pytest.mark.parametrize(
    ("login", "draft", "reason"),
    [
        ("helper", lambda _origin: {"a.py": "new"}, "`/triage fix` needs write access"),
        ("writer", lambda _origin: {}, "the verdict is not REPRODUCED"),
        ("writer", lambda origin: {"a.py": origin.token}, "its files hold what looks"),
    ],
)
async def test_a_fix_that_was_asked_for_gets_an_answer(bot, github, fixable, login, draft, reason):
    bot.draft = draft
    await bot.comment(fixable, login, "/triage fix")
    stored = json.dumps(await bot.work())
    assert f"No pull request was opened, because {reason}" in bot.said(fixable).report
    assert github.calls_to("/git/") == []
    assert not any(token in stored for token in github.tokens)


async def test_a_command_shows_its_stage_and_then_the_early_verdict(bot, repository, monkeypatch):
    monkeypatch.setattr("bot.app.investigation._PAUSES", [0.02] * 6000)
    issue = repository.add_issue()

    async def watch(progress, on_verdict, outcome, **_):
        assert "working" in bot.said(issue).progress
        progress("Installing")
        await until(lambda: "installing" in bot.said(issue).progress)
        on_verdict(outcome)
        await until(lambda: "confirmed-repro" in issue.labels)
        assert "bisecting" in bot.said(issue).progress

    bot.meanwhile = watch
    await bot.comment(issue, "maintainer", "/triage")
    await bot.work()
    assert (bot.said(issue).progress, bot.said(issue).verdict) == ("", "reproduced")
    assert len(bot.github.calls_to("PATCH .*/comments")) == 3


async def test_an_automatic_run_with_nothing_to_say_leaves_no_comment(bot, github, repository):
    bot.finds = NOTHING_TO_SAY
    issue = await bot.open(repository)
    await bot.work()
    assert github.calls_to("(POST|PATCH) .*/comments") == []
    assert bot.reports.get(repository.id, issue.number)

    await bot.comment(issue, "maintainer", "/triage help")
    await bot.tell("reopened", issue, "maintainer")
    await bot.work()
    assert bot.said(issue) is None


@pytest.mark.parametrize(
    "change", ["close", "lock", "delete", "transfer", "mode: shadow", "mode: commands", "mode: ["]
)
async def test_an_issue_that_is_taken_away_meanwhile_gets_nothing(bot, github, repository, change):
    issue = await bot.open(repository)

    async def happen(**_):
        if change.startswith("mode"):
            bot.configure(repository, change)
        elif change == "transfer":
            issue.transfer(github.add_repository("acme/other"))
        else:
            getattr(issue, change)()

    bot.meanwhile = happen
    await bot.work()
    assert (len(bot.runs), github.writes()) == (1, [])
    is_gone = change in ("delete", "transfer")
    kept = [entry.shadow for entry in bot.reports.entries(repository.id)]
    assert kept == ([] if is_gone else [change == "mode: shadow"])


async def test_an_edit_meanwhile_brings_a_new_run_or_is_admitted(bot, repository):
    bot.finds = NEEDS_INFO
    issue = await bot.open(repository)

    async def edit(**_):
        await bot.edit(issue, "Whole steps.")
        bot.finds = {"verdict": "reproduced"}

    bot.meanwhile = edit
    await bot.work()
    assert [run["issue"].body for run in bot.runs] == ["Steps.", "Whole steps."]
    assert (bot.said(issue).verdict, bot.said(issue).notice) == ("reproduced", "")

    async def edit_unheard(**_):
        issue.edit(body="Other steps.")

    bot.meanwhile = edit_unheard
    await bot.comment(issue, "maintainer", "/triage")
    await bot.work()
    assert bot.said(issue).notice == notices.EDITED


async def test_what_turns_secret_meanwhile_is_kept_back(bot, github, repository):
    bot.finds = NEEDS_INFO | {"summary": "The secret trick."}
    issue = await bot.open(repository)

    async def label(**_):
        issue.label("security")

    bot.meanwhile = label
    await bot.work()
    assert "secret trick" not in str([call.body for call in github.calls])
    assert (bot.reports.get(repository.id, 1).withheld, "needs-info" in issue.labels) == (
        True,
        False,
    )

    other = github.add_repository("acme/other")
    payload = github.opened_payload(await bot.open(other))

    async def hide(**_):
        other.private = True
        await bot.deliver("repository", payload | {"action": "privatized"})

    bot.meanwhile = hide
    await bot.work()
    assert bot.reports.repository(other.id).private


async def test_a_label_that_comes_after_the_run_takes_the_page_away(bot, repository):
    issue = await bot.open(repository)
    await bot.work()
    for label, withheld in (("parser", False), ("security", True)):
        issue.label(label)
        await bot.deliver("issues", bot.github.opened_payload(issue) | {"action": "labeled"})
        assert bot.reports.get(repository.id, issue.number).withheld is withheld


async def test_a_merge_reruns_the_stored_test_of_each_linked_issue(bot, repository):
    bot.deploy_with(model="scripted")
    by_hand, named, other = [await bot.open(repository, labels=["bug"]) for _ in range(3)]
    await bot.work()
    first = bot.reports.get(repository.id, named.number).report

    bot.finds = {"verdict": "reproduced", "summary": "A thinner report."}
    await bot.merge(repository.add_pull(body="Part of #2, like elsewhere/project#3."))
    await bot.work()
    assert (bot.runs[-1]["earlier"], bot.runs[-1]["settings"].model) == (first, None)
    assert "still reproduces" in bot.said(named).notice
    assert bot.reports.get(repository.id, named.number).report == first
    assert "thinner" not in bot.said(named).report

    bot.finds = {"verdict": "already_fixed", "next_step": "Close it."}
    by_hand.closing_pulls.append(fix := repository.add_pull())
    by_hand.close()
    await bot.merge(fix)
    await bot.work()
    assert (len(bot.runs), bot.said(other).notice) == (5, "")
    assert bot.said(by_hand).verdict == "already_fixed"
    assert "Close it" not in bot.said(by_hand).report
    assert {"already-fixed", "confirmed-repro"} & set(by_hand.labels) == {"already-fixed"}


async def test_a_merge_reruns_a_test_that_waits_for_a_decision(bot, repository):
    bot.finds = {"verdict": "as_described"}
    issue = await bot.open(repository)
    await bot.work()
    issue.label("enhancement")
    await bot.merge(repository.add_pull(body="Part of #1."))
    await bot.work()
    assert (bot.runs[-1]["earlier"].verdict, bot.runs[-1]["issue_type"]) == ("as_described", "bug")
    assert "It still happens" in bot.said(issue).notice

    bot.finds = {"verdict": "already_fixed"}
    await bot.merge(repository.add_pull(body="Fixes #1."))
    await bot.work()
    assert {"already-fixed", "needs-decision"} & set(issue.labels) == {"already-fixed"}


async def test_a_requests_areas_come_from_the_options(bot, repository):
    bot.configure(repository, AREAS)
    bot.finds, repository.labels["reading"] = {"verdict": None, "issue_type": "feature"}, {}
    issue = await bot.open(repository, body=IN_AN_AREA)
    await bot.work()
    assert "reading" in issue.labels


async def test_a_phrase_in_a_reply_wipes_out_no_report(bot, repository):
    issue = await bot.open(repository, title="Totals of an empty basket")
    await bot.work()
    issue.add_comment("reporter", "This is not a bug in my code.")
    await bot.comment(issue, "maintainer", "/triage")
    await bot.work()
    assert [run["issue_type"] for run in bot.runs] == ["bug", "bug"]


async def test_a_replaced_worker_writes_nothing_and_the_model_is_paid_once(bot, repository):
    check = Check("It crashes.", "test_it", Symptom("KeyError"))
    found = Investigation(
        (Candidate("test_it.py", {"test_it.py": "..."}, (check,), None, "No crash."),),
        explanation=Explanation(verdicts=(Verdict.REPRODUCED,)),
        cost=Cost(usd=0.5),
        logs={"model-transcript.log": "Hello\0"},
    )
    asked, answers = [], []
    model = SimpleNamespace(investigate=lambda brief: asked.append(brief) or found)
    brief = Brief(None, None, SimpleNamespace(tree=SimpleNamespace(commit="a" * 40)), None)

    async def ask(remember, **_):
        answers.append(remember(model).investigate(brief))

    async def ask_and_be_replaced(**options):
        await ask(**options)
        bot.job_runs.hand_back()
        bot.finds, bot.meanwhile = {"verdict": "not_reproduced"}, ask

    bot.meanwhile = ask_and_be_replaced
    issue = await bot.open(repository)
    await bot.work()
    assert (len(asked), answers) == (1, [found, found])
    assert bot.said(issue).verdict == "not_reproduced"
    assert "confirmed-repro" not in repository.labels


async def test_a_job_that_resumes_and_is_no_longer_wanted_removes_its_progress(bot, repository):
    issue = repository.add_issue()
    await bot.comment(issue, "maintainer", "/triage")

    async def be_replaced():
        assert bot.said(issue).progress
        bot.job_runs.hand_back()
        bot.deploy_with(allowed_accounts="other")

    bot.before_step["assess"] = be_replaced
    await bot.work()
    assert bot.said(issue) is None


async def test_a_cancel_between_the_last_steps_is_in_time(bot, github, repository):
    issue = await bot.open(repository)

    bot.before_step["publish"] = lambda: bot.comment(issue, "maintainer", "/triage cancel")
    await bot.work()
    assert [write for write in github.writes() if "reactions" not in write] == []


async def test_a_writer_that_stalled_past_its_turn_must_look_again(bot, github, repository):
    issue = repository.add_issue()
    context = IssueContext(bot.workload, route("issues", github.opened_payload(issue)), "stalled")
    async with context.thread() as thread, context.turn():
        with bot.workload.engine.begin() as connection:
            connection.execute(conversations.update().values(turn_ends=0))
        await bot.comment(issue, "maintainer", "/triage help")
        with pytest.raises(TurnLostError):
            await thread.client.post(f"{thread.path}/comments", {"body": "A second one"})
    assert bot.said(issue).notice == notices.HELP


async def test_a_failure_is_told_once_a_day_and_to_whoever_asked(bot, repository):
    async def fail(**_):
        bot.meanwhile = fail
        raise BrokenRunError("/srv/secret/path is full")

    asked = await bot.open(repository)
    await bot.work()
    report, bot.meanwhile = bot.said(asked).report, fail
    first, second = [await bot.open(repository) for _ in range(2)]
    await bot.comment(asked, "maintainer", "/triage")
    await bot.work()
    assert (bot.said(first).notice, bot.said(second)) == (notices.FAILED, None)
    said = bot.said(asked)
    assert (said.notice, said.progress, said.report) == (notices.FAILED, "", report)


async def test_reports_follow_their_issue_and_repository(bot, github, repository):
    kept, deleted = [await bot.open(repository) for _ in range(2)]
    await bot.work()
    deleted.delete()
    await bot.tell("deleted", deleted, "maintainer")
    assert [entry.number for entry in bot.reports.entries(repository.id)] == [kept.number]

    payload = github.opened_payload(kept)
    for private, late_event in ((True, "publicized"), (False, "privatized")):
        repository.private = private
        await bot.deliver("repository", payload | {"action": late_event})
        assert bot.reports.repository(repository.id).private is private

    await bot.deliver("installation", payload | {"action": "deleted"})
    assert bot.reports.repositories() == bot.reports.entries(repository.id) == []


async def test_a_job_that_is_tried_again_pays_for_its_classification_once(bot, repository):
    with ScriptedModel([call("classify", issue_type="bug", type_reason="It is off.")]) as model:
        bot.deploy_with(model="scripted", model_base_url=model.url)
        await bot.open(repository, title="Totals in euros", body="They look odd.")
        await bot.work(repeat=2)
    assert (len(bot.runs), len(model.requests)) == (2, 1)
    assert bot.reports.get(repository.id, 1).report.type_reason == "The model's view: It is off."
