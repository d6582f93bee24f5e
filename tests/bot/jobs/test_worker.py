"""`verdict web` and `verdict worker` as separate processes that stop, die and start again."""

import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from bot.jobs.worker import _worker_name
from tests.fake_github.deployment import Deployment
from tests.support.repos import Repo

FEATURE = ("Feature request: add a dark theme", "It would be nice to have one. Please add it.")
ENDLESS_BUILD = {
    "pyproject.toml": """
        [project]
        name = "widgets"
        version = "1"
        [build-system]
        requires = []
        build-backend = "endless"
        backend-path = ["."]
    """,
    "widgets/__init__.py": "",
}


@pytest.fixture
def verdict(github, tmp_path):
    with Deployment(tmp_path, github.environment()) as deployment:
        yield deployment


def test_a_job_survives_both_processes_and_posts_once(github, repository, verdict):
    Repo(verdict.git_dir / "acme/widgets.git").commit({"README.md": "Widgets"})
    issue = repository.add_issue(*FEATURE)
    web = verdict.start("web")
    github.webhook_url = verdict.webhook_url
    github.write_comment(issue, "maintainer", "/triage")
    verdict.stop(web, subprocess.Popen.kill)
    assert github.calls == []

    with github.holding(r"POST .*/issues/1/comments"):
        worker = verdict.start("worker")
        verdict.wait_for(lambda: issue.comments_by(github.bot))
        verdict.stop(worker, subprocess.Popen.kill)

    worker = verdict.start("worker")
    assert [job.status for job in verdict.finish_jobs()] == ["SUCCESS", "SUCCESS"]
    assert len(issue.comments_by(github.bot)) == 1
    assert verdict.log.read_text().count("Fetching the repository") == 1
    assert verdict.stop(worker, lambda process: process.send_signal(signal.SIGINT)) == 0


def test_sigterm_ends_the_sandbox_and_leaves_the_job_to_resume(github, repository, verdict):
    seconds = f"{86_400 + repository.id}.{github.url.rpartition(':')[2]}"  # Names the process.
    backend = f"import os\nos.execvp('sleep', ['sleep', '{seconds}'])\n"
    repo = Repo(verdict.git_dir / "acme/widgets.git")
    repo.commit(ENDLESS_BUILD | {"endless.py": backend})
    server = verdict.start("serve")
    github.webhook_url = verdict.webhook_url
    issue = repository.add_issue("It crashes", "It fails with an error. Please fix.")
    github.write_comment(issue, "maintainer", "/triage")
    verdict.wait_for(lambda: _is_running(seconds))

    assert verdict.stop(server) == 0
    assert not _is_running(seconds)
    assert issue.comments_by(github.bot) == []
    assert "Traceback" not in verdict.log.read_text()

    repo.commit({"endless.py": "raise SystemExit(1)"})
    verdict.start("serve")
    verdict.finish_jobs()
    assert "INCONCLUSIVE" in issue.comments_by(github.bot)[0].body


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
