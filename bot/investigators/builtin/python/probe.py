"""The host's side of the scripts in `sandboxed/`."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

from bot.investigators.builtin.commands import Invocation, InvocationOutcome
from bot.investigators.builtin.plan import Plan, StepOutcome
from bot.investigators.builtin.probing import FOLDER, GRACE_SECONDS, answers_by_task, job_files
from bot.investigators.builtin.python import frameworks, policy
from bot.investigators.builtin.statement import Import
from bot.workspace.bench import Bench
from bot.workspace.checkout import REPO

MISSING = "missing"
_RESOLVE_SECONDS = 30
_TYPE_NAMES = re.compile(r"[\w\[\], |]+", re.ASCII)
_T = TypeVar("_T")


@dataclass(frozen=True)
class Resolution:
    """What a dotted path turned out to be."""

    problem: str | None = None  # `MISSING`, or why a plan may not name it.
    launches: bool = False  # Its own code evaluates text or starts a process.
    is_module: bool = False
    submodule: str | None = None  # A module on the path that importing its package does not load.


class PythonProbe:
    def __init__(self, bench: Bench, environment: Mapping[str, str]) -> None:
        self.bench = bench
        self._environment = environment
        self._resolved: dict[str, Resolution] = {}

    def resolve(self, paths: Iterable[str], imports: Iterable[Import]) -> None:
        """Look the paths up, all in one run, for `resolution` to answer from."""
        if new := sorted(set(paths) - set(self._resolved)):
            task = {"paths": new, "preludes": frameworks.preludes(imports, self.bench.project)}
            for answers in self._ask("names", [task], _RESOLVE_SECONDS, Resolution):
                self._resolved |= zip(new, answers, strict=False)

    def resolution(self, path: str) -> Resolution:
        return self._resolved.get(path, Resolution("its names could not be looked up"))

    @property
    def launchers(self) -> set[str]:
        """The last names of the paths that were found to launch."""
        return {path.rpartition(".")[2] for path, found in self._resolved.items() if found.launches}

    def run(self, plans: Sequence[Plan], seconds: float) -> list[list[StepOutcome]]:
        return self._ask("steps", [_task(plan) for plan in plans], seconds, StepOutcome)

    def invoke(self, invocations: Sequence[Invocation], seconds: float) -> list[InvocationOutcome]:
        programs = self.bench.project.programs
        tasks = [asdict(one) | {"target": programs[one.program]} for one in invocations]
        lost = InvocationOutcome(refused="it ended abruptly")
        answers = self._ask("command", tasks, seconds, InvocationOutcome)
        return [next(iter(found), lost) for found in answers]

    def _ask(
        self, mode: str, tasks: Sequence[Mapping[str, object]], seconds: float, kind: type[_T]
    ) -> list[list[_T]]:
        job = {
            "mode": mode,
            "tasks": tasks,
            "seconds": seconds,
            "repository": REPO,
            "modules": self.bench.project.modules,
            "harmless": policy.HARMLESS,
            "excepted": sorted(policy.EXCEPTED),
            "builtins": sorted(policy.BUILTINS),
            "tools": sorted(policy.TOOLS),
        }
        files = job_files(Path(__file__).with_name("sandboxed"), job)
        with self.bench.checkout.scratch(files) as scratch:
            command = ["python", f"{FOLDER}/verdict_probe.py"]
            scratch.run(command, env=self._environment, seconds=seconds + GRACE_SECONDS)
            lines = (scratch.read(f"{FOLDER}/answers.jsonl") or "").split("\n")
        return answers_by_task(lines, tasks, kind)


def _task(plan: Plan) -> dict[str, object]:
    steps = [
        {
            "source": step.statement.text,
            "trusted": step.statement.kind in ("setting", "import"),
            "target": step.statement.target,
            "displayed": step.displayed,
            "prints": step.statement.prints,
            "reported": step.reported,
        }
        for step in plan.steps
    ]
    own = (step.statement.text for step in plan.steps if step.statement.kind != "setting")
    texts = [text for source in own for text in _texts(ast.parse(source))]
    return {"steps": steps, "files": plan.used_files, "texts": texts}


def _texts(node: ast.AST, in_annotation: bool = False) -> Iterator[str]:
    """The texts that must not be evaluated. A type's name in an annotation may be."""
    if isinstance(node, ast.Constant) and isinstance(text := node.value, str):
        is_real = (policy.OTHER_BUILTINS | policy.RESERVED).intersection(re.findall(r"\w+", text))
        if is_real or not (in_annotation and _TYPE_NAMES.fullmatch(text)):
            yield text
    annotations = [getattr(node, name, None) for name in ("annotation", "returns")]
    for child in ast.iter_child_nodes(node):
        yield from _texts(child, in_annotation or child in annotations)
