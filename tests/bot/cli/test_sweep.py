"""The real command, store, git mirror and client. Only the pipeline is scripted, by title."""

from datetime import UTC, datetime
from functools import partial

import pytest
from typer.testing import CliRunner

from bot.cli.main import app
from bot.github.api.account import Account
from bot.queue.jobs import JobQueue
from bot.store.database import connect
from bot.store.reports import Reports, StoredRepository
from bot.store.sweeps import Sweeps, Swept
from bot.support.errors import MachineError, MachineFault, VerdictError
from bot.triage.pipeline import TriageOutcome
from bot.workspace.sandbox import SandboxError
from tests.fake_github.fixtures import github, repository, settings, sleep, waits  # noqa: F401
from tests.support.pictures import CAPTURES, pictured_report
from tests.support.reports import EARLIER, bare_report, full_report
from tests.support.repos import Repo
from tests.support.stepwise import AREAS, IN_AN_AREA

# ruff: noqa: F811

pytestmark = pytest.mark.slow  # Each sweep starts a sandbox, to see that one works.

FIX = {"commit": EARLIER, "pull_request": 30, "first_release": "v1.2"}
FINDINGS = {
    "Crash": {"verdict": "reproduced"},
    "Ugly": {"verdict": "reproduced", "reproduction": pictured_report().reproduction},
    "Dear": {"verdict": "reproduced", "appendix": {"cost": {"usd": 1.5}}},
    "Old": {"verdict": "already_fixed", "fixed_by": FIX},
    "Odd": {"verdict": "as_described", "summary": "The odd way."},
    "Vague": {"questions": ["Which call [fails]?"]},
    "Wish": {"verdict": None, "issue_type": "feature"},
    "Escape": {"verdict": "reproduced", "summary": "The way in.", "suspected_vulnerability": True},
}


class Backlog:
    def __init__(self, repository, code):
        self.repository, self.code = repository, code
        self.head = code.commit({"a.py": "1"})
        self.triaged = []
        self.given = []
        self.meanwhile = lambda: None
        self.faults = {}  # An issue's number, to what its next triage raises.

    def open(self, *titles):
        return [self.repository.add_issue(title, title.lower()) for title in titles]

    def triage(self, issue, origin, settings, *, stop, **_options):
        self.given.append((issue, origin.pinned, settings))
        assert not stop.is_set()
        self.triaged.append(issue.number)
        self.meanwhile()
        if fault := self.faults.pop(issue.number, None):
            stop.set()
            raise fault
        report = bare_report(
            issue={"title": issue.title, "number": issue.number},
            base={"commit": self.head},
            created_at=datetime.now(UTC),
            **FINDINGS[issue.title],
        )
        return TriageOutcome(report, {}, captures=CAPTURES if report.screenshots else {})

    def sweep(self, *flags, name="acme/widgets"):
        self.triaged.clear()
        return CliRunner().invoke(app, ["sweep", name, *flags], catch_exceptions=False)


@pytest.fixture
def backlog(github, repository, settings, sleep, monkeypatch, tmp_path):
    backlog = Backlog(repository, Repo(tmp_path / "git/acme/widgets.git"))
    monkeypatch.setattr("bot.triage.pipeline.triage", backlog.triage)
    monkeypatch.setattr("bot.github.api.token.Account", partial(Account, sleep=sleep))
    monkeypatch.setenv("VERDICT_DATA_DIR", str(settings.data_dir))
    monkeypatch.setenv("VERDICT_GITHUB_GIT_URL", (tmp_path / "git").as_uri())
    monkeypatch.setenv("GITHUB_TOKEN", github.add_token("maintainer"))
    return backlog


@pytest.fixture
def reports(settings):
    engine = connect(settings)
    yield Reports(engine)
    engine.dispose()


def lines(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines() if line]


def test_a_sweep_keeps_the_screenshots_that_it_posts(backlog, reports, monkeypatch):
    monkeypatch.setenv("VERDICT_PUBLIC_URL", "https://bot.example")
    [issue] = backlog.open("Ugly")
    backlog.sweep("--post")
    kept = reports.captures(backlog.repository.id, issue.number).addresses()
    assert kept.keys() == CAPTURES.keys()
    assert sum(address in issue.comments[0].body for address in kept.values()) == 2


