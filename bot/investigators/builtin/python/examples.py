"""Learns what a free name means from the project's own documentation, tests and source."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection

from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python.source import read_source
from bot.workspace.layout import is_production
from bot.workspace.tree import Tree

_MAX_LINES = 400  # Different lines that are parsed, the most frequent first.
_MAX_MEANINGS = 3
_PROMPT = re.compile(r"\s*(?:>>> )?")


def usual_meanings(tree: Tree, names: Collection[str]) -> dict[str, list[n.Stmt]]:
    """For each name, the imports and assignments that the project uses for it, commonest first."""
    if not names:
        return {}
    anyone = "|".join(names)
    imports = rf"(?:from [\w.]+ )?import .*\b(?:{anyone})\b"
    assignments = rf"(?:\w+, ?)*(?:{anyone})(?:, ?\w+)* = [\w.]+\((?:['\"].*)?\)$"
    found = tree.search(rf"^\s*(?:>>> )?(?:{imports}|{assignments})", regex=True)
    lines = Counter(_PROMPT.sub("", match.text, count=1) for match in found)
    votes: defaultdict[str, Counter[n.Stmt]] = defaultdict(Counter)
    for line, count in lines.most_common(_MAX_LINES):
        for statement in read_source(line, ""):
            for name in statement.defines.intersection(names):
                if statement.node and _stands_alone(statement.node):
                    votes[name][statement.node] += count
    return {name: _commonest_of_each_kind(counts) for name, counts in votes.items()}


def _commonest_of_each_kind(counts: Counter[n.Stmt]) -> list[n.Stmt]:
    ranked = [node for node, _ in counts.most_common()]
    imports = [node for node in ranked if isinstance(node, n.Import)][:_MAX_MEANINGS]
    assignments = [node for node in ranked if isinstance(node, n.Assign)][:_MAX_MEANINGS]
    return [node for node in ranked if node in imports or node in assignments]


def definitions(tree: Tree, names: Collection[str], modules: Collection[str]) -> list[n.Import]:
    """Imports of the project's own classes and functions that have these names."""
    if not names:
        return []
    pattern = rf"^(?:class|def) ({'|'.join(names)})\b"
    found = []
    for match in tree.search(pattern, regex=True):
        parts = match.path.removesuffix(".py").removesuffix("/__init__").split("/")
        start = next((index for index, part in enumerate(parts) if part in modules), None)
        name = re.match(pattern, match.text)
        if name and start is not None and match.path.endswith(".py") and is_production(match.path):
            found.append(n.Import(".".join(parts[start:]), name[1]))
    return sorted(found, key=lambda node: node.module.count("."))


def _stands_alone(node: n.Stmt) -> bool:
    """An import, or a value with no data but its own name: `x = Variable("x")`, `s = Store()`."""
    match node:
        case n.Import(module):
            return not module.startswith(".")
        case n.Assign((n.Name(),), n.Call(_, ())):
            return True
        case n.Assign((target,), n.Call(_, (n.Constant(str(text)),))):
            names = [part.name for part in n.walk(target) if isinstance(part, n.Name)]
            return re.findall(r"\w+", text) == names
    return False
