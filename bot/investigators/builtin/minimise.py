"""Takes away from a plan whatever the bug does not need."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bot.investigators.builtin import matching
from bot.investigators.builtin.language import Language
from bot.investigators.builtin.plan import (
    Finding,
    Hangs,
    N,
    Outcome,
    Plan,
    Raises,
    Statement,
    Step,
    Trial,
    needed,
)
from bot.investigators.builtin.trials import Trials
from bot.issue.reading import Role

_ROUNDS = 3
_EDITS_PER_ROUND = 20


def minimise(finding: Finding[N], trials: Trials[N]) -> Finding[N]:
    own = _own_steps(finding.trial)
    if not finding.shows or isinstance(finding.goal, Hangs):
        # There is no signature to hold on to, or it takes too long to see.
        return replace(finding, trial=own)
    starts = [own.plan, finding.trial.plan]
    if isinstance(finding.goal, Raises):
        starts.insert(0, sliced(finding.trial).plan)
    starts = [plan for index, plan in enumerate(starts) if plan not in starts[:index]]
    best = next((trial for trial in trials.run(starts) if _holds(finding, trial)), None)
    if best is None:
        return finding
    for _ in range(_ROUNDS):
        if (smaller := _shrink(replace(finding, trial=best), trials)) is None:
            break
        best = smaller
    return replace(finding, trial=best)


def sliced(trial: Trial[N]) -> Trial[N]:
    """The last step, and the definitions and assignments that it depends on."""
    *before, last = trial.pairs
    marks = needed((step for step, _ in before), last[0].statement.uses)
    return trial.keeping([*(pair for pair, mark in zip(before, marks, strict=True) if mark), last])


def _own_steps(trial: Trial[N]) -> Trial[N]:
    """Without the other examples: only the checked steps' blocks, and what those depend on."""
    pairs = trial.pairs
    blocks = {step.block for step, _ in pairs if step.view or step is pairs[-1][0]}

    def is_own(step: Step[N]) -> bool:
        if step.view or step is pairs[-1][0]:
            return True
        statement = step.statement
        only_looks = step.displayed and statement.kind == "expression" and not statement.calls
        if statement.kind == "import" or only_looks or (step.role is Role.WORKING and step.marked):
            return False
        return step.block in blocks or not (step.inline or statement.defines or step.displayed)

    uses = {name for step, _ in pairs if is_own(step) for name in step.statement.uses}
    marks = needed(trial.plan.steps, uses)
    return trial.keeping(p for p, mark in zip(pairs, marks, strict=True) if mark or is_own(p[0]))


def _shrink(finding: Finding[N], trials: Trials[N]) -> Trial[N] | None:
    plan = finding.trial.plan
    edits = list(_edits(finding, trials.language))[:_EDITS_PER_ROUND]
    ran = trials.run([_edited(plan, dict([edit])) for edit in edits])
    good = [(e, trial) for e, trial in zip(edits, ran, strict=False) if _holds(finding, trial)]
    if len(good) > 1:
        together = _edited(plan, dict(edit for edit, _ in reversed(good)))
        for trial in trials.run([together]):
            if _holds(finding, trial):
                return trial
    return good[0][1] if good else None


def _edits(finding: Finding[N], language: Language[N]) -> Iterator[tuple[int, Statement[N] | None]]:
    """Each step that might go, then each that might be simpler."""
    steps = finding.trial.plan.steps
    is_error = isinstance(finding.goal, Raises)
    for index, step in enumerate(steps[:-1]):
        used = any(step.statement.defines & s.statement.uses for s in steps if s is not step)
        # A call that wrongly does nothing could go unnoticed, and no fix would pass the rest.
        is_aside = step.block is None or (step.displayed and step.actual and not step.reported)
        if not used and not step.view and (is_error or is_aside or step.statement.prints):
            yield index, None
    for index, step in reversed(list(enumerate(steps if is_error else ()))):
        for simpler in language.simpler(step.statement):
            yield index, simpler


def _edited(plan: Plan[N], edits: Mapping[int, Statement[N] | None]) -> Plan[N]:
    steps = [
        replace(step, statement=statement)
        for index, step in enumerate(plan.steps)
        if (statement := edits.get(index, step.statement))
    ]
    used = {name for step in steps for name in step.statement.uses}
    return plan.with_steps(
        step
        for step in steps
        if step.statement.kind != "import" or step.statement.defines & used or step is steps[-1]
    )


def _holds(finding: Finding[N], trial: Trial[N]) -> bool:
    if not all(outcome.ok for outcome in trial.outcomes[:-1]):
        return False
    return _signature(trial) == _signature(finding.trial)


def _signature(trial: Trial[N]) -> list[object]:
    checked = [pair for pair in trial.pairs[:-1] if pair[0].view] + trial.pairs[-1:]
    return [_result(step, outcome) for step, outcome in checked]


def _result(step: Step[N], outcome: Outcome) -> object:
    if failure := outcome.failure:
        places = [(frame.path, frame.function) for frame in matching.project_frames(failure)]
        overflow = "recursion" in failure.message or "call stack" in failure.message
        return matching.raises(failure.kind, failure.message), places[:1] if overflow else places
    return outcome.ok, outcome.views.get(step.view) if step.view else outcome.views
