"""Reads each way to import as the same kind of node, and fits it to what its module exports."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bot.investigators.builtin.javascript import policy
from bot.investigators.builtin.javascript import syntax as s
from bot.investigators.builtin.javascript.printer import name, readable
from bot.investigators.builtin.javascript.syntax import Syntax
from bot.investigators.builtin.statement import Import, OutsidePlanError, PlanStatement

DEFAULT = ("default",)


@dataclass(frozen=True)
class Shape:
    """What a module, or its default export, has to offer."""

    keys: frozenset[str] = frozenset()
    functions: frozenset[str] = frozenset()
    is_callable: bool = False


@dataclass(frozen=True)
class Exports:
    whole: Shape
    default: Shape | None = None

    @property
    def shapes(self) -> dict[tuple[str, ...], Shape]:
        return {(): self.whole} | ({DEFAULT: self.default} if self.default else {})


@dataclass(frozen=True)
class NameUse:
    """What a plan does with one name."""

    keys: frozenset[str]
    is_called: bool
    is_passed_on: bool

    @classmethod
    def of(cls, variable: str, statements: Iterable[PlanStatement]) -> "NameUse":
        pattern = re.compile(rf"{re.escape(variable)}(?![\w$])(?:\??\.([\w$]+)|(\())?")
        users = [one for one in statements if variable in one.uses]
        starts = ((one.text, p.start) for one in users for p in one.parts if p.kind == "name")
        found = [match for text, start in starts if (match := pattern.match(text, start))]
        # As a shorthand property, it is no part of its own.
        is_short = any(re.search(rf"[{{,] {re.escape(variable)}[, ]", one.text) for one in users)
        return cls(
            frozenset(match[1] for match in found if match[1]),
            any(match[2] for match in found),
            is_short or any(match.lastindex is None for match in found),
        )

    def misses(self, shape: Shape) -> int:
        return len(self.keys - shape.keys) + (self.is_called and not shape.is_callable)


def imports_in(syntax: Syntax) -> Iterator[Import]:
    clause = s.parts(syntax)[0]
    if s.has_token(syntax, "type"):
        return
    if clause.type == "import_require_clause":
        yield Import(name(s.parts(clause)[0]), s.string(s.field(clause, "source")))
        return
    if clause.type != "import_clause":
        raise OutsidePlanError("it imports a module only for its effects")
    module = s.string(s.field(syntax, "source"))
    for part in s.parts(clause):
        if part.type == "identifier":
            yield Import(name(part), module, DEFAULT)
        elif part.type == "namespace_import":
            yield Import(name(s.parts(part)[0]), module)
        else:
            for item in (item for item in s.parts(part) if not s.has_token(item, "type")):
                taken = s.field(item, "name")
                alias = item.child_by_field_name("alias") or taken
                yield Import(name(alias), module, (readable(name(taken)),))


def required_by(target: Syntax, value: Syntax | None) -> list[Import]:
    """An assignment as imports, if all that it does is take things from `require`."""
    path: tuple[str, ...] = ()
    if value and value.type == "member_expression":
        value, path = s.field(value, "object"), (s.text_of(s.field(value, "property")),)
    match s.call_of(value) if value else None:
        case callee, [given] if s.text_of(callee) == "require" and given.type == "string":
            module = s.string(given)
        case _:
            return []
    if target.type == "identifier":
        return [Import(name(target), module, tuple(map(_key, path)))]
    entries = s.parts(target) if target.type == "object_pattern" and not path else []
    pairs = [re.fullmatch(r"([\w$]+)(?:\s*:\s*[\w$]+)?", s.text_of(entry)) for entry in entries]
    return [
        Import(name(entry.child_by_field_name("value") or entry), module, (_key(pair[1]),))
        for entry, pair in zip(entries, pairs, strict=True)
        if pair and all(pairs)
    ]


def fit(node: Import, exports: Exports, use: NameUse, is_esm: bool) -> Import | None:
    """None if the module has no such export."""
    shapes = exports.shapes
    if node.path in ((), DEFAULT):
        # Reporters write `require` for `import` and the other way round, as their bundlers allow.
        usual = DEFAULT if is_esm else ()
        path = min(shapes, key=lambda path: (use.misses(shapes[path]), path != usual))
        return replace(node, path=path)
    key = node.path[-1]
    paths = ((*path, key) for path, shape in shapes.items() if key in shape.keys)
    return next((replace(node, path=path) for path in paths), None)


def fit_standard(node: Import, use: NameUse, is_esm: bool) -> Import | None:
    """None if it takes more from one of Node's modules than a plan may."""
    allowed = policy.HARMLESS[node.module.removeprefix("node:")]
    if node.path not in ((), DEFAULT):
        return node if allowed is None or node.path[0] in allowed else None
    if allowed is not None and (use.is_passed_on or not use.keys.issubset(allowed)):
        return None
    return replace(node, path=DEFAULT if is_esm else ())


def _key(text: str) -> str:
    if not policy.IDENTIFIER.fullmatch(text):
        raise OutsidePlanError("it has a name that is not plain")
    return readable(text)
