"""The host's side of the scripts in `sandboxed/`."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from bot.investigators.builtin.commands import Invocation, InvocationOutcome
from bot.investigators.builtin.javascript import syntax as s
from bot.investigators.builtin.javascript.draft import JavaScriptDraft
from bot.investigators.builtin.javascript.home import Home
from bot.investigators.builtin.javascript.imports import Exports
from bot.investigators.builtin.javascript.printer import Printer
from bot.investigators.builtin.plan import PLAN, Plan, Step, StepOutcome
from bot.investigators.builtin.probing import FOLDER, GRACE_SECONDS, answers_by_task, job_files
from bot.workspace.checkout import REPO, inside
from bot.workspace.languages.commands import RECORDS
from bot.workspace.languages.javascript.helpers import HELPERS
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.languages.records import read_records
from bot.workspace.results import CaseResult, Failure

UNAWAITED = "it gives a promise that nothing waits for"  # A `StepOutcome.refused`.
_PLAN_FILE = "/verdict/plan"
_SURVEY_SECONDS = 30
_ENGINE_ERRORS = ("TypeError", "RangeError", "ReferenceError", "SyntaxError", "URIError")
_MAX_SOURCE_LINE = 300  # A longer one is minified, and holds many statements.
_FORGET = {
    "vitest": ", () => vi.resetModules()",
    "jest": ', () => typeof jest === "object" && jest.resetModules()',
}
_T = TypeVar("_T")


class NodeProbe:
    """Runs each plan in a process of its own, or in the runner if only that can load it."""

    def __init__(self, home: Home, environment: Mapping[str, str]) -> None:
        self.home = home
        self._environment = environment
        self._surveyed: dict[str, Exports | None] = {}
        is_typed = home.sample_path.endswith((".ts", ".tsx"))
        self._is_bun = home.context.runner == "bun"  # It loads anything, and starts at once.
        self._needs_runner = home.context.runner == "vitest" or home.is_compiled or is_typed
        self._outcomes: dict[str, list[StepOutcome]] = {}

    def survey(self, modules: Iterable[str]) -> dict[str, Exports | None]:
        """None for a module that can't be loaded."""
        listed = sorted(set(modules))
        if new := [module for module in listed if module not in self._surveyed]:
            # The main module is nearly always asked for next, and each start of a runner is slow.
            main = self.home.main if self._needs_runner else None
            new += [main] if main and main not in (*new, *self._surveyed) else []
            tasks = [{"modules": [module]} for module in new]
            answers = self._ask("survey", tasks, new, _SURVEY_SECONDS, Exports)
            found = {module: one[0] for module, one in zip(new, answers, strict=False) if one}
            is_lost = any(module.startswith("./") and module not in found for module in new)
            if is_lost and not (self._needs_runner or self._is_bun):
                self._needs_runner = True
                return self.survey(listed)
            self._surveyed |= {module: found.get(module) for module in new}
        return {module: self._surveyed[module] for module in listed}

    def run(self, plans: Sequence[Plan], seconds: float) -> list[list[StepOutcome]]:
        """A plan that has run is not run again. The verifier repeats whatever test comes of it."""
        tasks = [{"modules": _modules(plan), "steps": [*map(_step, plan.steps)]} for plan in plans]
        keys = [json.dumps(task) for task in tasks]
        if new := {k: task for k, task in zip(keys, tasks, strict=True) if k not in self._outcomes}:
            modules = sorted({module for plan in plans for module in _modules(plan)})
            answers = self._ask("steps", [*new.values()], modules, seconds, StepOutcome)
            self._outcomes |= zip(new, answers, strict=False)
        return [self._outcomes[key] for key in takewhile(self._outcomes.__contains__, keys)]

    def invoke(self, invocations: Sequence[Invocation], seconds: float) -> list[InvocationOutcome]:
        programs = self.home.bench.project.programs
        tasks = [asdict(one) | {"script": f"{REPO}/{programs[one.program]}"} for one in invocations]
        outcomes = []
        for answers in self._ask("command", tasks, [], seconds, InvocationOutcome):
            # The program answers for what it did, and then the probe for how it ended.
            said, ended = (answers or [InvocationOutcome(refused="it was lost")])[0], answers[-1:]
            for last in ended:
                said = replace(last, failure=said.failure, hazard=said.hazard, refused=said.refused)
            outcomes.append(said)
        return outcomes

    def _ask(
        self,
        mode: str,
        tasks: Sequence[Mapping[str, object]],
        modules: Sequence[str],
        seconds: float,
        kind: type[_T],
    ) -> list[list[_T]]:
        bench, path, limit = self.home.bench, self.home.sample_path, seconds + GRACE_SECONDS
        job = {
            "mode": mode,
            "tasks": tasks,
            "seconds": seconds,
            "helpers": HELPERS,
            "environment": self.home.heeded(self._environment),
            "repository": REPO,
            "planFile": _PLAN_FILE,
            "testFile": f"{REPO}/{path}",
            "unawaited": UNAWAITED,
            "onBun": self._is_bun,
        }
        files = job_files(Path(__file__).with_name("sandboxed"), job)
        in_runner = self._needs_runner and mode != "command" and not self._is_bun
        files[path] = self._starter(modules, limit if in_runner or self._is_bun else None)
        if in_runner:
            cases = bench.run_tests(
                TestRequest(path, files, seconds=limit, needs_lines=False, is_probe=True)
            ).cases
        else:
            with bench.checkout.scratch(files) as scratch:
                env = self._environment if mode == "command" else {}
                folder = inside(self.home.package.folder)
                scratch.run(["node", f"{FOLDER}/launch.cjs"], env=env, cwd=folder, seconds=limit)
                records = scratch.read(RECORDS) or ""
            cases = read_records(records, bench.tree, TestRequest(""))[0]
        return answers_by_task(map(self._answer, cases), tasks, kind)

    def _starter(self, modules: Sequence[str], test_seconds: float | None) -> str:
        """Modules are loaded from where the test will be, so that they are the ones it will get."""
        home, file = self.home, JavaScriptDraft(self.home, self.home.sample_path)
        verb = "import" if home.is_esm else "require"
        names = ((module, home.specifier(module, home.sample_path)) for module in modules)
        loaders = [f"{s.quoted(module)}: () => {verb}({s.quoted(name)})," for module, name in names]
        file.need("createRequire", "node:module")
        # A file, and not the folder: Jest's `createRequire` takes any path for a file's.
        start = f'createRequire("{FOLDER}/job.json")("./probe.cjs").run({s.braces(loaders)}'
        if test_seconds is None:
            return f"{file.head()}\n{start});\n"
        if home.context.runner == "vitest":
            file.need("vi", "vitest")
        file.add_test(
            "probe", [f"await {start}{_FORGET.get(home.context.runner, '')});"], test_seconds
        )
        return file.text()

    def _answer(self, case: CaseResult) -> str:
        """A record's name holds the answer, and its failure is the step's."""
        with suppress(ValueError, TypeError, RecursionError):
            if case.failure:
                number, fields = json.loads(case.name)
                return json.dumps([number, fields | self._failed(case.failure)])
        return case.name

    def _failed(self, failure: Failure) -> dict[str, object]:
        frames = tuple(
            replace(frame, path=PLAN) if frame.path == _PLAN_FILE else frame
            for frame in failure.frames
            if frame.path != self.home.sample_path and not frame.path.startswith(FOLDER)
        )
        explicit = failure.kind not in _ENGINE_ERRORS
        if not explicit and frames and frames[-1].in_repository:
            lines = (self.home.bench.tree.read(frames[-1].path) or "").split("\n")
            line = "".join(lines[frames[-1].line - 1 : frames[-1].line])
            explicit = len(line) < _MAX_SOURCE_LINE and f"{failure.kind}(" in line
        return {"failure": asdict(replace(failure, frames=frames)), "explicit": explicit}


