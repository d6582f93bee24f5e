"""Lays a test file out in the style of the package's runner and module system."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import render
from bot.investigators.builtin.javascript.home import Home

_RUNNER_MODULES = {"node": "node:test", "vitest": "vitest"}  # The others provide globals.
_MATCHERS = {
    "strictEqual": "toBe",
    "notStrictEqual": "not.toBe",
    "deepStrictEqual": "toEqual",
    "notDeepStrictEqual": "not.toEqual",
}


class SpecFile:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._runner = home.context.runner
        self._is_esm = home.is_esm
        self._imports: dict[str, n.Import] = {}
        self._helpers: dict[str, None] = {}
        self._tests: dict[str, str] = {}

    def take(self, node: n.Import) -> None:
        self._imports.setdefault(node.binds, node)

    def need(self, name: str, module: str) -> None:
        self.take(n.Import(name, module, (name,)))

    def need_whole(self, name: str) -> None:
        """One of Node's own modules, under its own name."""
        self.take(n.Import(name, f"node:{name}", ("default",) if self._is_esm else ()))

    def use(self, helper: str) -> None:
        self._helpers[helper] = None

    def check(self, function: str, actual: n.Expr, wanted: n.Expr) -> str:
        """A call of one of `assert`'s functions, or of `expect` where that is the custom."""
        if self._runner in ("vitest", "jest") and function in _MATCHERS:
            if self._runner == "vitest":
                self.need("expect", "vitest")
            subject = render.text(n.call("expect", actual))
            return f"{subject}.{render.text(n.call(_MATCHERS[function], wanted))};"
        self.need_whole("assert")
        return render.text(n.Evaluate(n.call(f"assert.{function}", actual, wanted)))

    def add(
        self, title: str, lines: Sequence[str], is_async: bool = False, seconds: float | None = None
    ) -> str:
        """Add a test, and return the title that it got. `seconds` lifts the runner's own limit."""
        titles = (title, *(f"{title} ({number})" for number in range(2, len(self._tests) + 2)))
        title = next(other for other in titles if other not in self._tests)
        test = f"it({render.quoted(title)}, {'async ' * is_async}() => {render.braces(lines)}"
        if seconds is None or self._runner == "node":
            self._tests[title] = f"{test});"
        elif self._runner == "mocha":
            self._tests[title] = f"{test}).timeout({int(seconds * 1000)});"
        else:
            self._tests[title] = f"{test}, {int(seconds * 1000)});"
        return title

    def add_import_control(self, imported: n.Import) -> str:
        self.take(imported)
        check = self.check("notStrictEqual", n.Name(imported.binds), n.Name("undefined"))
        return self.add("can be imported", [check])

    def text(self, subject: str, path: str) -> str:
        if module := _RUNNER_MODULES.get(self._runner):
            self.need("describe", module)
            self.need("it", module)
        tests = render.braces(["\n\n".join(self._tests.values())])
        suite = f"describe({render.quoted(subject)}, () => {tests});"
        return "\n\n".join([self.head(path), *self._helpers, suite]) + "\n"

    def head(self, path: str) -> str:
        # Quoted code loses its types, and these runners may check them.
        is_checked = path.endswith((".ts", ".tsx")) and self._runner != "vitest"
        # In sloppy mode, a function's `this` is the global object.
        lines = ["// @ts-nocheck"] * is_checked + ['"use strict";', ""] * (not self._is_esm)
        by_module = defaultdict(list)
        for node in self._imports.values():
            by_module[self._home.specifier(node.module, path)].append(node)
        write = _import_lines if self._is_esm else _require_lines
        for name in sorted(by_module, key=lambda m: (m[0] == ".", not m.startswith("node:"), m)):
            lines += write(render.quoted(name), by_module[name])
        # Imports come before any other statement.
        return "\n".join(sorted(lines, key=lambda line: self._is_esm and line.startswith("const")))


def _named(nodes: Sequence[n.Import], joiner: str) -> str:
    names = (x.binds if x.path[-1] == x.binds else f"{x.path[-1]}{joiner}{x.binds}" for x in nodes)
    return f"{{ {', '.join(sorted(names))} }}"


def _require_lines(module: str, nodes: Sequence[n.Import]) -> Iterator[str]:
    named = [node for node in nodes if len(node.path) == 1 and node.path != ("default",)]
    for node in nodes:
        if node not in named:
            yield f"const {node.binds} = {'.'.join([f'require({module})', *node.path])};"
    if named:
        yield f"const {_named(named, ': ')} = require({module});"


def _import_lines(module: str, nodes: Sequence[n.Import]) -> Iterator[str]:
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
