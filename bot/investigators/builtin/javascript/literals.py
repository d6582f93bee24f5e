"""Values that a report quotes, in the one form that `sandboxed/views.cjs` writes too."""

import re

from bot.investigators.builtin.javascript import syntax as s
from bot.investigators.builtin.javascript.policy import IDENTIFIER
from bot.investigators.builtin.javascript.printer import check_whole
from bot.investigators.builtin.javascript.syntax import Syntax
from bot.investigators.builtin.statement import UNSUPPORTED, OutsidePlanError

_MAX_LENGTH = 20_000
_NAMED = ("undefined", "NaN", "Infinity", "true", "false", "null")
_NUMBER = re.compile(r"(?:0|[1-9]\d{0,20})(?:\.\d{1,30})?(?:e[+-]?\d{1,2})?")


def read_literal(text: str) -> str | None:
    """On one line, with each object's keys in order, since their order is no part of equality."""
    if len(text) > _MAX_LENGTH:
        return None
    root = s.parse(f"({text.strip().removesuffix(';')}\n)")
    try:
        check_whole(root)
        return _usual_form(s.bare(s.parts(root)[0])) if len(s.parts(root)) == 1 else None
    except OutsidePlanError:
        return None


def _usual_form(value: Syntax) -> str:
    text = s.text_of(value)
    match value.type:
        case "string":
            return _quoted(s.string(value))
        case "array":
            return f"[{', '.join(map(_usual_form, s.parts(value)))}]"
        case "object":
            entries = sorted(map(_entry, s.parts(value)))
            return f"{{ {', '.join(entries)} }}" if entries else "{}"
        case "unary_expression" if re.fullmatch(r"-[\dI][\w.+-]*", text):
            return f"-{_usual_form(s.field(value, 'argument'))}"
        case "number" if _NUMBER.fullmatch(text):
            number = float(text)
            is_whole = number.is_integer() and number < 1e21
            return str(int(number)) if is_whole else repr(number).replace("e-0", "e-")
    if text in _NAMED or re.fullmatch(r"\d+n", text):
        return text
    raise OutsidePlanError(UNSUPPORTED)


def _entry(pair: Syntax) -> str:
    key = s.field(pair, "key")
    if key.type not in ("string", "number", "property_identifier"):
        raise OutsidePlanError(UNSUPPORTED)
    text = s.string(key) if key.type == "string" else s.text_of(key)
    shown = text if IDENTIFIER.fullmatch(text) else _quoted(text)
    return f"{shown}: {_usual_form(s.field(pair, 'value'))}"


def _quoted(text: str) -> str:
    inside = s.escaped(text, '"')
    return f'"{inside}"'
