"""A flaky bug in a real history. Only running the test is stood in for, with seeded luck."""

import math
import random
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest

from bot.issue.snapshot import IssueSnapshot
from bot.triage.history.origins import bisect_history
from bot.triage.history.past import Past, growing_steps
from bot.triage.results import Conclusion
from bot.triage.stages import Stages
from bot.triage.writeup.summary import summary
from bot.verify.candidate import Candidate, Check, Symptom
from bot.verify.evidence import Evidence, Standing
from bot.verify.trials import run_at, verify
from bot.workspace.mirror import Mirror
from bot.workspace.origin import Origin
from bot.workspace.results import CaseResult, Failure, TestRun
from report_formats.model import Base, Ground, Verdict
from tests.support.repos import Repo

CANDIDATE = Candidate(
    "test_x.py", {}, (Check("It races.", "test_x", Symptom("KeyError")),), None, ""
)


class FlakyBench:
    """Fails at the rate that the commit's file `rate` gives, after any `scripted` results."""

    def __init__(self, tree, *scripted):
        self.tree = tree
        self._rate = float(tree.read("rate"))
        self._luck = random.Random(tree.commit)
        self._scripted = list(scripted)
        self.installation = self.overlay = None

    def for_path(self, path):
        return self

    def run_tests(self, request):
        fails = self._scripted.pop(0) if self._scripted else self._luck.random() < self._rate
        outcome, failure = ("failed", Failure("KeyError", "")) if fails else ("passed", None)
        return TestRun(
            (), (CaseResult("test_x", outcome, failure, {"a.py": frozenset({1})}),), "", 0
        )


@pytest.fixture(scope="module")
def history(module_folder):
    repo = Repo(module_folder / "repo")
    commits = [repo.commit({"rate": "0.3" if n >= 9 else "0"}) for n in range(16)]
    mirror = Mirror(module_folder / "mirror.git")
    return mirror, mirror.tree(mirror.sync(Origin.local(repo.path))), commits


@pytest.fixture
def flaky(history):
    mirror, base, commits = history
    benches = {commit: FlakyBench(mirror.tree(commit)) for commit in commits}
    installed = SimpleNamespace(
        space=SimpleNamespace(mirror=mirror, base=base),
        # One trial after the other, so that each always gets the same results.
        pool=SimpleNamespace(submit=lambda work, name: SimpleNamespace(result=partial(work, name))),
        base=FlakyBench(base, True, False, *[True, False, False] * 6, False, False),
        at=benches.get,
    )
    standings = {"test_x": Standing(Ground(kind="crash", text="It crashes."))}
    evidence = Evidence(*verify(installed, CANDIDATE), standings=standings)
    context = SimpleNamespace(
        issue=IssueSnapshot(title="It races", body=""),
        installed=installed,
        past=Past(mirror, base.commit, [], [], None),
        base=base,
        stages=Stages(print),
    )
    return context, Conclusion(evidence=evidence), commits[9]


def test_checkouts_that_disagree_are_run_again_and_counted(flaky):
    _, conclusion, _ = flaky
    failures = len(conclusion.decision.shown.cases)
    assert conclusion.verdict is Verdict.REPRODUCED
    assert 0 < failures < 20
    assert f"{failures} of 20 runs" in summary(conclusion, Base(commit="abc"))


def test_a_flaky_test_that_has_not_failed_in_ten_runs_gets_more(flaky):
    bench = FlakyBench(flaky[0].base, *[False] * 14, True)
    runs = run_at(bench, replace(CANDIDATE, intermittent=True))
    assert [run.cases[0].outcome for run in runs] == ["passed"] * 14 + ["failed"]


def test_a_flaky_test_gets_enough_runs_for_its_rate(flaky):
    context, conclusion, culprit = flaky
    assert bisect_history(context, conclusion, math.inf).introduced_by.commit == culprit


def test_no_commit_is_named_once_the_time_is_up(flaky):
    context, conclusion, _ = flaky
    history = bisect_history(context, conclusion, -1)
    assert history.introduced_by is None
    assert "ran out of time" in history.notes[0]


@pytest.mark.parametrize(
    ("count", "steps"), [(0, []), (1, [0]), (2, [0, 1]), (4, [0, 1, 3]), (20, [0, 1, 3, 7, 15, 19])]
)
def test_steps_into_the_past_grow_and_end_at_the_oldest(count, steps):
    assert growing_steps(range(count)) == steps
