"""Python, as the core of the built-in investigator sees it."""

import ast
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bot.investigators.builtin.commands import Invocation, InvocationOutcome
from bot.investigators.builtin.language import Meanings
from bot.investigators.builtin.plan import Plan, Step, StepOutcome
from bot.investigators.builtin.python import frameworks, policy, vetting
from bot.investigators.builtin.python.describe import parts_of
from bot.investigators.builtin.python.draft import PythonDraft
from bot.investigators.builtin.python.names import meanings, without_shadows
from bot.investigators.builtin.python.probe import PythonProbe
from bot.investigators.builtin.python.source import read_literal, read_source, read_statement
from bot.investigators.builtin.python.syntax import parse
from bot.investigators.builtin.statement import CodePart, PlanStatement
from bot.workspace.bench import Bench


class PythonPlans:
    read = staticmethod(read_source)
    statement = staticmethod(read_statement)
    literal = staticmethod(read_literal)

    def __init__(self, bench: Bench, environment: Mapping[str, str]) -> None:
        self._bench = bench
        self._probe = PythonProbe(bench, environment)

    def parts(self, text: str) -> tuple[CodePart, ...]:
        return parts_of(tree, text) if (tree := parse(text)) else ()

    def equal(self, first: str, second: str) -> bool:
        are_literals = read_literal(first) and read_literal(second)
        return bool(are_literals and ast.literal_eval(first) == ast.literal_eval(second))

    def quoted(self, text: str) -> str:
        return repr(text)

    def arguments(self, words: Sequence[str]) -> PlanStatement:
        return read_statement(f"sys.argv = {list(words)!r}")

    def entry_points(self, words: Collection[str]) -> list[str]:
        paths = [f"{module}.{word}" for module in self._bench.project.modules[:1] for word in words]
        self._probe.resolve(paths, ())
        found = ((path, self._probe.resolution(path)) for path in paths)
        return [path for path, what in found if not (what.problem or what.is_module)]

    def tidied(self, plan: Plan) -> list[Step]:
        return without_shadows(plan.steps)

    def meanings(self, names: Sequence[str], steps: Sequence[Step]) -> Meanings:
        return meanings(names, steps, self._probe)

    def vetted(self, steps: Sequence[Step]) -> list[Step]:
        return frameworks.set_up(list(vetting.vetted(steps, self._probe)), self._bench.project)

    def run(self, plans: Sequence[Plan], seconds: float) -> list[Sequence[StepOutcome]]:
        results = zip(plans, self._probe.run(plans, seconds), strict=False)
        return [[*map(self._with_foresight, plan.steps, outcomes)] for plan, outcomes in results]

    def mended(self, step: Step, outcome: StepOutcome) -> Step:
        return step

    def invoke(self, invocations: Sequence[Invocation], seconds: float) -> list[InvocationOutcome]:
        return self._probe.invoke(invocations, seconds)

    def draft(self, stem: str, near: str | None) -> PythonDraft:
        source = near if near and near in self._bench.tree else None
        return PythonDraft(self._bench, self._bench.place_test(stem, source))

    def _with_foresight(self, step: Step, outcome: StepOutcome) -> StepOutcome:
        """A run shows what the code does today. Once the bug is fixed, it gets further."""
        if outcome.ok or outcome.hazard:
            return outcome
        known = self._probe.launchers
        if any(name in known or policy.LAUNCHERS.fullmatch(name) for name in step.statement.calls):
            return replace(outcome, hazard="may evaluate text or start a process")
        return outcome
