"""The host's side of the scripts in `sandboxed/`. A plan could have forged their answers."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from bot.investigators.builtin.commands import Command, CommandOutcome
from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import render
from bot.investigators.builtin.javascript.describe import JsPlan, JsStep, declared
from bot.investigators.builtin.javascript.home import Home
from bot.investigators.builtin.javascript.spec_file import SpecFile
from bot.investigators.builtin.language import STEP_SECONDS
from bot.investigators.builtin.plan import PLAN, Outcome
from bot.investigators.builtin.questions import NETWORK
from bot.workspace.checkout import OUT, REPO
from bot.workspace.languages.javascript.helpers import HELPERS
from bot.workspace.languages.javascript.records import read_records
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.results import CaseResult, Failure

UNAWAITED = "it gives a promise that nothing waits for"  # An `Outcome.refused`.
_FOLDER = f"{OUT}/probe"
_PLAN_FILE = "/verdict/plan"
_SURVEY_SECONDS = 30
_GRACE_SECONDS = 2 * STEP_SECONDS  # To start up, and to end the plan that is under way.
_ENGINE_ERRORS = ("TypeError", "RangeError", "ReferenceError", "SyntaxError", "URIError")
_MAX_SOURCE_LINE = 300  # A longer one is minified, and holds many statements.
_T = TypeVar("_T")
_O = TypeVar("_O", Outcome, CommandOutcome)


@dataclass(frozen=True)
class Shape:
    """What a module, or its default export, has to offer."""

    keys: frozenset[str] = frozenset()
    functions: frozenset[str] = frozenset()
    is_callable: bool = False


@dataclass(frozen=True)
class Exports:
    whole: Shape
    default: Shape | None = None


class Probe:
    """Runs each plan in a Node process of its own, or in the runner if only that can load it."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._surveyed: dict[str, Exports | None] = {}
        is_typed = home.sample_path.endswith((".ts", ".tsx"))
        self._needs_runner = home.context.runner == "vitest" or home.is_compiled or is_typed

    def survey(self, modules: Iterable[str]) -> dict[str, Exports | None]:
        """None for a module that can't be loaded."""
        listed = sorted(set(modules))
        if new := [module for module in listed if module not in self._surveyed]:
            tasks = [{"modules": [module]} for module in new]
            answers = self._ask("survey", tasks, new, _SURVEY_SECONDS, Exports)
            is_lost = any(not answers[i] for i, name in enumerate(new) if name.startswith("./"))
            if is_lost and not self._needs_runner:
                self._needs_runner = True
                return self.survey(listed)
            for index, module in enumerate(new):
                self._surveyed[module] = answers[index][0][0] if answers[index] else None
        return {module: self._surveyed[module] for module in listed}

    def run(self, plans: Sequence[JsPlan], seconds: float) -> list[tuple[Outcome, ...]]:
        modules = sorted({module for plan in plans for module in _modules(plan)})
        answers = self._ask("steps", [_task(plan) for plan in plans], modules, seconds, Outcome)
        lost = Outcome(refused="the run ended before it did")
        return [
            (*(self._failed(*answer) for answer in answers[index]), *[lost] * len(plan.steps))[
                : len(plan.steps)
            ]
            for index, plan in enumerate(plans)
            if index <= max(answers, default=-1)
        ]

    def run_commands(self, commands: Sequence[Command], seconds: float) -> list[CommandOutcome]:
        programs = self.home.bench.project.programs
        tasks = [asdict(c) | {"script": f"{REPO}/{programs[c.program]}"} for c in commands]
        answers = self._ask("command", tasks, [], seconds, CommandOutcome)
        outcomes = []
        for index in range(max(answers, default=-1) + 1):
            # The program answers for what it did, and then the probe for how it ended.
            *own, (ended, _) = answers[index] or [(CommandOutcome(refused="it was lost"), None)]
            for said, failure in own:
                ended = replace(ended, hazard=said.hazard, refused=said.refused)
                ended = self._failed(ended, failure)
            outcomes.append(ended)
        return outcomes

    def _failed(self, outcome: _O, failure: Failure | None) -> _O:
        if failure is None:
            return outcome
        frames = tuple(
            replace(frame, path=PLAN) if frame.path == _PLAN_FILE else frame
            for frame in failure.frames
            if frame.path != self.home.sample_path and not frame.path.startswith(_FOLDER)
        )
        failure = replace(failure, frames=frames)
        return replace(outcome, failure=failure, explicit=self._is_thrown(failure))

    def _is_thrown(self, failure: Failure) -> bool:
        """Whether code made the error, and not the engine."""
        if failure.kind not in _ENGINE_ERRORS:
            return True
        if not (failure.frames and (frame := failure.frames[-1]).in_repository):
            return False
        lines = (self.home.bench.tree.read(frame.path) or "").split("\n")
        line = "".join(lines[frame.line - 1 : frame.line])
        is_made = len(line) < _MAX_SOURCE_LINE and re.search(rf"\b{failure.kind}\(", line)
        return bool(is_made)

    def _ask(
        self,
        mode: str,
        tasks: Sequence[Mapping[str, object]],
        modules: Sequence[str],
        seconds: float,
        kind: type[_T],
    ) -> defaultdict[int, list[tuple[_T, Failure | None]]]:
        """The answers to each task, by its number."""
        home = self.home
        job = {
            "mode": mode,
            "tasks": tasks,
            "seconds": seconds,
            "stepSeconds": STEP_SECONDS,
            "helpers": HELPERS,
            "planFile": _PLAN_FILE,
            "testFile": f"{REPO}/{home.sample_path}",
            "reasons": {"network": NETWORK, "unawaited": UNAWAITED},
        }
        scripts = Path(__file__).with_name("sandboxed").glob("*.cjs")
        files = {f"{_FOLDER}/{script.name}": script.read_text("utf-8") for script in scripts}
        files[f"{_FOLDER}/job.json"] = json.dumps(job)
        limit = seconds + _GRACE_SECONDS
        if self._needs_runner and mode != "command":
            files[home.sample_path] = self._as_test(modules, limit)
            cases = home.bench.run_tests(TestRequest(home.sample_path, files, seconds=limit)).cases
        else:
            files[home.sample_path] = self._as_script(modules)
            cases = self._run_alone(files, limit)
        answers: defaultdict[int, list[tuple[_T, Failure | None]]] = defaultdict(list)
        adapter: TypeAdapter[tuple[int, _T]] = TypeAdapter(tuple[int, kind])  # type: ignore[valid-type]
        for case in cases:
            with suppress(ValidationError):
                number, answer = adapter.validate_python(_decoded(case.name))
                if 0 <= number < len(tasks):
                    answers[number].append((answer, case.failure))
        return answers

    def _run_alone(self, files: Mapping[str, str], seconds: float) -> tuple[CaseResult, ...]:
        bench = self.home.bench
        with bench.checkout.scratch(files) as scratch:
            scratch.run(["node", f"{_FOLDER}/launch.cjs"], seconds=seconds)
            return read_records(scratch.read(f"{OUT}/records.jsonl") or "", bench.tree, (), ())[0]

    def _start(self, modules: Sequence[str]) -> str:
        """Modules are loaded from where the test will be, so that they are the ones it will get."""
        verb = "import" if self.home.is_esm else "require"
        names = ((module, self.home.specifier(module, self.home.sample_path)) for module in modules)
        loaders = (f"{render.quoted(m)}: () => {verb}({render.quoted(name)})," for m, name in names)
        # A file, and not the folder: Jest's `createRequire` takes any path for a file's.
        return f'createRequire("{_FOLDER}/job.json")("./probe.cjs").run({render.braces(loaders)}'

    def _as_script(self, modules: Sequence[str]) -> str:
        file = SpecFile(self.home)
        file.need("createRequire", "node:module")
        return f"{file.head(self.home.sample_path)}\n{self._start(modules)});\n"

    def _as_test(self, modules: Sequence[str], seconds: float) -> str:
        file = SpecFile(self.home)
        file.need("createRequire", "node:module")
        runner = self.home.context.runner
        if runner == "vitest":
            file.need("vi", "vitest")
        forget = {
            "vitest": ", () => vi.resetModules()",
            "jest": ', () => typeof jest === "object" && jest.resetModules()',
        }
        file.add(
            "probe", [f"await {self._start(modules)}{forget.get(runner, '')});"], True, seconds
        )
        return file.text("probe", self.home.sample_path)


