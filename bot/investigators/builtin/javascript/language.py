"""JavaScript, as the core of the built-in investigator sees it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from bot.investigators.builtin.commands import Command, CommandFinding, CommandOutcome
from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import policy, variants
from bot.investigators.builtin.javascript.command_writer import write_command_test
from bot.investigators.builtin.javascript.describe import JsPlan, JsStatement, JsStep, describe
from bot.investigators.builtin.javascript.home import Home
from bot.investigators.builtin.javascript.implied import implied_calls, named_in
from bot.investigators.builtin.javascript.literals import read_literal, usual_form
from bot.investigators.builtin.javascript.probe import UNAWAITED, Probe
from bot.investigators.builtin.javascript.repairs import free_names, repair
from bot.investigators.builtin.javascript.source import read_source
from bot.investigators.builtin.javascript.writer import write_test
from bot.investigators.builtin.language import Written
from bot.investigators.builtin.plan import Finding, Outcome, Trial
from bot.issue.reading import Reading
from bot.workspace.bench import Bench


class JavaScriptLanguage:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._chosen: Probe | None = None

    def read(self, source: str, fence: str) -> list[JsStatement]:
        return read_source(source, fence)

    def implied(self, reading: Reading) -> list[JsStep]:
        return implied_calls(reading, self._probe(reading.title.split(), named_in(reading)))

    def literal(self, text: str) -> str | None:
        return usual_form(value) if (value := read_literal(text)) else None

    def repair(self, plan: JsPlan) -> list[JsPlan]:
        nodes = (step.statement.node for step in plan.steps)
        modules = [node.module for node in nodes if isinstance(node, n.Import)]
        return repair(plan, self._probe(modules, free_names(plan.steps)))

    def mend(self, trial: Trial[n.Stmt]) -> JsPlan | None:
        """Where a step gave a promise, wait for it."""
        steps = []
        for step, outcome in trial.pairs:
            node = step.statement.node
            if outcome.refused == UNAWAITED and isinstance(node, n.Evaluate):
                awaited = n.Evaluate(n.Unary("await", node.value))
                step = replace(step, statement=describe(awaited, step.statement))
            steps.append(step)
        return None if tuple(steps) == trial.plan.steps else trial.plan.with_steps(steps)

    def run(self, plans: Sequence[JsPlan], seconds: float) -> list[tuple[Outcome, ...]]:
        results = zip(plans, self._probe().run(plans, seconds), strict=False)
        return [tuple(map(_with_payload, plan.steps, outcomes)) for plan, outcomes in results]

    def simpler(self, statement: JsStatement) -> Iterable[JsStatement]:
        nodes = variants.simpler(statement.node) if statement.node else ()
        return (describe(node, statement) for node in nodes)

    def near(self, statement: JsStatement) -> Iterable[JsStatement]:
        nodes = variants.near(statement.node) if statement.node else ()
        return (describe(node, statement) for node in nodes)

    def write(self, findings: Sequence[Finding[n.Stmt]], control: Trial[n.Stmt] | None) -> Written:
        return write_test(findings, control, self._probe().home)

    def run_commands(self, commands: Sequence[Command], seconds: float) -> list[CommandOutcome]:
        return self._probe().run_commands(commands, seconds)

    def write_command(self, finding: CommandFinding, control: Command | None) -> Written:
        home = Home.owning(self._bench, self._bench.project.programs[finding.command.program])
        return write_command_test(finding, control, home)

    def _probe(self, modules: Collection[str] = (), names: Collection[str] = ()) -> Probe:
        """The first clues settle which package of a workspace the report is about."""
        self._chosen = self._chosen or Probe(Home.choose(self._bench, modules, names))
        return self._chosen


def _with_payload(step: JsStep, outcome: Outcome) -> Outcome:
    """A run shows what the code does today. Once the bug is fixed, it gets further."""
    if outcome.hazard or not policy.PAYLOAD.search(step.statement.text):
        return outcome
    return replace(outcome, hazard="holds text that would run a command if it were evaluated")
