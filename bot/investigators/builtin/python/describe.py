"""Writes a checked Python statement anew, and says what it binds, uses and calls."""

import ast
import symtable
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

from bot.investigators.builtin.python.policy import BUILTINS
from bot.investigators.builtin.python.syntax import dotted
from bot.investigators.builtin.statement import CodePart, Import, PartKind, PlanStatement, Span
from bot.investigators.builtin.style import requoted

_CONSTANTS: dict[type, PartKind] = {
    str: "text",
    int: "number",
    bool: "truth",
    type(None): "nothing",
}
_LOOPS = ast.For | ast.While | ast.AsyncFor | ast.comprehension


def describe(checked: ast.stmt) -> PlanStatement:
    try:
        with warnings.catch_warnings(action="ignore"):
            text = ast.unparse(ast.fix_missing_locations(checked))
            [tree] = ast.parse(text).body
            if node := _import(tree):
                return importing(node)
            compile(text, "<plan>", "exec")  # Only to see that it is valid. It is not run.
            bound, used = _names(symtable.symtable(text, "<plan>", "exec"))
    except (SyntaxError, ValueError, MemoryError):  # Such as `return`, or a number too long.
        return PlanStatement(omission="it is not valid by itself")
    parts = parts_of(tree, text)
    text = requoted(text, parts, '"')
    if isinstance(tree, ast.AugAssign):
        used, bound = used | bound, set()
    stores = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute | ast.Subscript))
    changed = {
        name for node in stores if not isinstance(node.ctx, ast.Load) for name in _root(node)
    }
    is_definition = isinstance(tree, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    statement = PlanStatement(
        text,
        "definition" if is_definition else "other",
        binds=frozenset(bound),
        changes=frozenset(bound if is_definition else bound | changed),
        uses=frozenset(used),
        calls=tuple(dict.fromkeys(_calls(tree))),
        parts=parts,
        loops=any(isinstance(node, _LOOPS) for node in ast.walk(tree)),
    )
    return _with_kind(statement, tree)


def importing(node: Import) -> PlanStatement:
    start = f"from {node.module} import {node.path[0]}" if node.path else f"import {node.module}"
    usual = node.path[0] if node.path else node.module.partition(".")[0]
    text = start if usual == node.binds else f"{start} as {node.binds}"
    if node.module == "__future__":
        return PlanStatement(text, "setting", imported=node)
    names = frozenset({node.binds})
    return PlanStatement(text, "import", binds=names, changes=names, imported=node)


def parts_of(tree: ast.AST, text: str) -> tuple[CodePart, ...]:
    lines = [line.encode() for line in text.split("\n")]
    starts = [0, *accumulate(len(line.decode()) + 1 for line in lines)]

    def offset(line: int, column: int) -> int:
        data = lines[line - 1]
        return starts[line - 1] + (column if data.isascii() else len(data[:column].decode()))

    def span(node: ast.expr | ast.stmt | ast.keyword) -> Span:
        first = next(iter(getattr(node, "decorator_list", ())), node)
        start = offset(first.lineno, first.col_offset) - (first is not node)
        return start, offset(node.end_lineno or 1, node.end_col_offset or 0)

    return tuple(_parts(tree, span))


def _parts(node: ast.AST, span: Callable[[Any], Span]) -> Iterator[CodePart]:
    def part(
        kind: PartKind, items: Iterable[Span] = (), value: str | int | None = None
    ) -> CodePart:
        return CodePart(kind, *span(node), value, tuple(sorted(items)))

    match node:
        case ast.JoinedStr():
            yield part("template")
            return  # Python 3.11 does not know where its fields are.
        case ast.Name():
            yield part("name")
        case ast.Constant(str() | int() | None as value):
            yield part(_CONSTANTS[type(value)], value=value)
        case ast.List(items, ast.Load()):
            yield part("list", map(span, items))
        case ast.Dict(keys, values) if all(keys):
            pairs = zip(keys, values, strict=True)
            yield part("mapping", ((span(key)[0], span(value)[1]) for key, value in pairs))
        case ast.Call(_, arguments, keywords):
            yield part("call", map(span, [*arguments, *keywords]))
        case ast.BinOp(left, _, right):
            yield part("operation", map(span, [left, right]))
        case ast.ClassDef(body=members):
            yield part("class", map(span, members))
    for child in ast.iter_child_nodes(node):
        yield from _parts(child, span)


def _import(tree: ast.stmt) -> Import | None:
    match tree:
        case ast.Import([ast.alias(module, alias)]):
            return Import(alias or module.partition(".")[0], module)
        case ast.ImportFrom(module, [ast.alias(name, alias)], level):
            return Import(alias or name, "." * level + (module or ""), (name,))
    return None


def _with_kind(statement: PlanStatement, tree: ast.stmt) -> PlanStatement:
    def source(node: ast.expr) -> str:
        text = ast.get_source_segment(statement.text, node) or ""
        return f"({text})" if isinstance(node, ast.NamedExpr) else text

    match tree:
        case ast.Expr(value):
            return replace(statement, kind="expression", value=source(value))
        case ast.Assign([target, *_], value) | ast.AnnAssign(target, value=ast.expr() as value):
            readable = source(target) if _root(target) else None
            return replace(statement, kind="assignment", target=readable, value=source(value))
        case ast.AugAssign(target):
            changes = frozenset(_root(target))
            return replace(statement, kind="assignment", target=source(target), changes=changes)
        case ast.Assert(ast.Compare(left, [ast.Eq() | ast.Is()], [right])):
            return replace(statement, kind="assertion", sides=(source(left), source(right)))
        case ast.Assert():
            return replace(statement, kind="assertion")
    return statement


def _names(top: symtable.SymbolTable) -> tuple[set[str], set[str]]:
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
    return bound, used - {"__class__"}


def _root(target: ast.expr) -> tuple[str, ...]:
    while isinstance(target, ast.Attribute | ast.Subscript):
        target = target.value
    return dotted(target)


def _calls(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Call(ast.Name(name)) if name not in BUILTINS:
            yield name
        case ast.Call(ast.Attribute(_, name)) | ast.Expr(ast.Attribute(_, name)):
            yield name
        case ast.Attribute(ast.Call(), name):
            yield name
    for child in ast.iter_child_nodes(node):
        yield from _calls(child)
