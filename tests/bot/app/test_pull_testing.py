"""`/triage test` through the fake GitHub. What the runs find is prepared."""

import pytest

from bot.triage.change.trying import ChangeOutcome
from report_formats.model import TestedChange
from tests.fake_github.state import Event
from tests.support.pulls import open_pull, push
from tests.support.repos import Repo
from tests.support.stepwise import BrokenRunError

RECIPE = {"path": "test_a.py", "checks": [], "control": None, "expected": ""}
FAILING_TEST = {"files": {"test_a.py": ""}, "command": [], "recipe": RECIPE}


@pytest.fixture
def code(repository, tmp_path):
    code = Repo(tmp_path / "code")
    code.commit({"a.py": "broken\n"})
    repository.code = code.path
    return code


@pytest.fixture
def diffs(monkeypatch):
    """Each that was run. One fixes the bug if it says so."""
    diffs = []

    def try_change(_issue, _report, diff, *_where, **_options):
        if b"+crash" in diff:
            raise BrokenRunError
        diffs.append(diff.decode())
        result = "fixes" if b"+fixed" in diff else "still_fails"
        found = {"summary": "@someone's `secret()`", "output": "E secret", "base": "b" * 40}
        return ChangeOutcome(TestedChange(result=result, ran=True, **found))

    monkeypatch.setattr("bot.app.pull_testing.try_change", try_change)
    return diffs


@pytest.fixture
async def issue(bot, github, repository):
    github.permissions["pull_requests"] = "write"
    bot.finds = {"verdict": "reproduced", "reproduction": FAILING_TEST}
    issue = await bot.open(repository)
    await bot.work()
    return issue


@pytest.fixture
def pull(repository, code, issue, diffs):
    return open_pull(repository, code, "Mend it", "Fixes #1.", {"a.py": "half done\n"})


async def ask(bot, thread, text="/triage test", login="maintainer"):
    command = await bot.comment(thread, login, text)
    await bot.work()
    return command.reactions


async def test_one_comment_answers_both_commands_and_the_verdict_stays(
    bot, repository, code, issue, pull, diffs
):
    report, labels = bot.said(issue), list(issue.labels)
    assert await ask(bot, pull) == ["eyes"]
    (first,) = bot.updates(pull)
    assert first.startswith("### STILL FAILS")
    assert f"code at `{repository.tip(pull.pull.head)[:7]}` ran" in first
    assert "`@someone's`" in first

    head = push(code, pull, {"a.py": "fixed\n"})
    pull.pull.pushed_at, pull.pull.base = "2026-01-06T00:00:00Z", "stable"
    code.git("branch", "stable")
    command = await bot.comment(issue, "maintainer", "/triage test #2")
    stored = await bot.work(repeat=2)
    (second,) = bot.updates(pull)
    assert (second.startswith("### FIXES IT"), head[:7] in second) == (True, True)
    assert "It targets `stable`, but its changes were tried on `main`" in second
    assert (command.reactions, "+fixed" in diffs[-1], "+fixed" in str(stored)) == (
        ["eyes"],
        True,
        False,
    )
    assert (bot.said(issue), issue.labels, len(bot.runs)) == (report, labels, 1)


async def test_on_a_pull_request_other_words_and_its_own_number_change_nothing(bot, pull, diffs):
    for text in ("/triage test the new commit", "/triage test #2"):
        assert await ask(bot, pull, text) == ["eyes"]
    assert len(diffs) == 2


async def test_only_write_access_runs_anything(bot, repository, issue, pull, diffs):
    repository.roles["helper"] = "triage"
    for thread, text in ((pull, "/triage test"), (issue, "/triage test #2")):
        for login in ("stranger", "contributor", "reporter"):
            assert await ask(bot, thread, text, login) == []
        assert await ask(bot, thread, text, "helper") == ["confused"]
    assert await ask(bot, pull, "/triage") == []
    await bot.comment(pull, "maintainer", "/triage test")
    del repository.roles["maintainer"]
    await bot.work()
    assert (diffs, bot.updates(pull), len(bot.runs)) == ([], [], 1)