def test_a_sweep_ends_with_the_table_posts_nothing_and_can_be_exported(
    backlog, github, monkeypatch, tmp_path
):
    backlog.open("Crash", "Old", "Vague", "Wish", "Escape", "Odd")
    backlog.repository.add_pull()
    backlog.repository.add_issue("Crash", state="closed")
    twin = full_report().related[0].model_copy(update={"kind": "duplicate", "number": 2})
    monkeypatch.setattr(
        "bot.service.assessment.enrich",
        lambda report, issue, *_, **__: report.model_copy(
            update={"related": [twin] * (issue.number in (1, 3))}
        ),
    )
    result = backlog.sweep()
    assert lines(result)[:14] == [
        "acme/widgets: 6 of 6 open issues triaged",
        *["Already fixed (1)", "#2 Old by 4b8d02c in #30, released in v1.2"],
        *["Reproduced (2)", "#1 Crash", "#5 Escape may concern security"],
        *["Needing a decision (1)", "#6 Odd does what the report says"],
        *["Likely duplicates (1)", "#3 Vague of #2 (closed)"],
        *["Needing information (1)", "#3 Vague Which call [fails]?"],
        "The rest: 1 feature request.",
        "Nothing was posted. Add --post to post these reports.",
    ]
    assert "[2/6] #2 ALREADY FIXED\n" in result.stderr
    assert (result.exit_code, github.writes()) == (0, [])

    CliRunner().invoke(app, ["site", str(tmp_path / "site")], catch_exceptions=False)
    pages = (tmp_path / "site").glob("*/*/index.html")
    assert {page.parent.name for page in pages} == {"1", "2", "3", "4", "6"}


def test_an_interrupted_sweep_resumes_and_a_new_one_follows_the_code(backlog):
    backlog.open("Crash", "Old", "Vague")
    backlog.faults[2] = KeyboardInterrupt()
    stopped = backlog.sweep()
    assert (stopped.exit_code, lines(stopped)[0]) == (
        130,
        "acme/widgets: 1 of 3 open issues triaged",
    )
    backlog.head = backlog.code.commit({"a.py": "2"})
    assert "Reproduced (1)" in lines(backlog.sweep())
    assert backlog.triaged == [2, 3]
    backlog.sweep()
    assert backlog.triaged == [1]


def test_only_what_changed_is_triaged_again_unless_asked(backlog):
    edited, answered, labelled = backlog.open("Crash", "Vague", "Old")
    backlog.sweep()
    edited.edit(body="More.")
    answered.add_comment("reporter", "This one.")
    labelled.label("p1", "maintainer")
    backlog.sweep()
    assert backlog.triaged == [1, 2]
    backlog.sweep("--again")
    assert backlog.triaged == [1, 2, 3]


def test_a_failure_spares_the_other_issues_and_is_retried(backlog, github):
    backlog.open("Crash", "Old")
    backlog.faults[1] = RuntimeError("with ghp_" + "a1" * 18)
    result = backlog.sweep()
    assert result.exit_code == 1
    assert {"Already fixed (1)", "#1 RuntimeError('with [redacted]')"} <= set(lines(result))
    assert (backlog.sweep().exit_code, backlog.triaged) == (0, [1])


def test_a_lasting_fault_of_the_machine_stops_it_and_answers_no_issue(backlog):
    backlog.open("Crash", "Old", "Vague")
    backlog.faults[2] = MachineError(MachineFault.REGISTRY, "It is down.", lasts=True)
    with pytest.raises(VerdictError, match=r"The sweep stopped\. It is down"):
        backlog.sweep()
    assert (backlog.sweep().exit_code, backlog.triaged) == (0, [2, 3])


