"""Writes the test for each scenario, and the control, in any language."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.investigators.builtin import matching, variants, wording
from bot.investigators.builtin.language import TOO_SLOW, DraftFile, PlanLanguage, Surroundings
from bot.investigators.builtin.plan import (
    STDOUT,
    VALUE,
    Agrees,
    Differs,
    Equals,
    Hangs,
    Holds,
    PlanRun,
    Raises,
    Rejects,
    Scenario,
    Step,
)
from bot.investigators.builtin.style import restyled
from bot.verify.candidate import Check, Symptom
from bot.workspace.tree import Tree

_MAX_CALLS = 10
_MAX_REFERENCE = 500
# Every runner repeats a value this short and plain in its message, whatever quotes it puts round.
_REPEATED = re.compile(r"['\"]?([\w .:-]{1,24})['\"]?")


@dataclass(frozen=True)
class TestWriter:
    language: PlanLanguage
    tree: Tree
    environment: Mapping[str, str]  # The reporter's conditions, as variables.

    def tests(self, scenarios: Sequence[Scenario]) -> tuple[dict[str, str], tuple[Check, ...]]:
        """One file, and a check for each of its tests."""
        file = self._draft(scenarios[0], wording.title(scenarios[0]))
        checks = []
        for scenario in scenarios:
            around = self._surroundings(scenario.run)
            if isinstance(scenario.goal, Hangs):
                around = replace(around, seconds=scenario.goal.seconds)
            lines = list(_body(self._without_unused_variable(scenario), file))
            symptom = None
            if isinstance(scenario.goal, Rejects):
                lines[-1], symptom = file.check_raises(lines[-1], scenario.goal.kind)
            name = file.add(wording.subject(scenario), wording.title(scenario), lines, around)
            check = self._check(scenario, name)
            checks.append(replace(check, symptom=symptom or check.symptom))
        return self.finished(file), tuple(checks)

    def control(self, scenario: Scenario, run: PlanRun | None) -> tuple[dict[str, str], str]:
        """A file, and the name of its test. With no `run`, that only loads the project."""
        file = self._draft(scenario, "control")
        if run:
            unchecked = run.keeping((replace(step, view=None), o) for step, o in run.pairs)
            lines = [line for lines in file.lines(unchecked) for line in lines]
            name = file.add("control", "works on other input", lines, self._surroundings(run))
        else:
            name = file.add("control", "loads", file.load_project(scenario.run), Surroundings())
        return self.finished(file), name

    def finished(self, file: DraftFile) -> dict[str, str]:
        return {file.path: restyled(file.text(), file.path, self.tree, self.language)}

    def _without_unused_variable(self, scenario: Scenario) -> Scenario:
        *before, (last, outcome) = scenario.run.pairs
        bare = self.language.statement(last.statement.value or "")
        if last.view or not last.statement.binds or bare.kind != "expression":
            return scenario
        pairs = [*before, (replace(last, statement=bare), outcome)]
        return replace(scenario, run=scenario.run.keeping(pairs))

    def _draft(self, scenario: Scenario, title: str) -> DraftFile:
        outcome = scenario.outcome
        frames = matching.project_frames(outcome.failure) if outcome.failure else []
        places = [*(call.path for call in outcome.calls), *(frame.path for frame in frames)]
        near = next((path for path in reversed(places) if path and path in self.tree), None)
        return self.language.draft(wording.snake(f"{wording.subject(scenario)} {title}"), near)

    def _surroundings(self, run: PlanRun) -> Surroundings:
        files = run.plan.used_files
        needs_folder = files or run.touches_files
        return Surroundings(files if needs_folder else None, environment=self.environment)

    def _check(self, scenario: Scenario, name: str) -> Check:
        step, outcome = scenario.blamed
        earlier = [call for s, o in scenario.run.pairs if s is not step for call in o.calls]
        # A call that could not be placed must not be taken for the one before it.
        is_lost = not outcome.calls and outcome.reached
        calls = tuple(
            call if call.path and call.path in self.tree else replace(call, path=None, line=None)
            for call in ([] if is_lost else [*earlier, *outcome.calls][-_MAX_CALLS:])
        )
        seen = outcome.views.get(step.view or "") if scenario.shows else step.actual
        check = Check(wording.claim(scenario), name, Symptom("AssertionError"), calls=calls)
        match scenario.goal:
            case Raises(kind, text, assumed):
                return replace(check, symptom=Symptom(kind, text, assumed), expected=step.compared)
            case Hangs():
                return replace(check, symptom=TOO_SLOW)
            case Holds() if step.statement.sides:
                first, second = (
                    _spelt_out(s, scenario, self.language) for s in step.statement.sides
                )
                if wanted := self.language.literal(second) or self.language.literal(first):
                    return replace(check, expected=wanted)
                return replace(check, reference=second)
            case Agrees(text):
                other = next(s.statement for s in scenario.steps if s.statement.text == text)
                reference = _spelt_out(other.value or text, scenario, self.language)
                return replace(check, actual=seen, reference=reference)
            case Equals():
                # Where the report shows the wrong value, some other wrong value is not its bug.
                repeated = _REPEATED.fullmatch(seen or "") if step.actual else None
                symptom = Symptom("AssertionError", repeated[1] if repeated else "")
                return replace(check, symptom=symptom, expected=step.compared, actual=seen)
        return replace(check, actual=seen)


def _body(scenario: Scenario, file: DraftFile) -> Iterator[str]:
    taken = {n for step in scenario.steps for n in step.statement.uses | step.statement.changes}
    checked = [step for step in scenario.steps if step.view]
    values: list[str] = []
    for step, lines in zip(scenario.steps, file.lines(scenario.run), strict=True):
        is_last = step is scenario.steps[-1]
        if not step.view:
            yield from lines
            continue
        before, value = _result(step, lines, file)
        yield from before
        if not is_last:  # It is taken now, since later steps may change it.
            is_reference = isinstance(scenario.goal, Agrees) and step is not scenario.target
            name = _unused("expected" if is_reference else f"result{len(values) + 1}", taken)
            yield file.assign(name, value)
            value = name
        values.append(value)
    yield from _assertion(scenario, checked, values, file)


def _assertion(
    scenario: Scenario, checked: Sequence[Step], values: Sequence[str], file: DraftFile
) -> Iterator[str]:
    wanted = [step.compared for step in checked if step.compared]
    match scenario.goal:
        case Agrees():
            yield file.check(*(values if checked[0] is scenario.target else values[::-1]))
        case Differs():
            yield file.check(_together(values), _together(wanted), equal=False)
        case _ if wanted:
            yield file.check(values[0], wanted[0])
        case _:
            yield from map(file.evaluate, values)


def _result(step: Step, lines: list[str], file: DraftFile) -> tuple[list[str], str]:
    """The lines to run, and then the step's result in its view."""
    if step.view == STDOUT:
        return file.printed(lines)
    target = step.statement.target
    value = target or step.statement.value or ""
    return lines if target else [], file.viewed(value, step.view or VALUE)


def _together(values: Sequence[str]) -> str:
    return f"[{', '.join(values)}]" if values[1:] else values[0]


def _unused(name: str, taken: Iterable[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _spelt_out(value: str, scenario: Scenario, language: PlanLanguage) -> str:
    """`value` with its variables replaced by what was assigned to them, for a reader."""
    for step in reversed(scenario.steps):
        target, assigned = step.statement.target, step.statement.value
        if target and assigned and len(value) < _MAX_REFERENCE:
            statement = language.statement(value)
            edits = variants.renaming(statement, {target: assigned})
            value = variants.spliced(statement.text, edits) or value
    return value
