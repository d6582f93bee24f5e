"""The functions and classes of a source file, with their line ranges."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress

from bot.workspace.languages.grammar import Grammar, Symbol
from bot.workspace.languages.registry import registered

__all__ = ["Symbol", "enclosing", "outline", "source_of_test"]


def outline(path: str, text: str) -> list[Symbol]:
    """In the file's order. Empty for a language that isn't known, or a file that won't parse."""
    return _ask(path, lambda grammar: grammar.outline(text))


def enclosing(symbols: list[Symbol], line: int) -> Symbol | None:
    """The innermost symbol that holds `line`."""
    return next((s for s in reversed(symbols) if s.start_line <= line <= s.end_line), None)


def source_of_test(path: str, text: str, name: str) -> str | None:
    """The lines of the test that a runner calls `name`, from its `def` or its `it(` on."""
    lines = text.split("\n")
    tests = _ask(path, lambda grammar: grammar.tests_named(text, name))
    return "\n".join(lines[tests[0].start_line - 1 : tests[0].end_line]) if tests else None


def _ask(path: str, question: Callable[[Grammar], Iterator[Symbol]]) -> list[Symbol]:
    for language in registered():
        if grammar := language.grammars.get(posixpath.splitext(path)[1]):
            with suppress(RecursionError):
                return list(question(grammar))
    return []
