"""The outline of a JavaScript or TypeScript file."""

from collections.abc import Iterator

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from bot.workspace.languages.grammar import Symbol, TreeSitterGrammar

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


class JavaScriptGrammar(TreeSitterGrammar):
    def name_of(self, definition: Node, parent: Node) -> str:
        return super().name_of(definition, parent).replace(".prototype.", ".")

    def tests_named(self, text: str, name: str) -> Iterator[Symbol]:
        """A test is a call whose first argument is its title."""
        pending = [self.parse(text)]
        while pending:
            node = pending.pop()
            for first in node.named_children[:1] if node.type == "arguments" else ():
                if first.text and first.text[1:-1].decode(errors="replace") == name:
                    yield Symbol(name, node.start_point.row + 1, node.end_point.row + 1)
            pending += node.named_children


GRAMMARS = {
    suffix: JavaScriptGrammar(language, _DEFINITIONS)
    for language, suffixes in (
        (tree_sitter_javascript.language, (".js", ".jsx", ".mjs", ".cjs")),
        (tree_sitter_typescript.language_typescript, (".ts", ".mts", ".cts")),
        (tree_sitter_typescript.language_tsx, (".tsx",)),
    )
    for suffix in suffixes
}
