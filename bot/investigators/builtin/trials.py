"""Runs plans within one investigation's share of sandbox time."""

import time
from collections.abc import Sequence
from typing import Generic

from bot.investigators.builtin.commands import Command, CommandOutcome
from bot.investigators.builtin.language import Language
from bot.investigators.builtin.plan import N, Outcome, Plan, Trial

_TOTAL_SECONDS = 60
_FIRST_SECONDS = 45  # For the runs that decide whether there is anything to report.
_BATCH_SECONDS = 12  # For each round that only improves on it.


class Trials(Generic[N]):
    def __init__(self, language: Language[N]) -> None:
        self.language = language
        self.has_run = False
        self._deadline = time.monotonic() + _TOTAL_SECONDS

    def run(self, plans: Sequence[Plan[N]], *, decisive: bool = False) -> list[Trial[N]]:
        """Trials of as many of the first plans as there is time for."""
        seconds = self._share(_FIRST_SECONDS if decisive else _BATCH_SECONDS)
        if not plans or seconds <= 0:
            return []
        self.has_run = True
        runnable = [p.with_steps(s for s in p.steps if s.statement.node is not None) for p in plans]
        results = self.language.run(runnable, seconds)
        return [_trial(plan, outcomes) for plan, outcomes in zip(plans, results, strict=False)]

    def run_commands(self, commands: Sequence[Command]) -> list[CommandOutcome]:
        seconds = self._share(_FIRST_SECONDS)
        self.has_run |= bool(commands)
        return self.language.run_commands(commands, seconds) if commands and seconds > 0 else []

    def _share(self, seconds: float) -> float:
        return min(seconds, self._deadline - time.monotonic())


def _trial(plan: Plan[N], outcomes: Sequence[Outcome]) -> Trial[N]:
    rest = iter(outcomes)
    statements = (step.statement for step in plan.steps)
    return Trial(
        plan, tuple(Outcome(refused=s.text) if s.node is None else next(rest) for s in statements)
    )
