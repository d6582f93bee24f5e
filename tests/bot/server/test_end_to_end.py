"""A signed webhook in, a comment and a label out, with the real queue, pipeline and sandbox."""

import json

import pytest

from bot.github.marker import marker
from bot.issue import file as issue_file
from bot.store.metrics import Totals
from bot.store.reports import Reports
from examples import project, stage
from report_formats.model import Verdict
from tests.fake_github.deployment import Deployment, leaked
from tests.fake_github.server import private_key_pem
from tests.support import basket
from tests.support.repos import Repo
from tests.support.scripted_model import ScriptedModel, call

pytestmark = pytest.mark.slow

CRASH = issue_file.read(stage.ISSUES / "crash.md")
CULPRIT = "before the last part"  # From the subject of the commit that bisection finds.


def test_a_new_issue_gets_its_verdict_and_then_its_bisection(github, repository, tmp_path):
    with Deployment(tmp_path, github.environment()) as verdict:
        project.build(verdict.git_dir / "acme/widgets.git")
        verdict.start("serve")
        github.webhook_url = verdict.webhook_url
        issue = github.open_issue(repository, CRASH.title, CRASH.body)
        jobs = verdict.finish_jobs()
        page = verdict.get(f"/reports/{repository.id}/{issue.number}/")
        assert verdict.stop(verdict.processes[0]) == 0
        counts = Totals(verdict.engine).counts()

    assert [job.state for job in jobs] == ["done"]
    (comment,) = issue.comments
    assert comment.body.startswith("<!-- verdict:report v=1 verdict=reproduced -->")
    for fact in ("IndexError", "humanize(0)", "src/durations/writing.py"):
        assert fact in comment.body
    texts = [call.body["body"] for call in github.calls_to("(POST|PATCH) .*/comments")]
    assert [CULPRIT in text for text in texts] == [False, True]  # The verdict goes out first.
    assert issue.labels[:2] == ["confirmed-repro", "bug"]
    assert "IndexError" in page
    assert counts["verdicts", "reproduced"] == 1
    assert counts["stage_seconds", "Installing"] > 0
    (installing,) = [line for line in verdict.logged() if "Installing" in line["message"]]
    assert installing["job"].startswith(github.deliveries[0].guid)


def test_a_command_fixes_a_private_repository_that_is_fetched_over_http(
    github, repository, tmp_path
):
    github.permissions |= {"contents": "write", "pull_requests": "write"}
    repo = Repo(tmp_path / "code")
    base = repo.commit(basket.FILES)
    repository.private, repository.code = True, repo.path
    issue = repository.add_issue(basket.ISSUE.title, basket.ISSUE.body, labels=["needs-info"])
    comment = issue.add_comment(github.bot, marker(Verdict.INCONCLUSIVE))
    classify = [call("classify", issue_type="bug", type_reason="A copy changes the original.")]
    with ScriptedModel(classify, *basket.honest()) as model:
        environment = github.environment() | {
            "VERDICT_GITHUB_GIT_URL": github.url,
            "VERDICT_MODEL": "scripted",
            "VERDICT_MODEL_BASE_URL": model.url,
        }
        with Deployment(tmp_path, environment) as verdict:
            verdict.start("serve")
            github.webhook_url = verdict.webhook_url
            command = github.write_comment(issue, "maintainer", "Thanks.\n/triage fix")
            jobs = verdict.finish_jobs()
            report = Reports(verdict.engine).get(repository.id, issue.number).report.model_dump()

    assert [job.state for job in jobs] == ["done"]
    assert {"confirmed-repro", "needs-info"} & {*issue.labels} == {"confirmed-repro"}
    assert command.reactions == ["eyes"]
    first, update = issue.comments_by(github.bot)
    assert (first, "to **REPRODUCED**" in update.body) == (comment, True)
    assert (report["verdict"], report["supersedes"]) == ("reproduced", "inconclusive")
    assert report["proposed_fix"]["decision"] == ""
    assert report["proposed_fix"]["pull_request_url"] in comment.body

    pull = repository.issues[2].pull
    files = {basket.CORE: basket.FIXED_SOURCE, basket.TEST_PATH: basket.TEST}
    assert (pull.draft, repo.git("rev-parse", f"{pull.head}^@")) == (True, base)
    assert repo.git("diff", "--name-only", base, pull.head).split() == list(files)
    for path, text in files.items():
        assert repo.git("show", f"{pull.head}:{path}") == text.strip()

    secrets = [*github.tokens, github.webhook_secret, private_key_pem().splitlines()[1]]
    assert leaked(secrets, tmp_path) == []  # The data folder and the log are below it.
    sent = comment.body + json.dumps(model.requests)
    assert [secret for secret in secrets if secret in sent] == []
