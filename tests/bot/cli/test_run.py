import json
import socket
import threading
import time
from contextlib import closing
from functools import partial

import pytest

from bot.cli.run import from_files
from bot.cli.run_on_github import from_github
from bot.config.settings import Settings
from bot.github.api.account import Account
from bot.github.api.token import TokenSession
from bot.github.read.snapshot import read_snapshot
from bot.github.read.thread import find_thread, origin_of
from bot.github.references import IssueReference, parse_reference, parse_repository
from bot.support.errors import VerdictError
from bot.triage.change.trying import ChangeOutcome
from bot.triage.pipeline import TriageOutcome
from report_formats.model import TestedChange, Verdict
from tests.fake_github.fixtures import github, repository, settings, sleep, waits  # noqa: F401
from tests.support.pulls import open_pull, push
from tests.support.reports import bare_report
from tests.support.repos import Repo
from tests.support.stepwise import AREAS, IN_AN_AREA

# ruff: noqa: F811

FIRST = IssueReference("acme/widgets", 1)


@pytest.fixture(autouse=True)
def _no_time_passes(monkeypatch, sleep):
    monkeypatch.setattr("bot.github.api.token.Account", partial(Account, sleep=sleep))


def settings_for(github, token=None):
    return Settings.load(github_api_url=github.url, GITHUB_TOKEN=token)


def fetch(reference, settings):
    async def read(client):
        thread = await find_thread(client, reference.repository, reference.number)
        return await read_snapshot(thread), origin_of(thread.repository, settings, session.token)

    with closing(TokenSession(settings, reference.host)) as session:
        return session.call(read)


@pytest.fixture
def issue(repository):
    return repository.add_issue()


@pytest.fixture
def run(github, settings, monkeypatch, tmp_path):
    """`verdict run` on the first issue, with a pipeline that comes to the given report."""

    def run(
        report, draft=None, *, post=True, login="maintainer", meanwhile=lambda: None, pull=None
    ):
        def triage(*_given, **_options):
            meanwhile()
            return TriageOutcome(report, {}, draft or {})

        monkeypatch.setattr("bot.triage.pipeline.triage", triage)
        monkeypatch.setenv("VERDICT_DATA_DIR", str(settings.data_dir))
        monkeypatch.setenv("GITHUB_TOKEN", github.add_token(login) if login else "")
        from_github(FIRST, tmp_path / "out", threading.Event(), post=post, pull=pull)
        written = tmp_path / "out/report.json"
        return json.loads(written.read_text()) if written.exists() else None

    return run


@pytest.mark.parametrize(
    "text", ["acme/my.w", "https://x.example/acme/my.w.git", "https://x.example/acme/my.w/issues/"]
)
def test_repositories(text):
    assert parse_repository(text) == ("acme/my.w", "x.example" if "://" in text else None)


@pytest.mark.parametrize("text", ["", "widgets", "a/b#1", "a/..", "a/b/c", "https://x.example/a"])
def test_what_is_no_repository(text):
    with pytest.raises(VerdictError, match="Give OWNER/REPO or its URL"):
        parse_repository(text)


@pytest.mark.parametrize(
    ("text", "host"),
    [
        ("acme/my.widgets#12", None),
        (" acme/my.widgets#12\n", None),
        ("https://github.com/acme/my.widgets/issues/12", "github.com"),
        ("https://www.github.com/acme/my.widgets/issues/12/", "github.com"),
        ("https://github.com/acme/my.widgets/issues/12#issuecomment-5", "github.com"),
        ("http://git.example:8080/acme/my.widgets/pull/12?x=1", "git.example"),
    ],
)
def test_references(text, host):
    assert parse_reference(text) == IssueReference("acme/my.widgets", 12, host)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "acme/widgets",
        "widgets#1",
        "a/b#0",
        "a/b#x",
        "a/..#1",
        "a/b/c#1",
        "https://x.example/a/b",
    ],
)
def test_what_is_no_reference(text):
    with pytest.raises(VerdictError, match="Give OWNER/REPO#N"):
        parse_reference(text)


