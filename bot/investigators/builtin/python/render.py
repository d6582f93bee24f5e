"""Writes plan nodes as Python 3.8, laid out much as a formatter would."""

import re
from collections.abc import Iterable, Sequence

from bot.investigators.builtin.python import nodes as n

_WIDTH = 84  # Leaves room for the indentation of a test's body.
INDENT = "    "
_LEVELS = (
    ("yield ",),
    ("lambda",),
    ("if",),
    ("or",),
    ("and",),
    ("not ",),
    ("==", "!=", "<", "<=", ">", ">=", "is", "is not", "in", "not in"),
    ("|",),
    ("^",),
    ("&",),
    ("<<", ">>"),
    ("+", "-"),
    ("*", "@", "/", "//", "%"),
    ("sign",),
    ("**",),
    ("await ",),
    ("atom",),
)
_BINDING = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators}
_ANY, _ATOM = _BINDING["lambda"], _BINDING["atom"]
_FITS_F_STRING = re.compile(r"[^\\'\"{}:!#\n]*")


def statement(node: n.Stmt) -> str:
    match node:
        case n.Import(module, name, alias):
            text = f"from {module} import {name}" if name else f"import {module}"
            return f"{text} as {alias}" if alias else text
        case n.Assign(targets, value, operator, annotation):
            left = " = ".join(map(_target, targets))
            left += f": {expression(annotation)}" if annotation else ""
            return _after(f"{left} {operator} ", value) if value else left
        case n.Evaluate(value):
            return expression(value)
        case n.Keyword(word, value, message):
            text = _after(f"{word} ", value) if value else word
            return f"{text}, {_flat(message)}" if message else text
        case n.Prelude(source):
            return source
    return _compound(node)


def _compound(node: n.Stmt) -> str:
    match node:
        case n.Function(name, parameters, body, decorators, returns, is_async):
            head = f"{'async ' * is_async}def {name}({_parameters(parameters)})"
            head += f" -> {expression(returns)}" if returns else ""
            return _decorated(decorators, _suite(head, body))
        case n.Class(name, bases, body, decorators):
            head = expression(n.Call(n.Name(name), bases)) if bases else name
            return _decorated(decorators, _suite(f"class {head}", body))
        case n.If(test, body, otherwise):
            text = _suite(_after("if ", test), body)
            return f"{text}\n{_suite('else', otherwise)}" if otherwise else text
        case n.For(target, source, body):
            return _suite(_after(f"for {_target(target)} in ", source), body)
        case n.With(manager, target, body):
            name = f" as {expression(target)}" if target else ""
            return _suite(_after("with ", manager) + name, body)
    raise TypeError(node)


def block(nodes: Sequence[n.Stmt]) -> str:
    """Statements in a row, with a blank line around each definition."""
    text = ""
    for previous, node in zip([None, *nodes], nodes, strict=False):
        apart = any(isinstance(one, n.Function | n.Class) for one in (previous, node))
        text += ("" if previous is None else "\n\n" if apart else "\n") + statement(node)
    return text


def indented(text: str) -> str:
    """No literal here spans lines, so indenting can't change one."""
    return "\n".join(INDENT + line if line else "" for line in text.split("\n"))


def expression(node: n.Expr, room: int = _WIDTH) -> str:
    """On one line if that fits in `room`, or else with its last brackets opened out."""
    flat = _flat(node)
    if len(flat) <= room:
        return flat
    match node:
        case n.Call(callee, arguments) if arguments:
            return _flat(callee, _ATOM) + _opened("()", arguments)
        case n.Collection(brackets, items) if items:
            return _opened(brackets, items)
        case n.Labelled(label, value) if label.endswith("="):
            return label + expression(value, room - len(label))
        case n.Pair(key, value):
            return f"{_flat(key)}: {expression(value, room - len(_flat(key)))}"
        case n.Constant(str(text)) if "\n" in text.strip("\n"):
            lines = re.findall(r".*\n|.+", text)
            return "(\n" + indented("\n".join(map(literal, lines))) + "\n)"
    return flat


def literal(value: object) -> str:
    if value is ...:
        return "..."
    text = repr(value)
    if isinstance(value, float | complex):
        return text.replace("inf", "1e999")
    if isinstance(value, str | bytes) and '"' not in text:
        return text.replace("'", '"')
    return text


def _flat(node: n.Expr, least: int = _ANY) -> str:
    """In brackets, unless it binds at least as tightly as `least`."""
    text, binding = _operation(node) or (_atom(node), _ATOM)
    return text if binding >= least else f"({text})"


