"""The shape of a Rust file."""

import re
from collections.abc import Iterator

import tree_sitter_rust
from tree_sitter import Node

from bot.workspace.languages.grammar import TreeSitterGrammar

_FOR_TESTS = re.compile(rb"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*\w*test(?:_case)?\b)")
_BEFORE_AN_ITEM = ("attribute_item", "line_comment", "block_comment")


class RustGrammar(TreeSitterGrammar):
    def name_of(self, definition: Node, parent: Node) -> str:
        """An `impl` is named after its type. A module with a file of its own is left out."""
        if definition.type == "impl_item" and (owner := definition.child_by_field_name("type")):
            words = re.findall(rb"\w+", (owner.text or b"").partition(b"<")[0])
            return words[-1].decode() if words else ""
        if definition.type == "mod_item" and not definition.child_by_field_name("body"):
            return ""
        return super().name_of(definition, parent)

    def test_lines(self, text: str) -> frozenset[int]:
        """The lines that are compiled only for tests."""
        items = _for_tests(self.parse(text)) if "test" in text else ()
        return frozenset(
            row + 1 for item in items for row in range(item.start_point.row, item.end_point.row + 1)
        )

    def test_scopes(self, text: str) -> set[str]:
        """The names in this file that a test's path can lead through: modules, and test cases."""
        root = self.parse(text)
        named = (self.name_of(node, root) for node in _scopes(root))
        return set(filter(None, named))


def _for_tests(node: Node) -> Iterator[Node]:
    is_marked = False
    for child in node.named_children:
        if child.type in _BEFORE_AN_ITEM:
            is_marked |= bool(_FOR_TESTS.match(child.text or b""))
            continue
        if is_marked:
            yield child
        elif child.type in ("mod_item", "declaration_list"):
            yield from _for_tests(child)
        is_marked = False


def _scopes(node: Node) -> Iterator[Node]:
    yield from (child for child in _for_tests(node) if child.type == "function_item")
    for child in node.named_children:
        if child.type == "mod_item" and (body := child.child_by_field_name("body")):
            yield child
            yield from _scopes(body)


GRAMMAR = RustGrammar(
    tree_sitter_rust.language,
    (
        *("function_item", "impl_item", "trait_item", "struct_item", "enum_item", "mod_item"),
        "macro_definition",
    ),
)
