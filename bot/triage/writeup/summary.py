"""The report's first screen, in words that follow from the verdict and the evidence."""

from bot.triage.dossier import Dossier, Judgement
from bot.verify.observation import Shown
from report_formats.model import Verdict

_NOT_A_BUG = {
    "feature": "This reads as a feature request, so nothing was run and there is no verdict.",
    "question": "This reads as a question, so nothing was run and there is no verdict.",
}


def summary(dossier: Dossier) -> str:
    if dossier.issue_type != "bug":
        return _NOT_A_BUG[dossier.issue_type]
    if dossier.blocker:
        return f"Nothing was run, so this says nothing about the report. {dossier.blocker.problem}"
    observed = _observed(dossier)
    account = dossier.explanation.summary if dossier.explanation else ""
    if not account:
        return observed
    if dossier.verdict is Verdict.INCONCLUSIVE:
        return f"{observed}\n\nThe model's notes, which no run confirms: {account}"
    return f"{account}\n\n{observed}"


def _observed(dossier: Dossier) -> str:
    judgement = dossier.judgement
    if judgement is None:
        if _is_deliberate(dossier):
            return "The reported behaviour looks deliberate, so no bug is confirmed."
        return "No test could be made from this report, so it is neither confirmed nor ruled out."
    decision, candidate = judgement.decision, judgement.evidence.candidate
    base = f"`{dossier.base.branch or dossier.base.commit[:7]}`"
    # An investigator's own summary has said what goes wrong already.
    explained = dossier.explanation and dossier.explanation.summary
    landed = judgement.evidence.landed
    match decision.verdict:
        case Verdict.REPRODUCED | Verdict.PARTIALLY_REPRODUCED:
            return _confirmed(judgement, base, with_claims=not explained)
        case Verdict.ALREADY_FIXED if landed and decision.failed_at:
            return (
                f"The fix is in {base}. The regression test of {landed.name} fails on the code "
                f"before it, and passes in two clean checkouts of {base}."
            )
        case Verdict.ALREADY_FIXED if decision.failed_at:
            return (
                f"The bug was real, and {base} no longer has it. The test fails in the reported "
                f"way at {decision.failed_at.name} and passes in two clean checkouts of {base}."
            )
        case Verdict.ALREADY_FIXED if landed:
            return (
                f"The regression test of {landed.name} passes in "
                f"two clean checkouts of {base}. The code before that fix could not be built, so "
                "the test was not seen to fail."
            )
        case Verdict.NOT_REPRODUCED:
            also = [f", and at {t.name}" for t in judgement.evidence.earlier if t.is_reporters]
            return (
                "A test of the reported steps shows the expected behaviour in two clean checkouts "
                f"of {base}{''.join(also)}. {candidate.expected}"
            )
    if decision.shown and candidate.deliberate:
        return f"It behaves as reported, but that looks deliberate. {candidate.deliberate}"
    return f"The report is neither confirmed nor ruled out, because {decision.obstacle}."


def _confirmed(judgement: Judgement, base: str, *, with_claims: bool) -> str:
    findings = judgement.decision.findings
    shown = [finding.check.claim for finding in findings if isinstance(finding.observed, Shown)]
    others = [finding.check.claim for finding in findings if finding.check.claim not in shown]
    others += judgement.evidence.candidate.untested
    first = judgement.decision.shown
    assert first
    how = (
        "the same way"
        if len(first.cases) == first.runs
        else f"{len(first.cases)} of {first.runs} runs"
    )
    sentences = [*(shown if with_claims else ())]
    sentences.append(f"The test fails {how} in two clean checkouts of {base}.")
    if others:
        sentences.append(f"Not confirmed: {' '.join(others)}")
    return " ".join(sentences)


def caveats(dossier: Dossier) -> list[str]:
    if dossier.judgement is None or dossier.verdict is Verdict.INCONCLUSIVE:
        return []
    candidate = dossier.judgement.evidence.candidate
    found = list(candidate.caveats)
    if candidate.reporters_word and dossier.verdict is not Verdict.NOT_REPRODUCED:
        found.insert(0, "Only the reporter's word says what the result should be.")
    return found


def questions(dossier: Dossier) -> list[str]:
    """What to ask the reporter. Never anything when the obstacle is on our side."""
    if dossier.verdict is not Verdict.INCONCLUSIVE or dossier.blocker or _is_deliberate(dossier):
        return []
    return list(dossier.investigation.questions[:2])


def next_step(dossier: Dossier) -> str:
    if dossier.blocker:
        return dossier.blocker.remedy
    match dossier.verdict:
        case None:
            return ""
        case Verdict.REPRODUCED | Verdict.PARTIALLY_REPRODUCED:
            return _towards_a_fix(dossier)
        case Verdict.ALREADY_FIXED:
            return _after_a_fix(dossier)
        case Verdict.NOT_REPRODUCED:
            return "Compare the test with the failing set-up: the cause is in whatever differs."
    if _is_deliberate(dossier):
        return "A maintainer can decide whether the behaviour or its documentation should change."
    if questions(dossier):
        return "The answers to the questions below would settle it."
    if dossier.explanation and dossier.explanation.fix:
        return "The experiment under Proposed fix would settle it."
    return "A short example that runs on its own, with the expected result, would settle it."


def _after_a_fix(dossier: Dossier) -> str:
    fix = dossier.fixed_by
    code = f"`{fix.first_release}` or later" if fix and fix.first_release else "the newest code"
    if fix and fix.pull_request:
        code += f", which has the fix from pull request {fix.pull_request}"
    pulls = dossier.issue.pull_requests
    if any(pull.closes_issue and pull.state == "merged" for pull in pulls):
        return f"Try {code}."
    return f"Try {code}. If it works there too, this issue can be closed."


def _towards_a_fix(dossier: Dossier) -> str:
    if dossier.patch:
        return "Review the proposed fix, which turns the test green, and keep the test with it."
    if not dossier.root_cause:
        return "Use the test to find the cause, and keep it with the fix."
    place = dossier.root_cause.locations[0]
    where = f"`{place.symbol}` in `{place.path}`" if place.symbol else f"`{place.path}`"
    return f"Start at {where}, and keep the test with the fix."


def _is_deliberate(dossier: Dossier) -> bool:
    judgement = dossier.judgement
    if dossier.explanation and dossier.explanation.intended:
        return True
    return bool(judgement and judgement.decision.shown and judgement.evidence.candidate.deliberate)
