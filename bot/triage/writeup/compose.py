"""Writes up how a triage ended, as the report and its logs."""

import platform
import re
import shlex
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from bot.issue.reading import Reading
from bot.issue.sensitivity import suspects_vulnerability
from bot.issue.snapshot import IssueSnapshot
from bot.triage.results import Blocked, Conclusion, Ending, Examined, NotABug
from bot.triage.stages import Stages
from bot.triage.stored_test import recipe
from bot.triage.writeup import summary
from bot.triage.writeup.claims import claims
from bot.triage.writeup.pull_requests import review_pull_requests
from bot.triage.writeup.screenshots import captures_of
from bot.workspace.mirror import Mirror
from bot.workspace.results import TestRun
from report_formats.model import (
    Appendix,
    Base,
    Environment,
    Excerpt,
    ProposedFix,
    Report,
    Reproduction,
    Run,
    Subject,
    Verdict,
    Verification,
)

_OUTPUT_LINES = 60
_OUTPUT_WIDTH = 400
_TYPES = {"feature": "a feature request", "question": "a question"}


def compose(
    issue: IssueSnapshot, reading: Reading, base: Base, end: Ending, mirror: Mirror, stages: Stages
) -> Report:
    conclusion = end.conclusion if isinstance(end, Examined) else Conclusion()
    paid = end.spent if isinstance(end, Blocked) else conclusion
    cause = None if isinstance(end, NotABug) else end.root_cause
    spent = {name: round(seconds, 2) for name, seconds in stages.seconds().items()}
    timing = {"seconds": round(sum(spent.values()), 1), "stage_seconds": spent}
    opinions = conclusion.explanation.pull_requests
    by_model = conclusion.by_model or conclusion.explanation.verdicts
    return Report(
        issue=Subject(**issue.model_dump(include=set(Subject.model_fields))),
        created_at=datetime.now(UTC).replace(microsecond=0),
        base=base,
        issue_type=end.issue_type if isinstance(end, NotABug) else "bug",
        root_cause=cause,
        pull_requests=review_pull_requests(issue, base.commit, mirror, cause, opinions),
        appendix=Appendix(
            investigator="model" if by_model else "built-in",
            model=paid.model,
            commands=_commands(base, end) if isinstance(end, Examined) else [],
            not_seen=[*issue.not_seen, *reading.cut, *summary.unseen_pictures(reading.pictures)],
            cost=paid.investigation.cost.model_copy(update=timing),
        ),
        suspected_vulnerability=suspects_vulnerability(issue),
        **_findings(issue, reading, base, end),
    )


def _findings(issue: IssueSnapshot, reading: Reading, base: Base, end: Ending) -> dict[str, Any]:
    """The fields of the report that differ with the ending."""
    if isinstance(end, NotABug):
        said = (
            f"This reads as {_TYPES[end.issue_type]}, so nothing was run and there is no verdict."
        )
        return {"verdict": None, "summary": said}
    if isinstance(end, Blocked):
        log = Excerpt(caption="The end of the log", text=_shorten(end.output, head=0))
        what = "The run was cut short" if end.is_cut_short else "Nothing was run"
        return {
            "verdict": Verdict.INCONCLUSIVE,
            "summary": f"{what}, so this says nothing about the report. {end.problem}",
            "next_step": end.remedy,
            "claims": [*claims(issue.title, Conclusion()), *end.citations],
            "excerpts": [log] if end.output else [],
        }
    conclusion, offer, down = end.conclusion, end.fix, end.start_failure
    fix = ProposedFix(text=conclusion.explanation.fix, patch=offer.patch, decision=offer.why_not)
    # Where no test shows the behaviour, a picture may hold what the tests lack.
    unseen = [] if conclusion.decision.shown else summary.unseen_pictures(reading.pictures)
    return {
        "verdict": conclusion.verdict,
        "summary": summary.summary(conclusion, base),
        "ground": summary.ground(conclusion),
        "project_says": summary.project_says(conclusion),
        "caveats": [*summary.caveats(conclusion), *unseen],
        "next_step": summary.next_step(issue, end),
        "questions": summary.questions(conclusion),
        "claims": [*claims(issue.title, conclusion), *end.citations],
        "tried": [
            *conclusion.investigation.tried,
            *([f"{down.problem} {down.remedy}"] if down else []),
        ],
        "environment": _environment(end),
        "reproduction": _reproduction(end),
        "proposed_fix": fix if fix.text or fix.patch or fix.decision else None,
        "introduced_by": end.history.introduced_by,
        "fixed_by": end.history.fixed_by,
        "history": end.history.notes,
        "verification": _verification(end),
    }


