"""Leaves out what can be seen to be wrong without running it.

The guard sees more, but only of code that runs. This also covers a branch that is not taken, a
function that is not called, and the rest of a statement that the bug cuts short.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from bot.investigators.builtin.plan import Step
from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python import policy
from bot.investigators.builtin.python.describe import binds, describe
from bot.investigators.builtin.python.probe import MISSING, Resolution

PythonStep = Step[n.Stmt]
_DEFERRED = n.Function | n.Lambda | n.If | n.Conditional | n.For


def imports_of(steps: Iterable[PythonStep]) -> list[n.Import]:
    return [step.statement.node for step in steps if isinstance(step.statement.node, n.Import)]


def paths(node: n.Import, users: Iterable[n.Stmt]) -> set[str]:
    """Every dotted path that has to be resolved to vet this import and its uses."""
    return {node.path, *(path for user in users for _, path in _chains(node, user))}


def without_shadows(steps: Sequence[PythonStep]) -> list[PythonStep]:
    """Rename a variable such as `eval`: without its assignment, it would be the real thing."""
    own = (step.statement for step in steps if step.statement.kind != "import")
    names = {name for statement in own for name in binds(statement)}
    names &= policy.OTHER_BUILTINS | policy.HELPER_MODULES

    def renamed(step: PythonStep) -> PythonStep:
        node, statement = step.statement.node, step.statement
        here = names & (statement.uses | statement.defines)
        if node is None or statement.kind == "import" or not here:
            return step
        if isinstance(node, n.Function | n.Class) and node.name in here:
            node = replace(node, name=f"{node.name}_")
        node = n.rewrite(
            node,
            lambda p: n.Name(f"{p.name}_") if isinstance(p, n.Name) and p.name in here else None,
        )
        return replace(step, statement=describe(node, statement))

    return [renamed(step) for step in steps]


def vetted(steps: Sequence[PythonStep], resolved: Mapping[str, Resolution]) -> Iterator[PythonStep]:
    imports = imports_of(steps)
    defined = {n for s in steps if s.statement.kind == "definition" for n in s.statement.defines}
    bound = {name for s in steps if s.statement.kind != "import" for name in binds(s.statement)}
    bound -= policy.OTHER_BUILTINS | policy.HELPER_MODULES
    loaded: set[str] = set()
    for step in steps:
        node, problem = step.statement.node, None
        if isinstance(node, n.Import):
            problem = resolved[node.path].problem
            if problem and node.binds in defined:
                continue  # From the reporter's own module, which is quoted as well.
            if problem == MISSING:
                problem = f"`{node.path[:80]}` is not installed here"
            elif problem is None:
                bound.add(node.binds)
        elif node:
            chains = [chain for source in imports for chain in _chains(source, node)]
            found = [(part, resolved[path]) for part, path in chains if path in resolved]
            problem = _name_problem(step, bound) or _reach_problem(step, node, found)
            for module in sorted({r.submodule for _, r in found if r.submodule} - loaded):
                loaded.add(module)
                yield Step(describe(n.Import(module)))
        yield replace(step, statement=step.statement.left_out(problem)) if problem else step


def _chains(node: n.Import, user: n.Node) -> Iterator[tuple[n.Node, str]]:
    """Each `a.b.c` in `user` that starts at the imported name, and its full dotted path."""
    start = node.path if node.name or node.alias else node.binds
    for part in n.walk(user):
        if (chain := n.dotted(part))[:1] == (node.binds,):
            yield part, ".".join((start, *chain[1:]))


def _name_problem(step: PythonStep, bound: set[str]) -> str | None:
    for name in sorted(step.statement.uses - bound - policy.BUILTINS):
        if name in policy.OTHER_BUILTINS or name in sys.stdlib_module_names:
            return f"it uses `{name}`"
    return None


def _reach_problem(
    step: PythonStep, node: n.Stmt, found: Iterable[tuple[n.Node, Resolution]]
) -> str | None:
    parts = list(n.walk(node))
    attributes = [part for part in parts if isinstance(part, n.Attribute)]
    owners = {id(attribute.owner) for attribute in attributes}
    is_deferred = any(isinstance(part, _DEFERRED) for part in parts)
    for part, resolution in found:
        name = ".".join(n.dotted(part))[:80]
        if resolution.problem not in (None, MISSING):
            return resolution.problem
        if resolution.launches and is_deferred:
            return f"`{name}` evaluates text or starts a process"
        if resolution.is_module and id(part) not in owners:  # Under an alias it can't be followed.
            return f"it passes the module `{name}` around"
    for attribute in attributes:
        is_call = attribute.name in step.statement.calls
        is_watched = step.reported and not is_deferred
        if is_call and policy.LAUNCHERS.fullmatch(attribute.name) and not is_watched:
            return f"it calls `{attribute.name[:40]}`"
    return None
