"""Fits an import to what its module really exports, in the test's module system."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import policy
from bot.investigators.builtin.javascript.probe import Exports, Shape

DEFAULT = ("default",)


@dataclass(frozen=True)
class Usage:
    """What a plan does with one name."""

    keys: frozenset[str]
    is_called: bool
    is_passed_on: bool

    @classmethod
    def of(cls, name: str, nodes: Iterable[n.Stmt]) -> "Usage":
        parts = [part for node in nodes for part in n.walk(node)]
        itself = n.Name(name)
        keys = [str(p.key) for p in parts if isinstance(p, n.Member) and p.owner == itself]
        calls = sum(isinstance(part, n.Call) and part.callee == itself for part in parts)
        return cls(frozenset(keys), calls > 0, parts.count(itself) > len(keys) + calls)

    def misses(self, shape: Shape) -> int:
        return len(self.keys - shape.keys) + (self.is_called and not shape.is_callable)


def fit(node: n.Import, exports: Exports, usage: Usage, is_esm: bool) -> n.Import | None:
    """None if the module has no such export."""
    shapes = {(): exports.whole} | ({DEFAULT: exports.default} if exports.default else {})
    if node.path in ((), DEFAULT):
        # Reporters write `require` for `import` and the other way round, as their bundlers allow.
        usual = DEFAULT if is_esm else ()
        path = min(shapes, key=lambda path: (usage.misses(shapes[path]), path != usual))
        return replace(node, path=path)
    key = node.path[-1]
    paths = ((*path, key) for path, shape in shapes.items() if key in shape.keys)
    return next((replace(node, path=path) for path in paths), None)


def fit_standard(node: n.Import, usage: Usage, is_esm: bool) -> n.Import | None:
    """None if it takes more from one of Node's modules than a plan may."""
    allowed = policy.HARMLESS[node.module.removeprefix("node:")]
    if node.path not in ((), DEFAULT):
        return node if allowed is None or node.path[0] in allowed else None
    if allowed is not None and (usage.is_passed_on or not usage.keys.issubset(allowed)):
        return None
    return replace(node, path=DEFAULT if is_esm else ())
