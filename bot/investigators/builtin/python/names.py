"""What the free names of quoted Python may stand for."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.investigators.builtin.language import Meanings
from bot.investigators.builtin.plan import Step
from bot.investigators.builtin.python import policy, vetting
from bot.investigators.builtin.python.describe import describe, importing
from bot.investigators.builtin.python.probe import PythonProbe
from bot.investigators.builtin.python.source import read_source
from bot.investigators.builtin.repairs import usual_meanings
from bot.investigators.builtin.statement import Import, PlanStatement
from bot.workspace.bench import Bench
from bot.workspace.layout import is_production

_ALIASES = {"np": "numpy", "pd": "pandas", "dt": "datetime", "t": "typing"}
# In the order in which they are asked for a name that several have.
_EVERYDAY_MODULES = (
    *("typing", "dataclasses", "functools", "collections", "datetime", "decimal", "fractions"),
    *("enum", "io", "copy", "itertools", "abc", "contextlib", "uuid", "pprint", "textwrap"),
)


def meanings(names: Sequence[str], steps: Sequence[Step], probe: PythonProbe) -> Meanings:
    imports = [node for step in steps if (node := step.statement.imported)]
    stars = [node.module for node in imports if node.binds == "*"]
    options = _options([n for n in names if stars or n not in policy.BUILTINS], stars, probe.bench)
    # A value from the project's examples needs imports of its own.
    built = [one for found in options.values() for one in found if not one.imported]
    further = {name for statement in built for name in statement.uses} - policy.BUILTINS
    everything = _options(sorted(further - set(options)), stars, probe.bench) | options
    offered = [node for found in everything.values() for one in found if (node := one.imported)]
    users = [*(step.statement for step in steps), *built]
    probe.resolve(vetting.paths([*imports, *offered], users), imports)

    def exists(one: PlanStatement) -> bool:
        return bool(one.imported) and not probe.resolution(vetting.path_of(one.imported)).problem

    def ways(name: str) -> Iterator[tuple[Step, ...]]:
        for one in options[name]:
            needs = [next(filter(exists, everything[n]), None) for n in one.uses - policy.BUILTINS]
            if exists(one) or (not one.imported and all(needs)):
                # Spelling out the reporter's `import *` is no guess.
                is_quoted = one.imported and one.imported.module in stars
                block = steps[0].block if is_quoted else None
                yield (*(Step(need) for need in needs if need), Step(one, block))

    found = {name: list(ways(name)) for name in options}
    known = policy.BUILTINS | policy.OTHER_BUILTINS | policy.STANDARD_MODULES
    return {name: some for name, some in found.items() if some or name not in known}


def without_shadows(steps: Sequence[Step]) -> list[Step]:
    """Rename a variable such as `eval`: without its assignment, it would be the real thing."""
    names: set[str] = set()
    for statement in (step.statement for step in steps):
        is_standard = statement.imported and statement.imported.module in statement.binds
        names |= statement.binds & (set() if is_standard else policy.RESERVED)
        names |= statement.binds & (set() if statement.imported else policy.OTHER_BUILTINS)

    def renamed(statement: PlanStatement) -> PlanStatement:
        if statement.omission or not names & (statement.uses | statement.changes):
            return statement
        if node := statement.imported:
            return importing(replace(node, binds=f"{node.binds}_"))
        [tree] = ast.parse(statement.text).body
        for part in ast.walk(tree):
            for field in ("id", "name") if part is tree else ("id",):
                if getattr(part, field, None) in names:
                    setattr(part, field, f"{getattr(part, field)}_")
            if isinstance(part, ast.arg) and part.arg in names:
                part.arg += "_"
        return describe(tree).in_place_of(statement)

    return [replace(step, statement=renamed(step.statement)) for step in steps]


def _options(
    names: Sequence[str], stars: Sequence[str], bench: Bench
) -> dict[str, list[PlanStatement]]:
    """All that each name might mean, likeliest first. Most of it will turn out not to exist."""
    modules = bench.project.modules
    unknown = [name for name in names if name not in policy.BUILTINS | policy.OTHER_BUILTINS]
    usual, defined = _from_examples(unknown, bench), list(_definitions(unknown, bench))
    options = {}
    for name in names:
        first = [Import(name, module, (name,)) for module in reversed(stars)]
        last: list[Import] = []
        if name in unknown:
            first += [Import(name, name)] * (name in modules)
            first += [Import(name, module, (name,)) for module in modules[:3]]
            last += sorted((n for n in defined if n.binds == name), key=lambda n: len(n.module))[:2]
            last += [Import(name, name), Import(name, _ALIASES.get(name, name))]
            last += [Import(name, module, (name,)) for module in _EVERYDAY_MODULES]
        found = [*map(importing, first), *usual.get(name, ()), *map(importing, last)]
        options[name] = list(dict.fromkeys(found))
    return options


def _from_examples(names: Sequence[str], bench: Bench) -> dict[str, list[PlanStatement]]:
    anyone = "|".join(names)
    imports = rf"(?:from \w[\w.]* )?import .*\b(?:{anyone})\b"
    assignments = rf"(?:\w+, ?)*(?:{anyone})(?:, ?\w+)* = [\w.]+\((?:['\"].*)?\)$"
    pattern = rf"^\s*(?:>>> )?(?:{imports}|{assignments})"
    lines = bench.tree.search(pattern, regex=True) if names else []
    return usual_meanings(lines, names, lambda m: read_source(m.text.replace(">>> ", "", 1), ""))


def _definitions(names: Sequence[str], bench: Bench) -> Iterator[Import]:
    """Imports of the project's own classes and functions that have these names."""
    pattern = rf"^(?:class|def) ({'|'.join(names)})\b"
    for match in bench.tree.search(pattern, regex=True) if names else []:
        parts = match.path.removesuffix(".py").removesuffix("/__init__").split("/")
        start = next((i for i, part in enumerate(parts) if part in bench.project.modules), None)
        name = re.match(pattern, match.text)
        if name and start is not None and match.path.endswith(".py") and is_production(match.path):
            yield Import(name[1], ".".join(parts[start:]), (name[1],))
