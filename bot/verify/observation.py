"""What the runs in one checkout show about one claim. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.verify.candidate import Candidate, Check, Symptom
from bot.verify.signature import production_frames, shows
from bot.workspace.layout import is_production
from bot.workspace.results import CaseResult, Failure, TestRun


@dataclass(frozen=True)
class Shown:
    """The test failed with the reported symptom, in `len(cases)` of `runs` runs."""

    cases: tuple[CaseResult, ...]
    run: TestRun  # The first that failed.
    runs: int

    @property
    def failures(self) -> list[Failure]:
        return [case.failure for case in self.cases if case.failure]


@dataclass(frozen=True)
class Absent:
    """The test ran the reported code and passed, every time."""

    runs: int


@dataclass(frozen=True)
class Unclear:
    reason: str  # A clause, to follow "because".


Observation = Shown | Absent | Unclear


def observe(
    candidate: Candidate,
    check: Check,
    runs: Sequence[TestRun],
    *,
    must_reach: frozenset[str] = frozenset(),
    outcome_follows_code: bool = False,
    elsewhere: bool = False,
) -> Observation:
    """Judge `check` by `runs`.

    A pass counts only if it ran one of the files `must_reach`, when there are any. Where the
    toolchain can't tell which lines ran, `outcome_follows_code` stands in: the same test bytes
    were seen to give the other result once only the project's code had changed.

    `elsewhere` marks a commit other than the base, and implies that. The control was chosen at the
    base, so there it may turn out to meet the same bug.
    """
    if not runs:
        return Unclear("the project could not be installed there")
    failed = []
    for run in runs:
        case = run.case(check.test)
        if reason := _run_fault(
            candidate, run, check.symptom if elsewhere else None
        ) or _case_fault(check, case):
            return Unclear(reason)
        assert case
        if not _reached(case, outcome_follows_code or elsewhere):
            return Unclear("the test was not seen to run any of the project's code")
        if case.outcome == "failed":
            failed.append((case, run))
        elif must_reach and case.lines and not must_reach & case.lines.keys():
            return Unclear("the test passed without running the code in the reported traceback")
    if not failed:
        return Absent(len(runs))
    return Shown(tuple(case for case, _ in failed), failed[0][1], len(runs))


def passes(candidate: Candidate, run: TestRun | None) -> bool:
    """Whether the control and every check's test passed in `run`."""
    if run is None or _run_fault(candidate, run):
        return False
    cases = [run.case(check.test) for check in candidate.checks]
    return all(case and case.outcome == "passed" for case in cases)


def _run_fault(candidate: Candidate, run: TestRun, excused: Symptom | None = None) -> str | None:
    if run.problem:
        return f"the run gave no result ({run.problem})"
    if changed := [path for path in run.changed if is_production(path)]:
        return f"the test changed the production file `{changed[0]}`"
    if candidate.control is None:
        # One of the project's own tests has imported the code under test, the last-resort control.
        return None if not candidate.files else "the test has no control"
    control = run.case(candidate.control)
    # Any two wrong values look alike, so only a named error can be told to be the same bug.
    if (
        excused
        and excused.kind != "AssertionError"
        and control
        and control.failure
        and control.failure.kind == excused.kind
    ):
        return None
    if control is None or control.outcome != "passed":
        detail = f" (`{control.failure.headline}`)" if control and control.failure else ""
        return f"the control did not pass{detail}"
    return None


def _case_fault(check: Check, case: CaseResult | None) -> str | None:
    if case is None:
        return f"no test named `{check.test}` ran"
    if case.outcome == "skipped":
        return "the test was skipped"
    detail = f"`{case.failure.headline}`" if case.failure else "no error recorded"
    if case.outcome == "error":
        return f"the test failed in its set-up or tear-down ({detail})"
    if case.outcome == "failed" and not (case.failure and shows(case.failure, check.symptom)):
        return f"the test failed, but not in the reported way ({detail})"
    return None


def _reached(case: CaseResult, outcome_follows_code: bool) -> bool:
    if case.lines is not None:
        return bool(case.lines)
    return outcome_follows_code or bool(case.failure and production_frames(case.failure))
