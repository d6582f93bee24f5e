"""All that a Python plan can hold. A test is written from these, and never from quoted text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from types import EllipsisType
from typing import Any, Literal, TypeVar


@dataclass(frozen=True)
class Node:
    pass


class Expr(Node):
    pass


class Stmt(Node):
    pass


@dataclass(frozen=True)
class Constant(Expr):
    value: str | bytes | bool | int | float | complex | EllipsisType | None


@dataclass(frozen=True)
class Name(Expr):
    name: str


@dataclass(frozen=True)
class Attribute(Expr):
    owner: Expr
    name: str


@dataclass(frozen=True)
class Labelled(Expr):
    """An argument, a parameter or an entry with something in front: `key=`, `*` or `**`."""

    label: str
    value: Expr


@dataclass(frozen=True)
class Pair(Expr):
    key: Expr
    value: Expr


@dataclass(frozen=True)
class Call(Expr):
    callee: Expr
    arguments: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Unary(Expr):
    operator: str
    operand: Expr


@dataclass(frozen=True)
class Operation(Expr):
    """Operands with an operator between each two. Only a comparison has more than one."""

    operands: tuple[Expr, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True)
class Conditional(Expr):
    then: Expr
    test: Expr
    otherwise: Expr


@dataclass(frozen=True)
class Item(Expr):
    owner: Expr
    index: Expr


@dataclass(frozen=True)
class Slice(Expr):
    parts: tuple[Expr | None, ...]


Brackets = Literal["()", "[]", "{}"]


@dataclass(frozen=True)
class Collection(Expr):
    brackets: Brackets
    items: tuple[Expr, ...]


@dataclass(frozen=True)
class Clause(Node):
    target: Expr
    source: Expr
    conditions: tuple[Expr, ...]


@dataclass(frozen=True)
class Comprehension(Expr):
    brackets: Brackets
    element: Expr
    clauses: tuple[Clause, ...]


@dataclass(frozen=True)
class Field(Node):
    value: Expr
    conversion: str = ""
    specification: str = ""


@dataclass(frozen=True)
class Format(Expr):
    parts: tuple[str | Field, ...]


@dataclass(frozen=True)
class Parameter(Node):
    name: str  # With its stars. Or just `*` or `/`.
    annotation: Expr | None = None
    default: Expr | None = None


@dataclass(frozen=True)
class Lambda(Expr):
    parameters: tuple[Parameter, ...]
    body: Expr


@dataclass(frozen=True)
class Import(Stmt):
    module: str
    name: str | None = None
    alias: str | None = None

    @property
    def path(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module

    @property
    def binds(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]


@dataclass(frozen=True)
class Assign(Stmt):
    targets: tuple[Expr, ...]
    value: Expr | None
    operator: str = "="
    annotation: Expr | None = None


@dataclass(frozen=True)
class Evaluate(Stmt):
    value: Expr


@dataclass(frozen=True)
class Keyword(Stmt):
    word: Literal["assert", "return", "raise", "del", "pass", "break", "continue"]
    value: Expr | None = None
    message: Expr | None = None  # Of an assertion.


@dataclass(frozen=True)
class Function(Stmt):
    name: str
    parameters: tuple[Parameter, ...]
    body: tuple[Stmt, ...]
    decorators: tuple[Expr, ...] = ()
    returns: Expr | None = None
    is_async: bool = False


@dataclass(frozen=True)
class Class(Stmt):
    name: str
    bases: tuple[Expr, ...]
    body: tuple[Stmt, ...]
    decorators: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class If(Stmt):
    test: Expr
    body: tuple[Stmt, ...]
    otherwise: tuple[Stmt, ...]


@dataclass(frozen=True)
class For(Stmt):
    target: Expr
    source: Expr
    body: tuple[Stmt, ...]


@dataclass(frozen=True)
class With(Stmt):
    manager: Expr
    target: Expr | None
    body: tuple[Stmt, ...]


@dataclass(frozen=True)
class Prelude(Stmt):
    """A framework's set-up, in Verdict's own words. Quoted code never becomes one."""

    source: str


T = TypeVar("T", bound=Node)


def children(node: Node) -> Iterator[Node]:
    for field in fields(node):
        value = getattr(node, field.name)
        for child in value if isinstance(value, tuple) else (value,):
            if isinstance(child, Node):
                yield child


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, outermost first."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += reversed(list(children(current)))


def rewrite(node: T, change: Callable[[Node], Node | None]) -> T:
    """A copy in which each node that `change` has an answer for is replaced by that answer."""

    def visit(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(visit, value))
        if not isinstance(value, Node):
            return value
        return change(value) or replace(
            value, **{field.name: visit(getattr(value, field.name)) for field in fields(value)}
        )

    rewritten: T = visit(node)
    return rewritten


def swap(node: T, old: Node, new: Node) -> T:
    return rewrite(node, lambda current: new if current is old else None)


def dotted(node: Node) -> tuple[str, ...]:
    """The parts of `a.b.c`. Empty for anything that does not start with a name."""
    match node:
        case Name(name):
            return (name,)
        case Attribute(owner, name) if start := dotted(owner):
            return (*start, name)
    return ()


def strings(node: Node) -> Iterator[str]:
    for part in walk(node):
        match part:
            case Constant(str(text)):
                yield text
            case Constant(bytes(data)):
                yield data.decode("latin-1")
            case Format(parts):
                yield from (text for text in parts if isinstance(text, str))
