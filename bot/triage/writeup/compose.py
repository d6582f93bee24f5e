"""Writes a dossier up as the report."""

import platform
import re
import shlex
from collections.abc import Iterator
from datetime import UTC, datetime

from bot.issue.sensitivity import suspects_vulnerability
from bot.triage.dossier import Dossier, Judgement
from bot.triage.stages import Stages
from bot.triage.stored_test import recipe
from bot.triage.writeup import summary
from bot.triage.writeup.claims import claims
from bot.workspace.results import TestRun
from report_formats.model import (
    Appendix,
    Environment,
    Excerpt,
    ProposedFix,
    PullRequestReview,
    Report,
    Reproduction,
    Run,
    Subject,
    Verdict,
    Verification,
)

_OUTPUT_LINES = 60
_OUTPUT_WIDTH = 400


def compose(dossier: Dossier, reviews: list[PullRequestReview], stages: Stages) -> Report:
    issue, judgement, blocker = dossier.issue, dossier.judgement, dossier.blocker
    settled = dossier.verdict is not Verdict.INCONCLUSIVE
    return Report(
        issue=Subject(**issue.model_dump(include=set(Subject.model_fields))),
        created_at=datetime.now(UTC).replace(microsecond=0),
        base=dossier.base,
        issue_type=dossier.issue_type,
        verdict=dossier.verdict,
        summary=summary.summary(dossier),
        caveats=summary.caveats(dossier),
        next_step=summary.next_step(dossier),
        questions=summary.questions(dossier),
        claims=claims(dossier),
        tried=list(dossier.investigation.tried),
        excerpts=[Excerpt(caption="The end of the log", text=_shorten(blocker.output, head=0))]
        if blocker and blocker.output
        else [],
        environment=_environment(dossier),
        reproduction=_reproduction(dossier, judgement, settled=settled) if judgement else None,
        root_cause=dossier.root_cause,
        proposed_fix=_proposed_fix(dossier),
        introduced_by=dossier.introduced_by,
        fixed_by=dossier.fixed_by,
        history=dossier.history,
        pull_requests=reviews,
        verification=_verification(dossier, judgement) if judgement else None,
        appendix=_appendix(dossier, stages),
        suspected_vulnerability=suspects_vulnerability(issue),
    )


def logs(dossier: Dossier) -> dict[str, str]:
    found = {f"logs/{name}": text for name, text in dossier.investigation.logs.items()}
    if dossier.blocker and dossier.blocker.output:
        found["logs/install.log"] = dossier.blocker.output
    for name, _, run in _named_runs(dossier):
        if run:
            found[_log_path(name)] = f"$ {shlex.join(run.command)}\n{run.output}"
    return found | dossier.logs


def _named_runs(dossier: Dossier) -> Iterator[tuple[str, str, TestRun | None]]:
    if not dossier.judgement:
        return
    evidence = dossier.judgement.evidence
    for trial in (*evidence.base, *evidence.earlier):
        name = trial.name[0].upper() + trial.name[1:]
        if not trial.runs:
            yield name, trial.commit, None
        for number, run in enumerate(trial.runs, start=1):
            yield f"{name}, run {number}" if trial.runs[1:] else name, trial.commit, run
    if evidence.with_fix:
        yield "With the throwaway fix", dossier.base.commit, evidence.with_fix
    if dossier.nearby:
        yield "Nearest existing tests", dossier.base.commit, dossier.nearby


def _proposed_fix(dossier: Dossier) -> ProposedFix | None:
    text = dossier.explanation.fix if dossier.explanation else ""
    if not (text or dossier.patch or dossier.fix_decision):
        return None
    return ProposedFix(text=text, patch=dossier.patch, decision=dossier.fix_decision)


def _log_path(name: str) -> str:
    return f"logs/{re.sub(r'[^a-z0-9.]+', '-', name.lower()).strip('-')}.log"


def _shorten(output: str, *, head: int = _OUTPUT_LINES // 3) -> str:
    lines = [line[:_OUTPUT_WIDTH] for line in output.strip("\n").split("\n")]
    if (excess := len(lines) - _OUTPUT_LINES) > 1:
        lines[head : head + excess] = [f"[{excess} lines left out]"]
    return "\n".join(lines)


def _environment(dossier: Dossier) -> Environment | None:
    if not (project := dossier.project):
        return None
    return Environment(
        system=f"Linux {platform.machine()}",
        sandbox=dossier.sandbox,
        runtime=project.runtime,
        test_runner=f"{project.runner} {project.runner_version}".strip(),
        dependencies={} if project.lockfile else dict(sorted(project.dependencies.items())),
        lockfile=project.lockfile,
        notes=list(project.notes),
    )


def _reproduction(dossier: Dossier, judgement: Judgement, *, settled: bool) -> Reproduction | None:
    candidate, runs = judgement.evidence.candidate, judgement.evidence.base[0].runs
    shown = judgement.decision.shown
    if not runs or not dossier.project or (runs[0].problem and not settled):
        return None
    run = shown.run if shown and not judgement.decision.failed_at else runs[0]
    return Reproduction(
        files=dict(candidate.files),
        command=list(run.command),
        setup=list(dossier.project.setup),
        expected=candidate.expected,
        actual=_shorten(run.output),
        inputs_from_issue=candidate.inputs_from_issue,
        warnings=list(candidate.warnings),
        recipe=recipe(candidate),
    )


def _verification(dossier: Dossier, judgement: Judgement) -> Verification:
    runs = []
    for name, commit, run in _named_runs(dossier):
        if run is None:
            runs.append(Run(name=name, commit=commit, result="could not be installed"))
            continue
        failure = next((case.failure.headline for case in run.cases if case.failure), "")
        seconds, log = round(run.seconds, 1), _log_path(name)
        runs.append(
            Run(
                name=name,
                commit=commit,
                result=run.tally,
                failure=failure,
                seconds=seconds,
                log=log,
            )
        )
    text = "Each checkout was made and installed anew, and each run had the same test bytes."
    control = judgement.evidence.candidate.control
    if judgement.decision.verdict.confirms_bug:
        text += " The failing test reached the project's code, and no production file changed."
        text += f" The control, `{control}`, passed." if control else ""
    if dossier.nearby:
        text += f" The nearest existing tests were run with `{shlex.join(dossier.nearby.command)}`."
    return Verification(summary=text, runs=runs)


def _appendix(dossier: Dossier, stages: Stages) -> Appendix:
    judgement = dossier.judgement
    commands = [f"git checkout --detach {dossier.base.commit}"] if dossier.project else []
    commands += dossier.project.setup if dossier.project else ()
    commands += {shlex.join(run.command): None for *_, run in _named_runs(dossier) if run}
    spent = stages.seconds()
    timing = {
        "seconds": round(sum(spent.values()), 1),
        "stage_seconds": {name: round(seconds, 2) for name, seconds in spent.items()},
    }
    by_model = dossier.explanation or (judgement and judgement.by_model)
    return Appendix(
        investigator="model" if by_model else "built-in",
        model=dossier.model,
        commands=commands,
        not_seen=[*dossier.issue.not_seen, *dossier.reading.cut],
        cost=dossier.investigation.cost.model_copy(update=timing),
    )
