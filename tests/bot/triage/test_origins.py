"""A flaky bug in a real history. Only running the test is stood in for, with seeded luck."""

import math
import random
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.triage.dossier import Dossier, Judgement
from bot.triage.history.origins import Tester, find_introduction
from bot.triage.history.past import Past
from bot.triage.writeup.summary import summary
from bot.verify.candidate import Candidate, Check, Symptom
from bot.verify.evidence import Evidence
from bot.verify.trials import verify
from bot.verify.verdict import decide
from bot.workspace.mirror import Mirror, Origin
from bot.workspace.results import CaseResult, Failure, TestRun
from report_formats.model import Base, Verdict
from tests.support.repos import Repo

CANDIDATE = Candidate(
    "test_x.py", {}, (Check("It races.", "test_x", Symptom("KeyError")),), None, ""
)


class FlakyBench:
    """Fails at the rate that the commit's file `rate` gives, after any `scripted` results."""

    def __init__(self, tree, *scripted):
        self._rate = float(tree.read("rate"))
        self._luck = random.Random(tree.commit)
        self._scripted = list(scripted)

    def run_tests(self, request):
        fails = self._scripted.pop(0) if self._scripted else self._luck.random() < self._rate
        outcome, failure = ("failed", Failure("KeyError", "")) if fails else ("passed", None)
        return TestRun(
            (), (CaseResult("test_x", outcome, failure, {"a.py": frozenset({1})}),), "", 0
        )


@pytest.fixture
def flaky(tmp_path):
    repo = Repo(tmp_path / "repo")
    commits = [repo.commit({"rate": "0.3" if n >= 9 else "0"}) for n in range(16)]
    mirror = Mirror(tmp_path / "mirror.git")
    base = mirror.tree(mirror.sync(Origin.local(repo.path)))
    rovers = {commit: FlakyBench(mirror.tree(commit)) for commit in commits}
    second = FlakyBench(base, False)
    with ThreadPoolExecutor(1) as pool:
        benches = SimpleNamespace(
            space=SimpleNamespace(mirror=mirror, base=base),
            pool=pool,
            first=FlakyBench(base, True),
            second=lambda: second,
            roam=rovers.get,
        )
        evidence = Evidence(*verify(benches, CANDIDATE))
    issue = IssueSnapshot(title="It races", body="")
    dossier = Dossier(issue, read(issue), "bug", Base(commit=base.commit))
    dossier.judgement = Judgement(evidence, decide(evidence))
    return dossier, benches, Past(mirror, base.commit, [], [], None), commits[9]


def test_checkouts_that_disagree_are_run_again_and_counted(flaky):
    dossier, *_ = flaky
    failures = len(dossier.judgement.decision.shown.cases)
    assert dossier.verdict is Verdict.REPRODUCED
    assert 0 < failures < 20
    assert f"{failures} of 20 runs" in summary(dossier)


def test_a_flaky_test_gets_enough_runs_for_its_rate(flaky):
    dossier, benches, past, culprit = flaky
    find_introduction(dossier, Tester(benches, dossier.judgement, math.inf), past)
    assert dossier.introduced_by.commit == culprit


def test_no_commit_is_named_once_the_time_is_up(flaky):
    dossier, benches, past, _ = flaky
    find_introduction(dossier, Tester(benches, dossier.judgement, 0), past)
    assert dossier.introduced_by is None
    assert "ran out of time" in dossier.history[0]
