"""What one running `verdict serve` does with each kind of event."""

import os
import shutil

import pytest

from bot.jobs.steps import report_folder
from tests.fake_github.deployment import Deployment
from tests.fake_github.fixtures import load_schemas
from tests.fake_github.server import FakeGitHub
from tests.support.repos import Repo

FEATURE = ("Feature request: add a dark theme", "It would be nice to have one. Please add it.")


@pytest.fixture(scope="module")
def github():
    with FakeGitHub(load_schemas()) as fake:
        yield fake
    assert fake.violations == []


@pytest.fixture(scope="module")
def verdict(github, tmp_path_factory):
    """On a machine whose sandbox is broken. The end-to-end tests have one that works."""
    folder = tmp_path_factory.mktemp("serve")
    (folder / "bwrap").symlink_to(shutil.which("false"))
    environment = github.environment() | {"PATH": f"{folder}:{os.environ['PATH']}"}
    with Deployment(folder, environment) as deployment:
        deployment.start("serve")
        github.webhook_url = deployment.webhook_url
        yield deployment


@pytest.fixture
def repository(github, verdict):
    repository = github.add_repository(f"acme/widgets-{len(github.repositories)}")
    Repo(verdict.git_dir / f"{repository.full_name}.git").commit({"README.md": "Widgets"})
    github.calls.clear()
    return repository


def test_a_feature_request_is_answered_only_when_asked(github, verdict, repository):
    issue = github.open_issue(repository, *FEATURE)
    verdict.finish_jobs()
    assert github.writes() == []
    assert (report_folder(verdict.data_dir, repository.id, issue.number) / "report.json").exists()

    github.write_comment(issue, "maintainer", "/triage")
    verdict.finish_jobs()
    (answer,) = issue.comments_by(github.bot)
    assert "feature" in answer.body.lower()
    assert issue.labels == []


def test_without_a_sandbox_the_log_and_the_report_say_why(github, verdict, repository):
    issue = repository.add_issue("It crashes", "It fails with an error. Please fix.")
    github.write_comment(issue, "maintainer", "/triage")
    verdict.finish_jobs()
    (answer,) = issue.comments_by(github.bot)
    assert "INCONCLUSIVE" in answer.body
    assert "bubblewrap" in answer.body
    assert issue.labels == []
    assert "WARNING No code will be run" in verdict.log.read_text()


def test_a_strangers_command_starts_nothing(github, verdict, repository):
    github.write_comment(repository.add_issue(*FEATURE), "stranger", "/triage")
    verdict.finish_jobs()
    assert len(github.calls_to("/stranger/permission")) == 1
    assert github.writes() == github.calls_to("/timeline") == []


def test_a_repeated_delivery_starts_nothing(github, verdict, repository):
    payload = github.opened_payload(repository.add_issue(*FEATURE))
    for _ in range(2):
        assert github.deliver("issues", payload, "the-same-guid") == 202
        verdict.finish_jobs()
    assert len(github.calls_to("/timeline")) == 1


def test_a_command_outlasts_an_outage_of_the_permission_lookup(github, verdict, repository):
    issue = repository.add_issue(*FEATURE)
    github.fail("/permission", 429, times=4, headers={"Retry-After": "0"})
    with github.holding("/permission"):
        github.write_comment(issue, "maintainer", "/triage")  # Acknowledged all the same.
    verdict.finish_jobs()
    assert len(issue.comments_by(github.bot)) == 1


def test_one_job_at_a_time_for_each_issue(github, verdict, repository):
    busy, other = repository.add_issue(*FEATURE), repository.add_issue(*FEATURE)
    with github.holding("/issues/1/timeline"):
        commands = [github.write_comment(busy, "maintainer", "/triage") for _ in range(2)]
        verdict.wait_for(lambda: all(command.reactions for command in commands))
        github.write_comment(other, "maintainer", "/triage")
        verdict.wait_for(lambda: other.comments_by(github.bot))
        # Read just before the timeline, whose held request is sent again if it times out.
        verdict.wait_for(lambda: github.calls_to("/issues/1/timeline"))
        assert len(github.calls_to("GET .*/issues/1/comments")) == 1
    verdict.finish_jobs()
    assert verdict.log.read_text().count(f"{repository.full_name}#1: posted") == 2
    assert len(busy.comments_by(github.bot)) == 1


@pytest.mark.parametrize("change", [{"state": "closed"}, {"deleted": True}])
def test_a_late_event_acts_on_the_present_state(github, verdict, repository, change):
    issue = repository.add_issue()
    payload = github.opened_payload(issue)
    vars(issue).update(change)
    github.deliver("issues", payload)
    assert verdict.finish_jobs()[-1].status == "SUCCESS"
    assert github.writes() == github.calls_to("/timeline") == []


def test_a_failed_run_is_admitted_only_to_whoever_asked(github, verdict):
    no_code = github.add_repository("acme/cannot-be-cloned")
    unasked, asked = github.open_issue(no_code), no_code.add_issue()
    github.write_comment(asked, "maintainer", "/triage")
    verdict.finish_jobs()
    (answer,) = asked.comments_by(github.bot)
    assert "could not finish" in answer.body
    assert str(verdict.git_dir) not in answer.body
    assert unasked.comments == asked.labels == []
    assert "Can't fetch the repository" in verdict.log.read_text()
    assert "Traceback" not in verdict.log.read_text()
