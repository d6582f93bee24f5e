"""`verdict sweep --closed` and `verdict stats`, with the real pipeline and sandbox."""

from functools import partial

import pytest
from typer.testing import CliRunner

from bot.cli.main import app
from bot.enrich.related.failures import observed_failure
from bot.github.api.account import Account
from bot.store.database import connected
from bot.store.reports import Reports
from bot.support.errors import VerdictError
from tests.fake_github.fixtures import github, repository, settings, sleep, waits  # noqa: F401
from tests.support.jobs import SMALL_PROJECT
from tests.support.repos import Repo

# ruff: noqa: F811

pytestmark = pytest.mark.slow

MENDED = SMALL_PROJECT["index.js"].replace("notes.split(',')", "notes ? notes.split(',') : []")
CODE = "const { parse } = require('notes');\nparse('');"
REPORT = f"```js\n{CODE}\n```\n\nExpected: `[]`\n\nActual: `['']`"


def verdict(*arguments):
    result = CliRunner().invoke(app, list(arguments), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_closed_issues_are_scored_at_the_commit_of_their_day(
    github, repository, settings, sleep, monkeypatch, tmp_path
):
    monkeypatch.setattr("bot.github.api.token.Account", partial(Account, sleep=sleep))
    monkeypatch.setenv("VERDICT_DATA_DIR", str(settings.data_dir))
    monkeypatch.setenv("VERDICT_GITHUB_GIT_URL", (tmp_path / "git").as_uri())
    monkeypatch.setenv("GITHUB_TOKEN", github.add_token("maintainer"))
    code = Repo(tmp_path / "git/acme/widgets.git")
    then = code.commit(SMALL_PROJECT)
    opened = code.git("log", "-1", "--format=%cI")
    code.commit({"index.js": MENDED})
    repository.add_issue("Too old", created_at="1990-01-01T00:00:00Z").close()
    issue = repository.add_issue("parse gives a wrong list for no notes", REPORT, created_at=opened)
    issue.add_comment("maintainer", "Yes, this is a bug.")  # Nobody knew that on the day.
    issue.close()

    swept = verdict("sweep", "acme/widgets", "--closed")
    assert "#1 older than the first commit" in swept.stderr
    with connected(settings) as engine:
        assert Reports(engine).counts() == {}
        report = Reports(engine).get(repository.id, 2, shadow=True).report
    assert report.base.commit == then
    assert "parse(" in observed_failure(report)  # By this, a later report finds it.
    lines = [" ".join(line.split()) for line in verdict("stats").stdout.splitlines()]
    assert {"Borne out, where known 1 of 1 (100%)", "AS DESCRIBED 1 1 0 0 0 0"} <= set(lines)
    assert verdict("stats", "ACME/widgets").stdout in swept.stdout

    issue.add_comment("maintainer", "/triage wrong [b]Not so")
    again = verdict("sweep", "acme/widgets", "--closed", "--limit", "1")
    assert "[1/1] #2 AS DESCRIBED, as before" in again.stderr
    assert "Verdict said AS DESCRIBED. `maintainer` withdrew it: [b]Not so" in again.stdout
    assert github.writes() == []
    with pytest.raises(VerdictError, match="No report of acme/other is stored"):
        verdict("stats", "acme/other")
    with pytest.raises(VerdictError, match="never posted"):
        verdict("sweep", "acme/widgets", "--closed", "--post")