def test_posting_uses_the_reports_that_were_seen_and_happens_once(backlog, github, monkeypatch):
    monkeypatch.setenv("VERDICT_PUBLIC_URL", "https://acme.example")
    backlog.repository.files[".github/verdict.yml"] = "labels:\n  reproduced: real\n"
    crash, wish, escape, locked, answered = backlog.open("Crash", "Wish", "Escape", "Old", "Old")
    locked.lock()
    answered.add_comment("verdict[bot]", "<!-- verdict:report v=1 verdict=reproduced -->")
    backlog.sweep()
    assert "Comments written: 2." in lines(backlog.sweep("--post"))
    assert backlog.triaged == []
    assert f"https://acme.example/reports/{backlog.repository.id}/1/" in crash.comments[0].body
    assert "real" in crash.labels
    assert "The way in." not in escape.comments[0].body
    assert [len(it.comments) for it in (wish, locked, answered)] == [0, 0, 1]

    writes = len(github.writes())
    backlog.sweep("--post")
    assert (backlog.triaged, len(github.writes())) == ([], writes)


@pytest.mark.parametrize("flags", [["--post"], []])
def test_an_issue_labelled_as_a_vulnerability_after_its_sweep_is_withheld(
    backlog, github, reports, flags
):
    [issue] = backlog.open("Odd")
    backlog.sweep()
    issue.label("security")
    backlog.sweep(*flags)
    assert (backlog.triaged, len(issue.comments)) == ([], len(flags))
    assert "The odd way." not in str([call.body for call in github.calls])
    assert reports.get(backlog.repository.id, 1).withheld


def test_a_closed_issue_that_was_labelled_loses_its_page_and_details(backlog, github, reports):
    [issue] = backlog.open("Odd")
    backlog.sweep("--post")
    issue.label("security")
    issue.close()
    writes = github.writes()
    backlog.sweep()
    assert (reports.counts(), github.writes()) == ({}, writes)
    backlog.sweep("--post")
    assert "The odd way." not in issue.comments[0].body


def test_what_a_maintainer_published_by_hand_after_the_label_stays(backlog, tmp_path):
    [issue] = backlog.open("Escape")
    issue.label("security")
    backlog.sweep("--post")
    by_hand = ["run", "acme/widgets#1", "--post", "--out", str(tmp_path / "out")]
    CliRunner().invoke(app, by_hand, catch_exceptions=False)
    backlog.sweep("--post")
    assert "The way in." in issue.comments[0].body


@pytest.mark.parametrize("change", ["label", "mode"])
def test_what_changes_during_a_triage_keeps_its_page_back(backlog, reports, change):
    [issue] = backlog.open("Odd")
    shadow = partial(backlog.repository.files.update, {".github/verdict.yml": "mode: shadow"})
    backlog.meanwhile = shadow if change == "mode" else partial(issue.label, "security")
    assert (backlog.sweep().exit_code, backlog.triaged, reports.counts()) == (0, [1], {})


@pytest.mark.parametrize("option", ["mode: commands", "automatic_for: maintainers"])
def test_what_the_options_forbid_is_posted_only_once_they_allow_it(backlog, github, option):
    backlog.repository.files[".github/verdict.yml"] = option
    [issue] = backlog.open("Crash")
    said = f"Not posted, because .github/verdict.yml says `{option}`: 1."
    assert (said in lines(backlog.sweep("--post")), github.writes()) == (True, [])
    backlog.repository.files.clear()
    backlog.sweep("--post")
    assert (backlog.triaged, len(issue.comments)) == ([], 1)


def test_a_requests_areas_come_from_the_options(backlog):
    backlog.repository.files[".github/verdict.yml"] = AREAS
    backlog.repository.labels["reading"] = {}
    issue = backlog.repository.add_issue("Wish", IN_AN_AREA)
    backlog.sweep("--post")
    assert "reading" in issue.labels


def test_a_token_that_cannot_write_stops_the_sweep_and_loses_no_work(backlog, github):
    issues = backlog.open("Crash", "Old", "Old", "Old")
    github.fail("POST .*/comments", 403, times=3)
    with pytest.raises(VerdictError, match=r"The sweep stopped.*403.*same command"):
        backlog.sweep("--post")
    backlog.sweep("--post")
    assert (backlog.triaged, [len(it.comments) for it in issues]) == ([4], [1, 1, 1, 1])


