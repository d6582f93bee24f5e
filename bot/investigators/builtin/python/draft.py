"""Lays a Python test file out for the project's runner."""

import ast
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from bot.investigators.builtin import wording
from bot.investigators.builtin.commands import Invocation
from bot.investigators.builtin.language import Surroundings
from bot.investigators.builtin.plan import VALUE, PlanRun
from bot.investigators.builtin.python import helpers, policy
from bot.investigators.builtin.python.source import read_source, read_statement
from bot.investigators.builtin.statement import PlanStatement
from bot.investigators.builtin.style import neighbours
from bot.investigators.builtin.variants import NO_HOST
from bot.verify.candidate import Symptom
from bot.workspace.bench import Bench

_SETS_ARGUMENTS = re.compile(r"sys\.argv = (\[(?:\"[^\"]*\"(?:, )?)*\])")


class PythonDraft:
    def __init__(self, bench: Bench, path: str) -> None:
        self.path = path
        self._project = bench.project
        self._is_unittest = _wants_unittest(bench, path)
        self._top: dict[PlanStatement, None] = {}
        self._helpers: dict[str, None] = {}
        self._tests: dict[str, str] = {}

    def lines(self, run: PlanRun) -> list[list[str]]:
        statements = [step.statement for step in run.plan.steps]
        self._top |= dict.fromkeys(_for_the_top(statements, self._top, run.touches_files))
        found = [[] if statement in self._top else [statement.text] for statement in statements]
        for lines, (step, outcome) in zip(found, run.pairs, strict=True):
            # Once it is mended, a request gets as far as looking for a host that does not exist.
            is_request = step.altered and outcome.failure and NO_HOST in step.statement.text
            if outcome.exits or is_request:
                self._need("import contextlib")
                kind = "SystemExit" if outcome.exits else "OSError"
                lines[:] = [_block(f"with contextlib.suppress({kind})", lines)]
        return found

    def evaluate(self, value: str) -> str:
        return value

    def assign(self, name: str, value: str) -> str:
        return f"{name} = {value}"

    def viewed(self, value: str, view: str) -> str:
        if view == "pformat":
            self._need("from pprint import pformat")
        is_text = view == "str" and value.startswith(('f"', "f'"))
        return value if view == VALUE or is_text else f"{view}({value})"

    def printed(self, lines: Sequence[str]) -> tuple[list[str], str]:
        self._need("import contextlib, io")
        capture = _block("with contextlib.redirect_stdout(io.StringIO()) as printed", lines)
        return [capture], r'printed.getvalue().rstrip("\n")'

    def check(self, actual: str, wanted: str, *, equal: bool = True, message: str = "") -> str:
        # A library's own truth value is not `True` itself, but the language's own is.
        is_single = wanted in ("None", "True", "False")
        words = [repr(message)] if message else []
        if self._is_unittest:
            method = ("IsNot", "Is")[equal] if is_single else ("NotEqual", "Equal")[equal]
            return f"self.assert{method}({', '.join([actual, wanted, *words])})"
        operator = ("is not", "is")[equal] if is_single else ("!=", "==")[equal]
        return read_statement(f"assert ({actual}) {operator} ({wanted})").text + "".join(
            f", {word}" for word in words
        )

    def check_raises(self, line: str, kind: str) -> tuple[str, Symptom]:
        kind = kind if kind in policy.BUILTINS else "Exception"
        if self._is_unittest:
            check = _block(f"with self.assertRaises({kind})", [line])
            return check, Symptom("AssertionError", "not raised")
        self._need("import pytest")
        return _block(f"with pytest.raises({kind})", [line]), Symptom(
            "AssertionError", "DID NOT RAISE"
        )

    def check_lacks(self, text: str, parts: Sequence[str], message: str) -> str:
        return f"assert not all([{', '.join(f'{p!r} in {text}' for p in parts)}]), {message!r}"

    def invoke(self, invocation: Invocation, seconds: int | None = None) -> str:
        self._use(helpers.RUN)
        arguments = [repr([invocation.program, *invocation.arguments])]
        arguments += [f"stdin={invocation.stdin!r}"] * (invocation.stdin is not None)
        arguments += [f"seconds={seconds}"] * bool(seconds)
        return f"run({', '.join(arguments)})"

    def crash(self, invocation: Invocation) -> list[str]:
        module, _, path = self._project.programs[invocation.program].partition(":")
        main = path.split()[0]
        self._need(f"import contextlib, io; from {module} import {main.partition('.')[0]}")
        stdin = f"io.TextIOWrapper(io.BytesIO({(invocation.stdin or '').encode()!r}))"
        ending = 'with mock.patch("sys.stdin", stdin), contextlib.suppress(SystemExit)'
        argv = read_statement(f"sys.argv = {[invocation.program, *invocation.arguments]!r}")
        return [argv.text, f"stdin = {stdin}", _block(ending, [f"{main}()"])]

    def load_project(self, run: PlanRun | None) -> list[str]:
        self._need("import importlib")
        return [f"importlib.import_module({next(iter(self._project.modules), 'unittest')!r})"]

    def add(self, subject: str, title: str, lines: Sequence[str], around: Surroundings) -> str:
        name = f"test_{wording.snake(f'{subject} {title}')}"
        while name in self._tests:
            name += "_again"
        decorators = []
        if around.environment:
            self._use(helpers.WITH_ENVIRONMENT)
            variables = ", ".join(f"{key}={value!r}" for key, value in around.environment.items())
            decorators.append(f"with_environment({variables})")
        if around.files is not None:
            self._use(helpers.IN_TEMPORARY_FOLDER)
            decorators.append(f"in_temporary_folder({dict(around.files)!r})")
        if around.seconds:
            self._use(helpers.FINISHES_WITHIN)
            decorators.append(f"finishes_within({around.seconds})")
        if any("sys.argv" in line for line in lines):
            self._need("import sys; from unittest import mock")
            given = _SETS_ARGUMENTS.fullmatch(lines[0])
            decorators.append(f'mock.patch.object(sys, "argv", {given[1] if given else [""]})')
            lines = lines[bool(given) :]
        head = "".join(f"@{decorator}\n" for decorator in decorators)
        self._tests[name] = _block(f"{head}def {name}({'self' * self._is_unittest})", lines)
        return name

    def text(self) -> str:
        tests = list(self._tests.values())
        if self._is_unittest:
            self._need("import unittest")
            tests = [_block("class RegressionTest(unittest.TestCase)", ["\n\n".join(tests)])]
        groups: Mapping[int, list[PlanStatement]] = defaultdict(list)
        for statement in self._top:
            groups[self._place(statement)].append(statement)
        head = "\n\n".join(_import_lines(groups[place]) for place in sorted(groups) if place < 5)
        definitions = (statement.text for statement in groups[5])
        return "\n\n\n".join(filter(None, [head, *self._helpers, *definitions, *tests])) + "\n"

    def _place(self, statement: PlanStatement) -> int:
        """In order: the future, standard modules, set-up, dependencies, the project, the rest."""
        if statement.kind == "setting":
            return 0 if statement.imported else 2
        if not statement.imported:
            return 5
        package = statement.imported.module.partition(".")[0]
        return 1 if package in policy.STANDARD_MODULES else 3 + (package in self._project.modules)

    def _need(self, imports: str) -> None:
        self._top |= dict.fromkeys(read_source(imports, ""))

    def _use(self, helper: helpers.PythonHelper) -> None:
        self._need(helper.imports)
        self._helpers[helper.source] = None


