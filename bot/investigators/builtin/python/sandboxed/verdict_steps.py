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

from verdict_calls import describe_call
from verdict_failure import describe
from verdict_guard import PLAN, Guard, Overdue, Stopped
from verdict_names import Judge

_MAX_VIEW = 20_000
_MAX_CALLS = 10
_NOTHING = object()  # The value of a statement that has none.
_SCALARS = (bytes, bool, int, float, complex, type(None))
_VIEWS: dict[str, Callable[[Any], str]] = {"repr": repr, "str": str, "pformat": pprint.pformat}


class _Watching(ast.NodeTransformer):
    """Passes each object that the plan gets hold of through `__vet__`, and notes its calls."""

    def __init__(self, source: str, sites: list[dict[str, Any]]) -> None:
        self._source = source
        self._sites = sites

    def visit(self, node: ast.AST) -> Any:
        # Under `__future__`, an annotation is kept as text, so it has to stay as it is.
        fields = (name for name in ("annotation", "returns") if hasattr(node, name))
        annotations = {name: vars(node).pop(name) for name in list(fields)}
        if isinstance(node, ast.Call):
            return _hook("__vet__", self._call(node))
        self.generic_visit(node)
        vars(node).update(annotations)
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        holds_object = isinstance(node, (ast.Name, ast.Attribute, ast.Subscript))
        return _hook("__vet__", node) if is_read and holds_object else node

    def _call(self, node: ast.Call) -> ast.Call:
        """The call is not wrapped, so it sees the same stack as it will in the test."""
        site = len(self._sites)
        self._sites.append({})

        def noted(key: str, value: ast.expr) -> ast.expr:
            source = ast.get_source_segment(self._source, value) or ""
            return _hook("__note__", self.visit(value), site, key, source[:200])

        is_plain = not any(isinstance(value, ast.Starred) for value in node.args)
        node.args = [
            noted(str(i), v) if is_plain else self.visit(v) for i, v in enumerate(node.args)
        ]
        for word in node.keywords:
            word.value = noted(word.arg, word.value) if word.arg else self.visit(word.value)
        node.keywords.append(ast.keyword(None, _hook("__made__", ast.Constant(site))))
        # The host lets `open` through only with a plain file name, and the guard watches that.
        if getattr(node.func, "id", None) != "open":
            node.func = _hook(
                "__note__", _hook("__vet__", self.visit(node.func), True), site, "", ""
            )
        return node


def _hook(name: str, value: Any, *constants: Any) -> ast.expr:
    return ast.Call(ast.Name(name, ast.Load()), [value, *map(ast.Constant, constants)], [])


class _Session:
    def __init__(self, task: dict[str, Any], job: dict[str, Any]) -> None:
        self._repository = job["repository"]
        self._guard = Guard(job, task["texts"])
        self._judge = Judge(job)
        module = sys.modules["test_plan"] = types.ModuleType("test_plan")
        self._names = vars(module)
        self._names.update(__vet__=self._vet, __note__=self._note, __made__=self._make)
        self._flags = 0
        self._reached = False
        self._sites: list[dict[str, Any]] = []  # What each call in the source was last given.
        self._made: dict[int, dict[str, Any]] = {}  # The calls of this step, in order.

    def run(self, step: dict[str, Any]) -> dict[str, Any]:
        notes: dict[str, Any] = {}
        self._reached, self._made = False, {}
        printed = io.StringIO()
        with self._guard.watching(notes, step["reported"]):
            try:
                with redirect_stdout(printed):
                    value = self._execute(step, notes)
                    if step["displayed"]:
                        _render(value, printed.getvalue(), step["prints"], notes)
            except (Stopped, Overdue):
                raise
            except BaseException as error:
                sys.setprofile(None)
                notes.update(describe(error, self._repository))
            finally:
                sys.setprofile(None)
        return {**notes, "reached": self._reached, "calls": list(self._calls())[-_MAX_CALLS:]}

    def _execute(self, step: dict[str, Any], notes: dict[str, Any]) -> object:
        source = step["source"]
        tree = ast.parse(source)
        first = tree.body[0]
        if isinstance(first, ast.ImportFrom) and first.module == "__future__":
            self._flags |= getattr(__future__, first.names[0].name).compiler_flag
        if step["trusted"]:
            exec(compile(tree, PLAN, "exec", dont_inherit=True), self._names)
            return _NOTHING
        sys.setprofile(self._notice)
        try:
            if isinstance(first, ast.Expr):
                return self._evaluate(source, "eval")
            self._evaluate(source, "exec")
        except SystemExit as end:
            if end.code:
                raise
            notes["exits"] = True
            return _NOTHING
        is_read = step["displayed"] and step["target"]
        return self._evaluate(step["target"], "eval") if is_read else _NOTHING

    def _evaluate(self, source: str, mode: str) -> object:
        tree = _Watching(source, self._sites).visit(ast.parse(source, mode=mode))
        code = compile(ast.fix_missing_locations(tree), PLAN, mode, self._flags, dont_inherit=True)
        return eval(code, self._names)

    def _vet(self, value: object, called: bool = False) -> object:
        if problem := self._judge.problem(value, called):
            self._guard.stop(problem)
        return value

    def _note(self, value: object, site: int, key: str, source: str) -> object:
        self._sites[site][key] = (value, source)
        return value

    def _make(self, site: int) -> dict[str, Any]:
        self._made.pop(site, None)
        self._made[site] = dict(self._sites[site])
        return {}

    def _calls(self) -> Iterator[dict[str, Any]]:
        for given in list(self._made.values()):
            with suppress(Exception):
                if call := describe_call(given.pop("")[0], given, self._repository):
                    yield call

    def _notice(self, frame: types.FrameType, event: str, argument: object) -> None:
        if event == "call" and frame.f_code.co_filename.startswith(f"{self._repository}/"):
            self._reached = True
            sys.setprofile(None)


def run_all(task: dict[str, Any], job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    session = _Session(task, job)
    sys.argv = ["script"]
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
    with suppress(TypeError, RecursionError):
        views["value"] = repr(_plain(value))
    notes["views"] = {name: text[:_MAX_VIEW] for name, text in views.items()}


def _plain(value: Any) -> object:
    """An equal value that is built of literals. Raises `TypeError` if there is none."""
    if isinstance(value, dict):
        return dict(map(_plain, value.items()))  # type: ignore[arg-type]
    for kind in (list, tuple, set):
        if isinstance(value, kind):
            return kind(map(_plain, value))
    if isinstance(value, str):
        return str.__str__(value)
    if type(value) in _SCALARS:
        return value
    raise TypeError
