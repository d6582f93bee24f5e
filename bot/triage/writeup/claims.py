"""The report's claims, each set against what was found."""

from bot.triage.dossier import Dossier, Judgement
from bot.verify.observation import Absent, Shown, Unclear
from bot.verify.verdict import Finding
from report_formats.model import Claim, ClaimStatus, Verdict

_UNTESTED = "No test covers this."


def claims(dossier: Dossier) -> list[Claim]:
    if dossier.issue_type != "bug":
        return []
    found = []
    if judgement := dossier.judgement:
        found += [_tested(finding, judgement) for finding in judgement.decision.findings]
        found += map(_untested, judgement.evidence.candidate.untested)
    if dossier.explanation:
        found += dossier.explanation.claims
    # Several regression tests of one fix all speak to the same claim.
    distinct = {claim.text: claim for claim in reversed(found)}
    return [
        *(reversed(distinct.values()) if found else [_untested(dossier.issue.title)]),
        *dossier.citations,
    ]


def _untested(text: str) -> Claim:
    return Claim(text=text, status="unverified", evidence=_UNTESTED)


def _tested(finding: Finding, judgement: Judgement) -> Claim:
    decision, test = judgement.decision, f"`{finding.check.test}`"
    status: ClaimStatus = "unverified"
    match finding.observed:
        case Shown(cases=cases, runs=runs) as shown:
            status = "verified"
            when = "in both checkouts" if len(cases) == runs else f"in {len(cases)} of {runs} runs"
            evidence = f"{test} failed {when} with `{shown.failures[0].headline}`."
        case Absent() if decision.failed_at:
            status = "verified"
            evidence = f"{test} fails at {decision.failed_at.name}, and passes at the base."
        case Absent():
            status = "refuted" if decision.verdict is Verdict.NOT_REPRODUCED else status
            evidence = f"{test} passed in both checkouts of the base."
        case Unclear(reason=reason):
            evidence = f"Not settled, because {reason}."
    return Claim(text=finding.check.claim, status=status, evidence=evidence)
