"""Supplies what a reporter left out, and vets every name against the real object behind it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bot.investigators.builtin.plan import Plan, Step
from bot.investigators.builtin.python import examples, frameworks, policy, variants, vetting
from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python.describe import PythonStatement, binds, describe
from bot.investigators.builtin.python.probe import Probe, Resolution
from bot.investigators.builtin.python.vetting import PythonStep, imports_of
from bot.workspace.bench import Bench

PythonPlan = Plan[n.Stmt]
_MAX_NAMES = 30
_MAX_PLANS = 4
_ALIASES = {"np": "numpy", "pd": "pandas", "dt": "datetime", "t": "typing"}
# In the order in which they are asked for a name that several have.
_EVERYDAY_MODULES = (
    *("typing", "dataclasses", "functools", "collections", "datetime", "decimal", "fractions"),
    *("enum", "io", "copy", "itertools", "abc", "contextlib", "uuid", "pprint", "textwrap"),
)


def repair(plan: PythonPlan, bench: Bench, probe: Probe) -> list[PythonPlan]:
    stars = [node.module for node in imports_of(plan.steps) if node.name == "*"]
    steps = vetting.without_shadows([s for s in plan.steps if "*" not in s.statement.defines])
    if any(variants.makes_request(step.statement.calls) for step in steps):
        steps = [_without_hosts(step) for step in steps]
    free = _free_names(steps, with_builtins=bool(stars))
    meanings = _meanings(free, stars, bench)
    # A value from the project's examples needs imports of its own.
    built = [
        describe(m) for options in meanings.values() for m in options if isinstance(m, n.Assign)
    ]
    further = {name for statement in built for name in statement.uses} - policy.BUILTINS
    for name, options in _meanings(sorted(further - set(meanings)), stars, bench).items():
        meanings[name] = [option for option in options if isinstance(option, n.Import)]
    offered = [m for options in meanings.values() for m in options if isinstance(m, n.Import)]
    nodes = [s.node for s in (*(step.statement for step in steps), *built) if s.node]
    paths = {path for i in (*imports_of(steps), *offered) for path in vetting.paths(i, nodes)}
    resolved = probe.resolve(paths, frameworks.preludes(imports_of(steps), bench.project))
    usable = {
        name: _best_first([m for m in options if _is_usable(m, meanings, resolved)], name, nodes)
        for name, options in meanings.items()
    }
    # The shorter a name, the more things it can mean.
    doubtful = sorted((name for name in free if usable[name][1:]), key=len)
    plans = []
    for second in [None, *doubtful][:_MAX_PLANS]:
        chosen = {name: m[name == second] for name, m in usable.items() if m}
        whole = [*_supplied(steps, free, chosen, stars), *steps]
        vetted = frameworks.set_up(list(vetting.vetted(whole, resolved)), bench.project)
        missing = frozenset(free) - set(chosen) - policy.BUILTINS
        plans.append(Plan(tuple(vetted), used_files(plan.files, vetted), missing))
    return plans


def used_files(files: Mapping[str, str], steps: Iterable[PythonStep]) -> dict[str, str]:
    nodes = (step.statement.node for step in steps if step.statement.node)
    texts = {text.removeprefix("./") for node in nodes for text in n.strings(node)}
    return {path: text for path, text in files.items() if path in texts}


def _without_hosts(step: PythonStep) -> PythonStep:
    node = step.statement.node
    if node is None or (harmless := variants.without_hosts(node)) == node:
        return step
    return replace(step, statement=describe(harmless, step.statement), altered=True)


def _free_names(steps: Sequence[PythonStep], with_builtins: bool) -> list[str]:
    """Names that are used before anything defines them. A definition may come late."""
    bound = {n for s in steps if s.statement.kind == "definition" for n in s.statement.defines}
    free: dict[str, None] = {}
    for step in steps:
        bound |= binds(step.statement)
        free |= dict.fromkeys(sorted(step.statement.uses - bound))
    everywhere = {name for s in steps if not s.inline for name in binds(s.statement)}
    in_bodies_only = everywhere - {
        name for s in steps if s.statement.kind != "definition" for name in s.statement.uses
    }
    wanted = (name for name in free if name.isascii() and name not in in_bodies_only)
    return [name for name in wanted if with_builtins or name not in policy.BUILTINS][:_MAX_NAMES]


def _meanings(names: Sequence[str], stars: Sequence[str], bench: Bench) -> dict[str, list[n.Stmt]]:
    """All that each name might mean, likeliest first. Most of it will turn out not to exist."""
    modules = bench.project.modules
    unknown = [name for name in names if name not in policy.BUILTINS | policy.OTHER_BUILTINS]
    usual = examples.usual_meanings(bench.tree, unknown)
    defined = examples.definitions(bench.tree, unknown, modules)
    meanings: dict[str, list[n.Stmt]] = {}
    for name in names:
        options: list[n.Stmt] = [n.Import(module, name) for module in reversed(stars)]
        if name in unknown:
            options += [n.Import(name)] if name in modules else []
            options += [n.Import(module, name) for module in modules[:3]]
            options += usual.get(name, [])
            options += [node for node in defined if node.name == name][:2]
            options += [n.Import(name)]
            options += [n.Import(module, name) for module in _EVERYDAY_MODULES]
            options += [n.Import(_ALIASES[name], alias=name)] if name in _ALIASES else []
        meanings[name] = list(dict.fromkeys(options))
    return meanings


def _is_usable(
    meaning: n.Stmt, meanings: Mapping[str, list[n.Stmt]], resolved: Mapping[str, Resolution]
) -> bool:
    if isinstance(meaning, n.Import):
        return resolved[meaning.path].problem is None
    return all(
        any(
            isinstance(m, n.Import) and not resolved[m.path].problem for m in meanings.get(name, ())
        )
        for name in describe(meaning).uses - policy.BUILTINS
    )


def _best_first(options: list[n.Stmt], name: str, users: Iterable[n.Stmt]) -> list[n.Stmt]:
    """Examples use a letter such as `f` for many things. Whether it is called tells them apart."""
    if len(name) > 1 or name.isupper():
        return options
    calls = (part for user in users for part in n.walk(user) if isinstance(part, n.Call))
    is_called = any(call.callee == n.Name(name) for call in calls)

    def rank(option: n.Stmt) -> tuple[bool, int]:
        depth = option.module.count(".") if isinstance(option, n.Import) else 0
        return isinstance(option, n.Import) == is_called, depth

    return sorted(options, key=rank)


def _supplied(
    steps: Sequence[PythonStep],
    free: Sequence[str],
    chosen: Mapping[str, n.Stmt],
    stars: Sequence[str],
) -> list[PythonStep]:
    wanted = [describe(chosen[name]) for name in free if name in chosen]
    further = [describe(chosen[name]) for s in wanted for name in sorted(s.uses) if name in chosen]
    statements = sorted(dict.fromkeys(further + wanted), key=lambda s: s.kind != "import")

    def step(statement: PythonStatement) -> PythonStep:
        # Spelling out the reporter's `import *` is no guess.
        is_quoted = isinstance(statement.node, n.Import) and statement.node.module in stars
        return Step(statement, block=steps[0].block if is_quoted else None)

    return [step(statement) for statement in statements]
