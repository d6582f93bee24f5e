"""The report's first screen, in words that follow from the verdict and the evidence."""

from bot.issue.snapshot import IssueSnapshot
from bot.triage.results import Conclusion, Examined
from bot.verify.evidence import Evidence
from bot.verify.grounds.maintainers import is_maintainers_example
from bot.verify.observation import Refused, Shown, Unclear
from bot.verify.verdict import Decision
from report_formats.model import Base, Ground, Statement, Verdict

_MAX_QUESTIONS = 2


def summary(conclusion: Conclusion, base: Base) -> str:
    observed = _observed(conclusion, f"`{base.branch or base.commit[:7]}`")
    account = conclusion.explanation.summary
    if not account:
        return observed
    if conclusion.verdict is Verdict.INCONCLUSIVE:
        return f"{observed}\n\nThe model's notes, which no run confirms: {account}"
    return f"{account}\n\n{observed}"


def _observed(conclusion: Conclusion, base: str) -> str:
    evidence, decision = conclusion.evidence, conclusion.decision
    if evidence is None:
        if conclusion.objection:
            return "The reported behaviour looks deliberate, so no bug is confirmed."
        return "Verdict could not make a test, so the report is neither confirmed nor ruled out."
    match decision.verdict:
        case Verdict.REPRODUCED | Verdict.PARTIALLY_REPRODUCED:
            return _shown(conclusion, evidence, base)
        case Verdict.AS_DESCRIBED:
            lead = f"It does what the report says. {_lack_of_ground(conclusion)}"
            return f"{lead}\n\n{_shown(conclusion, evidence, base)}"
        case Verdict.ALREADY_FIXED:
            return _fixed(evidence, decision, base)
        case Verdict.NOT_REPRODUCED:
            passed = [
                trial.name
                for trial in evidence.earlier
                if trial.runs and not any(case.failure for case in trial.runs[0].cases)
                if not trial.runs[0].problem
            ]
            also = f", and at {', '.join(passed)}" if passed else ""
            return (
                "A test of the reported steps shows the expected behaviour in two clean checkouts "
                f"of {base}{also}. {evidence.candidate.expected}"
            )
    return f"The report is neither confirmed nor ruled out, because {decision.obstacle}."


def _lack_of_ground(conclusion: Conclusion) -> str:
    if conclusion.objection:
        return "No bug is confirmed, because the project shows that this is meant or is a misuse."
    if conclusion.decision.findings[0].standing.context and not conclusion.explanation.summary:
        # Prose may hold a promise that only a reader would see.
        return "Verdict found nothing in the project that says that it shouldn't."
    return "Nothing in the project says that it shouldn't."


def _shown(conclusion: Conclusion, evidence: Evidence, base: str) -> str:
    findings, first = conclusion.decision.findings, conclusion.decision.shown
    assert first
    counted = [
        finding.check.claim
        for finding in findings
        if isinstance(finding.observed, Shown) and finding.is_fault == findings[0].is_fault
    ]
    others = [finding.check.claim for finding in findings if finding.check.claim not in counted]
    others += evidence.candidate.untested
    every_time = len(first.cases) == first.runs
    how = "the same way" if every_time else f"{len(first.cases)} of {first.runs} runs"
    # An investigator's own summary has said what goes wrong already.
    sentences = [] if conclusion.explanation.summary else counted
    sentences.append(f"The test fails {how} in two clean checkouts of {base}.")
    return " ".join([*sentences, *(["Not confirmed:", *others] if others else ())])


def _fixed(evidence: Evidence, decision: Decision, base: str) -> str:
    landed, before, now = evidence.landed, decision.failed_at, decision.findings[0].observed
    if not before:
        assert landed
        return (
            f"The regression test of {landed.name} passes in two clean checkouts of {base}. "
            "The code before that fix could not be built, so the test was not seen to fail."
        )
    if landed:
        return (
            f"The fix is in {base}. The regression test of {landed.name} fails on the code "
            f"before it, and passes in two clean checkouts of {base}."
        )
    if isinstance(now, Refused):
        return (
            f"The test fails in the reported way at {before.name}. In two clean checkouts of "
            f"{base}, the project refuses this input on purpose, with `{now.failure.headline}`."
        )
    return (
        f"It happened as reported, and {base} no longer does it. The test fails in the reported "
        f"way at {before.name} and passes in two clean checkouts of {base}."
    )


def ground(conclusion: Conclusion) -> Ground | None:
    confirmed = conclusion.verdict.confirms_bug
    return conclusion.decision.findings[0].standing.ground if confirmed else None


