"""`verdict web` and `verdict worker` as separate processes that stop, die and start again."""

import subprocess

import psutil
import pytest

from bot.app.worker import working
from bot.queue.jobs import JobQueue
from bot.store.job_state import JobState
from tests.fake_github.deployment import Deployment
from tests.support.repos import Repo

pytestmark = pytest.mark.slow


@pytest.fixture
def verdict(github, tmp_path):
    with Deployment(tmp_path, github.environment()) as deployment:
        yield deployment


def _installing_with(command):
    return {".github/verdict.yml": f"toolchain: {{install: {command}, test: exit, junit: a.xml}}"}


def test_a_job_outlives_each_process_and_posts_once(github, repository, verdict, settings):
    """One story and not four, since each process takes seconds to start."""
    seconds = f"{86_400 + repository.id}.{github.url.rpartition(':')[2]}"  # Names the process.
    repo = Repo(verdict.git_dir / "acme/widgets.git")
    files = {"requirements.txt": "", "shop/__init__.py": "def total():\n    return 1 / 0\n"}
    repo.commit(files | _installing_with(f"sleep {seconds}"))
    # Only a report with something to run leads to an install.
    body = "```python\nimport shop\nshop.total()\n```\nThis raises ZeroDivisionError."
    issue = repository.add_issue("It crashes", body)
    checkouts = verdict.data_dir / "checkouts"

    # The web process dies with the delivery stored.
    web = verdict.start("web")
    github.webhook_url = verdict.webhook_url
    github.write_comment(issue, "maintainer", "/triage")
    verdict.stop(web, subprocess.Popen.kill)
    assert github.calls == []

    # A worker dies before it learns that its first comment was posted.
    with github.holding(r"POST .*/issues/1/comments"):
        worker = verdict.start("worker")
        verdict.wait_for(lambda: issue.comments_by(github.bot))
        verdict.stop(worker, subprocess.Popen.kill)

    # The next dies during the install, and the sandbox dies with it.
    worker = verdict.start("worker")
    verdict.wait_for(lambda: _is_watched(seconds))
    verdict.stop(worker, subprocess.Popen.kill)
    verdict.wait_for(lambda: not _is_running(seconds))
    assert list(checkouts.iterdir())

    # SIGTERM comes during the next install. The job is handed back, and nothing is left.
    server = verdict.start("serve")
    verdict.wait_for(lambda: _is_running(seconds))
    assert verdict.stop(server) == 0
    assert not _is_running(seconds)
    assert not list(checkouts.iterdir())
    assert [job.state for job in JobQueue(verdict.engine).find()] == [JobState.QUEUED]
    assert "Traceback" not in verdict.log.read_text()

    repo.commit(_installing_with("exit 1"))
    here = settings.model_copy(update={"github_git_url": verdict.git_dir.as_uri()})
    with working(here, verdict.engine):
        verdict.finish_jobs()
    assert [job.state for job in JobQueue(verdict.engine).find()] == [JobState.DONE]
    (comment,) = issue.comments_by(github.bot)
    assert "INCONCLUSIVE" in comment.body


def _is_running(argument):
    return [
        one
        for one in psutil.process_iter(["cmdline"])
        if one.info["cmdline"] == ["sleep", argument]
    ]


def _is_watched(argument):
    """bubblewrap's first process starts the command before it arranges to die with its parent."""
    return any(
        all(one.status() == psutil.STATUS_SLEEPING for one in process.parents()[:3])
        for process in _is_running(argument)
    )
