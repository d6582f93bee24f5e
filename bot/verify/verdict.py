"""The verdict rules: one pure function from recorded evidence to a verdict."""

from dataclasses import dataclass, replace

from bot.verify.candidate import Check
from bot.verify.evidence import EarlierTrial, Evidence
from bot.verify.observation import Absent, Observation, Shown, Unclear, observe, passes
from bot.verify.signature import signature
from report_formats.model import Verdict

# An intermittent failure counts as gone when this is the most that luck could explain.
MAX_CHANCE = 0.01


@dataclass(frozen=True)
class Finding:
    """One claim, over both checkouts of the base."""

    check: Check
    observed: Observation


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    findings: tuple[Finding, ...]
    obstacle: str = ""  # Why it is INCONCLUSIVE: a clause, to follow "because".
    failed_at: EarlierTrial | None = None  # What proves ALREADY FIXED, if the old side was built.
    shown: Shown | None = None  # The failure behind the verdict, at the base or at `failed_at`.


def decide(evidence: Evidence) -> Decision:
    candidate = evidence.candidate
    findings = _at_base(evidence, passes(candidate, evidence.with_fix))
    shown = [finding.observed for finding in findings if isinstance(finding.observed, Shown)]
    if not findings:
        return _inconclusive(findings, "the test checks no claim")
    if shown and candidate.deliberate:
        return replace(_inconclusive(findings, "the behaviour is deliberate"), shown=shown[0])
    if shown:
        whole = len(shown) == len(findings) and not candidate.untested
        verdict = Verdict.REPRODUCED if whole else Verdict.PARTIALLY_REPRODUCED
        return Decision(verdict, findings, shown=shown[0])
    return _already_fixed(evidence) or _not_reproduced(evidence, findings)


def passes_at_base(evidence: Evidence) -> bool:
    """Whether an earlier commit could still turn this evidence into a verdict."""
    return all(isinstance(finding.observed, Absent) for finding in _at_base(evidence, True))


def _inconclusive(findings: tuple[Finding, ...], obstacle: str) -> Decision:
    return Decision(Verdict.INCONCLUSIVE, findings, obstacle)


def _at_base(evidence: Evidence, outcome_follows_code: bool) -> tuple[Finding, ...]:
    def twice(check: Check) -> Observation:
        seen = [
            observe(
                evidence.candidate,
                check,
                trial.runs,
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
            case [Shown() as first, Shown() as second]:
                if not {*map(signature, first.failures)} & {*map(signature, second.failures)}:
                    return Unclear("the test failed differently in the two checkouts")
                return Shown(first.cases + second.cases, first.run, first.runs + second.runs)
            case [_, _]:
                return Unclear("the test failed in one checkout and passed in the other")
        return Unclear("the test was not repeated in a second checkout")

    return tuple(Finding(check, twice(check)) for check in evidence.candidate.checks)


def _already_fixed(evidence: Evidence) -> Decision | None:
    candidate = evidence.candidate
    if candidate.deliberate or candidate.untested or not passes_at_base(evidence):
        return None
    findings = _at_base(evidence, True)
    base_runs = sum(len(trial.runs) for trial in evidence.base)
    for trial in evidence.earlier:
        seen = [observe(candidate, c, trial.runs, elsewhere=True) for c in candidate.checks]
        shown = [one for one in seen if isinstance(one, Shown)]
        if len(shown) == len(seen) and trial.shows_a_fix:
            chance = max((1 - len(one.cases) / one.runs) ** base_runs for one in shown)
            if chance <= MAX_CHANCE:
                return Decision(Verdict.ALREADY_FIXED, findings, failed_at=trial, shown=shown[0])
    old_side_unbuilt = evidence.earlier and not any(trial.runs for trial in evidence.earlier)
    if evidence.landed and evidence.landed.pull_request and old_side_unbuilt:
        return Decision(Verdict.ALREADY_FIXED, findings)
    return None


def _not_reproduced(evidence: Evidence, findings: tuple[Finding, ...]) -> Decision:
    obstacle = next(
        (finding.observed.reason for finding in findings if isinstance(finding.observed, Unclear)),
        None,
    )
    if obstacle := obstacle or _doubt_about_a_pass(evidence):
        return _inconclusive(findings, obstacle)
    return Decision(Verdict.NOT_REPRODUCED, findings)


def _doubt_about_a_pass(evidence: Evidence) -> str | None:
    candidate = evidence.candidate
    if candidate.intermittent:
        return "the test passed every time, which can't rule out an intermittent failure"
    if candidate.untested or candidate.deliberate or not candidate.faithful:
        return "the test passes, but it may not be doing all that the reporter did"
    if version := evidence.reporters_version:
        trial = next((trial for trial in evidence.earlier if trial.is_reporters), None)
        if trial is None:
            return f"the test passes, but no tag matches the reporter's version, {version}"
        for check in candidate.checks:
            if not isinstance(seen := observe(candidate, check, trial.runs), Absent):
                why = seen.reason if isinstance(seen, Unclear) else "it did not pass throughout"
                return f"the test passes at the base, but at {trial.name} {why}"
    return None
