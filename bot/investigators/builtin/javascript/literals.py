"""Values that a report quotes, in the one form that `sandboxed/views.cjs` writes too."""

import re

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import render, syntax
from bot.investigators.builtin.javascript.policy import IDENTIFIER
from bot.investigators.builtin.javascript.statements import convert

_MAX_LENGTH = 20_000
_NAMED = ("undefined", "NaN", "Infinity")


def read_literal(text: str) -> n.Expr | None:
    if len(text) > _MAX_LENGTH:
        return None
    match syntax.parts(syntax.parse(f"({text.strip().removesuffix(';')}\n)")):
        case [only]:
            try:
                nodes = convert(only)
            except syntax.OutsidePlanError:
                return None
            match nodes:
                case [n.Evaluate(value)] if all(map(_is_literal, n.walk(value))):
                    return value
    return None


def usual_form(value: n.Node) -> str:
    """On one line, with each object's keys in order, since their order is no part of equality."""
    match value:
        case n.Array(items):
            return f"[{', '.join(map(usual_form, items))}]"
        case n.Object(entries):
            return f"{{ {', '.join(sorted(map(usual_form, entries)))} }}" if entries else "{}"
        case n.Property(str(key), inner):
            return (
                f"{key if IDENTIFIER.fullmatch(key) else render.quoted(key)}: {usual_form(inner)}"
            )
        case n.Constant(float(number)):
            return re.sub(r"e-0", "e-", render.text(n.Constant(number)))
    return render.text(value)


def _is_literal(part: n.Node) -> bool:
    match part:
        case n.Name(name):
            return name in _NAMED
        case n.Unary(operator, operand):
            return operator == "-" and isinstance(operand, n.Constant | n.BigInt | n.Name)
        case n.Property(key):
            return isinstance(key, str)
    return isinstance(part, n.Constant | n.BigInt | n.Array | n.Object)
