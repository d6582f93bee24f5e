"""Whole triages with no model, on real histories."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from bot.config.settings import Settings
from bot.issue.snapshot import Comment, IssueSnapshot, LinkedPullRequest
from bot.support.errors import MachineError
from bot.triage.pipeline import triage
from bot.workspace.origin import Origin
from report_formats.model import Verdict
from tests.support.repos import pyproject

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("each_run_once")]

CORE = "src/stats/core.py"
GOOD = """
def mean(values):
    if not values:
        return 0
    return sum(values) / len(values)
"""
BUGGY = """
def mean(values):
    return sum(values) / len(values)
"""
TESTS = "import stats\n\n\ndef test_mean():\n    assert stats.mean([1, 3]) == 2\n"
REGRESSION = f"{TESTS}\n\ndef test_empty():\n    assert stats.mean([]) == 0\n"
PROJECT = {
    "pyproject.toml": pyproject("stats"),
    "src/stats/__init__.py": "from stats.core import mean\n",
    "tests/test_core.py": TESTS,
}
CRASH = IssueSnapshot(
    title="mean crashes on an empty list",
    body="""```python
import stats
stats.mean([])
```
```
Traceback (most recent call last):
  File "demo.py", line 2, in <module>
  File "/venv/site-packages/stats/core.py", line 2, in mean
ZeroDivisionError: division by zero
```""",
)
PROSE = IssueSnapshot(title="Averaging nothing crashes", body="It should give zero.", number=4)


@pytest.fixture
def repo(rewritten_repo):
    return rewritten_repo


@pytest.fixture
def settings(module_folder):
    return Settings(data_dir=module_folder / "data")


@pytest.fixture
def run(repo, settings):
    def run(issue=CRASH, changes=None, **options):
        issue = issue.model_copy(update=changes or {})
        return triage(issue, Origin.local(repo.path), settings, **options).report

    return run


def filler(repo, count):
    return [repo.commit({"NOTES": f"{repo.git('rev-parse', 'HEAD')}\n"}) for _ in range(count)]


@pytest.mark.repeats_runs
def test_a_regression_is_reproduced_posted_and_then_bisected(repo, run, settings):
    repo.commit(PROJECT | {CORE: GOOD}, tag="v1.0")
    filler(repo, 2)
    repo.commit({CORE: "this does not compile"})
    repo.commit({CORE: GOOD})
    culprit = repo.commit({CORE: BUGGY}, "Simplify mean (#12)")
    repo.commit({}, tag="v1.1")
    filler(repo, 1)
    early = []
    report = run(on_verdict=lambda outcome: early.append(outcome.report))

    assert report.verdict is Verdict.REPRODUCED
    assert [(one.verdict, one.introduced_by) for one in early] == [(Verdict.REPRODUCED, None)]
    origin = report.introduced_by
    assert (origin.commit, origin.pull_request, origin.first_release) == (culprit, 12, "v1.1")
    assert (report.root_cause.confidence, report.root_cause.locations[0].symbol) == ("high", "mean")
    results = {one.name: one.result for one in report.verification.runs}
    assert results == {
        "First checkout": "1 failed",
        "Second checkout": "1 failed",
        "Control, first checkout": "1 passed",
        "Control, second checkout": "1 passed",
        "Nearest existing tests": "1 passed",
    }
    assert not [*(settings.data_dir / "checkouts").glob("*/*")]

    # The published test does on a maintainer's machine what the report says.
    def replay():
        for path, text in report.reproduction.files.items():
            (repo.path / path).write_text(text)
        command = [sys.executable, *report.reproduction.command[1:]]
        env = {"PYTHONPATH": "src", "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.run(command, cwd=repo.path, env=env, capture_output=True).returncode

    assert replay() == 1
    repo.commit({CORE: GOOD})
    assert replay() == 0


def test_older_code_that_fails_another_way_is_not_taken_to_work(repo, run):
    repo.commit(PROJECT | {CORE: "def mean(values):\n    return (values[0] + values[-1]) / 2\n"})
    repo.commit({CORE: BUGGY})
    report = run()
    assert (report.verdict, report.introduced_by) == (Verdict.REPRODUCED, None)


def test_a_fixed_bug_is_traced_to_the_commit_and_release_that_fixed_it(repo, run):
    repo.commit(PROJECT | {CORE: BUGGY}, tag="v1.0")
    filler(repo, 2)
    fix = repo.commit({CORE: GOOD})
    repo.commit({"pyproject.toml": pyproject("stats", 'keywords = ["new"]')}, tag="v1.1")
    filler(repo, 1)
    report = run(changes={"body": f"{CRASH.body}\n\nstats version: 1.0"})

    assert report.verdict is Verdict.ALREADY_FIXED
    assert (report.fixed_by.commit, report.fixed_by.first_release) == (fix, "v1.1")
    assert "`v1.1` or later" in report.next_step


def test_with_no_tags_the_commit_at_the_issues_date_is_tried(repo, run):
    repo.commit(PROJECT | {CORE: BUGGY})
    opened = datetime.fromtimestamp(int(repo.git("log", "-1", "--format=%ct")) + 60, UTC)
    fix = repo.commit({CORE: GOOD})
    assert run(changes={"created_at": opened}).fixed_by.commit == fix


def test_a_fix_that_the_reporter_already_has_is_not_their_answer(repo, run):
    repo.commit(PROJECT | {CORE: BUGGY}, tag="v1.0")
    repo.commit({CORE: GOOD}, tag="v1.1")
    filler(repo, 1)
    report = run(changes={"body": f"{CRASH.body}\n\nstats version: 1.1"})

    assert report.verdict is Verdict.NOT_REPRODUCED
    assert "release `v1.1`" in report.summary


def test_a_fix_that_lands_during_the_run_is_noticed(repo, run):
    repo.commit(PROJECT | {CORE: BUGGY}, tag="v1.0")
    fixes = []

    def land_a_fix(stage):
        if stage == "Investigating" and not fixes:
            fixes.append(repo.commit({CORE: GOOD}))

    report = run(progress=land_a_fix)
    assert (report.verdict, report.base.commit) == (Verdict.ALREADY_FIXED, fixes[0])


def merged(commit, **how):
    linked = LinkedPullRequest(
        number=9, title="Fix", url="", state="merged", merge_commit=commit, **how
    )
    return {"pull_requests": (linked,)}


@pytest.mark.parametrize("link", ["pull request", "message", "comment"])
def test_a_landed_fixs_own_tests_settle_a_prose_report(repo, run, link):
    repo.commit(PROJECT | {CORE: BUGGY})
    message = "Fixes #4" if link == "message" else "Handle empty input"
    fix = repo.commit({CORE: GOOD, "tests/test_core.py": REGRESSION}, message)
    changes = {
        "pull request": merged(fix, closes_issue=True),
        "comment": {"comments": (Comment(body=f"Fixed in {fix[:8]}.", role="maintainer"),)},
    }
    report = run(PROSE, changes.get(link))

    assert (report.verdict, report.fixed_by.commit) == (Verdict.ALREADY_FIXED, fix)
    assert "test_empty" in " ".join(report.reproduction.command)


def test_a_mention_is_not_a_fix_and_nor_is_a_strangers_word(repo, run):
    repo.commit(PROJECT | {CORE: BUGGY})
    fix = repo.commit({CORE: GOOD, "tests/test_core.py": REGRESSION})
    said = {"comments": (Comment(body=f"Fixed in {fix}.", role="other"),)}
    report = run(PROSE, merged(fix) | said)

    assert report.verdict is Verdict.INCONCLUSIVE
    assert "only mentions" in report.pull_requests[0].findings[0]
    assert "which is in the base" in report.pull_requests[0].findings[0]


def test_a_picture_that_holds_the_only_evidence_is_said_to_be_unseen(repo, run):
    repo.commit(PROJECT | {CORE: BUGGY})
    report = run(PROSE, {"body": "![Image](https://example.com/error.png)"})

    assert report.verdict is Verdict.INCONCLUSIVE
    assert report.caveats == report.appendix.not_seen
    assert "picture or video was not seen" in report.caveats[0]
    assert "as text" in report.questions[0]


def test_a_merged_fix_whose_old_side_cannot_be_built_says_so(repo, run):
    repo.commit(PROJECT | {CORE: BUGGY, "pyproject.toml": "not toml"})
    fix = repo.commit(PROJECT | {CORE: GOOD, "tests/test_core.py": REGRESSION})
    report = run(PROSE, merged(fix, closes_issue=True))

    assert report.verdict is Verdict.ALREADY_FIXED
    assert "could not be built" in report.summary


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        (
            {"pyproject.toml": pyproject("stats", 'dependencies = ["not a name"]')},
            "toolchain.install",
        ),
        ({".github/verdict.yml": "quoted_call: false"}, "`quoted_calls`"),
    ],
)
def test_a_broken_install_or_option_is_never_the_reporters_problem(repo, run, files, advice):
    repo.commit(PROJECT | {CORE: BUGGY} | files)
    report = run()

    assert report.verdict is Verdict.INCONCLUSIVE
    assert advice in report.summary + report.next_step
    assert not report.questions
    assert not report.reproduction


def test_with_no_working_sandbox_nothing_is_run(repo, run, tmp_path, monkeypatch):
    proof = tmp_path / "ran"
    repo.commit({"setup.py": f"open({str(proof)!r}, 'w')\n", CORE: BUGGY})
    refusing = tmp_path / "bin/bwrap"
    refusing.parent.mkdir()
    refusing.write_text("#!/bin/sh\necho 'bwrap: No permissions to create a namespace'; exit 1\n")
    refusing.chmod(0o755)
    monkeypatch.setenv("PATH", str(refusing.parent), prepend=":")
    with pytest.raises(MachineError, match="No permissions to create a namespace") as caught:
        run()
    assert (caught.value.fault, caught.value.lasts) == ("sandbox", True)
    report = run(can_wait=False)

    assert report.verdict is Verdict.INCONCLUSIVE
    assert "No permissions to create a namespace" in report.summary
    assert not proof.exists()


def test_a_feature_request_gets_a_type_and_no_verdict(repo, run):
    repo.commit(PROJECT | {CORE: BUGGY})
    report = run(
        IssueSnapshot(title="Add median", body="It would be nice to have."), issue_type="feature"
    )
    assert (report.issue_type, report.verdict, report.environment) == ("feature", None, None)


def test_a_fix_is_proved_for_a_report_that_only_the_old_code_makes_sense_of(repo, run):
    repo.commit(PROJECT | {CORE: BUGGY}, tag="v1.0")
    fix = repo.commit({CORE: GOOD})

    report = run(IssueSnapshot(title="mean crashes", body="`stats.mean([])` blows up."))

    assert (report.verdict, report.fixed_by.commit) == (Verdict.ALREADY_FIXED, fix)
    assert [run.result for run in report.verification.runs][2].startswith("1 failed")
