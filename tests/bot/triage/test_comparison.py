from dataclasses import replace

import pytest

from bot.triage.change.comparison import compare, failing_checks
from bot.triage.writeup.screenshots import captures_with_change
from bot.verify.candidate import Candidate, Check, Symptom
from bot.verify.evidence import Trial
from bot.workspace.results import CaseResult, Failure, Frame, TestRun

CHECK = Check("It crashes.", "test_bug", Symptom("KeyError"))
CANDIDATE = Candidate("test_a.py", {"test_a.py": ""}, (CHECK,), "test_control", "")
RAN = {"core.py": frozenset({3})}


def case(outcome="passed", kind=None, origin=None, lines=RAN, name="test_bug"):
    failure = kind and Failure(kind, "no", (Frame("core.py", 3, "parse"),), origin)
    return CaseResult(name, outcome, failure, lines)


CRASH, PASS, CONTROL = case("failed", "KeyError"), case(), case(name="test_control")


def trial(*cases, control=CONTROL):
    return Trial("", "", tuple(TestRun((), (each, control), "", 1) for each in cases))


@pytest.mark.parametrize(
    ("after", "result", "said"),
    [
        (trial(PASS, PASS), "fixes", "passes in 2 of 2"),
        (trial(*[case(lines={"new.py": frozenset({1})})] * 2), "fixes", "passes in 2 of 2"),
        (trial(CRASH, CRASH), "still_fails", "as before: `KeyError: no`"),
        (trial(PASS, CRASH), "still_fails", "in 1 of 2 runs"),
        (trial(case("failed", "TypeError")), "fails_differently", "with `TypeError: no`"),
        (trial(case("failed", "ValueError", "refusal")), "fails_differently", "on purpose"),
        (trial(case("failed", "ModuleNotFoundError", "setting")), "unknown", "sandbox lacks"),
        (trial(case("skipped")), "unknown", "skipped"),
        (trial(case("error", "TypeError")), "unknown", "set-up"),
        (trial(case(lines={})), "unknown", "not seen to run"),
        (trial(case(lines={"other.py": frozenset({1})})), "unknown", "without running the code"),
        (
            trial(PASS, control=case("failed", "KeyError", name="test_control")),
            "unknown",
            "control",
        ),
        (
            trial(CRASH, control=case("failed", "OSError", name="test_control")),
            "unknown",
            "control",
        ),
    ],
)
def test_what_the_runs_with_a_change_show(after, result, said):
    before = failing_checks(CANDIDATE, trial(CRASH, CRASH))
    effect = compare(CANDIDATE, before, after, ["new.py"])
    assert (effect.result, said in effect.detail) == (result, True), effect.detail


@pytest.mark.parametrize(("passes", "result"), [(2, "unknown"), (40, "fixes")])
def test_a_rare_failure_takes_many_passes(passes, result):
    before = failing_checks(CANDIDATE, trial(CRASH, PASS, PASS, PASS))
    assert compare(CANDIDATE, before, trial(*[PASS] * passes), []).result == result


def test_half_a_fix_is_none():
    checks = (CHECK, Check("So does this.", "test_other", Symptom("KeyError")))
    candidate = Candidate("test_a.py", {}, checks, None, "")
    other = case("failed", "KeyError", name="test_other")
    before = failing_checks(candidate, trial(CRASH, control=other))
    effect = compare(candidate, before, trial(PASS, control=other), [])
    assert (effect.result, "1 of the 2 failing checks" in effect.detail) == ("still_fails", True)


def test_the_pictures_with_a_change_are_of_its_checks_and_a_failure_comes_first():
    other = replace(CRASH, name="test `b`", screenshot=b"fails")
    cases = (replace(PASS, screenshot=b"passes"), other, replace(CONTROL, screenshot=b"control"))
    candidate = replace(CANDIDATE, checks=(CHECK, replace(CHECK, test=other.name)))
    taken = captures_with_change(candidate, TestRun((), cases, "", 1))
    assert [(taken.files[it.path], it.caption) for it in taken.screenshots] == [
        (b"fails", "With the change, where the test `test 'b'` fails."),
        (b"passes", "With the change, where the test `test_bug` passes."),
    ]
