"""Lays a test file out in the style of the package's runner and module system."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bot.investigators.builtin.commands import Invocation
from bot.investigators.builtin.javascript import helpers
from bot.investigators.builtin.javascript.home import Home
from bot.investigators.builtin.javascript.imports import DEFAULT
from bot.investigators.builtin.javascript.source import unambiguous
from bot.investigators.builtin.javascript.syntax import braces, quoted
from bot.investigators.builtin.language import Surroundings
from bot.investigators.builtin.plan import STDOUT, PlanRun
from bot.investigators.builtin.statement import Import, PlanStatement
from bot.investigators.builtin.style import neighbours
from bot.verify.candidate import Symptom
from bot.workspace.languages.javascript.runners import MODULES

_VIEWS = {
    "json": "JSON.parse(JSON.stringify({}))",
    "text": "String({})",
    "printed": "util.format({})",
}
_SCALAR = re.compile(r"['\"\d-]|(?:true|false|null|undefined|NaN|Infinity)$")


class JavaScriptDraft:
    def __init__(self, home: Home, path: str, subject: str = "") -> None:
        self.path = path
        self._home = home
        self._runner = home.context.runner
        self._imports: dict[str, Import] = {}
        self._helpers: dict[str, None] = {}
        self._subject = subject
        self._outputs = 0
        self._tests: dict[str, str] = {}

    def lines(self, run: PlanRun) -> list[list[str]]:
        statements = [step.statement for step in run.plan.steps]
        declarations = Counter(name for one in statements for name in one.binds)
        changes = Counter(name for one in statements for name in one.changes if one.target == name)
        found = []
        for step, outcome in run.pairs:
            lines = list(self._lines(step.statement, declarations, changes))
            if outcome.exits and step.view != STDOUT:
                self._use(helpers.OUTPUT_OF)
                lines = [f"await outputOf({_function(lines)});"]
            found.append(lines)
        return found

    def evaluate(self, value: str) -> str:
        return f"{unambiguous(value)};"

    def assign(self, name: str, value: str) -> str:
        return f"const {name} = {value};"

    def viewed(self, value: str, view: str) -> str:
        if view == "printed":
            self._need_whole("util")
        return _VIEWS.get(view, "{}").format(value)

    def printed(self, lines: Sequence[str]) -> tuple[list[str], str]:
        self._use(helpers.OUTPUT_OF)
        self._outputs += 1
        name = f"printed{self._outputs}".removesuffix("1" * (self._outputs == 1))
        return [self.assign(name, f"await outputOf({_function(lines)})")], name

    def check(self, actual: str, wanted: str, *, equal: bool = True, message: str = "") -> str:
        return self._comparison(actual, wanted, equal, not _SCALAR.match(wanted), message)

    def check_raises(self, line: str, kind: str) -> tuple[str, Symptom]:
        self._need_whole("assert")
        call = _function([line])
        check = "await assert.rejects" if call.startswith("async") else "assert.throws"
        return f"{check}({call});", Symptom("AssertionError", "Missing expected")

    def check_lacks(self, text: str, parts: Sequence[str], message: str) -> str:
        has_all = " && ".join(f"{text}.includes({quoted(part)})" for part in parts)
        return self.check(has_all, "false", message=message)

    def invoke(self, invocation: Invocation, seconds: int | None = None) -> str:
        self._find_program(self._home.bench.project.programs[invocation.program])
        self.need("spawnSync", "node:child_process")
        self._use(helpers.RUN)
        options = [f"files: {_object(invocation.files)}"] * bool(invocation.files)
        options += [f"input: {quoted(invocation.stdin)}"] if invocation.stdin is not None else []
        options += [f"seconds: {seconds}"] * bool(seconds)
        arguments = f"[{', '.join(map(quoted, invocation.arguments))}]"
        return f"run({arguments}, {{ {', '.join(options)} }})" if options else f"run({arguments})"

    def crash(self, invocation: Invocation) -> list[str]:
        return [self.evaluate(self.invoke(invocation))]

    def load_project(self, run: PlanRun | None) -> list[str]:
        imports = [step.statement.imported for step in run.plan.steps] if run else []
        own = (node.module for node in imports if node and node.module.startswith("./"))
        loaded = next(own, self._home.main or "node:path")
        module = quoted(self._home.specifier(loaded, self.path))
        return [f"await import({module});" if self._home.is_esm else f"require({module});"]

    def add(self, subject: str, title: str, lines: Sequence[str], around: Surroundings) -> str:
        self._subject = self._subject or subject
        seconds = helpers.RUN_SECONDS if helpers.RUN in self._helpers else None
        if around.seconds:
            self._use(helpers.FINISHES_WITHIN)
            limited = f"await finishesWithin({around.seconds}, {_function(lines[-1:])});"
            lines, seconds = [*lines[:-1], limited], 2 * around.seconds
        is_program = helpers.RUN in self._helpers
        if variables := around.environment if is_program else self._home.heeded(around.environment):
            self._use(helpers.WITH_ENVIRONMENT)
            lines = [f"await withEnvironment({_object(variables)}, {_function(lines)});"]
        return self.add_test(title.replace("raise", "throw"), lines, seconds)

    def add_test(self, title: str, lines: Sequence[str], seconds: float | None) -> str:
        """Add a test, and return the title that it got. `seconds` lifts the runner's own limit."""
        titles = (title, *(f"{title} ({number})" for number in range(2, len(self._tests) + 2)))
        title = next(other for other in titles if other not in self._tests)
        end = f", {int((seconds or 0) * 1000)})"
        if seconds is None or self._runner == "node":
            end = ")"
        elif self._runner == "mocha":
            end = f").timeout({int(seconds * 1000)})"
        self._tests[title] = f"({quoted(title)}, {_function(lines)}{end};"
        return title

    def need(self, name: str, module: str) -> None:
        self._imports.setdefault(name, Import(name, module, (name,)))

    def need_default(self, name: str, module: str) -> None:
        self._imports.setdefault(name, Import(name, module, DEFAULT * self._home.is_esm))

    def text(self) -> str:
        model = "\n".join(neighbours(self.path, self._home.bench.tree))
        counts = Counter(re.findall(r"(?m)^\s*(it|test)\(", model))
        word = "test" if counts["test"] > counts["it"] and self._runner != "mocha" else "it"
        if module := MODULES.get(self._runner):
            self.need("describe", module)
            self.need(word, module)
        tests = braces(["\n\n".join(word + test for test in self._tests.values())])
        suite = f"describe({quoted(self._subject or 'probe')}, () => {tests});"
        return "\n\n".join([self.head(), *self._helpers, suite]).lstrip() + "\n"

    def head(self) -> str:
        is_esm = self._home.is_esm
        # Quoted code loses its types, and these runners may check them.
        is_checked = self.path.endswith((".ts", ".tsx")) and self._runner not in ("vitest", "bun")
        # In sloppy mode, a function's `this` is the global object.
        lines = ["// @ts-nocheck"] * is_checked + ['"use strict";', ""] * (not is_esm)
        by_module = defaultdict(list)
        for node in self._imports.values():
            by_module[self._home.specifier(node.module, self.path)].append(node)
        write = _import_lines if is_esm else _require_lines
        for name in sorted(by_module, key=lambda m: (m[0] == ".", not m.startswith("node:"), m)):
            lines += write(quoted(name), by_module[name])
        # Imports come before any other statement.
        return "\n".join(sorted(lines, key=lambda line: is_esm and line.startswith("const")))

    def _lines(
        self, statement: PlanStatement, declarations: Counter[str], changes: Counter[str]
    ) -> Iterator[str]:
        text, is_block = statement.text, statement.text.endswith("}") and not statement.value
        comparison = re.match(r"assert\.(strictEqual|deepStrictEqual)\(", text)
        if node := statement.imported:
            self._imports.setdefault(node.binds, node)
        elif statement.sides and comparison:
            yield self._comparison(*statement.sides, True, comparison[1] != "strictEqual")
        elif variable := re.match(r"const|let|var", text) if statement.binds else None:
            # Blocks of a report may each declare the same name, which only `var` allows.
            is_repeated = any(declarations[name] > 1 for name in statement.binds)
            is_changed = any(changes[name] > bool(statement.target) for name in statement.binds)
            keyword = "var" if is_repeated else "let" if is_changed else variable[0]
            yield f"{keyword}{text[variable.end() :]};"
        else:
            yield text if is_block else f"{text};"

    def _comparison(
        self, actual: str, wanted: str, equal: bool, is_deep: bool, message: str = ""
    ) -> str:
        """With `expect` where that is the custom, and otherwise with `assert`."""
        if self._runner in ("vitest", "jest", "bun") and not message:
            if module := MODULES.get(self._runner):
                self.need("expect", module)
            return (
                f"expect({actual}){'.not' * (not equal)}.{('toBe', 'toEqual')[is_deep]}({wanted});"
            )
        self._need_whole("assert")
        name = "deepStrictEqual" if is_deep else "strictEqual"
        name = name if equal else f"not{name[0].upper()}{name[1:]}"
        return f"assert.{name}({', '.join([actual, wanted, *[quoted(message)] * bool(message)])});"

    def _find_program(self, script: str) -> None:
        relative = quoted(posixpath.relpath(script, posixpath.dirname(self.path) or "."))
        if self._home.is_esm and not self._home.is_compiled:
            self.need("fileURLToPath", "node:url")
            self._use(f"const program = fileURLToPath(new URL({relative}, import.meta.url));")
        else:
            self._use(f"const program = path.join(__dirname, {relative});")

    def _need_whole(self, name: str) -> None:
        """One of Node's own modules, under its own name."""
        self.need_default(name, f"node:{name}")

    def _use(self, helper: str) -> None:
        self._helpers[helper] = None
        for module in helpers.MODULES.get(helper, ()):
            self._need_whole(module)


