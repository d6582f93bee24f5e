"""The outline of a Python file."""

import ast
import warnings
from collections.abc import Iterator

from bot.workspace.languages.grammar import Grammar, Symbol


def parse(text: str) -> ast.Module:
    """An empty module if the text is not valid Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


class PythonGrammar(Grammar):
    def outline(self, text: str) -> Iterator[Symbol]:
        return _below(parse(text), "")


def _below(node: ast.AST, prefix: str) -> Iterator[Symbol]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield Symbol(prefix + child.name, child.lineno, child.end_lineno or child.lineno)
            yield from _below(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _below(child, prefix)
