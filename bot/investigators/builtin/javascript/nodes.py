"""All that a JavaScript plan can hold. Tests are written from these, never from quoted text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeVar


@dataclass(frozen=True)
class Node:
    pass


@dataclass(frozen=True)
class Expr(Node):
    """Patterns are expressions too: `[a, b = 1]` has the same shape on either side of `=`."""


@dataclass(frozen=True)
class Stmt(Node):
    pass


Body = tuple[Stmt, ...]


@dataclass(frozen=True)
class Name(Expr):
    name: str


@dataclass(frozen=True)
class Constant(Expr):
    value: str | bool | int | float | None


@dataclass(frozen=True)
class BigInt(Expr):
    value: int


@dataclass(frozen=True)
class Regex(Expr):
    pattern: str
    flags: str


@dataclass(frozen=True)
class Template(Expr):
    parts: tuple[str | Expr, ...]
    tag: Expr | None = None


@dataclass(frozen=True)
class Array(Expr):
    items: tuple[Expr, ...]


@dataclass(frozen=True)
class Spread(Expr):
    value: Expr


@dataclass(frozen=True)
class Function(Expr):
    parameters: tuple[Expr, ...]
    body: Body | Expr
    is_async: bool = False
    is_arrow: bool = True


@dataclass(frozen=True)
class Property(Node):
    """An entry of an object, or a field of a class."""

    key: str | Expr
    value: Expr
    is_static: bool = False


@dataclass(frozen=True)
class Method(Node):
    key: str | Expr
    function: Function
    modifiers: tuple[str, ...] = ()  # Of "static", "get" and "set".


@dataclass(frozen=True)
class Object(Expr):
    entries: tuple[Property | Method | Spread, ...]


@dataclass(frozen=True)
class Class(Expr):
    base: Expr | None
    members: tuple[Property | Method, ...]


@dataclass(frozen=True)
class Member(Expr):
    """The key is never computed, so every property that a plan reads is known beforehand."""

    owner: Expr
    key: str | int
    is_optional: bool = False


@dataclass(frozen=True)
class Call(Expr):
    callee: Expr
    arguments: tuple[Expr, ...] = ()
    form: Literal["plain", "optional", "new"] = "plain"


@dataclass(frozen=True)
class Unary(Expr):
    operator: str
    operand: Expr
    is_postfix: bool = False


@dataclass(frozen=True)
class Binary(Expr):
    """Assignments and default values too."""

    left: Expr
    operator: str
    right: Expr


@dataclass(frozen=True)
class Conditional(Expr):
    test: Expr
    then: Expr
    otherwise: Expr


@dataclass(frozen=True)
class Import(Stmt):
    binds: str
    module: str  # Once repaired, a file of the repository is "./" and its path from the root.
    path: tuple[str, ...] = ()  # The properties that lead from the loaded module to the value.


@dataclass(frozen=True)
class Declare(Stmt):
    keyword: str  # "const", "let", "var", "function" or "class".
    target: Expr
    value: Expr | None


@dataclass(frozen=True)
class Evaluate(Stmt):
    value: Expr


@dataclass(frozen=True)
class Jump(Stmt):
    keyword: str  # "return", "throw", "break" or "continue".
    value: Expr | None = None


@dataclass(frozen=True)
class If(Stmt):
    test: Expr
    then: Body
    otherwise: Body = ()


@dataclass(frozen=True)
class ForEach(Stmt):
    variable: Declare
    operator: str  # "of" or "in".
    source: Expr
    body: Body


@dataclass(frozen=True)
class Loop(Stmt):
    start: Stmt | None
    test: Expr
    advance: Expr | None
    body: Body


@dataclass(frozen=True)
class Try(Stmt):
    body: Body
    caught: Name
    handler: Body


_N = TypeVar("_N", bound=Node)


def children(node: Node) -> Iterator[Node]:
    for field in fields(node):
        value = getattr(node, field.name)
        parts = value if isinstance(value, tuple) else (value,)
        yield from (part for part in parts if isinstance(part, Node))


def walk(node: Node) -> Iterator[Node]:
    """Outermost first."""
    waiting = [node]
    while waiting:
        yield (current := waiting.pop())
        waiting += reversed(list(children(current)))


def rewrite(node: _N, change: Callable[[Node], Node | None]) -> _N:
    """A copy, with each part below `node` replaced by what `change` gives for it, if anything."""

    def rewritten(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(rewritten, value))
        return (change(value) or rewrite(value, change)) if isinstance(value, Node) else value

    return replace(node, **{f.name: rewritten(getattr(node, f.name)) for f in fields(node)})


def swap(node: _N, old: Node, new: Node) -> _N:
    return rewrite(node, lambda part: new if part is old else None)


def dotted(node: Node) -> tuple[str, ...]:
    """`a.b.c` as its names. Empty for anything else."""
    match node:
        case Name(name):
            return (name,)
        case Member(owner, str(key)) if start := dotted(owner):
            return (*start, key)
    return ()


def call(path: str, *arguments: Expr) -> Call:
    root, *keys = path.split(".")
    callee: Expr = Name(root)
    for key in keys:
        callee = Member(callee, key)
    return Call(callee, arguments)


def awaits(node: Node) -> bool:
    """Whether it waits for a promise, outside any function that it defines."""
    if isinstance(node, Unary) and node.operator == "await":
        return True
    return not isinstance(node, Function) and any(map(awaits, children(node)))
