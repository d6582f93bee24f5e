"""Tells the language-neutral core what a Python statement defines, uses and calls."""

import symtable
import warnings
from collections.abc import Iterator
from dataclasses import replace

from bot.investigators.builtin.plan import Kind, Statement
from bot.investigators.builtin.python import nodes as n
from bot.investigators.builtin.python import render
from bot.investigators.builtin.python.policy import BUILTINS

PythonStatement = Statement[n.Stmt]


def describe(node: n.Stmt, like: PythonStatement | None = None) -> PythonStatement:
    """Describe `node`, keeping the comments of the statement that it takes the place of."""
    like = like or Statement(None)
    try:
        text = render.statement(node)
        bound, used = _names(node, text)
    except (SyntaxError, ValueError, MemoryError):  # Such as `nonlocal`, or a number too long.
        return like.left_out("it is not valid by itself")
    targets = node.targets if isinstance(node, n.Assign) else ()
    changed = {name for target in targets if (name := _root(target))} - bound
    return replace(
        like,
        node=node,
        text=text,
        kind=_kind(node),
        defines=frozenset(bound | changed),
        uses=frozenset(used),
        calls=tuple(dict.fromkeys(_calls(node))),
        loops=any(isinstance(part, n.For | n.Comprehension) for part in n.walk(node)),
    )


def binds(statement: PythonStatement) -> frozenset[str]:
    """The names that it creates, as against those whose values it only changes."""
    is_assignment = statement.kind == "assignment"
    return statement.defines - statement.uses if is_assignment else statement.defines


def _names(node: n.Stmt, text: str) -> tuple[set[str], set[str]]:
    if isinstance(node, n.Import):
        return {node.binds}, set()
    if isinstance(node, n.Prelude):
        return set(), set()
    with warnings.catch_warnings(action="ignore"):
        top = symtable.symtable(text, "<plan>", "exec")
    bound = {symbol.get_name() for symbol in top.get_symbols() if symbol.is_assigned()}
    used = {symbol.get_name() for symbol in top.get_symbols() if symbol.is_referenced()}
    tables = list(top.get_children())
    while tables:
        table = tables.pop()
        tables += table.get_children()
        # A class body that reads a name before it sets it reads the global one.
        is_class = isinstance(table, symtable.Class)
        for symbol in table.get_symbols():
            if symbol.is_referenced() and (symbol.is_global() or is_class):
                used.add(symbol.get_name())
    if isinstance(node, n.Assign) and node.operator != "=":
        used |= bound
    return bound, used - {"__class__"}


def _root(target: n.Expr) -> str | None:
    while isinstance(target, n.Attribute | n.Item):
        target = target.owner
    return target.name if isinstance(target, n.Name) else None


def _kind(node: n.Stmt) -> Kind:
    match node:
        case n.Import():
            return "import"
        case n.Function() | n.Class():
            return "definition"
        case n.Assign():
            return "assignment"
        case n.Evaluate():
            return "expression"
        case n.Keyword("assert"):
            return "assertion"
    return "other"


def _calls(node: n.Stmt) -> Iterator[str]:
    for part in n.walk(node):
        match part:
            case n.Call(n.Name(name)) if name not in BUILTINS:
                yield name
            case n.Call(n.Attribute(_, name)) | n.Evaluate(n.Attribute(_, name)):
                yield name
            case n.Attribute(n.Call(), name):
                yield name