def _function(lines: Sequence[str]) -> str:
    waits = any(re.search(r"\bawait\b", line) for line in lines)
    return f"{'async ' * waits}() => {braces(list(lines))}"


def _object(texts: Mapping[str, str]) -> str:
    keys = (key if key.isidentifier() else quoted(key) for key in texts)
    entries = (f"{key}: {quoted(text)}" for key, text in zip(keys, texts.values(), strict=True))
    return f"{{ {', '.join(entries)} }}"


def _named(nodes: Sequence[Import], joiner: str) -> str:
    names = (x.binds if x.path[-1] == x.binds else f"{x.path[-1]}{joiner}{x.binds}" for x in nodes)
    return f"{{ {', '.join(sorted(names))} }}"


def _require_lines(module: str, nodes: Sequence[Import]) -> Iterator[str]:
    named = [node for node in nodes if len(node.path) == 1 and node.path != DEFAULT]
    for node in nodes:
        if node not in named:
            yield f"const {node.binds} = {'.'.join([f'require({module})', *node.path])};"
    if named:
        yield f"const {_named(named, ': ')} = require({module});"


def _import_lines(module: str, nodes: Sequence[Import]) -> Iterator[str]:
    named = []
    for node in nodes:
        match node.path:
            case ():
                yield f"import * as {node.binds} from {module};"
            case ("default",):
                yield f"import {node.binds} from {module};"
            case ("default", key):  # Node sees no names in some CommonJS modules.
                yield f"import {node.binds}Module from {module};"
                yield f"const {node.binds} = {node.binds}Module.{key};"
            case _:
                named.append(node)
    if named:
        yield f"import {_named(named, ' as ')} from {module};"