def test_a_public_issue_needs_no_token(github, issue):
    issue.add_comment("maintainer", "I see it too")
    snapshot, origin = fetch(FIRST, settings_for(github))
    assert (snapshot.title, snapshot.comments[0].role) == ("It breaks", "other")
    assert len(snapshot.not_seen) == 2
    assert (origin.url, origin.branch, origin.token) == (
        f"{github.url}/acme/widgets.git",
        "main",
        None,
    )
    assert github.calls_to("POST") == []


def test_a_token_opens_a_private_issue_and_its_code(github, issue):
    issue.repository.private = True
    token = github.add_token("maintainer")
    snapshot, origin = fetch(FIRST, settings_for(github, token))
    assert (snapshot.private, snapshot.not_seen, origin.token) == (True, (), token)
    assert github.writes() == []


@pytest.mark.parametrize(
    ("number", "token", "complaint"),
    [
        (9, None, "acme/widgets#9 was not found"),
        (1, None, "acme/widgets#1 was deleted"),
        (2, None, "acme/widgets#2 is a pull request"),
        (1, "ghp_wrong", r"401 \(Bad credentials\).*Check GITHUB_TOKEN"),
    ],
)
def test_each_failure_is_one_clear_line(github, issue, number, token, complaint):
    issue.deleted = True
    issue.repository.add_pull()
    with pytest.raises(VerdictError, match=complaint) as caught:
        fetch(IssueReference("acme/widgets", number), settings_for(github, token))
    assert "\n" not in str(caught.value)


def test_an_unreachable_host():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        with pytest.raises(VerdictError, match=f"Could not reach {url}"):
            fetch(FIRST, Settings.load(github_api_url=url))


