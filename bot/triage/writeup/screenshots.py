"""Chooses the pictures and the trace that go with a report, from the verifying runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from bot.triage.results import Conclusion
from bot.verify.candidate import Candidate
from bot.workspace.results import CaseResult, TestRun
from report_formats.model import Screenshot

_MAX_CLAIMS = 2
_TRACE = "screenshots/trace.zip"


@dataclass(frozen=True)
class Captures:
    screenshots: tuple[Screenshot, ...] = ()
    trace: str | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)  # By their paths beside the report.


def captures_of(conclusion: Conclusion) -> Captures:
    """Only runs that decided the verdict have any: a picture of another would mislead."""
    shots, files = [], {}
    for number, (name, caption, picture) in enumerate(_pictures(conclusion), start=1):
        files[path := f"screenshots/{number}-{name}.png"] = picture
        shots.append(Screenshot(path=path, caption=caption))
    shown = conclusion.decision.shown
    traces = [case.trace for case in shown.cases if case.trace] if shown and shots else []
    files |= {_TRACE: traces[0]} if traces else {}
    return Captures(tuple(shots), _TRACE if traces else None, files)


def captures_with_change(candidate: Candidate, run: TestRun | None) -> Captures:
    """Of the run that shows what a pull request or a patch does. A failure comes first."""
    cases = filter(None, (run.case(check.test) for check in candidate.checks if run))
    shots: list[Screenshot] = []
    files = {}
    for case in sorted(cases, key=lambda case: not case.failure):
        if case.screenshot and case.outcome != "skipped" and len(shots) < _MAX_CLAIMS:
            files[path := f"screenshots/change-{len(shots) + 1}.png"] = case.screenshot
            shots.append(Screenshot(path=path, caption=_caption("With the change", case)))
    return Captures(tuple(shots), None, files)


def _caption(where: str, case: CaseResult) -> str:
    name = case.name.replace("`", "'")
    return f"{where}, where the test `{name}` {'fails' if case.failure else 'passes'}."


def _pictures(conclusion: Conclusion) -> Iterator[tuple[str, str, bytes]]:
    evidence, decision = conclusion.evidence, conclusion.decision
    if not (evidence and decision.shown):
        return
    base = evidence.base[0]
    runs: list[tuple[str, str, TestRun | None]] = [
        ("failure", f"At `{(decision.failed_at or base).commit[:7]}`", decision.shown.run)
    ]
    if decision.failed_at:
        runs.append(("fixed", f"At `{base.commit[:7]}`", base.runs[0]))
    elif conclusion.fix_works:
        runs.append(("fixed", "With the throwaway fix", evidence.with_fix))
    for finding in decision.findings[:_MAX_CLAIMS]:
        for name, where, run in runs:
            case = run and run.case(finding.check.test)
            if not (case and case.screenshot and bool(case.failure) == (name == "failure")):
                break
            yield name, _caption(where, case), case.screenshot
