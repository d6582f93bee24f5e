"""Writes nodes as JavaScript."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from functools import singledispatch

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript.policy import IDENTIFIER

_WIDTH = 76  # Of a list that stays on one line. Indentation and a name may come before it.


@singledispatch
def text(node: n.Node) -> str:
    raise NotImplementedError(type(node))


def quoted(value: str) -> str:
    """A string literal in which every character can be seen."""
    escaped = (c if c.isprintable() and c not in '"\\' else json.dumps(c)[1:-1] for c in value)
    return f'"{"".join(escaped)}"'.replace("\x7f", "\\u007f")


def indent(lines: str) -> str:
    return "\n".join(f"  {line}" if line else "" for line in lines.split("\n"))


def braces(lines: Iterable[str]) -> str:
    inside = "\n".join(lines)
    return f"{{\n{indent(inside)}\n}}" if inside else "{}"


def _block(body: n.Body) -> str:
    return braces(map(text, body))


def _listed(items: Sequence[str], opening: str, closing: str) -> str:
    flat = ", ".join(items)
    if len(flat) <= _WIDTH and "\n" not in flat:
        return f"{opening}{flat}{closing}"
    # A comma may not follow a rest element.
    lines = ",\n".join(items) + ("" if items[-1].startswith("...") else ",")
    return f"{opening.strip()}\n{indent(lines)}\n{closing.strip()}"


def _arguments(nodes: Sequence[n.Expr]) -> str:
    items = [text(node) for node in nodes]
    flat = ", ".join(items)
    first_line = flat.partition("\n")[0]
    only_last_breaks = "\n" in flat and "\n" not in "".join(items[:-1])
    return (
        f"({flat})" if only_last_breaks and len(first_line) <= _WIDTH else _listed(items, "(", ")")
    )


def _operand(node: n.Expr) -> str:
    is_loose = isinstance(node, n.Binary | n.Conditional | n.Function | n.Class | n.Unary)
    return f"({text(node)})" if is_loose else text(node)


def _owner(node: n.Expr) -> str:
    is_number = isinstance(node, n.Constant) and not isinstance(node.value, str)
    return f"({text(node)})" if is_number else _operand(node)


def _key(key: str | n.Expr) -> str:
    if isinstance(key, str):
        return key if IDENTIFIER.fullmatch(key) else quoted(key)
    return f"[{text(key)}]"


def _unambiguous(value: n.Expr) -> str:
    """Where a statement or a function's body may start, these would be read as one."""
    written = text(value)
    return f"({written})" if re.match(r"\{|(?:async )?function\b|class\b", written) else written


@text.register
def _name(node: n.Name) -> str:
    return node.name


@text.register
def _constant(node: n.Constant) -> str:
    if isinstance(node.value, str):
        return quoted(node.value)
    return "Infinity" if node.value == math.inf else json.dumps(node.value)


@text.register
def _big_int(node: n.BigInt) -> str:
    return f"{node.value}n"


@text.register
def _regex(node: n.Regex) -> str:
    return f"/{node.pattern}/{node.flags}"


@text.register
def _template(node: n.Template) -> str:
    def piece(part: str | n.Expr) -> str:
        if isinstance(part, n.Expr):
            return f"${{{text(part)}}}"
        return (
            '"'.join(quoted(x)[1:-1] for x in part.split('"'))
            .replace("`", "\\`")
            .replace("${", "\\${")
        )

    return f"{_owner(node.tag) if node.tag else ''}`{''.join(map(piece, node.parts))}`"


@text.register
def _array(node: n.Array) -> str:
    return _listed([text(item) for item in node.items], "[", "]")


@text.register
def _spread(node: n.Spread) -> str:
    return f"...{text(node.value)}"


@text.register
def _object(node: n.Object) -> str:
    return _listed([text(entry) for entry in node.entries], "{ ", " }") if node.entries else "{}"


@text.register
def _property(node: n.Property) -> str:
    is_short = isinstance(node.value, n.Name) and node.value.name == node.key != "this"
    return _key(node.key) if is_short else f"{_key(node.key)}: {text(node.value)}"


