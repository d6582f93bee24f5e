"""The report's claims, each set against what was found."""

from bot.triage.results import Conclusion
from bot.verify.observation import Absent, Refused, Shown, Unclear
from bot.verify.verdict import Decision, Finding
from report_formats.model import Claim, ClaimStatus, Verdict


def claims(title: str, conclusion: Conclusion) -> list[Claim]:
    decision = conclusion.decision
    found = [_tested(finding, decision) for finding in decision.findings]
    found += map(_untested, conclusion.evidence.candidate.untested if conclusion.evidence else ())
    found += conclusion.explanation.claims
    # Several regression tests of one fix all speak to the same claim.
    distinct = {claim.text: claim for claim in reversed(found)}
    return [*reversed(distinct.values())] or [_untested(title)]


def _untested(text: str) -> Claim:
    return Claim(text=text, status="unverified", evidence="No test covers this.")


def _tested(finding: Finding, decision: Decision) -> Claim:
    test = f"`{finding.check.test}`"
    status: ClaimStatus = "verified" if decision.failed_at else "unverified"
    before = f" fails at {decision.failed_at.name}, and" if decision.failed_at else ""
    match finding.observed:
        case Shown(cases=cases, runs=runs) as shown:
            status = "verified"
            when = "in both checkouts" if len(cases) == runs else f"in {len(cases)} of {runs} runs"
            evidence = f"{test} failed {when} with `{shown.failures[0].headline}`."
        case Absent():
            status = "refuted" if decision.verdict is Verdict.NOT_REPRODUCED else status
            evidence = f"{test}{before} passes in both checkouts of the base."
        case Refused(failure=failure):
            evidence = f"{test}{before} meets a deliberate `{failure.headline}` at the base."
        case Unclear(reason=reason):
            evidence = f"Not settled, because {reason}."
    return Claim(text=finding.check.claim, status=status, evidence=evidence)
