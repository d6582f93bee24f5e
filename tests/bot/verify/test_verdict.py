from dataclasses import replace

import pytest

from bot.verify.candidate import Candidate, Check, Symptom
from bot.verify.evidence import EarlierTrial, Evidence, LandedFix, Mismatch, Standing, Trial
from bot.verify.verdict import decide
from bot.workspace.results import CaseResult, Failure, Frame, TestRun
from report_formats.model import Ground, Statement, Verdict

CHECK = Check("`parse` raises `KeyError`.", "test_bug", Symptom("KeyError", "'name'"))
CANDIDATE = Candidate(
    "test_x.py", {"test_x.py": "..."}, (CHECK,), "test_control", "No error.", faithful=True
)
LINES = {"pkg/core.py": frozenset({3})}
CONTROL = CaseResult("test_control", "passed", lines=LINES)
HIT_CONTROL = replace(CONTROL, outcome="failed", failure=Failure("KeyError", "'near'"))


def run(
    outcome,
    *,
    kind="KeyError",
    message="'name'",
    line=3,
    lines=LINES,
    others=(CONTROL,),
    origin=None,
    step=1,
    **rest,
):
    failure = Failure(
        kind,
        message,
        (Frame("test_x.py", step, "test_bug"), Frame("pkg/core.py", line, "parse")),
        origin,
    )
    case = CaseResult(
        "test_bug", outcome, failure if outcome in ("failed", "error") else None, lines
    )
    return TestRun(("pytest",), (case, *others), "", 0, **rest)


FAIL, PASS = run("failed"), run("passed")
REFUSAL = run("failed", kind="ValueError", message="A name is needed", origin="refusal")
CRASH, MEANT = Ground(kind="crash", text="It crashes."), Statement(text="A test asks for it.")


def evidence(first, second, candidate=CANDIDATE, **rest):
    runs = [tuple(one) if isinstance(one, list) else (one,) for one in (first, second)]
    rest.setdefault("standings", {"test_bug": Standing(CRASH)})
    return Evidence(
        candidate, (Trial("first", "b", runs[0]), Trial("second", "b", runs[1])), **rest
    )


def earlier(*runs, **rest):
    return (EarlierTrial("release `v1`", "a", runs, **rest),)


def test_the_same_reported_failure_twice_is_reproduced():
    assert decide(evidence(FAIL, FAIL)).verdict is Verdict.REPRODUCED


def test_addresses_and_temporary_paths_are_no_part_of_a_signature():
    first = run("failed", message="'name' in <Obj at 0x7f3a91> /tmp/pytest-0/a1")
    second = run("failed", message="'name' in <Obj at 0x7f0bc2> /tmp/pytest-0/b7")
    assert decide(evidence(first, second)).verdict is Verdict.REPRODUCED


@pytest.mark.parametrize(
    ("second", "because"),
    [
        (run("failed", line=9), "failed differently"),
        (run("failed", kind="TypeError"), "not in the reported way"),
        (run("failed", message="'other'"), "not in the reported way"),
        (run("failed", lines={}), "any of the project's code"),
        (run("failed", changed=("pkg/core.py",)), "changed the production file"),
        (run("failed", others=()), "control did not pass"),
        (run("failed", others=(replace(CONTROL, outcome="skipped"),)), "control did not pass"),
        (run("failed", problem="stopped at the time limit"), "time limit"),
        (run("failed", others=(HIT_CONTROL,)), "control did not pass"),
        (run("failed", origin="setting"), "the sandbox lacks"),
        (REFUSAL, "failed differently"),
        (run("error"), "set-up"),
        (run("skipped"), "skipped"),
        (PASS, "passed in the other"),
        ([], "could not be installed"),
    ],
)
def test_anything_less_in_either_checkout_is_inconclusive(second, because):
    for decision in (decide(evidence(FAIL, second)), decide(evidence(second, FAIL))):
        assert decision.verdict is Verdict.INCONCLUSIVE
        assert because in decision.obstacle


def test_one_checkout_is_not_enough():
    once = Evidence(CANDIDATE, (Trial("first", "b", (FAIL,)),))
    assert decide(once).verdict is Verdict.INCONCLUSIVE