def test_shadow_mode_posts_and_shows_nothing(backlog, github, reports):
    backlog.repository.files[".github/verdict.yml"] = "mode: shadow\n"
    backlog.open("Crash")
    assert "mode: shadow" in backlog.sweep("--post").stdout
    assert (backlog.triaged, github.writes(), reports.counts()) == ([1], [], {})

    del backlog.repository.files[".github/verdict.yml"]
    backlog.sweep()
    assert reports.counts() == {backlog.repository.id: 1}


def test_the_apps_jobs_go_first_and_its_reports_stay(backlog, reports, monkeypatch):
    backlog.open("Crash", "Old")
    home = StoredRepository(backlog.repository.id, 1, "acme/widgets", private=False)
    reports.save(home, 1, bare_report())
    answers, seen = iter([False, True, True, False]), []
    monkeypatch.setattr("bot.cli.sweep.sweep._SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setattr(
        JobQueue, "is_busy", lambda _: seen.append(len(backlog.triaged)) or next(answers)
    )
    result = backlog.sweep()
    assert seen == [0, 1, 1, 1]
    assert "Waiting for the App" in result.stderr
    assert "Reproduced (1)" in lines(result)
    assert reports.get(home.repository_id, 1).report == bare_report()
    assert reports.repository(home.repository_id) == home


def test_an_issue_that_is_closed_meanwhile_is_passed_over(backlog, monkeypatch):
    [issue] = backlog.open("Crash")
    monkeypatch.setattr(JobQueue, "is_busy", lambda _: issue.close("maintainer") and False)
    assert "The rest: 1 no longer open." in lines(backlog.sweep())
    assert backlog.triaged == []


def test_what_would_spoil_every_report_is_said_before_the_first(backlog, monkeypatch):
    def no_sandbox(*_given, **_options):
        raise SandboxError("No sandbox works.")

    assert lines(backlog.sweep()) == ["acme/widgets has no open issues."]
    backlog.open("Crash")
    with pytest.raises(VerdictError, match="acme/gone was not found"):
        backlog.sweep(name="acme/gone")
    monkeypatch.setattr("bot.workspace.workspace.probe", no_sandbox)
    with pytest.raises(VerdictError, match="No sandbox works"):
        backlog.sweep()
    monkeypatch.delenv("GITHUB_TOKEN")
    with pytest.raises(VerdictError, match="needs GITHUB_TOKEN"):
        backlog.sweep("--post")
    assert backlog.triaged == []


def test_progress_is_kept_for_each_repository(engine):
    ours, theirs = Sweeps(engine, 1), Sweeps(engine, 2)
    swept = Swept(5, "a", "b", 1772582400.123456, shadow=False)
    for sweeps in (ours, ours, theirs):
        sweeps.record(swept)
    ours.finish()
    assert ours.all()[5].finished
    assert theirs.all() == {5: swept}


def test_a_sweep_stops_at_the_daily_caps_and_goes_on_later(backlog, monkeypatch):
    backlog.repository.files[".github/verdict.yml"] = "budgets: {daily_runs: 1, daily_usd: 2.5}"
    monkeypatch.setenv("VERDICT_MODEL", "scripted")
    monkeypatch.setattr("bot.cli.sweep.sweep.model_investigator", lambda *_: None)
    monkeypatch.setattr("bot.service.assessment.enrich", lambda report, *_, **__: report)
    for issue in backlog.open("Dear", "Dear", "Dear"):
        issue.labels.append("bug")
    with pytest.raises(VerdictError, match=r"daily limit on runs.*same command"):
        backlog.sweep()
    backlog.repository.files[".github/verdict.yml"] = "budgets: {daily_usd: 2.5}"
    with pytest.raises(VerdictError, match="daily limit on model spend"):
        backlog.sweep()
    assert [(it.number, limits.model_max_usd) for it, _, limits in backlog.given] == [
        (1, 2),
        (2, 1),
    ]
