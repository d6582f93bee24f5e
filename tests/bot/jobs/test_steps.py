"""A job's steps around a prepared outcome. tests/bot/server/ runs them with the real pipeline."""

import json

import pytest

from bot.jobs.steps import Steps, report_folder
from bot.triage.pipeline import Outcome
from handlers.requests import Action, Command, TriageRequest
from tests.support.reports import bare_report
from tests.support.repos import Repo


@pytest.fixture
def issue(github, repository):
    github.permissions |= {"contents": "write", "pull_requests": "write"}
    repository.roles = {"writer": "write", "helper": "triage"}
    return repository.add_issue()


@pytest.fixture
def run_job(app, github, repository, issue, settings, monkeypatch, tmp_path):
    """Gives each step's stored result."""
    repository.code = tmp_path / "code"
    base = {"commit": Repo(repository.code).commit({"a.py": "old"})}

    async def run_job(login, action, draft=lambda _origin: {"a.py": "new"}, **changes):
        def triage(snapshot, origin, _settings, *, fix, on_verdict, **_options):
            linked = [pull.model_dump() for pull in snapshot.pull_requests]
            fields = {"verdict": "reproduced", "base": base, "pull_requests": linked} | changes
            files = draft(origin) if fix and not linked else {}
            outcome = Outcome(bare_report(**fields), {"logs/run.log": "Ran."}, files)
            on_verdict(outcome)
            return outcome

        monkeypatch.setattr("bot.jobs.steps.triage", triage)
        steps = Steps(settings, app)
        request = TriageRequest(
            installation_id=github.installation_id,
            repository_id=repository.id,
            repository=repository.full_name,
            number=issue.number,
            command=Command(login=login, comment_id=1, action=action),
        )
        reading = await steps.read(request)
        proposal = await steps.investigate(request, reading)
        report = await steps.propose(request, reading, proposal)
        await steps.publish(request, report)
        return reading, proposal, report

    return run_job


async def test_the_link_is_kept_and_no_later_edit_drops_it(github, issue, settings, run_job):
    await run_job("writer", Action.FIX)
    folder = report_folder(settings.data_dir, issue.repository.id, issue.number)
    url = json.loads((folder / "report.json").read_text())["proposed_fix"]["pull_request_url"]
    assert url.endswith("/pull/2")
    assert (folder / "logs/run.log").read_text() == "Ran."

    github.calls.clear()
    issue.closing_pulls.append(issue.repository.issues[2])
    await run_job("helper", Action.RUN)
    (edit,) = github.calls_to("(POST|PATCH) /repos")
    assert f"[a draft pull request]({url})" in edit.body["body"]


@pytest.mark.parametrize(
    ("login", "more", "reason"),
    [
        ("helper", {}, "`/triage fix` needs write access"),
        (
            "writer",
            {"draft": lambda _origin: {}, "verdict": None, "issue_type": "feature"},
            "the verdict is not REPRODUCED",
        ),
        ("writer", {"draft": lambda origin: {"a.py": origin.token}}, "its files hold what looks"),
    ],
)
async def test_a_fix_that_was_asked_for_gets_an_answer(github, issue, run_job, login, more, reason):
    stored = json.dumps(await run_job(login, Action.FIX, **more))
    (comment,) = issue.comments
    assert f"No pull request was opened, because {reason}" in comment.body
    assert github.calls_to("/git/") == []
    assert not any(token in stored for token in github.tokens)


async def test_a_plain_command_asks_for_no_fix(github, run_job):
    *_, report = await run_job("writer", Action.RUN)
    assert (report["proposed_fix"], github.calls_to("/pulls")) == (None, [])