def _operation(node: n.Expr) -> tuple[str, int] | None:
    match node:
        case n.Unary(operator, operand):
            binding = _BINDING[operator if operator.endswith(" ") else "sign"]
            return operator + _flat(operand, binding + operator.endswith(" ")), binding
        case n.Operation((base, exponent), ("**",)):
            power = _BINDING["**"]
            return f"{_flat(base, power + 1)} ** {_flat(exponent, power - 1)}", power
        case n.Operation((first, *others), operators):
            binding = _BINDING[operators[0]]
            text = _flat(first, binding + (binding <= _BINDING["=="]))
            for operator, operand in zip(operators, others, strict=True):
                text += f" {operator} {_flat(operand, binding + 1)}"
            return text, binding
        case n.Conditional(then, test, otherwise):
            tighter = _BINDING["or"]
            text = f"{_flat(then, tighter)} if {_flat(test, tighter)} else {_flat(otherwise)}"
            return text, _BINDING["if"]
        case n.Lambda(parameters, body):
            return f"{f'lambda {_parameters(parameters)}'.strip()}: {_flat(body)}", _ANY
        case n.Constant(int(number)) if not isinstance(number, bool):
            return literal(number), _BINDING["sign"] if number < 0 else _ATOM - 1
    return None


def _atom(node: n.Expr) -> str:
    match node:
        case n.Constant(value):
            return literal(value)
        case n.Name(name):
            return name
        case n.Attribute(owner, name):
            return f"{_flat(owner, _ATOM)}.{name}"
        case n.Call(callee, arguments):
            return f"{_flat(callee, _ATOM)}({_listed(arguments)})"
        case n.Item(owner, n.Collection("()", (_, _, *_) as items)):
            return f"{_flat(owner, _ATOM)}[{_listed(items)}]"
        case n.Item(owner, n.Collection("()", (n.Slice() as only,))):
            return f"{_flat(owner, _ATOM)}[{_flat(only)},]"
        case n.Item(owner, index):
            return f"{_flat(owner, _ATOM)}[{_flat(index)}]"
        case n.Collection(brackets, items):
            comma = "," if brackets == "()" and len(items) == 1 else ""
            return f"{brackets[0]}{_listed(items)}{comma}{brackets[1]}"
    return _part(node)


def _part(node: n.Expr) -> str:
    match node:
        case n.Labelled(label, value):
            return label + _flat(value, _ANY if label.endswith("=") else _BINDING["|"])
        case n.Pair(key, value):
            return f"{_flat(key, _BINDING['or'])}: {_flat(value)}"
        case n.Slice(parts):
            return ":".join(_flat(part, _BINDING["or"]) if part else "" for part in parts)
        case n.Comprehension(brackets, element, clauses):
            return f"{brackets[0]}{_flat(element)}{''.join(map(_clause, clauses))}{brackets[1]}"
        case n.Format(parts):
            return _format(parts)
    raise TypeError(node)


def _clause(clause: n.Clause) -> str:
    tight = _BINDING["or"]
    conditions = "".join(f" if {_flat(condition, tight)}" for condition in clause.conditions)
    return f" for {_target(clause.target)} in {_flat(clause.source, tight)}{conditions}"


def _format(parts: Sequence[str | n.Field]) -> str:
    """Before Python 3.12, little can stand inside an f-string's braces."""
    values = [_flat(part.value) for part in parts if isinstance(part, n.Field)]
    inline = all(_FITS_F_STRING.fullmatch(value) and value.isprintable() for value in values)
    inside = iter(values if inline else [""] * len(values))
    template = "".join(
        part.replace("{", "{{").replace("}", "}}")
        if isinstance(part, str)
        else f"{{{next(inside)}{part.conversion}{part.specification}}}"
        for part in parts
    )
    return f"f{literal(template)}" if inline else f"{literal(template)}.format({', '.join(values)})"


def _parameters(parameters: Iterable[n.Parameter]) -> str:
    def one(parameter: n.Parameter) -> str:
        text, equals = parameter.name, "="
        if parameter.annotation:
            text, equals = f"{text}: {_flat(parameter.annotation)}", " = "
        return text + equals + _flat(parameter.default) if parameter.default else text

    return ", ".join(map(one, parameters))


def _target(node: n.Expr) -> str:
    is_tuple = isinstance(node, n.Collection) and node.brackets == "()" and len(node.items) > 1
    return _flat(node)[1:-1] if is_tuple else _flat(node)


def _listed(items: Iterable[n.Expr]) -> str:
    return ", ".join(map(_flat, items))


def _opened(brackets: str, items: Iterable[n.Expr]) -> str:
    lines = "".join(f"{expression(item, _WIDTH - 2 * len(INDENT))},\n" for item in items)
    return f"{brackets[0]}\n{indented(lines)}{brackets[1]}"


def _after(start: str, value: n.Expr) -> str:
    return start + expression(value, _WIDTH - len(start))


def _suite(head: str, body: Sequence[n.Stmt]) -> str:
    return f"{head}:\n{indented(block(body) or 'pass')}"


def _decorated(decorators: Iterable[n.Expr], text: str) -> str:
    return "".join(f"{_after('@', decorator)}\n" for decorator in decorators) + text
