"""Python, as the core of the built-in investigator sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.investigators.builtin.commands import Command, CommandFinding, CommandOutcome
from bot.investigators.builtin.language import Written
from bot.investigators.builtin.plan import Finding, Outcome, Trial
from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python import policy, variants
from bot.investigators.builtin.python.command_writer import write_command_test
from bot.investigators.builtin.python.describe import PythonStatement, describe
from bot.investigators.builtin.python.probe import Probe
from bot.investigators.builtin.python.repairs import PythonPlan, repair
from bot.investigators.builtin.python.source import read_literal, read_source
from bot.investigators.builtin.python.vetting import PythonStep
from bot.investigators.builtin.python.writer import write_test
from bot.workspace.bench import Bench


class PythonLanguage:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._probe = Probe(bench)

    def read(self, source: str, fence: str) -> list[PythonStatement]:
        return read_source(source, fence)

    def literal(self, text: str) -> str | None:
        return read_literal(text)

    def repair(self, plan: PythonPlan) -> list[PythonPlan]:
        return repair(plan, self._bench, self._probe)

    def mend(self, trial: Trial[n.Stmt]) -> PythonPlan | None:
        """Where a step was stopped for evaluating text, read that text as a plan too."""
        steps = []
        for step, outcome in trial.pairs:
            node = step.statement.node
            if node and "evaluates text" in (outcome.refused or ""):
                changed = describe(variants.without_evaluation(node), step.statement)
                steps.append(replace(step, statement=changed, altered=changed.node != node))
            else:
                steps.append(step)
        if tuple(steps) == trial.plan.steps:
            return None
        return self.repair(trial.plan.with_steps(s for s in steps if s.block is not None))[0]

    def run(self, plans: Sequence[PythonPlan], seconds: float) -> list[tuple[Outcome, ...]]:
        results = zip(plans, self._probe.run(plans, seconds), strict=False)
        return [
            tuple(map(self._with_foresight, plan.steps, outcomes)) for plan, outcomes in results
        ]

    def simpler(self, statement: PythonStatement) -> Iterable[PythonStatement]:
        nodes = variants.simpler(statement.node) if statement.node else ()
        return (describe(node, statement) for node in nodes)

    def near(self, statement: PythonStatement) -> Iterable[PythonStatement]:
        nodes = variants.near(statement.node) if statement.node else ()
        return (describe(node, statement) for node in nodes)

    def write(self, findings: Sequence[Finding[n.Stmt]], control: Trial[n.Stmt] | None) -> Written:
        return write_test(findings, control, self._bench)

    def run_commands(self, commands: Sequence[Command], seconds: float) -> list[CommandOutcome]:
        return self._probe.run_commands(commands, seconds)

    def write_command(self, finding: CommandFinding, control: Command | None) -> Written:
        return write_command_test(finding, control, self._bench)

    def _with_foresight(self, step: PythonStep, outcome: Outcome) -> Outcome:
        """A run shows what the code does today. Once the bug is fixed, it gets further."""
        node, calls = step.statement.node, step.statement.calls
        if outcome.hazard or node is None:
            return outcome
        if any(map(policy.PAYLOAD.search, n.strings(node))):
            return replace(outcome, hazard="holds text that would do harm if it were evaluated")
        launches = any(c in self._probe.launchers or policy.LAUNCHERS.fullmatch(c) for c in calls)
        if launches and not outcome.ok:
            return replace(outcome, hazard="may evaluate text or start a process")
        return outcome
