"""Tells the language-neutral core what a JavaScript statement defines, uses and calls."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import render
from bot.investigators.builtin.javascript.policy import GLOBALS
from bot.investigators.builtin.plan import Kind, Plan, Statement, Step

JsStatement = Statement[n.Stmt]
JsStep = Step[n.Stmt]
JsPlan = Plan[n.Stmt]
_COMPARISONS = ("==", "===", "!=", "!==", "<=", ">=")
_RECEIVERS = {"this", "super"}


def describe(node: n.Stmt, like: JsStatement | None = None) -> JsStatement:
    """Describe `node`, keeping the comments of the statement that it takes the place of."""
    changed = assigned(node)
    return replace(
        like or Statement(None),
        node=node,
        text=render.text(node).removesuffix(";"),
        kind=_kind(node),
        defines=frozenset(declared([node]) | set(_bound(changed))),
        uses=frozenset(_free(node) - declared([node]) - GLOBALS),
        calls=tuple(dict.fromkeys([*_calls(node), *_classes(node)])),
        loops=any(isinstance(part, n.Loop | n.ForEach) for part in n.walk(node)),
    )


def assigned(node: n.Node | None) -> n.Expr | None:
    """The left side, if `node` is an assignment."""
    match node:
        case n.Evaluate(n.Binary(left, operator)) if operator not in _COMPARISONS:
            return left if operator.endswith("=") else None
    return None


def declared(body: Iterable[n.Node]) -> set[str]:
    names = set()
    for node in body:
        if isinstance(node, n.Import):
            names.add(node.binds)
        elif isinstance(node, n.Declare):
            names.update(_bound(node.target))
    return names


def _bound(pattern: n.Node | None) -> Iterator[str]:
    """The names that take a value, or whose value changes, when `pattern` is assigned to."""
    match pattern:
        case n.Name(name):
            yield name
        case n.Binary(inner) | n.Spread(inner) | n.Property(_, inner) | n.Member(inner):
            yield from _bound(inner)
        case n.Array() | n.Object():
            for child in n.children(pattern):
                yield from _bound(child)


def _free(node: n.Node) -> set[str]:
    match node:
        case n.Name(name):
            return {name}
        case n.Function(parameters, body):
            own = {name for parameter in parameters for name in _bound(parameter)}
            inner = _free_in(parameters) | _free_in(body if isinstance(body, tuple) else [body])
            return inner - own - (set() if node.is_arrow else _RECEIVERS)
        case n.If(test, then, otherwise):
            return _free(test) | _free_in(then) | _free_in(otherwise)
        case n.ForEach(variable, _, source, body):
            return _free(source) | (_free(variable) | _free_in(body)) - declared([variable])
        case n.Loop(start, test, advance, body):
            head = [part for part in (start, test, advance) if part]
            return _free_in(head) | _free_in(body) - declared(head)
        case n.Try(body, caught, handler):
            return _free_in(body) | _free_in(handler) - {caught.name}
    return {name for child in n.children(node) for name in _free(child)}


def _free_in(body: Iterable[n.Node]) -> set[str]:
    listed = list(body)
    return {name for node in listed for name in _free(node)} - declared(listed)


def _kind(node: n.Stmt) -> Kind:
    match node:
        case n.Import():
            return "import"
        case n.Declare("function" | "class") | n.Declare(_, _, n.Function() | None):
            return "definition"
        case n.Declare():
            return "assignment"
        case n.Evaluate(n.Call(callee)) if n.dotted(callee)[:1] == ("assert",):
            return "assertion"
        case n.Evaluate():
            return "assignment" if assigned(node) else "expression"
    return "other"


def _calls(node: n.Stmt) -> Iterator[str]:
    for part in n.walk(node):
        match part:
            case n.Call(callee) if {"assert", "util", *GLOBALS} & set(n.dotted(callee)[:1]):
                continue
            case n.Call(n.Name(name) | n.Member(_, str(name))) | n.Template(_, n.Name(name)):
                yield name
            case n.Member(n.Call(), str(name)) | n.Evaluate(n.Member(_, str(name))):
                yield name


def _classes(node: n.Stmt) -> Iterator[str]:
    """A report about `Table.from()` is as likely to name the class as the method."""
    for part in n.walk(node):
        match part:
            case n.Call(n.Member(n.Name(name))) if name.istitle() and name not in GLOBALS:
                yield name
