"""The host's side of the scripts in `sandboxed/`. A plan could have forged their answers."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from bot.investigators.builtin.commands import Command, CommandOutcome
from bot.investigators.builtin.language import STEP_SECONDS
from bot.investigators.builtin.plan import Outcome, Plan
from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python import policy
from bot.investigators.builtin.questions import NETWORK
from bot.workspace.bench import Bench
from bot.workspace.checkout import OUT, REPO

MISSING = "missing"
_FOLDER = f"{OUT}/probe"
_RESOLVE_SECONDS = 30
_GRACE_SECONDS = 2 * STEP_SECONDS  # To start up, and to end the plan that is under way.
_T = TypeVar("_T")


@dataclass(frozen=True)
class Resolution:
    """What a dotted path turned out to be."""

    problem: str | None = None  # `MISSING`, or why a plan may not name it.
    launches: bool = False  # Its own code evaluates text or starts a process.
    is_module: bool = False
    submodule: str | None = None  # A module on the path that importing its package does not load.


class Probe:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.launchers: set[str] = set()  # The last names of paths that were found to launch.

    def resolve(self, paths: Iterable[str], preludes: Iterable[n.Prelude]) -> dict[str, Resolution]:
        listed = sorted(paths)
        task = {"paths": listed, "preludes": [prelude.source for prelude in preludes]}
        answers = self._ask("names", [task], _RESOLVE_SECONDS, Resolution)[0] if listed else []
        unknown = Resolution("its names could not be looked up")
        found = dict(zip(listed, answers, strict=False))
        self.launchers |= {path.rpartition(".")[2] for path in found if found[path].launches}
        return dict.fromkeys(listed, unknown) | found

    def run(self, plans: Sequence[Plan[n.Stmt]], seconds: float) -> list[tuple[Outcome, ...]]:
        answers = self._ask("steps", [_task(plan) for plan in plans], seconds, Outcome)
        lost = Outcome(refused="the run ended before it did")
        return [
            (*answers[index], *[lost] * len(plan.steps))[: len(plan.steps)]
            for index, plan in enumerate(plans)
            if index <= max(answers, default=-1)
        ]

    def run_commands(self, commands: Sequence[Command], seconds: float) -> list[CommandOutcome]:
        programs = self._bench.project.programs
        tasks = [asdict(command) | {"target": programs[command.program]} for command in commands]
        answers = self._ask("command", tasks, seconds, CommandOutcome)
        lost = CommandOutcome(refused="it ended abruptly")
        return [(answers[index] or [lost])[0] for index in range(max(answers, default=-1) + 1)]

    def _ask(
        self, mode: str, tasks: Sequence[Mapping[str, object]], seconds: float, kind: type[_T]
    ) -> defaultdict[int, list[_T]]:
        """The answers to each task, by its number."""
        job = {
            "mode": mode,
            "tasks": tasks,
            "seconds": seconds,
            "step_seconds": STEP_SECONDS,
            "repository": REPO,
            "modules": self._bench.project.modules,
            "harmless": policy.HARMLESS,
            "excepted": sorted(policy.EXCEPTED),
            "builtins": sorted(policy.BUILTINS),
            "tools": sorted(policy.TOOLS),
            "network": NETWORK,
        }
        scripts = Path(__file__).with_name("sandboxed").glob("*.py")
        files = {f"{_FOLDER}/{script.name}": script.read_text("utf-8") for script in scripts}
        with self._bench.checkout.scratch(files | {f"{_FOLDER}/job.json": json.dumps(job)}) as box:
            box.run(["python", f"{_FOLDER}/verdict_probe.py"], seconds=seconds + _GRACE_SECONDS)
            lines = (box.read(f"{_FOLDER}/answers.jsonl") or "").split("\n")
        answers: defaultdict[int, list[_T]] = defaultdict(list)
        adapter: TypeAdapter[tuple[int, _T]] = TypeAdapter(tuple[int, kind])  # type: ignore[valid-type]
        for line in lines:
            with suppress(ValidationError):
                number, answer = adapter.validate_json(line)
                if 0 <= number < len(tasks):
                    answers[number].append(answer)
        return answers


def _task(plan: Plan[n.Stmt]) -> dict[str, object]:
    nodes = [step.statement.node for step in plan.steps if step.statement.node]
    steps = [
        {
            "source": step.statement.text,
            "trusted": isinstance(step.statement.node, n.Prelude),
            "displayed": step.displayed,
            "prints": step.statement.prints,
            "reported": step.reported,
        }
        for step in plan.steps
    ]
    return {
        "steps": steps,
        "files": dict(plan.files),
        "texts": [text for node in nodes for text in n.strings(node)],
    }
