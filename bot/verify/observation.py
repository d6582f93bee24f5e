"""What the runs in one checkout show about one claim. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.verify.candidate import Candidate, Check
from bot.verify.signature import production_frames, shows
from bot.workspace.layout import is_production
from bot.workspace.results import CaseResult, Failure, TestRun

# Code raises these on purpose when a name has gone or was never written, which mends nothing.
_NO_REFUSAL = ("AttributeError", "NotImplementedError", "AssertionError")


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
class Refused:
    """The project turned the input down on purpose, with another error than the reported one."""

    failure: Failure


@dataclass(frozen=True)
class Unclear:
    reason: str  # A clause, to follow "because".


Observation = Shown | Absent | Refused | Unclear


def observe(
    candidate: Candidate,
    check: Check,
    runs: Sequence[TestRun],
    *,
    control_run: TestRun | None = None,
    must_reach: frozenset[str] = frozenset(),
    outcome_follows_code: bool = False,
    elsewhere: bool = False,
) -> Observation:
    """Judge `check` by `runs`, and by `control_run` if the control has a file of its own.

    A pass counts only if it ran one of the files `must_reach`, when there are any.

    `outcome_follows_code` says that the same test bytes were seen to give the other result once
    only the project's code had changed. That proves that the test reaches the code where the
    toolchain can't tell which lines ran, and that a missing file or module is the code's own doing.

    `elsewhere` marks a commit other than the base, and implies that. The control was chosen at the
    base, so there it may turn out to meet the same bug.
    """
    if not runs:
        return Unclear("the project could not be installed there")
    follows_code = outcome_follows_code or elsewhere
    failed, refusals = [], []
    for run in runs:
        case = run.case(check.test)
        if reason := _run_fault(run) or _case_fault(check, case, follows_code):
            return Unclear(reason)
        assert case
        if not _reached(case, follows_code):
            return Unclear("the test was not seen to run any of the project's code")
        if case.failure and not shows(case.failure, check.symptom):
            refusals.append(case.failure)
        elif case.failure:
            failed.append((case, run))
        elif must_reach and case.lines and not must_reach & case.lines.keys():
            return Unclear("the test passed without running the code in the reported traceback")
    if reason := _control_fault(candidate, check, runs, control_run, elsewhere=elsewhere):
        return Unclear(reason)
    if failed:
        return Shown(tuple(case for case, _ in failed), failed[0][1], len(runs))
    return Refused(refusals[0]) if refusals else Absent(len(runs))


def passes(candidate: Candidate, run: TestRun | None) -> bool:
    """Whether every check's test passed in `run`, and the control too if it is in that file."""
    if run is None or _run_fault(run):
        return False
    names = [check.test for check in candidate.checks]
    names += [candidate.control] if candidate.control and not candidate.control_file else []
    return all((case := run.case(name)) and case.outcome == "passed" for name in names)


def _run_fault(run: TestRun) -> str | None:
    if run.problem:
        return f"the run gave no result ({run.problem})"
    if changed := [path for path in run.changed if is_production(path)]:
        return f"the test changed the production file `{changed[0]}`"
    return None


def _control_fault(
    candidate: Candidate,
    check: Check,
    runs: Sequence[TestRun],
    control_run: TestRun | None,
    *,
    elsewhere: bool,
) -> str | None:
    if candidate.control is None:
        # One of the project's own tests has imported the code under test, the last-resort control.
        return None if not candidate.files else "the test has no control"
    if candidate.control_file and not control_run:
        return None  # It is run only where the test fails at the base.
    controls = [run.case(candidate.control) for run in ([control_run] if control_run else runs)]
    # One pass is enough: an intermittent bug may well hit a near input too.
    if any(case and case.outcome == "passed" for case in controls):
        return None
    failure = controls[0] and controls[0].failure
    # Any two wrong values look alike, so only a named error can be told to be the same bug.
    if elsewhere and failure and failure.kind == check.symptom.kind != "AssertionError":
        return None
    return "the control did not pass" + (f" (`{failure.headline}`)" if failure else "")


def _case_fault(check: Check, case: CaseResult | None, follows_code: bool) -> str | None:
    if case is None:
        return f"no test named `{check.test}` ran"
    if case.outcome == "skipped":
        return "the test was skipped"
    failure = case.failure
    detail = f"`{failure.headline}`" if failure else "no error recorded"
    if case.outcome == "error":
        return f"the test failed in its set-up or tear-down ({detail})"
    if case.outcome == "passed":
        return None
    is_reported = failure and shows(failure, check.symptom)
    if failure and failure.origin == "setting" and not (is_reported and follows_code):
        return f"the test failed for want of something that the sandbox lacks ({detail})"
    if failure and failure.origin == "selector" and not follows_code:
        return "the test only fails to find an element, as it would with a wrong selector"
    # An error that ends a request with a 500 turns nothing down, though it is raised on purpose.
    refuses = failure and failure.origin == "refusal" and not failure.in_request
    if is_reported or (failure and refuses and failure.kind not in _NO_REFUSAL):
        return None
    return f"the test failed, but not in the reported way ({detail})"


def _reached(case: CaseResult, outcome_follows_code: bool) -> bool:
    if case.lines is not None:
        return bool(case.lines)
    return outcome_follows_code or bool(case.failure and production_frames(case.failure))