def test_a_new_test_needs_a_control():
    assert "no control" in decide(evidence(FAIL, FAIL, replace(CANDIDATE, control=None))).obstacle


@pytest.mark.parametrize(
    ("standing", "verdict"),
    [
        (Standing(), Verdict.AS_DESCRIBED),
        (Standing(context=MEANT), Verdict.AS_DESCRIBED),
        (Standing(CRASH, objection=MEANT), Verdict.AS_DESCRIBED),
        (Standing(Ground(kind="model", text=""), objection=MEANT), Verdict.AS_DESCRIBED),
        (Standing(Ground(kind="maintainer", text=""), objection=MEANT), Verdict.REPRODUCED),
        (Standing(CRASH, context=MEANT), Verdict.REPRODUCED),
    ],
)
def test_a_bug_needs_a_ground_and_only_a_maintainer_overrules_the_project(standing, verdict):
    assert decide(evidence(FAIL, FAIL, standings={"test_bug": standing})).verdict is verdict


@pytest.mark.parametrize(
    ("outcome", "verdict"), [("passed", Verdict.REPRODUCED), ("failed", Verdict.INCONCLUSIVE)]
)
def test_a_control_in_a_file_of_its_own_has_to_pass_too(outcome, verdict):
    apart = replace(CANDIDATE, control_file={"test_control.py": "..."})
    control = TestRun((), (replace(CONTROL, outcome=outcome),), "", 0)
    trial = Trial("checkout", "b", (run("failed", others=()),), control)
    assert decide(replace(evidence(FAIL, FAIL, apart), base=(trial, trial))).verdict is verdict


def test_a_control_that_an_intermittent_bug_hits_in_some_runs_still_counts():
    runs = [run("failed", others=(HIT_CONTROL,)), FAIL]
    flaky = replace(CANDIDATE, intermittent=True)
    assert decide(evidence(runs, runs, flaky)).verdict is Verdict.REPRODUCED


def test_a_missing_file_is_the_bug_only_once_a_change_to_the_code_cures_it():
    missing = run("failed", origin="setting")
    assert decide(evidence(missing, missing)).verdict is Verdict.INCONCLUSIVE
    assert decide(evidence(missing, missing, with_fix=PASS)).verdict is Verdict.REPRODUCED


def test_on_another_system_only_the_very_failure_that_was_reported_counts():
    elsewhere = evidence(FAIL, FAIL, mismatches=(Mismatch("it is Windows", blamed=True),))
    assert decide(elsewhere).verdict is Verdict.REPRODUCED
    vague = decide(replace(elsewhere, undescribed=frozenset({"test_bug"})))
    assert (vague.verdict, vague.obstacle[:13]) == (Verdict.INCONCLUSIVE, "it is Windows")


@pytest.mark.parametrize(
    ("now", "then", "verdict"),
    [
        (REFUSAL, FAIL, Verdict.ALREADY_FIXED),
        (run("failed", kind="TypeError"), FAIL, Verdict.INCONCLUSIVE),
        (run("failed", kind="NotImplementedError", origin="refusal"), FAIL, Verdict.INCONCLUSIVE),
        (REFUSAL, run("failed", step=2), Verdict.INCONCLUSIVE),
        (REFUSAL, run("failed", origin="refusal"), Verdict.INCONCLUSIVE),
        (
            run("failed", kind="OSError", message="Oops: 'name'", origin="refusal"),
            FAIL,
            Verdict.INCONCLUSIVE,
        ),
        (REFUSAL, PASS, Verdict.INCONCLUSIVE),
    ],
)
def test_a_crash_is_fixed_by_a_refusal_of_that_step_and_not_by_another_crash(now, then, verdict):
    assert decide(evidence(now, now, earlier=earlier(then))).verdict is verdict


def test_an_intermittent_failure_is_counted():
    flaky = replace(CANDIDATE, intermittent=True)
    decision = decide(evidence([PASS, FAIL, PASS], [FAIL, FAIL, PASS], flaky))
    assert (decision.verdict, len(decision.shown.cases), decision.shown.runs) == (
        Verdict.REPRODUCED,
        3,
        6,
    )


