"""Leaves out what can be seen to be wrong without running it.

The guard sees more, but only of code that runs. This also covers a branch that is not taken, a
function that is not called, and the rest of a statement that the bug cuts short.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bot.investigators.builtin.plan import Step
from bot.investigators.builtin.python import policy
from bot.investigators.builtin.python.describe import importing
from bot.investigators.builtin.python.probe import MISSING, PythonProbe, Resolution
from bot.investigators.builtin.python.syntax import dotted
from bot.investigators.builtin.shell import SAFE_PATH
from bot.investigators.builtin.statement import Import, PlanStatement

_DEFERRED = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.If, ast.IfExp, ast.For, ast.While),
    *(ast.Try, ast.comprehension),
)


def path_of(node: Import | None) -> str:
    return ".".join([node.module, *node.path]) if node else ""


def paths(imports: Sequence[Import], users: Iterable[PlanStatement]) -> set[str]:
    """Every dotted path that has to be resolved to vet these imports and their uses."""
    trees = (ast.parse(user.text) for user in users)
    used = {path for tree in trees for _, path in _chains(imports, tree)}
    return used | {path_of(node) for node in imports if node.binds != "*"}


def vetted(steps: Sequence[Step], probe: PythonProbe) -> Iterator[Step]:
    imports = [node for step in steps if (node := step.statement.imported)]
    bound = {name for step in steps if not step.statement.imported for name in step.statement.binds}
    bound -= policy.OTHER_BUILTINS | policy.RESERVED
    loaded: set[str] = set()
    for step in steps:
        statement, problem = step.statement, None
        if node := statement.imported:
            if node.binds == "*":
                continue  # The names that it gives are spelt out.
            problem = probe.resolution(path_of(node)).problem
            bound |= set() if problem else {node.binds}
            if problem == MISSING:
                problem = f"`{path_of(node)[:80]}` is not installed here"
        elif not statement.omission:
            tree = ast.parse(statement.text)
            found = [(part, probe.resolution(path)) for part, path in _chains(imports, tree)]
            problem = _name_problem(statement, tree, bound) or _reach_problem(step, tree, found)
            for module in sorted({r.submodule for _, r in found if r.submodule} - loaded):
                loaded.add(module)
                yield Step(importing(Import(module.partition(".")[0], module)))
        yield replace(step, statement=statement.left_out(problem)) if problem else step


def _chains(imports: Sequence[Import], tree: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """Each `a.b.c` in `tree` that starts at an imported name, and its full dotted path."""
    for part in ast.walk(tree):
        first, *rest = dotted(part) or [""]
        for node in (node for node in imports if node.binds == first):
            is_package = not node.path and node.module.startswith(f"{first}.")
            yield part, ".".join([first if is_package else path_of(node), *rest])


def _name_problem(statement: PlanStatement, tree: ast.AST, bound: set[str]) -> str | None:
    for name in sorted(statement.uses - bound - policy.BUILTINS):
        is_real = name in policy.OTHER_BUILTINS | policy.STANDARD_MODULES | policy.RESERVED
        if is_real and not (name == "open" and _opens_only_fixtures(tree)):
            return f"it uses `{name}`"
    return None


def _opens_only_fixtures(tree: ast.AST) -> bool:
    """Whether each `open` is called on the spot, with the plain name of a file in its folder."""
    count = 0
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("open"), [ast.Constant(str(path)), *_]):
                count -= bool(SAFE_PATH.fullmatch(path))
            case ast.Name("open"):
                count += 1
    return count == 0


def _reach_problem(
    step: Step, tree: ast.AST, found: Iterable[tuple[ast.AST, Resolution]]
) -> str | None:
    attributes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    owners = {id(attribute.value) for attribute in attributes}
    is_deferred = any(isinstance(node, _DEFERRED) for node in ast.walk(tree))
    for part, resolution in found:
        name = ".".join(dotted(part))[:80]
        if resolution.problem not in (None, MISSING):
            return resolution.problem
        if resolution.launches and is_deferred:
            return f"`{name}` evaluates text or starts a process"
        if resolution.is_module and id(part) not in owners:  # Under an alias it can't be followed.
            return f"it passes the module `{name}` around"
    is_watched = step.reported and not is_deferred
    for name in (attribute.attr for attribute in attributes):
        if name in step.statement.calls and policy.LAUNCHERS.fullmatch(name) and not is_watched:
            return f"it calls `{name[:40]}`"
    return None