class _NotingPrinter(Printer):
    """Has each call tell `sandboxed/calls.cjs` what it is given, without wrapping the call."""

    def call(self, syntax: s.Syntax) -> str:
        callee = syntax.child_by_field_name("function") or s.field(syntax, "constructor")
        given = syntax.child_by_field_name("arguments")
        is_member = callee.type == "member_expression"
        is_plain = not re.search(r"\?\.|#|\bsuper\b|\.\.\.", s.text_of(syntax))
        if not (
            given and given.type == "arguments" and is_plain and (is_member or s.dotted(callee))
        ):
            return super().call(syntax)
        name = s.text_of(callee.child_by_field_name("property") or callee)
        site = json.dumps([name, [s.text_of(value)[:200] for value in s.parts(given)]])
        values = ", ".join(map(self.text, s.parts(given)))
        found, function = name, name
        if is_member:
            owner = self.text(s.field(callee, "object"))
            found, function = f"$calls.member({owner}, '{name}').{name}", "$calls.taken()"
        start = f"new ({found})" if syntax.type == "new_expression" else found
        return f"{start}(...$calls.made({function}, {site}, [{values}]))"


def _modules(plan: Plan) -> list[str]:
    return [node.module for step in plan.steps if (node := step.statement.imported)]


def _step(step: Step) -> dict[str, object]:
    statement = step.statement
    tree = s.parse("" if statement.imported else statement.text)
    return {
        "import": statement.imported and asdict(statement.imported),
        "body": _body(step, "".join(map(_NotingPrinter().text, s.parts(tree))).removesuffix(";")),
        "declares": sorted(statement.binds),
        "uses": sorted(statement.uses),
        "paths": sorted({path for node in s.walk(tree) if (path := s.dotted(node))}),
        "kind": statement.kind,
        "displayed": step.displayed,
        "prints": statement.prints,
        "reported": step.reported,
    }


def _body(step: Step, text: str) -> str:
    """Steps share variables that the probe declares. A value is boxed, in case it is a promise."""
    if step.statement.kind in ("other", "import"):
        return text
    if variable := re.match(r"(?s)(?:const|let|var) (.*)", text):
        text = variable[1] if " = " in text else f"{variable[1]} = undefined"
    elif step.statement.binds:
        text = f"{min(step.statement.binds)} = {text}"
    return f"return [({text})];"
