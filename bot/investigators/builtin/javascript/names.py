"""What the free names of quoted JavaScript may stand for, and which imports a plan may keep."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from bot.investigators.builtin.javascript import policy
from bot.investigators.builtin.javascript.describe import importing
from bot.investigators.builtin.javascript.home import Home
from bot.investigators.builtin.javascript.imports import DEFAULT, NameUse, fit, fit_standard
from bot.investigators.builtin.javascript.printer import variable_for
from bot.investigators.builtin.javascript.probe import NodeProbe
from bot.investigators.builtin.javascript.source import read_source
from bot.investigators.builtin.language import Meanings
from bot.investigators.builtin.plan import Step
from bot.investigators.builtin.repairs import usual_meanings
from bot.investigators.builtin.statement import Import, PlanStatement
from bot.workspace.layout import is_test
from bot.workspace.tree import Match

_STANDARD = ("assert", "util", "path")
_MAX_LINE = 300
_DOCUMENT = re.compile(r"\.mdx?$|(?:^|/)examples?/", re.IGNORECASE)
_Usual = Mapping[str, list[PlanStatement]]


class NameFinder:
    def __init__(self, steps: Sequence[Step], probe: NodeProbe) -> None:
        self._steps = steps
        self._users = [step.statement for step in steps]
        self._probe = probe
        self._home = probe.home

    def meanings(self, names: Sequence[str]) -> Meanings:
        usual = _from_examples(self._home, set(names) - set(_STANDARD))
        made = [one for found in usual.values() for one in found if not one.imported]
        self._users += made
        usual |= _from_examples(self._home, {n for one in made for n in one.uses} - set(names))
        # One look at all the modules, since each look starts a sandbox.
        quoted = (self._home.locate(one.imported.module) for one in self._users if one.imported)
        known = (one.imported.module for found in usual.values() for one in found if one.imported)
        modules = filter(None, [self._home.main, *quoted, *known])
        self._probe.survey(module for module in modules if not module.startswith("node:"))
        return {name: list(dict.fromkeys(self._ways(name, usual))) for name in names}

    def vetted(self) -> Iterator[Step]:
        """Leave out each import that is not allowed, and each step that then lacks a name."""
        steps = [replace(s, statement=self._located(s)) for s in self._steps]
        later = {name for s in steps if not s.statement.omission for name in s.statement.binds}
        known: set[str] = set()
        for step in steps:
            statement = step.statement
            unknown = statement.uses - (later if statement.kind == "definition" else known)
            if unknown and not statement.omission:
                statement = statement.left_out(f"it needs `{min(unknown)}`, which is not defined")
            is_lost = statement.omission and not statement.imported
            known -= statement.changes if is_lost else set()
            known |= set() if statement.omission else statement.binds
            yield replace(step, statement=statement)

    def _located(self, step: Step) -> PlanStatement:
        node = step.statement.imported
        if node is None or step.block is None:
            return step.statement
        module = self._home.locate(node.module)
        if module and (fitted := self._fitted(replace(node, module=module))):
            return importing(fitted)
        shown = re.sub(r"[^\w@./:-]", "", node.module)[:60]
        if module:
            return step.statement.left_out(f"`{node.binds}` could not be imported from `{shown}`")
        return step.statement.left_out(f"`{shown}` is not a module that a test may use")

    def _ways(self, name: str, usual: _Usual) -> Iterator[tuple[Step, ...]]:
        yield from ((step,) for step in self._imports(name, usual))
        for made in (one for one in usual.get(name, ()) if not one.imported):
            needs = [next(self._imports(used, usual), None) for used in made.uses]
            if needs and all(needs):
                yield (*filter(None, needs), Step(made))

    def _imports(self, name: str, usual: _Usual) -> Iterator[Step]:
        guesses = [one.imported for one in usual.get(name, ()) if one.imported]
        if main := self._home.main:
            # The package's own surface outlasts the inner files that its tests import.
            is_inner = not any(guess.module == main for guess in guesses)
            guesses.insert(0 if is_inner else len(guesses), Import(name, main, (name,)))
            if self._is_whole_package(name, main):
                guesses.append(Import(name, main, DEFAULT))
        if name in _STANDARD:
            guesses.insert(0, Import(name, f"node:{name}"))
        if policy.is_plain_key(name) and name not in ("this", "super"):
            yield from (Step(importing(node)) for node in map(self._fitted, guesses) if node)

    def _is_whole_package(self, name: str, main: str) -> bool:
        """It is named after the package, or all that is asked of it is what the package exports."""
        if name.lower() == variable_for(self._home.package.name).lower():
            return True
        use, exports = NameUse.of(name, self._users), self._probe.survey([main])[main]
        if not (exports and use.keys) or use.is_called or use.is_passed_on:
            return False
        return any(use.keys <= shape.functions for shape in exports.shapes.values())

    def _fitted(self, node: Import) -> Import | None:
        use = NameUse.of(node.binds, self._users)
        if node.module.startswith("node:"):
            return fit_standard(node, use, self._home.is_esm)
        exports = self._probe.survey([node.module])[node.module]
        return fit(node, exports, use, self._home.is_esm) if exports else None


def _from_examples(home: Home, names: Collection[str]) -> dict[str, list[PlanStatement]]:
    def read(match: Match) -> Iterator[PlanStatement]:
        for statement in read_source(match.text, ""):
            if (node := statement.imported) is None:
                yield statement
            elif module := home.locate(node.module, match.path):
                yield importing(replace(node, module=module))

    anyone = "|".join(map(re.escape, sorted(names)))
    pattern = rf"^\s*(?:import|const|let|var)\b[^=]*(?<![\w$])(?:{anyone})(?![\w$])"
    lines = (
        match
        for match in (home.bench.tree.search(pattern, regex=True) if names else [])
        if len(match.text) <= _MAX_LINE and (_DOCUMENT.search(match.path) or is_test(match.path))
        if home.package.holds(match.path) or "/" not in match.path
    )
    return usual_meanings(lines, names, read)
