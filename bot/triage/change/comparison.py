"""What a test's runs with a change show, beside its runs without. Pure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from bot.verify.candidate import Candidate, Check, Symptom
from bot.verify.evidence import Trial
from bot.verify.observation import Absent, Refused, Shown, Unclear, observe
from bot.verify.signature import production_frames, shows
from bot.workspace.results import Failure, TestRun
from report_formats.model import ChangeResult

_CHANCE = 0.01  # That an intermittent failure which is still there stayed away in every run.
_WORST_FIRST: tuple[ChangeResult, ...] = ("still_fails", "unknown", "fails_differently", "fixes")


@dataclass(frozen=True)
class Effect:
    """What a change does to a test."""

    result: ChangeResult
    detail: str  # A sentence. For "unknown", a clause to follow "because".
    run: TestRun | None = None  # The one that shows it.


def failing_checks(candidate: Candidate, base: Trial) -> dict[Check, Shown] | Effect:
    """The checks that fail as reported without the change, or else why nothing can be told."""
    seen = {
        check: observe(candidate, check, base.runs, control_run=base.control, elsewhere=True)
        for check in candidate.checks
    }
    if shown := {check: each for check, each in seen.items() if isinstance(each, Shown)}:
        return shown
    doubt = next((each.reason for each in seen.values() if isinstance(each, Unclear)), None)
    reason = doubt or "the test no longer fails in the reported way"
    return Effect("unknown", f"even without the change, {reason}", next(iter(base.runs), None))


def compare(
    candidate: Candidate, before: dict[Check, Shown], after: Trial, changed: Collection[str]
) -> Effect:
    """A change fixes the bug only if every check that failed without it passes."""
    effects = [_effect(candidate, check, before[check], after, changed) for check in before]
    worst = min(effects, key=lambda effect: _WORST_FIRST.index(effect.result))
    passing = sum(effect.result == "fixes" for effect in effects)
    if passing and worst.result not in ("fixes", "unknown"):
        partly = f"The change does make {passing} of the {len(effects)} failing checks pass."
        return replace(worst, detail=f"{worst.detail} {partly}")
    return worst


def _effect(
    candidate: Candidate, check: Check, before: Shown, after: Trial, changed: Collection[str]
) -> Effect:
    runs = after.runs
    # A pass must run the code that failed, or what the change has put in its place.
    failed_in = {frame.path for it in before.failures for frame in production_frames(it)[:1]}
    must_reach = frozenset({*(failed_in or before.cases[0].lines or ()), *changed})
    other = _other_failure(check, runs)
    seen = observe(
        candidate,
        replace(check, symptom=Symptom(other.kind)) if other else check,
        runs,
        control_run=after.control,
        must_reach=must_reach,
        elsewhere=True,
    )
    match seen:
        case Unclear():
            return Effect("unknown", seen.reason, runs[0])
        case Absent():
            return _passed(candidate, before, after)
        case Refused():
            return _differently(seen.failure, before, runs[0])
    failure = other or seen.failures[0]
    if other or _is_another_value(failure, before):
        return _differently(failure, before, seen.run)
    often = f" in {len(seen.cases)} of {seen.runs} runs" if len(seen.cases) < seen.runs else ""
    detail = f"With the change, the test fails as before{often}: {_quoted(failure)}."
    return Effect("still_fails", detail, seen.run)


def _other_failure(check: Check, runs: Sequence[TestRun]) -> Failure | None:
    """The test's failure, if it is never the reported one and is no fault of the sandbox."""
    cases = filter(None, (run.case(check.test) for run in runs))
    failures = [case.failure for case in cases if case.failure]
    if any(shows(it, check.symptom) or it.origin == "setting" for it in failures):
        return None
    return next(iter(failures), None)


def _is_another_value(failure: Failure, before: Shown) -> bool:
    """Only a message that was the same in every run before can tell."""
    known = {it.headline for it in before.failures}
    is_steady = len(before.failures) > 1 and len(known) == 1
    return failure.kind == "AssertionError" and is_steady and failure.headline not in known


def _passed(candidate: Candidate, before: Shown, after: Trial) -> Effect:
    runs = after.runs
    controls = [run.case(candidate.control or "") for run in filter(None, [after.control, *runs])]
    if candidate.control and not any(case and case.outcome == "passed" for case in controls):
        return Effect("unknown", "the test passed, but its control did not", runs[0])
    failed = f"in {len(before.cases)} of {before.runs} runs"
    if (1 - len(before.cases) / before.runs) ** len(runs) > _CHANCE:
        luck = f"the test fails only {failed} without the change, so its passes may be chance"
        return Effect("unknown", luck, runs[0])
    detail = (
        f"With the change, the test passes in {len(runs)} of {len(runs)} runs. "
        f"Without it, it fails {failed}: {_quoted(before.failures[0])}."
    )
    return Effect("fixes", detail, runs[0])


def _differently(failure: Failure, before: Shown, run: TestRun) -> Effect:
    detail = (
        f"With the change, the test fails with {_quoted(failure)}. "
        f"Without it, it fails with {_quoted(before.failures[0])}."
    )
    if failure.origin == "refusal":
        detail += " The code raises the new error on purpose, so it may be the fix that you want."
    return Effect("fails_differently", detail, run)


def _quoted(failure: Failure) -> str:
    return "`" + failure.headline.replace("`", "'") + "`"
