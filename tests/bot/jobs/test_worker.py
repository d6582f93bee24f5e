"""`verdict web` and `verdict worker` as separate processes that stop, die and start again."""

import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from bot.jobs.worker import _worker_name
from tests.fake_github.deployment import Deployment
from tests.support.repos import Repo


@pytest.fixture
def verdict(github, tmp_path):
    with Deployment(tmp_path, github.environment()) as deployment:
        yield deployment


def _installing_with(command):
    return {".github/verdict.yml": f"toolchain: {{install: {command}, test: exit, junit: a.xml}}"}


def test_a_job_outlives_each_process_and_posts_once(github, repository, verdict):
    """One story and not three, since each process takes seconds to start."""
    seconds = f"{86_400 + repository.id}.{github.url.rpartition(':')[2]}"  # Names the process.
    repo = Repo(verdict.git_dir / "acme/widgets.git")
    repo.commit(_installing_with(f"sleep {seconds}"))
    issue = repository.add_issue("It crashes", "It fails with an error. Please fix.")

    # The web process dies with the delivery stored.
    web = verdict.start("web")
    github.webhook_url = verdict.webhook_url
    github.write_comment(issue, "maintainer", "/triage")
    verdict.stop(web, subprocess.Popen.kill)
    assert github.calls == []

    # SIGTERM comes during the install, and ends the sandbox.
    server = verdict.start("serve")
    verdict.wait_for(lambda: _is_running(seconds))
    assert verdict.stop(server) == 0
    assert not _is_running(seconds)
    assert issue.comments_by(github.bot) == []
    assert "Traceback" not in verdict.log.read_text()

    # The next worker resumes the job, and dies before it learns that its comment was posted.
    repo.commit(_installing_with("exit 1"))
    with github.holding(r"POST .*/issues/1/comments"):
        worker = verdict.start("worker")
        verdict.wait_for(lambda: issue.comments_by(github.bot))
        verdict.stop(worker, subprocess.Popen.kill)

    worker = verdict.start("worker")
    assert [job.status for job in verdict.finish_jobs()] == ["SUCCESS", "SUCCESS"]
    (comment,) = issue.comments_by(github.bot)
    assert "INCONCLUSIVE" in comment.body
    assert verdict.log.read_text().count("Fetching the repository") == 2  # Not a third time.
    assert verdict.stop(worker, lambda process: process.send_signal(signal.SIGINT)) == 0


def _is_running(argument):
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if file.read_bytes() == f"sleep\0{argument}\0".encode():
                return True
    return False


def test_live_workers_never_share_a_name_and_a_new_one_inherits_a_dead_ones(tmp_path):
    with _worker_name(tmp_path) as first, _worker_name(tmp_path) as second:
        assert (first, second) == ("worker-1", "worker-2")
    with _worker_name(tmp_path) as restarted:
        assert restarted == "worker-1"
