"""Learns what a free name means from the project's own documentation and tests."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript.home import Home
from bot.investigators.builtin.javascript.source import read_source
from bot.workspace.layout import is_test

_MAX_LINES = 200
_MAX_LENGTH = 300
_MAX_MEANINGS = 3
_DOCUMENT = re.compile(r"\.mdx?$|(?:^|/)examples?/", re.IGNORECASE)


def usual_meanings(home: Home, names: Collection[str]) -> dict[str, list[n.Stmt]]:
    """For each name, the imports and bare instances that stand for it, commonest first."""
    if not names:
        return {}
    anyone = "|".join(map(re.escape, sorted(names)))
    pattern = rf"^\s*(?:import|const|let|var)\b[^=]*(?<![\w$])(?:{anyone})(?![\w$])"
    found = [
        match
        for match in home.bench.tree.search(pattern, regex=True)
        if len(match.text) <= _MAX_LENGTH and (_DOCUMENT.search(match.path) or is_test(match.path))
        if home.package.holds(match.path) or "/" not in match.path
    ]
    votes: defaultdict[str, Counter[n.Stmt]] = defaultdict(Counter)
    for match in sorted(found, key=lambda match: is_test(match.path))[:_MAX_LINES]:
        for statement in read_source(match.text, ""):
            match statement.node:
                case n.Import(name, specifier) as node if name in names:
                    if module := home.locate(specifier, match.path):
                        votes[name][replace(node, module=module)] += 1
                case n.Declare(_, n.Name(name), n.Call(callee, ()) as value) if name in names:
                    if n.dotted(callee) and name not in n.dotted(callee)[:1]:
                        votes[name][n.Declare("const", n.Name(name), value)] += 1
    return {k: [node for node, _ in v.most_common(_MAX_MEANINGS)] for k, v in votes.items()}