def logs(end: Ending, runs: Iterable[str]) -> dict[str, str]:
    named = {"install.log": end.output} if isinstance(end, Blocked) else {}
    if isinstance(end, Examined):
        install = "\n".join(end.installation.checkout.log) if end.installation else ""
        named = {"install.log": install, "bisection.log": end.history.log}
        named["application.log"] = end.start_failure.output if end.start_failure else ""
        named |= end.conclusion.investigation.logs
        for name, _, run in _named_runs(end):
            named[_log_name(name)] = f"$ {shlex.join(run.command)}\n{run.output}" if run else ""
    named["every-run.log"] = "\n".join(runs)
    return {f"logs/{name}": text for name, text in named.items() if text}


def _named_runs(found: Examined) -> Iterator[tuple[str, str, TestRun | None]]:
    if not (evidence := found.conclusion.evidence):
        return
    for trial in (*evidence.base, *evidence.earlier):
        name = trial.name[0].upper() + trial.name[1:]
        if not trial.runs:
            yield name, trial.commit, None
        for number, run in enumerate(trial.runs, start=1):
            yield f"{name}, run {number}" if trial.runs[1:] else name, trial.commit, run
    base = evidence.base[0].commit
    yield from ((f"Control, {t.name}", base, t.control) for t in evidence.base if t.control)
    if evidence.with_fix:
        yield "With the throwaway fix", base, evidence.with_fix
    if found.nearby:
        yield "Nearest existing tests", base, found.nearby.run


def _log_name(run_name: str) -> str:
    return f"{re.sub(r'[^a-z0-9.]+', '-', run_name.lower()).strip('-')}.log"


def _shorten(output: str, *, head: int = _OUTPUT_LINES // 3) -> str:
    lines = [line[:_OUTPUT_WIDTH] for line in output.strip("\n").split("\n")]
    if (excess := len(lines) - _OUTPUT_LINES) > 1:
        lines[head : head + excess] = [f"[{excess} lines left out]"]
    return "\n".join(lines)


def _environment(found: Examined) -> Environment | None:
    if not found.installation:
        return None
    project = found.installation.project
    return Environment(
        system=f"Linux {platform.machine()}",
        sandbox=found.sandbox,
        runtime=project.runtime,
        test_runner=f"{project.runner} {project.runner_version}".strip(),
        dependencies={} if project.lockfile else dict(sorted(project.dependencies.items())),
        lockfile=project.lockfile,
        notes=[*project.notes, *(found.first_run.notes if found.first_run else ())],
    )


def _reproduction(found: Examined) -> Reproduction | None:
    evidence, decision = found.conclusion.evidence, found.conclusion.decision
    if not evidence or not (runs := evidence.base[0].runs):
        return None
    if runs[0].problem and decision.verdict is Verdict.INCONCLUSIVE:
        return None
    candidate = evidence.candidate
    run = decision.shown.run if decision.shown and not decision.failed_at else runs[0]
    captures = captures_of(found.conclusion)
    return Reproduction(
        files=dict(candidate.files),
        command=list(run.command),
        setup=found.setup,
        expected=candidate.expected,
        actual=_shorten(run.output),
        inputs_from_issue=candidate.inputs_from_issue,
        warnings=list(candidate.warnings),
        screenshots=list(captures.screenshots),
        trace=captures.trace,
        recipe=recipe(candidate),
    )


def _verification(found: Examined) -> Verification | None:
    if not (evidence := found.conclusion.evidence):
        return None
    runs = [
        Run(
            name=name,
            commit=commit,
            result=run.tally,
            failure=next((case.failure.headline for case in run.cases if case.failure), ""),
            seconds=round(run.seconds, 1),
            log=f"logs/{_log_name(name)}",
        )
        if run
        else Run(name=name, commit=commit, result="could not be installed")
        for name, commit, run in _named_runs(found)
    ]
    text = (
        "Both checkouts were fresh trees over one installed environment, which no test can "
        "change, and each run had the same test bytes."
    )
    if found.conclusion.verdict.shows_behaviour:
        text += " The failing test reached the project's code, and no production file changed."
        control = evidence.candidate.control
        text += f" The control, `{control}`, passed." if control else ""
    if found.nearby:
        command = shlex.join(found.nearby.run.command)
        text += f" The nearest existing tests were run with `{command}`."
    return Verification(summary=text, runs=runs)


def _commands(base: Base, found: Examined) -> list[str]:
    runs = {shlex.join(run.command): None for *_, run in _named_runs(found) if run}
    return [f"git checkout --detach {base.commit}", *found.setup, *runs]
