"""Runs the calls around a reported one: to find a control, or an input that does show the bug."""

from dataclasses import replace

from bot.investigators.builtin import matching
from bot.investigators.builtin.language import Language
from bot.investigators.builtin.minimise import sliced
from bot.investigators.builtin.plan import Finding, Hangs, N, Plan, Raises, Trial
from bot.investigators.builtin.trials import Trials
from bot.issue.reading import Reading, Role

_MAX_NEAR = 30
_MAX_CONTROLS = 8


def near_finding(finding: Finding[N], reading: Reading, trials: Trials[N]) -> Finding[N] | None:
    """Another input meets the same bug if it fails with the same message in the same place."""
    errors = [error for error in reading.errors if error.message]
    is_named = any(
        name.lower() in matching.words(reading.title) for name in finding.target.statement.calls
    )
    errors = [error for error in errors if error.frames or is_named]
    if finding.shows or not errors or not isinstance(finding.goal, Raises):
        return None
    for trial in trials.run(_near_plans(finding.trial.plan, trials.language)[:_MAX_NEAR]):
        *before, last = trial.outcomes
        failure = last.failure
        if failure is None or last.explicit or last.meant or not all(o.ok for o in before):
            continue
        same = (error for error in errors if matching.is_reported(error, failure))
        if any(not error.frames or matching.same_place(error, failure) for error in same):
            return Finding(trial, matching.raises(failure.kind, failure.message), True, near=True)
    return None


def find_control(finding: Finding[N], session: Trial[N], trials: Trials[N]) -> Trial[N] | None:
    """A passing call to the same code: the report's own if it has one, or else a near input."""
    target = finding.target.statement
    blamed = {target.text, *(step.statement.text for step in finding.trial.plan.steps if step.view)}
    quoted = [
        (step.role is not Role.WORKING, index)
        for index, (step, outcome) in enumerate(session.pairs)
        if outcome.ok
        and outcome.reached
        and step.statement.kind in ("expression", "assignment")
        and step.statement.text not in blamed
        and step.statement.calls[:1] == target.calls[:1]
        and (target.calls or step.statement.kind == target.kind)
        and (step.role is Role.WORKING or (finding.shows and not (step.marked or step.expected)))
    ]
    ran_well = ([p for p in session.pairs[: i + 1] if p[1].ok] for _, i in sorted(quoted))
    plans = [sliced(session.keeping(pairs)).plan for pairs in ran_well][:2]
    # Where the bug does not show, there is no telling whether a near input is free of it.
    if finding.shows and not isinstance(finding.goal, Hangs) and target.kind != "assertion":
        near = _near_plans(finding.trial.plan, trials.language)
        plans += [plan for plan in near if plan.steps[-1].statement.calls[:1] == target.calls[:1]]
    for trial in trials.run(plans[:_MAX_CONTROLS]):
        if all(o.ok and not o.hazard for o in trial.outcomes) and trial.outcomes[-1].reached:
            return trial
    return None


def _near_plans(plan: Plan[N], language: Language[N]) -> list[Plan[N]]:
    """The plan with one input changed, from the last step backwards."""
    steps = plan.steps
    return [
        plan.with_steps([*steps[:index], replace(step, statement=near), *steps[index + 1 :]])
        for index, step in reversed(list(enumerate(steps)))
        if step.block is not None and step.statement.kind in ("expression", "assignment")
        for near in language.near(step.statement)
    ]
