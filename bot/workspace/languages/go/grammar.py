"""The shape of a Go file."""

import re

import tree_sitter_go
from tree_sitter import Node

from bot.workspace.languages.grammar import TreeSitterGrammar

_TEST = re.compile(r"(?!TestMain$)(Test|Example|Fuzz)(?![a-z])\w*")


class GoGrammar(TreeSitterGrammar):
    def name_of(self, definition: Node, parent: Node) -> str:
        """A method is named after its receiver's type too."""
        name = super().name_of(definition, parent)
        receiver = definition.child_by_field_name("receiver")
        owner = re.search(rb"(\w+)(?:\[.*\])?,?\s*\)", receiver.text or b"") if receiver else None
        return f"{owner[1].decode()}.{name}" if owner else name

    def tests(self, text: str) -> list[str]:
        return [symbol.name for symbol in self.outline(text) if _TEST.fullmatch(symbol.name)]


GRAMMAR = GoGrammar(
    tree_sitter_go.language, ("function_declaration", "method_declaration", "type_spec")
)
