"""Reads the shape of a source file, without running it."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Protocol

from tree_sitter import Language, Node, Parser


@dataclass(frozen=True)
class Symbol:
    name: str  # Qualified: "Schema.load".
    start_line: int
    end_line: int


class Grammar(Protocol):
    """Each method may raise `RecursionError`."""

    def outline(self, text: str) -> Iterator[Symbol]:
        """The functions and classes, in the file's order."""

    def tests_named(self, text: str, name: str) -> Iterator[Symbol]:
        """The tests that a runner calls `name`. By default a test is a function of that name."""
        function = name.partition("[")[0]
        return (each for each in self.outline(text) if each.name.rpartition(".")[2] == function)


@dataclass(frozen=True)
class TreeSitterGrammar(Grammar):
    language: Callable[[], object]  # The function that a tree-sitter wheel exports.
    definitions: Collection[str]  # The types of the nodes that define a function or a class.

    def outline(self, text: str) -> Iterator[Symbol]:
        return self._below(self.parse(text), "")

    def parse(self, text: str) -> Node:
        return Parser(Language(self.language())).parse(text.encode(errors="replace")).root_node

    def name_of(self, definition: Node, parent: Node) -> str:
        """A definition's own name, or that of the variable, key or property it is assigned to."""
        places = [(definition, "name"), *((parent, field) for field in ("name", "key", "left"))]
        found = (owner.child_by_field_name(field) for owner, field in places)
        return next((node.text.decode() for node in found if node and node.text), "")

    def _below(self, node: Node, prefix: str) -> Iterator[Symbol]:
        for child in node.named_children:
            if child.type in self.definitions and (name := self.name_of(child, node)):
                yield Symbol(prefix + name, child.start_point.row + 1, child.end_point.row + 1)
                yield from self._below(child, f"{prefix}{name}.")
            else:
                yield from self._below(child, prefix)