def test_a_long_rate_limit_is_reported_and_not_waited_for(github, issue):
    reset = str(int(time.time()) + 3000)
    github.fail("GET", 403, headers={"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset})
    with pytest.raises(VerdictError, match="rate limit is used up"):
        fetch(FIRST, settings_for(github))


def test_a_url_of_another_server_is_not_looked_up_on_this_one(github):
    settings = Settings.load(github_api_url=f"{github.url}/api/v3")
    with pytest.raises(VerdictError, match=r"is on git\.example.*VERDICT_GITHUB_API_URL"):
        fetch(parse_reference("https://git.example/acme/widgets/issues/1"), settings)
    assert github.calls == []


def test_posting_needs_a_token(github, issue, run):
    with pytest.raises(VerdictError, match="needs GITHUB_TOKEN"):
        run(bare_report(), login=None)
    assert github.calls == []


@pytest.mark.parametrize(
    ("login", "has_graphql"),
    [("maintainer", True), ("release-app[bot]", True), ("github-actions[bot]", False)],
)
def test_posting_twice_edits_one_comment(github, issue, run, capsys, login, has_graphql):
    if not has_graphql:
        github.fail("/graphql", 404, times=100)
    issue.repository.labels["no-repro"] = {}
    run(bare_report(verdict=Verdict.NOT_REPRODUCED), login=login)
    run(bare_report(verdict=Verdict.INCONCLUSIVE), login=login)
    url = capsys.readouterr().out.split()[-1]
    comment, update = issue.comments
    assert "to **INCONCLUSIVE**" in update.body
    assert (comment.author, url.rpartition("-")[2]) == (login, str(comment.id))
    assert "INCONCLUSIVE" in comment.body
    assert "NOT REPRODUCED" in comment.body
    assert "no-repro" not in issue.labels


@pytest.mark.parametrize("posting", [True, False])
def test_a_run_opens_its_draft_only_when_posting(github, issue, run, tmp_path, capsys, posting):
    issue.repository.code = tmp_path / "code"
    base = {"commit": Repo(issue.repository.code).commit({"a.py": "old"})}
    report = bare_report(verdict="reproduced", base=base)
    fix = run(report, {"a.py": "new"}, post=posting)["proposed_fix"]
    if posting:
        assert issue.repository.issues[2].pull.draft
        assert fix["pull_request_url"] in issue.comments[0].body
        assert f"Draft   {fix['pull_request_url']}\n" in capsys.readouterr().out
    else:
        assert (fix, github.writes()) == (None, [])


def test_a_run_rates_the_issue_and_uses_the_repositorys_label_names(issue, run):
    issue.repository.files[".github/verdict.yml"] = "labels:\n  reproduced: real bug\n"
    stored = run(bare_report(verdict="reproduced"))
    assert stored["type_reason"]
    assert stored["priority"]["reason"] in issue.comments[0].body.replace("\\", "")
    assert "real bug" in issue.labels
    assert "confirmed-repro" not in issue.labels


def test_shadow_mode_outranks_post(github, issue, run, capsys):
    issue.repository.files[".github/verdict.yml"] = "mode: shadow\n"
    assert run(bare_report(verdict="reproduced"), {"a.py": "new"})["verdict"] == "reproduced"
    assert github.writes() == []
    assert "mode: shadow" in capsys.readouterr().out


def test_nothing_is_posted_on_options_that_cannot_be_read(github, issue, run):
    issue.repository.files[".github/verdict.yml"] = "mode: shadw\n"
    with pytest.raises(VerdictError, match="try `shadow`"):
        run(bare_report(verdict="reproduced"))
    assert github.writes() == []


@pytest.mark.parametrize(("event", "withheld"), [("issues", True), ("issue_comment", False)])
def test_a_workflow_on_new_issues_withholds_a_vulnerability(
    issue, run, monkeypatch, event, withheld
):
    monkeypatch.setenv("GITHUB_EVENT_NAME", event)
    run(bare_report(verdict="reproduced", summary="The details.", suspected_vulnerability=True))
    assert ("The details." not in issue.comments[0].body) is withheld


def test_a_workflow_withholds_what_is_labelled_during_its_run(github, issue, run, monkeypatch):
    monkeypatch.setenv("GITHUB_EVENT_NAME", "issues")
    report = bare_report(verdict="reproduced", summary="The details.")
    written = run(report, {"a.py": "new"}, meanwhile=lambda: issue.label("security"))
    assert (written["suspected_vulnerability"], len(issue.comments)) == (True, 1)
    assert "The details." not in str([call.body for call in github.calls])
    assert github.calls_to("/git/") == []


def test_a_switch_to_shadow_mode_during_the_run_is_obeyed(github, issue, run):
    switch = partial(issue.repository.files.update, {".github/verdict.yml": "mode: shadow"})
    assert run(bare_report(verdict="reproduced"), meanwhile=switch)["verdict"] == "reproduced"
    assert github.writes() == []


def test_a_requests_areas_come_from_the_options(issue, run):
    issue.repository.files[".github/verdict.yml"] = AREAS
    issue.repository.labels["reading"] = {}
    issue.body = IN_AN_AREA
    written = run(bare_report(verdict=None, issue_type="feature"), post=False)
    assert [area["value"] for area in written["areas"]] == ["reading"]


def test_a_run_on_files_takes_them_from_the_last_commit(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({".github/verdict.yml": AREAS})
    (repo.path / ".github/verdict.yml").unlink()
    (tmp_path / "issue.md").write_text(f"# Feature request: add weeks\n\n{IN_AN_AREA}")
    from_files(repo.path, tmp_path / "issue.md", tmp_path / "out", threading.Event())
    written = json.loads((tmp_path / "out/report.json").read_text())
    assert (written["issue_type"], written["areas"][0]["value"]) == ("feature", "reading")


@pytest.mark.parametrize(
    ("options", "author", "locked", "runs"),
    [
        ("mode: commands", "maintainer", False, False),
        ("automatic_for: contributors", "reporter", False, False),
        ("automatic_for: maintainers", "maintainer", False, True),
        ("mode: automatic", "reporter", True, False),
    ],
)
def test_a_workflow_on_new_issues_runs_only_where_the_app_would(
    github, issue, run, monkeypatch, options, author, locked, runs
):
    monkeypatch.setenv("GITHUB_EVENT_NAME", "issues")
    issue.repository.files[".github/verdict.yml"] = options
    issue.author, issue.locked = author, locked
    report = run(bare_report(verdict="reproduced"))
    assert (report is not None, bool(github.writes())) == (runs, runs)


@pytest.mark.parametrize(
    ("post", "late", "private"),
    [(True, False, False), (True, True, False), (False, False, False), (True, False, True)],
)
def test_a_workflows_public_log_withholds_a_vulnerability(
    issue, run, monkeypatch, capsys, post, late, private
):
    monkeypatch.setenv("GITHUB_EVENT_NAME", "issues")
    issue.repository.private = private
    report = bare_report(
        verdict="reproduced", summary="The details.", suspected_vulnerability=not late
    )
    run(report, post=post, meanwhile=lambda: late and issue.label("security"))
    printed = "".join(capsys.readouterr())
    assert ("REPRODUCED" in printed, "The details." in printed) == (True, private)


def test_what_the_tokens_owner_did_with_a_label_stands(issue, run):
    issue.label("no-repro")
    run(bare_report(verdict="reproduced"))
    assert {"no-repro", "confirmed-repro"} & set(issue.labels) == {"no-repro"}
    issue.unlabel("no-repro")
    for verdict in ("reproduced", "already_fixed", "reproduced"):
        run(bare_report(verdict=verdict))
    assert {"already-fixed", "confirmed-repro"} & set(issue.labels) == {"confirmed-repro"}
    issue.unlabel("confirmed-repro")
    run(bare_report(verdict="reproduced"))
    assert "confirmed-repro" not in issue.labels


def test_a_pull_request_is_tried_as_it_was_at_the_start(
    github, repository, issue, run, monkeypatch, tmp_path, capsys
):
    code = Repo(tmp_path / "code")
    code.commit({"a.py": "broken\n"})
    repository.code = code.path
    pull = open_pull(repository, code, "Mend it", "", {"a.py": "fixed\n"})
    head, report = repository.tip(pull.pull.head), bare_report(verdict="reproduced")

    def try_change(_issue, _report, diff, origin, *_given, **_options):
        result = "fixes" if b"+fixed" in diff else "still_fails"
        return ChangeOutcome(TestedChange(result=result, base=origin.pinned, ran=True))

    monkeypatch.setattr("bot.triage.change.trying.try_change", try_change)
    written = run(report, pull=2, meanwhile=lambda: push(code, pull, {"a.py": "unseen\n"}))
    tested = written["tested_change"]
    assert (tested["result"], tested["commit"], tested["base"]) == (
        "fixes",
        head,
        report.base.commit,
    )
    assert "Pull request 2: FIXES IT." in capsys.readouterr().out
    assert ["FIXES IT" in it.body for it in (*issue.comments, *pull.comments)] == [False, True]
    with pytest.raises(VerdictError, match="has no pull request 1"):
        run(report, pull=1)


@pytest.mark.parametrize(("text", "said"), [(None, "Can't read"), ("Hello.\n", "holds no diff")])
def test_a_patch_is_checked_before_any_work(tmp_path, text, said):
    Repo(tmp_path / "repo").commit({"a.py": ""})
    (tmp_path / "issue.md").write_text("# It breaks\n\nAlways.")
    if text:
        (tmp_path / "fix").write_text(text)
    where = (tmp_path / name for name in ("repo", "issue.md", "out"))
    with pytest.raises(VerdictError, match=said):
        from_files(*where, threading.Event(), patch=tmp_path / "fix")
    assert not (tmp_path / "out").exists()
