"""Takes away from a plan whatever the bug does not need."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bot.investigators.builtin import matching, variants
from bot.investigators.builtin.language import PlanLanguage
from bot.investigators.builtin.plan import (
    Hangs,
    Plan,
    PlanRun,
    Raises,
    Scenario,
    Step,
    StepOutcome,
    needed,
)
from bot.investigators.builtin.runner import PlanRunner
from bot.investigators.builtin.statement import PlanStatement
from bot.issue.reading import Role

_ROUNDS = 3
_EDITS_PER_ROUND = 20


def minimise(scenario: Scenario, runner: PlanRunner, *, is_steady: bool) -> Scenario:
    own = _own_steps(scenario.run)
    if not (scenario.shows and is_steady) or isinstance(scenario.goal, Hangs):
        # There is no signature to hold on to, or it takes too long to see.
        return replace(scenario, run=own)
    starts = [own.plan, scenario.run.plan]
    if isinstance(scenario.goal, Raises) and not scenario.target.compared:
        starts.insert(0, sliced(scenario.run).plan)
    starts = [plan for index, plan in enumerate(starts) if plan not in starts[:index]]
    best = next((run for run in runner.run(starts) if _holds(scenario, run)), None)
    if best is None:
        return scenario
    for _ in range(_ROUNDS):
        if (smaller := _shrink(replace(scenario, run=best), runner)) is None:
            break
        best = smaller
    return replace(scenario, run=best)


def sliced(run: PlanRun) -> PlanRun:
    """The last step, and the definitions and assignments that it depends on."""
    *before, last = run.pairs
    marks = needed((step for step, _ in before), last[0].statement.uses)
    return run.keeping([*(pair for pair, mark in zip(before, marks, strict=True) if mark), last])


def _own_steps(run: PlanRun) -> PlanRun:
    """Without the other examples: only the checked steps' blocks, and what those depend on."""
    pairs = run.pairs
    blocks = {step.block for step, _ in pairs if step.view or step is pairs[-1][0]}

    def is_own(step: Step) -> bool:
        if step.view or step is pairs[-1][0]:
            return True
        statement = step.statement
        only_looks = step.displayed and statement.kind == "expression" and not statement.calls
        if statement.kind == "import" or only_looks or (step.role is Role.WORKING and step.marked):
            return False
        return step.block in blocks or not (step.inline or statement.changes or step.displayed)

    uses = {name for step, _ in pairs if is_own(step) for name in step.statement.uses}
    marks = needed(run.plan.steps, uses)
    return run.keeping(p for p, mark in zip(pairs, marks, strict=True) if mark or is_own(p[0]))


def _shrink(scenario: Scenario, runner: PlanRunner) -> PlanRun | None:
    plan = scenario.run.plan
    edits = list(_edits(scenario, runner.language))[:_EDITS_PER_ROUND]
    ran = runner.run([_edited(plan, dict([edit])) for edit in edits])
    good = [(e, run) for e, run in zip(edits, ran, strict=False) if _holds(scenario, run)]
    if len(good) > 1:
        together = _edited(plan, dict(edit for edit, _ in reversed(good)))
        for run in runner.run([together]):
            if _holds(scenario, run):
                return run
    return good[0][1] if good else None


def _edits(
    scenario: Scenario, language: PlanLanguage
) -> Iterator[tuple[int, PlanStatement | None]]:
    """Each step that might go, then each that might be simpler."""
    steps = scenario.steps
    # Where a value is wanted, it may rest on parts that the error does not.
    is_error = isinstance(scenario.goal, Raises) and not scenario.target.compared
    for index, step in enumerate(steps[:-1]):
        used = any(step.statement.changes & s.statement.uses for s in steps if s is not step)
        # A call that wrongly does nothing could go unnoticed, and no fix would pass the rest.
        is_aside = step.block is None or (step.displayed and step.actual and not step.reported)
        is_kept = used or step.view or step.statement.kind == "setting"
        if not is_kept and (is_error or is_aside or step.statement.prints):
            yield index, None
    for index, step in reversed(list(enumerate(steps if is_error else ()))):
        for simpler in variants.simpler(step.statement, language):
            yield index, simpler


def _edited(plan: Plan, edits: Mapping[int, PlanStatement | None]) -> Plan:
    steps = [
        replace(step, statement=statement)
        for index, step in enumerate(plan.steps)
        if (statement := edits.get(index, step.statement))
    ]
    used = {name for step in steps for name in step.statement.uses}
    return plan.with_steps(
        step
        for step in steps
        if step.statement.kind != "import" or step.statement.changes & used or step is steps[-1]
    )


def _holds(scenario: Scenario, run: PlanRun) -> bool:
    if not all(outcome.ok for outcome in run.outcomes[:-1]):
        return False
    return _signature(run) == _signature(scenario.run)


def _signature(run: PlanRun) -> list[object]:
    checked = [pair for pair in run.pairs[:-1] if pair[0].view] + run.pairs[-1:]
    return [_result(step, outcome) for step, outcome in checked]


def _result(step: Step, outcome: StepOutcome) -> object:
    if failure := outcome.failure:
        places = [(frame.path, frame.function) for frame in matching.project_frames(failure)]
        overflow = "recursion" in failure.message or "call stack" in failure.message
        return matching.raises(failure.kind, failure.message), places[:1] if overflow else places
    return outcome.ok, outcome.views.get(step.view) if step.view else outcome.views
