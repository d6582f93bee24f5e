"""The verdict rules: one pure function from recorded evidence to a verdict."""

import re
from dataclasses import dataclass

from bot.verify.candidate import Check
from bot.verify.evidence import EarlierTrial, Evidence, Standing
from bot.verify.observation import Absent, Observation, Refused, Shown, Unclear, observe, passes
from bot.verify.signature import signature
from bot.workspace.results import Failure
from report_formats.model import Verdict

# An intermittent failure counts as gone when this is the most that luck could explain.
MAX_CHANCE = 0.01
_IS_OWN_FAULT = re.compile(r"(?i)\binternal\b|\bbug\b|please report|unreachable|never happen")


@dataclass(frozen=True)
class Finding:
    """One claim, over both checkouts of the base."""

    check: Check
    observed: Observation
    standing: Standing

    @property
    def is_fault(self) -> bool:
        """A ground counts unless the project objects, and a maintainer's word counts even then."""
        ground, objection = self.standing.ground, self.standing.objection
        is_grounded = ground is not None and (not objection or ground.kind == "maintainer")
        return is_grounded and isinstance(self.observed, Shown)


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    findings: tuple[Finding, ...]  # Faults first, then the others that were shown.
    obstacle: str = ""  # Why it is INCONCLUSIVE: a clause, to follow "because".
    failed_at: EarlierTrial | None = None  # What proves ALREADY FIXED, if the old side was built.
    shown: Shown | None = None  # The failure behind the verdict, at the base or at `failed_at`.


def decide(evidence: Evidence) -> Decision:
    candidate = evidence.candidate
    findings = _at_base(evidence, passes(candidate, evidence.with_fix))
    if not findings:
        return Decision(Verdict.INCONCLUSIVE, findings, "the test checks no claim")
    shown = findings[0].observed
    if not isinstance(shown, Shown):
        return _already_fixed(evidence) or _not_reproduced(evidence, findings)
    if not findings[0].is_fault:
        return Decision(Verdict.AS_DESCRIBED, findings, shown=shown)
    whole = all(finding.is_fault for finding in findings) and not candidate.untested
    verdict = Verdict.REPRODUCED if whole else Verdict.PARTIALLY_REPRODUCED
    return Decision(verdict, findings, shown=shown)


def is_gone_at_base(evidence: Evidence) -> bool:
    """Whether an earlier commit could still turn this evidence into a verdict."""
    return all(isinstance(one.observed, Absent | Refused) for one in _at_base(evidence, True))


def _at_base(evidence: Evidence, outcome_follows_code: bool) -> tuple[Finding, ...]:
    def twice(check: Check) -> Observation:
        seen = [
            observe(
                evidence.candidate,
                check,
                trial.runs,
                control_run=trial.control,
                must_reach=evidence.reported_files,
                outcome_follows_code=outcome_follows_code,
            )
            for trial in evidence.base
        ]
        match seen:
            case [Unclear() as unclear, *_] | [_, Unclear() as unclear]:
                return unclear
            case [Absent() as first, Absent() as second]:
                return Absent(first.runs + second.runs)
            case [Refused() as first, Refused() as second]:
                if signature(first.failure) == signature(second.failure):
                    return first
            case [Shown() as first, Shown() as second]:
                if {*map(signature, first.failures)} & {*map(signature, second.failures)}:
                    both = Shown(first.cases + second.cases, first.run, first.runs + second.runs)
                    return _doubt_about_a_failure(evidence, check) or both
            case [Absent(), _] | [_, Absent()]:
                return Unclear("the test failed in one checkout and passed in the other")
            case [] | [_]:
                return Unclear("the test was not repeated in a second checkout")
        return Unclear("the test failed differently in the two checkouts")

    findings = (
        Finding(check, twice(check), evidence.standings.get(check.test, Standing()))
        for check in evidence.candidate.checks
    )
    return tuple(sorted(findings, key=lambda f: (not f.is_fault, type(f.observed) is not Shown)))