@pytest.mark.parametrize("shows_pushes", [True, False])
@pytest.mark.parametrize("on_issue", [True, False])
async def test_a_push_after_the_command_is_refused(
    bot, github, code, issue, pull, diffs, on_issue, shows_pushes
):
    github.fail("GET .*/activity", 404, times=0 if shows_pushes else 9)
    thread, text = (issue, "/triage test #2") if on_issue else (pull, "/triage test")
    command = thread.add_comment("maintainer", text)
    head = push(code, pull, {"a.py": "unseen\n"})  # Before the webhook has even arrived.
    await bot.deliver("issue_comment", github.comment_payload(thread, command))
    await bot.work()
    assert (diffs, f"`{head[:7]}` was pushed before" in bot.updates(pull)[0]) == ([], True)

    pull.pull.pushed_at = "2026-01-06T00:00:00Z"
    await ask(bot, thread, text)
    assert len(diffs) == 1


async def test_a_push_during_the_job_does_not_get_in(bot, repository, code, pull, diffs):
    async def push_now():
        push(code, pull, {"a.py": "fixed\n"})

    seen, bot.before_step["test 1"] = repository.tip(pull.pull.head), push_now
    await ask(bot, pull)
    (answer,) = bot.updates(pull)
    assert ("STILL FAILS" in answer, f"`{seen[:7]}` ran" in answer) == (True, True)
    assert f"moved to `{repository.tip(pull.pull.head)[:7]}`, which was not tested" in answer


async def test_with_no_right_to_write_on_it_the_issue_gets_the_answer(bot, github, issue, pull):
    github.permissions["pull_requests"] = "read"
    for _ in range(2):
        await ask(bot, pull)
    (answer,) = bot.updates(issue)
    assert (answer.startswith("On #2:\n\n### STILL FAILS"), bot.updates(pull)) == (True, [])


async def test_each_linked_issue_with_a_test_is_tried_and_a_secret_is_kept(
    bot, repository, issue, pull
):
    other = await bot.open(repository)
    await bot.work()
    untested = repository.add_issue()
    pull.body = f"Fixes #1, #{other.number}, #{untested.number} and #99."
    other.label("security")
    await ask(bot, pull)
    (answer,) = bot.updates(pull)
    assert (answer.count("**STILL FAILS.**"), answer.count("secret")) == (2, 2)
    assert "/issues/3): **STILL FAILS.** The details are withheld" in answer


@pytest.mark.parametrize("right", ["write", "read"])
async def test_a_later_security_label_takes_the_output_out_of_the_answer(
    bot, github, issue, pull, right
):
    github.permissions["pull_requests"] = right
    await ask(bot, pull)
    issue.events.append(Event("cross-referenced", source=pull))
    where = pull if right == "write" else issue
    assert "secret" in bot.updates(where)[0]
    issue.label("security", "maintainer")
    await bot.tell("labeled", issue, "maintainer")
    (answer,) = bot.updates(where)
    assert "secret" not in answer
    assert "### STILL FAILS\n\nThe details are withheld" in answer
    assert "` ran in a sandbox" in answer


async def test_a_label_that_calls_it_a_bug_leaves_the_test_in_use(bot, issue, pull, diffs):
    issue.label("partial-repro", "maintainer")
    await bot.tell("labeled", issue, "maintainer")
    await ask(bot, pull)
    assert bot.updates(pull)[0].startswith("### STILL FAILS")


async def test_each_refusal_says_why(bot, repository, code, issue, pull, diffs):
    for text, said in (("/triage test", "Say which"), ("/triage test #1", "no pull request `#1`")):
        assert await ask(bot, issue, text) == ["confused"]
        assert said in bot.said(issue).notice

    async def answer(text="/triage test"):
        await ask(bot, pull, text)
        return "".join(bot.updates(pull))

    bot.configure(repository, "mode: shadow")
    assert (await answer(), pull.comments[-1].reactions) == ("", [])
    bot.configure(repository, "budgets: {daily_runs: 1}")
    assert "daily limit on runs" in await answer()
    bot.configure(repository, "")
    assert "no failing test for `#7`" in await answer("/triage test #7")
    pull.pull.merged = True
    assert "is merged" in await answer()
    pull.pull.merged, pull.pull.head = (
        False,
        open_pull(repository, code, "A", "", {"a.py": "crash"}).pull.head,
    )
    assert "could not finish" in await answer()
    await ask(bot, issue, "/triage wrong")
    assert "names no issue for which" in await answer()
    assert (diffs, len(bot.updates(pull))) == ([], 1)


async def test_a_cancel_on_the_pull_request_stops_its_test(bot, issue, pull, diffs):
    await bot.comment(issue, "maintainer", "/triage test #2")
    assert await ask(bot, pull, "/triage cancel") == ["eyes"]
    assert (diffs, bot.updates(pull)) == ([], [])
