"""The functions and classes of a source file, with their line ranges."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

_GRAMMARS = {
    **dict.fromkeys(("js", "jsx", "mjs", "cjs"), tree_sitter_javascript.language),
    **dict.fromkeys(("ts", "mts", "cts"), tree_sitter_typescript.language_typescript),
    "tsx": tree_sitter_typescript.language_tsx,
}
_DEFINITIONS = {
    "abstract_class_declaration",
    "arrow_function",
    "class",
    "class_declaration",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
}


@dataclass(frozen=True)
class Symbol:
    name: str  # Qualified: "Schema.load".
    start_line: int
    end_line: int


def outline(path: str, text: str) -> list[Symbol]:
    """In the file's order. Empty for a language that isn't known, or a file that won't parse."""
    suffix = path.rpartition(".")[2]
    try:
        if suffix in ("py", "pyi"):
            with warnings.catch_warnings(action="ignore"):
                return list(_python(ast.parse(text), ""))
        if suffix in _GRAMMARS:
            return list(_javascript(_parse(suffix, text), ""))
    except (SyntaxError, ValueError, RecursionError):
        pass
    return []


def enclosing(symbols: list[Symbol], line: int) -> Symbol | None:
    """The innermost symbol that holds `line`."""
    return next((s for s in reversed(symbols) if s.start_line <= line <= s.end_line), None)


def source_of_test(path: str, text: str, name: str) -> str | None:
    """The lines of the test that a runner calls `name`, from its `def` or its `it(` on."""
    lines = text.split("\n")
    suffix = path.rpartition(".")[2]
    if suffix in _GRAMMARS:
        spans = [_call_titled(_parse(suffix, text), name)]
    else:
        function = name.partition("[")[0]
        symbols = (s for s in outline(path, text) if s.name.rpartition(".")[2] == function)
        spans = [(symbol.start_line, symbol.end_line) for symbol in symbols]
    return next(("\n".join(lines[span[0] - 1 : span[1]]) for span in spans if span), None)


def _parse(suffix: str, text: str) -> Node:
    return Parser(Language(_GRAMMARS[suffix]())).parse(text.encode(errors="replace")).root_node


def _call_titled(root: Node, title: str) -> tuple[int, int] | None:
    pending = [root]
    while pending:
        node = pending.pop()
        first = node.named_child(0) if node.type == "arguments" and node.named_child_count else None
        if first and first.text and first.text[1:-1].decode(errors="replace") == title:
            return node.start_point.row + 1, node.end_point.row + 1
        pending += node.named_children
    return None


def _python(node: ast.AST, prefix: str) -> Iterator[Symbol]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield Symbol(prefix + child.name, child.lineno, child.end_lineno or child.lineno)
            yield from _python(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _python(child, prefix)


def _javascript(node: Node, prefix: str) -> Iterator[Symbol]:
    for child in node.named_children:
        if child.type in _DEFINITIONS and (name := _name(child, node)):
            yield Symbol(prefix + name, child.start_point.row + 1, child.end_point.row + 1)
            yield from _javascript(child, f"{prefix}{name}.")
        else:
            yield from _javascript(child, prefix)


def _name(definition: Node, parent: Node) -> str | None:
    """A definition's own name, or that of the variable, key or property it is assigned to."""
    places = [(definition, "name"), *((parent, field) for field in ("name", "key", "left"))]
    for owner, field in places:
        if (found := owner.child_by_field_name(field)) and found.text:
            return found.text.decode().replace(".prototype.", ".")
    return None
