"""The same client and server against an emulator whose authors never saw them."""

import asyncio
import socket
from unittest.mock import AsyncMock

import pytest

from bot.app.context import IssueContext, Services
from bot.config.options import Labels
from bot.config.settings import Settings
from bot.github.api.app import App
from bot.github.read.snapshot import read_snapshot
from bot.github.write.proposal import Proposal
from bot.service.policy import SenderRole, Trigger
from bot.service.publishing import publish
from handlers.requests import TriageRequest
from tests.fake_github.deployment import Deployment
from tests.fake_github.emulator import emulator
from tests.fake_github.server import private_key_pem
from tests.support.reports import bare_report
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

NAME = "maintainer/durations"
ISSUE = f"/repos/{NAME}/issues/1"
FEATURE = {"title": "Feature request: add weeks", "body": "It would be nice. Please add them."}


@pytest.fixture
def running(tmp_path, monkeypatch):
    """Verdict, and a function that calls the emulator."""
    with socket.socket() as reserved:
        # Bound but not listening: nobody else is given this port, and the emulator may take it.
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        environment = {
            "VERDICT_APP_ID": "1",
            "VERDICT_PRIVATE_KEY": private_key_pem(),
            "VERDICT_WEBHOOK_SECRET": "a shared secret",
            "VERDICT_GITHUB_API_URL": f"http://127.0.0.1:{port}",
        }
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        with Deployment(tmp_path, environment) as verdict:
            Repo(verdict.git_dir / f"{NAME}.git").commit({"README.md": "Durations"})
            verdict.start("serve")
            with emulator(port, _seed(environment, verdict.webhook_url)) as call:
                yield verdict, call


def test_events_start_runs_and_a_later_run_replaces_comment_and_label(running, sleep):
    verdict, call = running

    def run_after(login, path, document):
        stored = verdict.log.read_text().count("stored the delivery")
        call(login, path, document)
        verdict.wait_for(lambda: verdict.log.read_text().count("stored the delivery") > stored)
        assert {job.state for job in verdict.finish_jobs()} == {"done"}, verdict.log.read_text()

    def posted():
        comments = call("maintainer", f"{ISSUE}/comments")
        (ours,) = [each for each in comments if each["user"]["login"] == "triage[bot]"]
        return ours, [label["name"] for label in call("maintainer", ISSUE)["labels"]]

    async def confirm(app):
        """In place of a real triage, which would show nothing more about GitHub."""
        home = call("maintainer", f"/repos/{NAME}")["id"]
        request = TriageRequest(installation_id=100, repository_id=home, repository=NAME, number=1)
        context = IssueContext(Services(Settings.load(), app, verdict.engine), request, "key")
        proposal = Proposal(report=bare_report(verdict="reproduced"))
        await publish(
            context, proposal, Trigger("event", SenderRole.ANYONE), Labels(), keep=AsyncMock()
        )
        async with context.thread() as thread:
            return await read_snapshot(thread)

    run_after("reporter", f"/repos/{NAME}/issues", FEATURE)
    snapshot = asyncio.run(confirm(App(Settings.load(), sleep=sleep)))
    assert snapshot.title == FEATURE["title"]
    assert "GraphQL API was not available" in snapshot.not_seen[0]
    first, labels = posted()
    assert first["body"].startswith("<!-- verdict:report v=1 verdict=reproduced -->")
    assert labels == ["enhancement", "confirmed-repro"]

    call("maintainer", f"{ISSUE}/labels", {"labels": ["feature"]})  # Only a person may say so now.
    run_after("maintainer", f"{ISSUE}/comments", {"body": "/triage"})
    second, labels = posted()
    assert (second["id"], labels) == (first["id"], ["enhancement", "feature"])
    assert "Feature request" in second["body"]


def _seed(environment, webhook_url):
    logins = ("maintainer", "reporter")
    app = {
        "app_id": int(environment["VERDICT_APP_ID"]),
        "slug": "triage",
        "name": "Triage",
        "private_key": environment["VERDICT_PRIVATE_KEY"],
        "webhook_url": webhook_url,
        "webhook_secret": environment["VERDICT_WEBHOOK_SECRET"],
        "events": ["issues", "issue_comment"],
        "permissions": {"issues": "write", "contents": "read", "pull_requests": "read"},
        "installations": [
            {"installation_id": 100, "account": "maintainer", "repository_selection": "all"}
        ],
    }
    return {
        "tokens": {login: {"login": login, "scopes": ["repo"]} for login in logins},
        "github": {
            "users": [{"login": login} for login in logins],
            "repos": [{"owner": "maintainer", "name": "durations"}],
            "apps": [app],
        },
    }
