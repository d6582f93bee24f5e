"""Small changes to a statement: to simplify it, vary its input, or do without an evaluator."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python.convert import OutsidePlanError, convert
from bot.investigators.builtin.python.source import parse

_HOST = re.compile(r"(?<=^http://)[^/]+|(?<=^https://)[^/]+")
_NO_HOST = "example.invalid"  # Reserved: it never resolves.
_REQUEST = re.compile(
    r"get|put|post|patch|delete|head|options|request|fetch|send|stream|download\w*|\w*open\w*"
    r"|(?:read|load)_\w+"
)


def without_hosts(node: n.Stmt) -> n.Stmt:
    """No test should call on a host that an issue names, as it would once the bug is fixed."""

    def harmless(part: n.Node) -> n.Node | None:
        match part:
            case n.Constant(str(text)):
                return n.Constant(_HOST.sub(_NO_HOST, text))
        return None

    return n.rewrite(node, harmless)


def makes_request(calls: Iterable[str]) -> bool:
    return any(map(_REQUEST.fullmatch, calls))


def simpler(node: n.Stmt) -> Iterator[n.Stmt]:
    if (harmless := without_hosts(node)) != node:
        yield harmless
    for part in reversed(list(n.walk(node))):
        match part:
            case n.Class(body=body) if body != (n.Keyword("pass"),):
                for index in range(len(body)):
                    yield n.swap(node, part, replace(part, body=body[:index] + body[index + 1 :]))
            case n.Call() if isinstance(node, n.Evaluate) and part is not node.value:
                yield n.Evaluate(part)


def near(node: n.Stmt) -> Iterator[n.Stmt]:
    """Every part gets its closest change before any gets its second."""
    start = node.value if isinstance(node, n.Assign | n.Evaluate) else None
    changes = [(part, list(_near(part))) for part in n.walk(start)] if start else []
    for rank in range(max((len(options) for _, options in changes), default=0)):
        for part, options in changes:
            if rank < len(options):
                yield n.swap(node, part, options[rank])


def _near(part: n.Node) -> Iterator[n.Expr]:
    match part:
        case n.Constant(bool(flag)):
            yield n.Constant(not flag)
        case n.Constant(int(number)):
            nearby = dict.fromkeys((number - 1, number + 1, number // 2, 1, 0))
            yield from (n.Constant(other) for other in nearby if other not in (number, -1))
        case n.Constant(str(text)) if "\n" not in text and not _HOST.search(text):
            texts = dict.fromkeys(
                (text[:-1], text + text[-1:], text[1:], text[: len(text) // 2], "a")
            )
            yield from (n.Constant(other) for other in texts if other != text)
        case n.Collection("[]" | "{}", items) if items:
            yield replace(part, items=items[:-1])
            yield replace(part, items=(*items, items[-1]))
        case n.Operation((left, right), (operator,)) if operator in "+-**//":
            yield from (left, right)
        case n.Call(_, (*others, n.Labelled())):
            yield replace(part, arguments=tuple(others))


def without_evaluation(node: n.Stmt) -> n.Stmt:
    """`evaluate("f(x)")` as `evaluate(f(x))`: the text is read as a plan, like all other code."""

    def inlined(part: n.Node) -> n.Node | None:
        match part:
            case n.Call(callee, (n.Constant(str(text)),)) if not text.isidentifier():
                value = _expression(text)
                return n.Call(callee, (value,)) if value else None
        return None

    return n.rewrite(node, inlined)


def _expression(text: str) -> n.Expr | None:
    match parse(text):
        case ast.Module([ast.Expr() as tree]):
            try:
                [node] = convert(tree)
            except OutsidePlanError:
                return None
            return node.value if isinstance(node, n.Evaluate) else None
    return None