def project_says(conclusion: Conclusion) -> Statement | None:
    if conclusion.verdict is not Verdict.AS_DESCRIBED:
        return conclusion.objection
    return conclusion.objection or conclusion.decision.findings[0].standing.context


def caveats(conclusion: Conclusion) -> list[str]:
    evidence = conclusion.evidence
    if evidence is None:
        return []
    # A condition that nobody blames has shown itself not to matter once the test fails as reported.
    unmatched = [
        f"Not matched: {one.text}."
        for one in evidence.mismatches
        if one.text not in conclusion.decision.obstacle
        and (one.blamed or not conclusion.decision.shown)
    ]
    if conclusion.verdict is Verdict.INCONCLUSIVE:
        return unmatched
    return [*evidence.candidate.caveats, *unmatched]


def unseen_pictures(count: int) -> list[str]:
    what = "picture or video was" if count == 1 else f"{count} pictures or videos were"
    return [f"The issue's {what} not seen, since Verdict opens no attachment."] if count else []


def questions(conclusion: Conclusion) -> list[str]:
    """What to ask the reporter. Never anything when the obstacle is on our side."""
    evidence = conclusion.evidence
    if conclusion.verdict is not Verdict.INCONCLUSIVE or conclusion.objection:
        return []
    if evidence and evidence.mismatches:
        asked = [one.question for one in evidence.mismatches if one.question]
        # While one condition can't be matched, no answer about another settles it.
        return asked if len(asked) == len(evidence.mismatches) else []
    return [] if _did_not_run(evidence) else [*conclusion.investigation.questions[:_MAX_QUESTIONS]]


def _did_not_run(evidence: Evidence | None) -> bool:
    return bool(evidence and any(run.problem for trial in evidence.base for run in trial.runs))


def next_step(issue: IssueSnapshot, found: Examined) -> str:
    conclusion = found.conclusion
    match conclusion.verdict:
        case Verdict.REPRODUCED | Verdict.PARTIALLY_REPRODUCED:
            return _towards_a_fix(found)
        case Verdict.ALREADY_FIXED:
            return _after_a_fix(issue, found)
        case Verdict.NOT_REPRODUCED:
            return "Compare the test with the failing set-up: the cause is in whatever differs."
        case _ if conclusion.objection:
            return "Do as the project says, unless a maintainer wants the project to change."
        case Verdict.AS_DESCRIBED:
            return _towards_a_decision(issue)
    return _towards_an_answer(conclusion)


def _towards_a_decision(issue: IssueSnapshot) -> str:
    credit = "The example is a maintainer's. " if is_maintainers_example(issue) else ""
    how = ", with `/triage bug` or `/triage intended`" if issue.number else ""
    return f"{credit}A maintainer can decide whether this should change{how}. If so, keep the test."


def _towards_an_answer(conclusion: Conclusion) -> str:
    if _did_not_run(conclusion.evidence):
        return "A maintainer can check with `verdict doctor --repo` that tests run in the sandbox."
    if questions(conclusion):
        return "The answers to the questions below would settle it."
    if conclusion.explanation.fix:
        return "The experiment under Proposed fix would settle it."
    if conclusion.evidence and conclusion.evidence.mismatches:
        return "A run of the test below under the reporter's conditions would settle it."
    if any(isinstance(one.observed, Unclear | Refused) for one in conclusion.decision.findings):
        return "A maintainer can start from the test and its output below."
    if conclusion.model or conclusion.evidence:
        return "This needs a maintainer's look. Nothing is asked of the reporter."
    return (
        "This needs a maintainer's look, or a model for Verdict. Nothing is asked of the reporter."
    )


def _after_a_fix(issue: IssueSnapshot, found: Examined) -> str:
    fix = found.history.fixed_by
    code = f"`{fix.first_release}` or later" if fix and fix.first_release else "the newest code"
    if fix and fix.pull_request:
        code += f", which has the fix from pull request {fix.pull_request}"
    if any(pull.closes_issue and pull.state == "merged" for pull in issue.pull_requests):
        return f"Try {code}."
    return f"Try {code}. If it works there too, this issue can be closed."


def _towards_a_fix(found: Examined) -> str:
    if found.fix.patch:
        return "Review the proposed fix, which turns the test green."
    if not found.root_cause or found.root_cause.confidence == "low":
        return "Use the test to find the cause, and keep it with the fix."
    place = found.root_cause.locations[0]
    where = f"`{place.symbol}` in `{place.path}`" if place.symbol else f"`{place.path}`"
    return f"Start at {where}, and keep the test with the fix."
