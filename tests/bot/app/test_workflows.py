"""The workflows in one running `verdict serve`. The files beside this one test their steps."""

import shutil

import pytest

from bot.app import notices
from bot.github.write.comment import CommentParts
from bot.queue.jobs import JobQueue
from bot.store.reports import Reports
from tests.fake_github.deployment import Deployment
from tests.fake_github.fixtures import load_schemas
from tests.fake_github.server import FakeGitHub
from tests.support.jobs import SMALL_PROJECT
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

FEATURE = ("Feature request: add a dark theme", "It would be nice to have one. Please add it.")


@pytest.fixture(scope="module")
def github():
    with FakeGitHub(load_schemas()) as fake:
        yield fake
    assert fake.violations == []


@pytest.fixture(scope="module")
def verdict(github, tmp_path_factory):
    """On a machine with no sandbox installed. The end-to-end tests have one that works."""
    folder = tmp_path_factory.mktemp("serve")
    (programs := folder / "bin").mkdir()
    for name in ("git", "du", "rm"):
        (programs / name).symlink_to(shutil.which(name))
    environment = github.environment() | {"PATH": str(programs), "VERDICT_SANDBOX": "docker:any"}
    with Deployment(folder, environment) as deployment:
        deployment.start("serve")
        github.webhook_url = deployment.webhook_url
        yield deployment


@pytest.fixture
def repository(github, verdict):
    repository = github.add_repository(f"acme/widgets-{len(github.repositories)}")
    Repo(verdict.git_dir / f"{repository.full_name}.git").commit(SMALL_PROJECT)
    github.calls.clear()
    return repository


def test_a_feature_request_is_answered_only_when_asked(github, verdict, repository):
    issue = github.open_issue(repository, *FEATURE)
    verdict.finish_jobs()
    assert issue.comments == []
    assert Reports(verdict.engine).get(repository.id, issue.number).report.issue_type == "feature"

    github.write_comment(issue, "maintainer", "/triage")
    verdict.finish_jobs()
    (answer,) = issue.comments_by(github.bot)
    assert "feature" in answer.body.lower()


def test_without_a_sandbox_the_log_and_the_report_say_why(github, verdict, repository):
    code = "```js\nconst { parse } = require('notes');\nparse();\n```"
    issue = repository.add_issue("It crashes", f"This fails with a TypeError:\n\n{code}")
    github.write_comment(issue, "maintainer", "/triage")
    verdict.finish_jobs()
    (answer,) = issue.comments_by(github.bot)
    assert "INCONCLUSIVE" in answer.body
    assert "docker is not installed" in answer.body
    assert "No code will be run" in verdict.log.read_text()


def test_a_repeated_delivery_starts_nothing(github, verdict, repository):
    payload = github.opened_payload(repository.add_issue(*FEATURE))
    for _ in range(2):
        assert github.deliver("issues", payload, "the-same-guid") == 202
        verdict.finish_jobs()
    assert len(JobQueue(verdict.engine).find(repository_id=repository.id)) == 1


def test_a_command_outlasts_an_outage_of_the_permission_lookup(github, verdict, repository):
    issue = repository.add_issue(*FEATURE)
    github.fail("/permission", 429, times=4, headers={"Retry-After": "0"})
    with github.holding("/permission"):
        github.write_comment(issue, "maintainer", "/triage")  # Acknowledged all the same.
    verdict.finish_jobs()
    assert len(issue.comments_by(github.bot)) == 1


def test_commands_are_answered_while_their_issue_is_busy(github, verdict, repository):
    issue = repository.add_issue(*FEATURE)
    with github.holding("GET .*/labels"):  # A job reads them once its progress is on show.
        github.write_comment(issue, "maintainer", "/triage")
        verdict.wait_for(lambda: github.calls_to("GET .*/labels"))
        cancel = github.write_comment(issue, "maintainer", "/triage cancel")
        verdict.wait_for(lambda: cancel.reactions)
    verdict.finish_jobs()
    (answer,) = issue.comments_by(github.bot)
    assert CommentParts.parse(answer.body) == CommentParts(notice=notices.CANCELLED)


def test_a_job_that_fails_says_how_to_retry(github, verdict, repository):
    issue = repository.add_issue(*FEATURE)
    with github.holding("GET .*/labels"):
        github.write_comment(issue, "maintainer", "/triage")
        verdict.wait_for(lambda: github.calls_to("GET .*/labels"))
        github.fail("/access_tokens", 403, message="No token for a clone")
    verdict.finish_jobs()
    (answer,) = issue.comments_by(github.bot)
    assert CommentParts.parse(answer.body) == CommentParts(notice=notices.FAILED)
    assert "No token for a clone" in verdict.log.read_text()
    assert "Traceback" not in verdict.log.read_text()


def test_a_job_that_meets_a_rate_limit_goes_back_to_the_queue(github, verdict, repository):
    """It comes last, since the server remembers the limit."""
    issue, queue = repository.add_issue(*FEATURE), JobQueue(verdict.engine)
    github.limit_primary("GET /search", seconds=3000)  # A read that a triage could do without.
    github.write_comment(issue, "maintainer", "/triage")
    (job,) = verdict.wait_for(
        lambda: [job for job in queue.find(repository_id=repository.id) if job.due_at]
    )
    assert (job.state, queue.load().running) == ("queued", 0)
    assert job.due_at == pytest.approx(job.started_at + 3000, abs=600)
    queue.cancel(job.id)
    verdict.finish_jobs()
    assert (queue.get(job.id).state, issue.comments_by(github.bot)) == ("cancelled", [])