def _doubt_about_a_failure(evidence: Evidence, check: Check) -> Unclear | None:
    """On another kind of machine, a test can fail for a reason that the reporter never met."""
    if check.test not in evidence.undescribed:
        return None
    is_copied = evidence.candidate.inputs_from_issue  # Nobody has fitted it to this machine.
    said = [one.text for one in evidence.mismatches if one.blamed or is_copied]
    return Unclear(f"{said[0]}, so the test may fail here for another reason") if said else None


def _already_fixed(evidence: Evidence) -> Decision | None:
    candidate = evidence.candidate
    if candidate.untested or not is_gone_at_base(evidence):
        return None
    if any(_doubt_about_a_failure(evidence, check) for check in candidate.checks):
        return None
    findings = _at_base(evidence, True)
    base_runs = sum(len(trial.runs) for trial in evidence.base)
    for trial in evidence.earlier:
        seen = [observe(candidate, one.check, trial.runs, elsewhere=True) for one in findings]
        shown = [one for one in seen if isinstance(one, Shown)]
        if len(shown) < len(seen) or not trial.shows_a_fix:
            continue
        chance = max((1 - len(one.cases) / one.runs) ** base_runs for one in shown)
        pairs = zip(findings, shown, strict=True)
        if chance <= MAX_CHANCE and all(_mends(now, then, candidate.path) for now, then in pairs):
            return Decision(Verdict.ALREADY_FIXED, findings, failed_at=trial, shown=shown[0])
    old_side_unbuilt = evidence.earlier and not any(trial.runs for trial in evidence.earlier)
    all_pass = all(isinstance(finding.observed, Absent) for finding in findings)
    if evidence.landed and evidence.landed.pull_request and old_side_unbuilt and all_pass:
        return Decision(Verdict.ALREADY_FIXED, findings)
    return None


def _mends(now: Finding, then: Shown, test_path: str) -> bool:
    """A refusal counts if it answers the step that went wrong, and is not the old error again."""
    if not isinstance(now.observed, Refused):
        return True
    before, after = then.failures[0], now.observed.failure

    if _IS_OWN_FAULT.search(after.message) or (before.message and before.message in after.message):
        return False

    def step(failure: Failure) -> list[int]:
        return [frame.line for frame in failure.frames if frame.path == test_path][:1]

    if before.kind == "AssertionError":  # The call and the assertion may be on different lines.
        return step(after) <= step(before)
    return before.origin != "refusal" and step(after) in ([], step(before))  # It may have no stack.


def _not_reproduced(evidence: Evidence, findings: tuple[Finding, ...]) -> Decision:
    for finding in findings:
        match finding.observed:
            case Unclear(reason=obstacle):
                return Decision(Verdict.INCONCLUSIVE, findings, obstacle)
            case Refused(failure=failure):
                obstacle = (
                    f"the project refuses the input on purpose (`{failure.headline}`), and no "
                    "earlier commit that was tried fails as reported"
                )
                return Decision(Verdict.INCONCLUSIVE, findings, obstacle)
    if doubt := _doubt_about_a_pass(evidence):
        return Decision(Verdict.INCONCLUSIVE, findings, doubt)
    return Decision(Verdict.NOT_REPRODUCED, findings)


def _doubt_about_a_pass(evidence: Evidence) -> str | None:
    candidate = evidence.candidate
    if evidence.mismatches:
        return f"the test passes here, but {evidence.mismatches[0].text}"
    if candidate.intermittent:
        return "the test passed every time, which can't rule out an intermittent failure"
    if candidate.untested or not candidate.faithful:
        return (
            candidate.doubt or "the test passes, but it may not be doing all that the reporter did"
        )
    version = evidence.reporters_version
    trials = [trial for trial in evidence.earlier if trial.is_reporters or not version]
    if version and not trials:
        return f"the test passes, but no tag matches the reporter's version, {version}"
    for check in candidate.checks:
        seen = [(trial, observe(candidate, check, trial.runs)) for trial in trials]
        # A release from before the tested function existed says nothing, as long as one passes.
        telling = [pair for pair in seen if not isinstance(pair[1], Unclear)] or seen
        for trial, one in telling:
            if not isinstance(one, Absent):
                why = one.reason if isinstance(one, Unclear) else "it did not pass throughout"
                return f"the test passes at the base, but at {trial.name} {why}"
    return None
