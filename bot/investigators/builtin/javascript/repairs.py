"""Supplies what a report leaves out, and leaves out what a plan may not name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import policy
from bot.investigators.builtin.javascript.describe import JsPlan, JsStep, declared, describe
from bot.investigators.builtin.javascript.examples import usual_meanings
from bot.investigators.builtin.javascript.imports import DEFAULT, Usage, fit, fit_standard
from bot.investigators.builtin.javascript.probe import Probe
from bot.investigators.builtin.javascript.statements import variable_for
from bot.investigators.builtin.javascript.tidying import tidied
from bot.investigators.builtin.plan import Step

_MAX_NAMES = 30
_MAX_PLANS = 3
_STANDARD = ("assert", "util", "path")


def repair(plan: JsPlan, probe: Probe) -> list[JsPlan]:
    steps = tidied(plan.steps, plan.files)
    names = _Names(steps, probe)
    free = free_names(steps)[:_MAX_NAMES]
    meanings = names.meanings(free)
    steps = [names.vetted(step) for step in steps]
    missing = frozenset(name for name in free_names(steps) if not meanings.get(name))
    plans = []
    for rank in range(_MAX_PLANS):
        chosen = (options[min(rank, len(options) - 1)] for options in meanings.values() if options)
        added = dict.fromkeys(node for nodes in chosen for node in nodes)
        whole = _closed([*(Step(describe(node)) for node in added), *steps])
        plans.append(replace(plan, steps=tuple(whole), missing=missing))
    return [plan for index, plan in enumerate(plans) if plan not in plans[:index]]


def free_names(steps: Sequence[JsStep]) -> list[str]:
    """Those that the quoted code uses and does not declare."""
    known = {name for step in steps if not step.statement.node for name in step.statement.defines}
    known |= declared(step.statement.node for step in steps if step.statement.node)
    used = (name for step in steps for name in sorted(step.statement.uses))
    return [name for name in dict.fromkeys(used) if name not in known]


class _Names:
    def __init__(self, steps: Sequence[JsStep], probe: Probe) -> None:
        self._nodes = [step.statement.node for step in steps if step.statement.node]
        self._probe = probe
        self._home = probe.home

    def meanings(self, names: Sequence[str]) -> dict[str, list[tuple[n.Stmt, ...]]]:
        """For each name, the ways in which statements could supply it, best first."""
        usual = usual_meanings(self._home, [name for name in names if name not in _STANDARD])
        made = [node for nodes in usual.values() for node in nodes if isinstance(node, n.Declare)]
        self._nodes += made
        makers = {name for node in made for name in describe(node).uses}
        usual |= usual_meanings(self._home, makers - set(names))
        # One look at all the modules, since each look starts a sandbox.
        quoted = (self._home.locate(x.module) for x in self._nodes if isinstance(x, n.Import))
        known = (x.module for nodes in usual.values() for x in nodes if isinstance(x, n.Import))
        modules = [self._home.main, *quoted, *known] if self._nodes else []
        self._probe.survey(m for m in modules if m and not m.startswith("node:"))
        return {name: list(dict.fromkeys(self._ways(name, usual))) for name in names}

    def vetted(self, step: JsStep) -> JsStep:
        node = step.statement.node
        if not isinstance(node, n.Import):
            return step
        module = self._home.locate(node.module)
        if module and (fitted := self._fitted(replace(node, module=module))):
            return replace(step, statement=describe(fitted, step.statement))
        shown = re.sub(r"[^\w@./:-]", "", node.module)[:60]
        reason = f"`{shown}` is not a module that a test may use"
        if module:
            reason = f"`{node.binds}` could not be imported from `{shown}`"
        return replace(step, statement=step.statement.left_out(reason))

    def _ways(self, name: str, usual: Mapping[str, list[n.Stmt]]) -> Iterator[tuple[n.Stmt, ...]]:
        yield from ((node,) for node in self._imports(name, usual))
        for node in usual.get(name, ()):
            if isinstance(node, n.Declare):
                needs = [next(self._imports(used, usual), None) for used in describe(node).uses]
                if needs and all(needs):
                    yield (*filter(None, needs), node)

    def _imports(self, name: str, usual: Mapping[str, list[n.Stmt]]) -> Iterator[n.Import]:
        main = self._home.main
        guesses = [node for node in usual.get(name, ()) if isinstance(node, n.Import)]
        if main:
            # The package's own surface outlasts the inner files that its tests import.
            is_inner = not any(guess.module == main for guess in guesses)
            guesses.insert(0 if is_inner else len(guesses), n.Import(name, main, (name,)))
            if self._is_whole_package(name, main):
                guesses.append(n.Import(name, main, DEFAULT))
        if name in _STANDARD:
            guesses.insert(0, n.Import(name, f"node:{name}"))
        if name not in policy.FORBIDDEN_NAMES and name not in ("this", "super"):
            yield from filter(None, map(self._fitted, guesses))

    def _is_whole_package(self, name: str, main: str) -> bool:
        """It is named after the package, or all that is asked of it is what the package exports."""
        if name.lower() == variable_for(self._home.package.name).lower():
            return True
        usage, exports = Usage.of(name, self._nodes), self._probe.survey([main])[main]
        shapes = filter(None, (exports.whole, exports.default) if exports else ())
        is_namespace = usage.keys and not (usage.is_called or usage.is_passed_on)
        return bool(is_namespace) and any(usage.keys <= shape.functions for shape in shapes)

    def _fitted(self, node: n.Import) -> n.Import | None:
        usage = Usage.of(node.binds, self._nodes)
        if node.module.startswith("node:"):
            return fit_standard(node, usage, self._home.is_esm)
        exports = self._probe.survey([node.module])[node.module]
        return fit(node, exports, usage, self._home.is_esm) if exports else None


def _closed(steps: Sequence[JsStep]) -> Iterator[JsStep]:
    """Leave out each step that uses a name which nothing before it supplies."""
    later = declared(step.statement.node for step in steps if step.statement.node)
    known: set[str] = set()
    for step in steps:
        statement = step.statement
        unknown = statement.uses - (later if statement.kind == "definition" else known)
        if statement.node and unknown:
            statement = statement.left_out(f"it needs `{min(unknown)}`, which is not defined")
        known = known | declared([statement.node]) if statement.node else known - statement.defines
        yield replace(step, statement=statement)