def _callable(head: str, node: n.Function) -> str:
    body = _block(node.body) if isinstance(node.body, tuple) else _unambiguous(node.body)
    arrow = " =>" * node.is_arrow
    return f"{'async ' * node.is_async}{head}{_arguments(node.parameters)}{arrow} {body}"


@text.register
def _function(node: n.Function) -> str:
    return _callable("" if node.is_arrow else "function ", node)


@text.register
def _method(node: n.Method) -> str:
    return " ".join([*node.modifiers, _callable(_key(node.key), node.function)])


def _class_named(head: str, node: n.Class) -> str:
    members = (
        f"{'static ' * m.is_static}{_key(m.key)} = {text(m.value)};"
        if isinstance(m, n.Property)
        else text(m)
        for m in node.members
    )
    return f"{head}{f' extends {_operand(node.base)}' if node.base else ''} {braces(members)}"


@text.register
def _class(node: n.Class) -> str:
    return _class_named("class", node)


@text.register
def _member(node: n.Member) -> str:
    if isinstance(node.key, str) and IDENTIFIER.fullmatch(node.key):
        return f"{_owner(node.owner)}{'?' * node.is_optional}.{node.key}"
    return f"{_owner(node.owner)}{'?.' * node.is_optional}[{text(n.Constant(node.key))}]"


@text.register
def _call(node: n.Call) -> str:
    if node.form == "new":
        callee = text(node.callee) if n.dotted(node.callee) else f"({text(node.callee)})"
        return f"new {callee}{_arguments(node.arguments)}"
    return f"{_owner(node.callee)}{'?.' * (node.form == 'optional')}{_arguments(node.arguments)}"


@text.register
def _unary(node: n.Unary) -> str:
    if node.is_postfix:
        return _operand(node.operand) + node.operator
    return node.operator + " " * node.operator.isalpha() + _operand(node.operand)


@text.register
def _binary(node: n.Binary) -> str:
    is_run = isinstance(node.left, n.Binary) and node.left.operator == node.operator != "**"
    left = text(node.left) if is_run else _operand(node.left)
    right = text(node.right) if node.operator == "=" else _operand(node.right)
    return f"{left} {node.operator} {right}"


@text.register
def _conditional(node: n.Conditional) -> str:
    return f"{_operand(node.test)} ? {text(node.then)} : {text(node.otherwise)}"


@text.register
def _import(node: n.Import) -> str:
    """For sentences about it. A test file writes its imports in its own module system."""
    return f"import {node.binds} from {quoted(node.module)};"


@text.register
def _declare(node: n.Declare) -> str:
    target = text(node.target)
    match node.keyword, node.value:
        case "function", n.Function() as function:
            return _callable(f"function {target}", function)
        case "class", n.Class() as definition:
            return _class_named(f"class {target}", definition)
    return f"{node.keyword} {target}{f' = {text(node.value)}' if node.value else ''};"


@text.register
def _evaluate(node: n.Evaluate) -> str:
    return f"{_unambiguous(node.value)};"


@text.register
def _jump(node: n.Jump) -> str:
    return f"{node.keyword} {text(node.value)};" if node.value else f"{node.keyword};"


@text.register
def _if(node: n.If) -> str:
    otherwise = f" else {_block(node.otherwise)}" if node.otherwise else ""
    return f"if ({text(node.test)}) {_block(node.then)}{otherwise}"


@text.register
def _for_each(node: n.ForEach) -> str:
    head = f"{text(node.variable)[:-1]} {node.operator} {text(node.source)}"
    return f"for ({head}) {_block(node.body)}"


@text.register
def _loop(node: n.Loop) -> str:
    if not (node.start or node.advance):
        return f"while ({text(node.test)}) {_block(node.body)}"
    start, advance = text(node.start) if node.start else ";", node.advance and text(node.advance)
    return f"for ({start} {text(node.test)}; {advance or ''}) {_block(node.body)}"


@text.register
def _try(node: n.Try) -> str:
    return f"try {_block(node.body)} catch ({node.caught.name}) {_block(node.handler)}"