def _decoded(name: str) -> object:
    """The runner's own test is among the records too, and its name is not JSON."""
    try:
        return json.loads(name)
    except (ValueError, RecursionError):
        return None


def _modules(plan: JsPlan) -> list[str]:
    nodes = (step.statement.node for step in plan.steps)
    return [node.module for node in nodes if isinstance(node, n.Import)]


def _task(plan: JsPlan) -> dict[str, object]:
    return {"modules": _modules(plan), "steps": [_step(step) for step in plan.steps]}


def _step(step: JsStep) -> dict[str, object]:
    statement = step.statement
    node = statement.node
    assert node
    return {
        "import": asdict(node) if isinstance(node, n.Import) else None,
        "body": _body(node),
        "declares": sorted(declared([node])),
        "uses": sorted(statement.uses),
        "paths": sorted({path for part in n.walk(node) if (path := n.dotted(part))}),
        "isDefinition": statement.kind == "definition",
        "isExpression": statement.kind == "expression",
        "displayed": step.displayed,
        "prints": statement.prints,
        "reported": step.reported,
    }


def _body(node: n.Stmt) -> str:
    """Steps share variables that the probe declares. A value is boxed, in case it is a promise."""
    match node:
        case n.Declare(_, target, value):
            node = n.Evaluate(n.Binary(target, "=", value or n.Name("undefined")))
    if isinstance(node, n.Evaluate):
        return f"return [{render.text(node.value)}];"
    return "" if isinstance(node, n.Import) else render.text(node)
