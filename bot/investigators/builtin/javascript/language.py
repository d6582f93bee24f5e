"""JavaScript, as the core of the built-in investigator sees it."""

from collections.abc import Collection, Mapping, Sequence

from bot.investigators.builtin.commands import Invocation, InvocationOutcome
from bot.investigators.builtin.javascript import policy, syntax, tidying
from bot.investigators.builtin.javascript.describe import parts_of
from bot.investigators.builtin.javascript.draft import JavaScriptDraft
from bot.investigators.builtin.javascript.home import Home
from bot.investigators.builtin.javascript.literals import read_literal
from bot.investigators.builtin.javascript.names import NameFinder
from bot.investigators.builtin.javascript.printer import variable_for
from bot.investigators.builtin.javascript.probe import UNAWAITED, NodeProbe
from bot.investigators.builtin.javascript.source import read_source, read_statement
from bot.investigators.builtin.language import Meanings
from bot.investigators.builtin.plan import Plan, Step, StepOutcome
from bot.investigators.builtin.statement import CodePart
from bot.workspace.bench import Bench


class JavaScriptPlans:
    read = staticmethod(read_source)
    statement = staticmethod(read_statement)
    literal = staticmethod(read_literal)
    arguments = staticmethod(tidying.arguments)
    tidied = staticmethod(tidying.tidied)

    def __init__(self, bench: Bench, environment: Mapping[str, str]) -> None:
        self._bench = bench
        self._environment = environment
        self._chosen: NodeProbe | None = None

    def parts(self, text: str) -> tuple[CodePart, ...]:
        return parts_of(syntax.parse(text), text)

    def equal(self, first: str, second: str) -> bool:
        return first == second

    def quoted(self, text: str) -> str:
        return syntax.quoted(text)

    def entry_points(self, words: Collection[str]) -> list[str]:
        probe = self._probe(words, words)
        main, name = probe.home.main, variable_for(probe.home.package.name)
        if not (main and (exports := probe.survey([main])[main])):
            return []
        shapes = exports.shapes.values()
        named = (word for word in words if any(word in shape.functions for shape in shapes))
        found = [f"{name}.{word}" for word in named if policy.is_plain_key(word)]
        return found + [name] * any(shape.is_callable for shape in shapes)

    def meanings(self, names: Sequence[str], steps: Sequence[Step]) -> Meanings:
        modules = [node.module for step in steps if (node := step.statement.imported)]
        return NameFinder(steps, self._probe(modules, names)).meanings(names)

    def vetted(self, steps: Sequence[Step]) -> list[Step]:
        return list(NameFinder(steps, self._probe()).vetted())

    def run(self, plans: Sequence[Plan], seconds: float) -> list[Sequence[StepOutcome]]:
        return [*self._probe().run(plans, seconds)]

    def mended(self, step: Step, outcome: StepOutcome) -> Step:
        """Where a step gave a promise, wait for it."""
        waits = "await " * (outcome.refused == UNAWAITED)
        return tidying.rewritten(step, waits + step.statement.text)

    def invoke(self, invocations: Sequence[Invocation], seconds: float) -> list[InvocationOutcome]:
        return self._probe().invoke(invocations, seconds)

    def draft(self, stem: str, near: str | None) -> JavaScriptDraft:
        is_program = near and near in self._bench.project.programs.values()
        home = Home.owning(self._bench, near) if near and is_program else self._probe().home
        return JavaScriptDraft(home, home.place(stem))

    def _probe(self, modules: Collection[str] = (), names: Collection[str] = ()) -> NodeProbe:
        """The first clues settle which package of a workspace the report is about."""
        if self._chosen is None:
            self._chosen = NodeProbe(Home.choose(self._bench, modules, names), self._environment)
        return self._chosen