def test_a_claim_that_is_untested_or_does_not_fail_makes_it_partial():
    untested = replace(CANDIDATE, untested=("It also hangs.",))
    assert decide(evidence(FAIL, FAIL, untested)).verdict is Verdict.PARTIALLY_REPRODUCED

    two = replace(CANDIDATE, checks=(CHECK, replace(CHECK, test="test_other")))
    mixed = run("failed", others=(CONTROL, replace(CONTROL, name="test_other")))
    assert decide(evidence(mixed, mixed, two)).verdict is Verdict.PARTIALLY_REPRODUCED


def test_without_line_data_a_working_fix_shows_that_project_code_was_reached():
    wrong_value = replace(CANDIDATE, checks=(replace(CHECK, symptom=Symptom("AssertionError")),))
    failed = CaseResult("test_bug", "failed", Failure("AssertionError", "1 != 2"), None)
    blind = TestRun(("make",), (failed, CONTROL), "", 0)
    unproved = evidence(blind, blind, wrong_value)
    assert decide(unproved).verdict is Verdict.INCONCLUSIVE
    assert (
        decide(replace(unproved, with_fix=run("passed", lines=None))).verdict is Verdict.REPRODUCED
    )


@pytest.mark.parametrize(
    ("details", "verdict"),
    [
        ({"earlier": earlier(FAIL)}, Verdict.ALREADY_FIXED),
        ({"earlier": earlier(run("failed", others=(HIT_CONTROL,)))}, Verdict.ALREADY_FIXED),
        ({"earlier": earlier(), "landed": LandedFix("f", 7)}, Verdict.ALREADY_FIXED),
        ({"earlier": earlier(), "landed": LandedFix("f")}, Verdict.INCONCLUSIVE),
        ({"earlier": earlier(PASS), "landed": LandedFix("f", 7)}, Verdict.INCONCLUSIVE),
        ({"earlier": earlier()}, Verdict.INCONCLUSIVE),
        ({"earlier": earlier(FAIL, shows_a_fix=False)}, Verdict.INCONCLUSIVE),
        ({"earlier": earlier(run("failed", kind="ImportError"))}, Verdict.INCONCLUSIVE),
        ({"earlier": earlier(run("failed", others=()))}, Verdict.INCONCLUSIVE),
        ({"earlier": earlier(FAIL, *[PASS] * 9)}, Verdict.INCONCLUSIVE),
    ],
)
def test_already_fixed_needs_proof_on_the_old_side(details, verdict):
    guessed = replace(CANDIDATE, faithful=False)
    assert decide(evidence(PASS, PASS, guessed, **details)).verdict is verdict


@pytest.mark.parametrize(
    ("details", "verdict"),
    [
        ({}, Verdict.NOT_REPRODUCED),
        (
            {"reporters_version": "1", "earlier": earlier(PASS, is_reporters=True)},
            Verdict.NOT_REPRODUCED,
        ),
        ({"reporters_version": "1", "earlier": earlier(is_reporters=True)}, Verdict.INCONCLUSIVE),
        ({"reporters_version": "1"}, Verdict.INCONCLUSIVE),
        ({"earlier": earlier(PASS) + earlier()}, Verdict.NOT_REPRODUCED),
        ({"earlier": earlier()}, Verdict.INCONCLUSIVE),
        ({"mismatches": (Mismatch("it is Windows"),)}, Verdict.INCONCLUSIVE),
        ({"reported_files": frozenset({"pkg/core.py"})}, Verdict.NOT_REPRODUCED),
        ({"reported_files": frozenset({"pkg/elsewhere.py"})}, Verdict.INCONCLUSIVE),
        ({"candidate": replace(CANDIDATE, faithful=False)}, Verdict.INCONCLUSIVE),
        ({"candidate": replace(CANDIDATE, intermittent=True)}, Verdict.INCONCLUSIVE),
    ],
)
def test_not_reproduced_needs_a_faithful_pass_at_the_reporters_version_too(details, verdict):
    assert decide(evidence(PASS, PASS, **details)).verdict is verdict


@pytest.mark.parametrize("hollow", [run("skipped"), run("passed", lines={})])
def test_a_test_that_ran_nothing_is_no_pass(hollow):
    assert decide(evidence(hollow, hollow, earlier=earlier(FAIL))).verdict is Verdict.INCONCLUSIVE
