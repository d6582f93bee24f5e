"""Runs plans within one investigation's share of sandbox time."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace

from bot.investigators.builtin.commands import Invocation, InvocationOutcome
from bot.investigators.builtin.language import PlanLanguage
from bot.investigators.builtin.plan import Plan, PlanRun, Step, StepOutcome

_TOTAL_SECONDS = 75
_FIRST_SECONDS = 45  # For the runs that decide whether there is anything to report.
_BATCH_SECONDS = 12  # For each round that only improves on it.
_LOST = StepOutcome(refused="the run ended before it did")
# Text that would do harm if anything ever did evaluate it, as fixed code might.
_PAYLOAD = re.compile(
    r"__(?:import|builtins|subclasses|globals)__|\bos\.(?:system|popen|exec)|\bsubprocess\.\w+\("
    r"|child_process|\bprocess\.(?:mainModule|binding|env|exit)|\bconstructor\W{1,4}constructor\b"
    r"|!!python/|!!js/function|\brm -[rf]|\| ?(?:ba|z)?sh\b"
)


class PlanRunner:
    def __init__(self, language: PlanLanguage) -> None:
        self.language = language
        self.has_run = False
        self._spent = 0.0

    def run(self, plans: Sequence[Plan], *, decisive: bool = False) -> list[PlanRun]:
        """Runs of as many of the first plans as there is time for."""
        seconds = min(_FIRST_SECONDS if decisive else _BATCH_SECONDS, _TOTAL_SECONDS - self._spent)
        if not plans or seconds <= 0:
            return []
        self.has_run, start = True, time.monotonic()
        runnable = [p.with_steps(s for s in p.steps if not s.statement.omission) for p in plans]
        results = self.language.run(runnable, seconds)
        self._spent += time.monotonic() - start
        return [_whole(plan, outcomes) for plan, outcomes in zip(plans, results, strict=False)]

    def invoke(self, invocations: Sequence[Invocation]) -> list[InvocationOutcome]:
        self.has_run |= bool(invocations)
        return self.language.invoke(invocations, _FIRST_SECONDS) if invocations else []


def _whole(plan: Plan, outcomes: Sequence[StepOutcome]) -> PlanRun:
    """With an outcome for every step, run or not."""
    rest = iter(outcomes)

    def outcome_of(step: Step) -> StepOutcome:
        if step.statement.omission:
            return StepOutcome(refused=step.statement.omission)
        outcome = next(rest, _LOST)
        if outcome.hazard or not _PAYLOAD.search(step.statement.text):
            return outcome
        return replace(outcome, hazard="holds text that would do harm if it were evaluated")

    return PlanRun(plan, tuple(map(outcome_of, plan.steps)))