def _wants_unittest(bench: Bench, path: str) -> bool:
    if bench.project.runner in ("unittest", "django"):
        return True
    tests = "\n".join(neighbours(path, bench.tree))
    has_pytest = bench.project.runner == "pytest" or "\ndef test" in tests
    return not has_pytest or tests.count("self.assert") > tests.count(" assert ")


def _for_the_top(
    statements: Sequence[PlanStatement], top: Iterable[PlanStatement], needs_folder: bool
) -> list[PlanStatement]:
    """Imports, and the definitions and their aliases that need nothing which stays in the test.

    Libraries look the names in a class's annotations up in its module.
    """
    meanings = defaultdict(set)
    for statement in (*top, *statements):
        node = statement.imported
        is_package = node and not node.path and node.module.startswith(f"{node.binds}.")
        for name in statement.binds:  # `import a` and `import a.b` give `a` the same meaning.
            meanings[name].add(f"import {name}" if is_package else statement.text)
    in_definitions = {name for s in statements if s.kind == "definition" for name in s.uses}

    def may_move(statement: PlanStatement) -> bool:
        is_alias = statement.binds & in_definitions and statement.value and _is_type(statement)
        is_code = (statement.kind == "definition" or is_alias) and not needs_folder
        is_fit = statement.kind in ("setting", "import") or is_code
        is_test = any(name.lower().startswith("test") for name in statement.binds)
        is_clear = all(len(meanings[name]) == 1 for name in statement.binds)
        return bool(is_fit) and is_clear and not is_test

    moving = list(filter(may_move, statements[:-1]))
    for _ in statements:
        staying = {name for s in statements if s not in moving for name in s.binds}
        moving = [statement for statement in moving if not statement.uses & staying]
    return moving


def _is_type(statement: PlanStatement) -> bool:
    match ast.parse(statement.value or "").body:
        case [ast.Expr(ast.Call())]:
            return statement.calls[:1] in (("TypeVar",), ("NewType",), ("ParamSpec",))
        case [ast.Expr(ast.Name() | ast.Attribute() | ast.Subscript() | ast.BinOp())]:
            return not statement.calls
    return False


def _block(head: str, lines: Iterable[str]) -> str:
    return f"{head}:\n" + textwrap.indent("\n".join(lines), "    ")


def _import_lines(statements: Iterable[PlanStatement]) -> str:
    plain, names = set(), defaultdict(set)
    for statement in statements:
        if statement.imported and statement.imported.path:
            names[statement.imported.module].add(statement.text.partition(" import ")[2])
        else:
            plain.add(statement.text)
    grouped = (f"from {name} import {', '.join(sorted(names[name]))}" for name in sorted(names))
    return "\n".join([*sorted(plain), *grouped])
