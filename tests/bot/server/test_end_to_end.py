"""A signed webhook in, a comment and a label out, with the real queue, pipeline and sandbox."""

import json
import socket

from bot import issue_file
from bot.jobs.steps import report_folder
from examples import demo, project
from tests.fake_github.deployment import Deployment
from tests.fake_github.emulator import emulator
from tests.fake_github.server import private_key_pem

CRASH = issue_file.read(demo.ISSUES / "crash.md")
CULPRIT = "before the last part"  # From the subject of the commit that bisection finds.


def test_against_our_fake(github, repository, tmp_path):
    with Deployment(tmp_path, github.environment()) as verdict:
        project.build(verdict.git_dir / "acme/widgets.git")
        verdict.start("serve")
        github.webhook_url = verdict.webhook_url

        issue = github.open_issue(repository, "It crashes", "It fails with an error. Please fix.")
        verdict.finish_jobs()
        (comment,) = issue.comments
        assert issue.labels == ["needs-info"]

        issue.add_comment("reporter", CRASH.body)
        command = github.write_comment(issue, "maintainer", "Thanks.\n/triage")
        jobs = verdict.finish_jobs()

    assert {job.status for job in jobs} == {"SUCCESS"}
    assert issue.comments_by(github.bot) == [comment]
    assert comment.body.startswith("<!-- verdict:report v=1 verdict=reproduced -->")
    for fact in ("IndexError", "humanize(0)", "src/durations/writing.py", "INCONCLUSIVE"):
        assert fact in comment.body
    edits = [call.body["body"] for call in github.calls_to("PATCH")]
    assert [CULPRIT in text for text in edits] == [False, True]  # The verdict goes out first.
    assert (issue.labels, command.reactions) == (["confirmed-repro"], ["eyes"])

    folder = report_folder(verdict.data_dir, repository.id, issue.number)
    report = json.loads((folder / "report.json").read_text())
    assert (report["verdict"], report["supersedes"]) == ("reproduced", "inconclusive")
    assert "IndexError" in (folder / "report.html").read_text()

    secrets = [*github.tokens, github.webhook_secret, private_key_pem().splitlines()[1]]
    kept = [*verdict.data_dir.glob("queue.sqlite*"), *folder.rglob("*.*"), verdict.log]
    everything = b"".join(file.read_bytes() for file in kept) + comment.body.encode()
    assert [secret for secret in secrets if secret.encode() in everything] == []


def test_against_an_independent_emulator(tmp_path):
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
        with Deployment(tmp_path, environment) as verdict:
            repo = project.build(verdict.git_dir / "maintainer/durations.git")
            repo.commit({".github/verdict.yml": "budgets: {bisect_minutes: 0}"})  # To save time.
            verdict.start("serve")
            with emulator(port, _seed(environment, verdict.webhook_url)) as call:
                _open_and_rerun(verdict, call)


def _open_and_rerun(verdict, call):
    issues = "/repos/maintainer/durations/issues"

    def run_after(login, path, document):
        stored = verdict.log.read_text().count("stored delivery")
        call(login, path, document)
        verdict.wait_for(lambda: verdict.log.read_text().count("stored delivery") > stored)
        assert {job.status for job in verdict.finish_jobs()} == {"SUCCESS"}, verdict.log.read_text()
        comments = call("maintainer", f"{issues}/1/comments")
        (ours,) = [each for each in comments if each["user"]["login"] == "triage[bot]"]
        return ours, [label["name"] for label in call("maintainer", f"{issues}/1")["labels"]]

    vague = {"title": "It crashes", "body": "It fails with an error. Please fix."}
    first, labels = run_after("reporter", issues, vague)
    assert labels == ["needs-info"]

    call("reporter", f"{issues}/1/comments", {"body": CRASH.body})
    second, labels = run_after("maintainer", f"{issues}/1/comments", {"body": "/triage"})
    assert (second["id"], labels) == (first["id"], ["confirmed-repro"])
    assert second["body"].startswith("<!-- verdict:report v=1 verdict=reproduced -->")
    assert "IndexError" in second["body"]
    assert "GraphQL API was not available" in second["body"]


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
