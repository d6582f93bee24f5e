"""Runs a plan one step at a time, as a session would, and says what each step did."""

from __future__ import annotations
import __future__

import ast
import io
import pprint
import sys
import types
from contextlib import redirect_stdout, suppress
from typing import Any, Callable, Iterator

from verdict_failure import describe
from verdict_guard import PLAN, Guard, Overdue, Stopped
from verdict_names import Judge

_MAX_VIEW = 20_000
_NOTHING = object()  # The value of a statement that has none.
_SCALARS = (str, bytes, bool, int, float, complex, type(None))
_VIEWS: dict[str, Callable[[Any], str]] = {"repr": repr, "str": str, "pformat": pprint.pformat}


class _Vetting(ast.NodeTransformer):
    """Passes each object that the plan gets hold of through `__vet__`."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.AnnAssign):  # Under `__future__`, an annotation is kept as text.
            node.value = node.value and self.visit(node.value)
            return node
        if isinstance(node, ast.arg):
            return node
        self.generic_visit(node)
        if isinstance(node, ast.Call):
            node.func = _vetted(node.func, called=True)
            return _vetted(node)
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        holds_object = isinstance(node, (ast.Name, ast.Attribute, ast.Subscript))
        return _vetted(node) if is_read and holds_object else node


def _vetted(node: Any, called: bool = False) -> ast.expr:
    return ast.Call(ast.Name("__vet__", ast.Load()), [node, ast.Constant(called)], [])


class _Session:
    def __init__(self, task: dict[str, Any], job: dict[str, Any]) -> None:
        self._repository = job["repository"]
        self._guard = Guard(job, task["texts"])
        self._judge = Judge(job)
        module = sys.modules["test_plan"] = types.ModuleType("test_plan")
        self._names = vars(module)
        self._names["__vet__"] = self._vet
        self._flags = 0
        self._entry: str | None = None

    def run(self, step: dict[str, Any]) -> dict[str, Any]:
        notes: dict[str, Any] = {}
        self._entry = None
        with self._guard.watching(notes, step["reported"]):
            try:
                with redirect_stdout(io.StringIO()) as printed:
                    value = self._execute(step)
                    if step["displayed"]:
                        _render(value, printed.getvalue(), step["prints"], notes)
            except (Stopped, Overdue):
                raise
            except BaseException as error:
                sys.setprofile(None)
                notes.update(describe(error, self._repository))
            finally:
                sys.setprofile(None)
        return {**notes, "reached": self._entry is not None, "entry": self._entry}

    def _execute(self, step: dict[str, Any]) -> object:
        tree = ast.parse(step["source"])
        first = tree.body[0]
        if isinstance(first, ast.ImportFrom) and first.module == "__future__":
            self._flags |= getattr(__future__, first.names[0].name).compiler_flag
        if step["trusted"] or isinstance(first, (ast.Import, ast.ImportFrom)):
            exec(compile(tree, PLAN, "exec", dont_inherit=True), self._names)
            return _NOTHING
        sys.setprofile(self._notice)
        if isinstance(first, ast.Expr):
            return self._evaluate(ast.Expression(first.value), "eval")
        self._evaluate(tree, "exec")
        if step["displayed"] and isinstance(first, (ast.Assign, ast.AnnAssign, ast.AugAssign)):
            target = first.targets[0] if isinstance(first, ast.Assign) else first.target
            source = ast.get_source_segment(step["source"], target) or ""
            return self._evaluate(ast.parse(source, mode="eval"), "eval")
        return _NOTHING

    def _evaluate(self, tree: ast.AST, mode: str) -> object:
        vetted = ast.fix_missing_locations(_Vetting().visit(tree))
        return eval(compile(vetted, PLAN, mode, self._flags, dont_inherit=True), self._names)

    def _vet(self, value: object, called: bool) -> object:
        if problem := self._judge.problem(value, called):
            self._guard.stop(problem)
        return value

    def _notice(self, frame: types.FrameType, event: str, argument: object) -> None:
        if event == "call" and frame.f_code.co_filename.startswith(f"{self._repository}/"):
            self._entry = frame.f_code.co_filename[len(self._repository) + 1 :]
            sys.setprofile(None)


def run_all(task: dict[str, Any], job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    session = _Session(task, job)
    for step in task["steps"]:
        yield session.run(step)


def _render(value: object, printed: str, prints: bool, notes: dict[str, Any]) -> None:
    if value is _NOTHING or (value is None and printed):
        notes["views"] = {"stdout": printed.rstrip("\n")[:_MAX_VIEW]}
        return
    usual = notes["failed_view"] = "str" if prints else "repr"
    views = {usual: _VIEWS[usual](value)}
    del notes["failed_view"]
    for name, view in _VIEWS.items():
        with suppress(Exception):
            views.setdefault(name, view(value))
    notes["views"] = {name: text[:_MAX_VIEW] for name, text in views.items()}
    with suppress(RecursionError):
        notes["plain"] = _is_plain(value)


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, value.items()))
    if isinstance(value, (list, tuple, set, frozenset)):
        return all(map(_is_plain, value))
    return isinstance(value, _SCALARS)
