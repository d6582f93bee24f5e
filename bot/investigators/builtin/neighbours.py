"""Runs the calls around a reported one: to find a control, or an input that does show the bug."""

from dataclasses import replace

from bot.investigators.builtin import matching, variants
from bot.investigators.builtin.language import PlanLanguage
from bot.investigators.builtin.minimise import sliced
from bot.investigators.builtin.plan import Hangs, Plan, PlanRun, Raises, Rejects, Scenario
from bot.investigators.builtin.runner import PlanRunner
from bot.issue.reading import Reading, Role

_MAX_NEAR = 30
_MAX_CONTROLS = 8


def near_scenario(scenario: Scenario, reading: Reading, runner: PlanRunner) -> Scenario | None:
    """Another input meets the same bug if it fails with the same message in the same place."""
    errors = [error for error in reading.errors if error.message]
    is_named = any(
        name.lower() in matching.words(reading.title) for name in scenario.target.statement.calls
    )
    errors = [error for error in errors if error.frames or is_named]
    if scenario.shows or not errors or not isinstance(scenario.goal, Raises):
        return None
    for run in runner.run(_near_plans(scenario.run.plan, runner.language)[:_MAX_NEAR]):
        *before, last = run.outcomes
        failure = last.failure
        misfits = any(given.misfit for call in last.calls for given in call.arguments)
        if failure is None or last.explicit or misfits or not all(o.ok for o in before):
            continue
        same = (error for error in errors if matching.is_reported(error, failure))
        if any(not error.frames or matching.same_place(error, failure) for error in same):
            # What the report wants of its own input says nothing of this one.
            steps = (replace(step, view=None, compared=None) for step in run.plan.steps)
            plain = replace(run, plan=run.plan.with_steps(steps))
            return Scenario(plain, matching.raises(failure.kind, failure.message), True, near=True)
    return None


def find_control(scenario: Scenario, session: PlanRun, runner: PlanRunner) -> PlanRun | None:
    """A passing call to the same code: the report's own if it has one, or else a near input."""
    target = scenario.target.statement
    blamed = {target.text, *(step.statement.text for step in scenario.steps if step.view)}
    quoted = [
        (step.role is not Role.WORKING, index)
        for index, (step, outcome) in enumerate(session.pairs)
        if outcome.ok
        and outcome.reached
        and step.statement.kind in ("expression", "assignment")
        and step.statement.text not in blamed
        and step.statement.calls[:1] == target.calls[:1]
        and (target.calls or step.statement.kind == target.kind)
        and (step.role is Role.WORKING or (scenario.shows and not (step.marked or step.expected)))
    ]
    ran_well = ([p for p in session.pairs[: i + 1] if p[1].ok] for _, i in sorted(quoted))
    plans = [sliced(session.keeping(pairs)).plan for pairs in ran_well][:2]
    # Where the bug does not show, there is no telling whether a near input is free of it.
    if scenario.shows and not isinstance(scenario.goal, Hangs | Rejects):
        near = _near_plans(scenario.run.plan, runner.language) if target.has_value else []
        plans += [plan for plan in near if plan.steps[-1].statement.calls[:1] == target.calls[:1]]
    for run in runner.run(plans[:_MAX_CONTROLS]):
        if all(o.ok and not o.hazard for o in run.outcomes) and run.outcomes[-1].reached:
            return run
    return None


def _near_plans(plan: Plan, language: PlanLanguage) -> list[Plan]:
    """The plan with one input changed, from the last step backwards."""
    steps = plan.steps
    return [
        plan.with_steps([*steps[:index], replace(step, statement=near), *steps[index + 1 :]])
        for index, step in reversed(list(enumerate(steps)))
        if step.block is not None and step.statement.kind in ("expression", "assignment")
        for near in variants.near(step.statement, language)
    ]
