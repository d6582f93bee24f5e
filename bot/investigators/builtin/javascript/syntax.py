"""Parses quoted text with tree-sitter, and decodes its smallest parts."""

import json
import re
import sys
from collections.abc import Iterator
from functools import cache

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from bot.investigators.builtin.statement import UNSUPPORTED, OutsidePlanError

Syntax = Node

_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,6})\}|(\r\n|.))", re.DOTALL
)
_LETTERS = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)) | {"\n": "", "\r\n": ""}


@cache
def _grammar() -> Language:
    # It takes JavaScript as well, and reporters label either as the other.
    return Language(tree_sitter_typescript.language_typescript())


def parse(text: str) -> Syntax:
    return Parser(_grammar()).parse(text.encode(errors="replace")).root_node


def text_of(syntax: Syntax) -> str:
    return (syntax.text or b"").decode(errors="replace")


def parts(syntax: Syntax) -> list[Syntax]:
    return [child for child in syntax.named_children if child.type != "comment"]


def walk(syntax: Syntax) -> Iterator[Syntax]:
    pending = [syntax]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def field(syntax: Syntax, name: str) -> Syntax:
    if (child := syntax.child_by_field_name(name)) is None:
        raise OutsidePlanError(UNSUPPORTED)
    return child


def has_token(syntax: Syntax, token: str) -> bool:
    return any(child.type == token for child in syntax.children)


def bare(syntax: Syntax) -> Syntax:
    """Without the statement and the parentheses round an expression."""
    while syntax.type in ("expression_statement", "parenthesized_expression") and parts(syntax):
        syntax = parts(syntax)[0]
    return syntax


def dotted(syntax: Syntax) -> tuple[str, ...]:
    """The names in `a.b.c`. Empty for anything else."""
    if syntax.type == "member_expression" and (owner := dotted(field(syntax, "object"))):
        return (*owner, text_of(field(syntax, "property")))
    return (text_of(syntax),) if syntax.type in ("identifier", "this") else ()


def call_of(syntax: Syntax) -> tuple[Syntax, list[Syntax]] | None:
    """The callee and the arguments, if it is a call."""
    if syntax.type != "call_expression" or field(syntax, "arguments").type != "arguments":
        return None
    return field(syntax, "function"), parts(field(syntax, "arguments"))


def string(syntax: Syntax) -> str:
    return unescaped(text_of(syntax)[1:-1])


def unescaped(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        if digits := found[1] or found[2] or found[3]:
            return chr(min(int(digits, 16), sys.maxunicode))
        return _LETTERS.get(found[4], found[4])

    units = _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return units.decode("utf-16", "surrogatepass")


def escaped(value: str, quote: str) -> str:
    """The inside of a literal in which every character can be seen."""
    return "".join(
        f"\\{c}" if c in (quote, "\\") else c if c.isprintable() else json.dumps(c)[1:-1]
        for c in value
    ).replace("\x7f", "\\u007f")


def quoted(value: str) -> str:
    quote = "'" if '"' in value and "'" not in value else '"'
    return f"{quote}{escaped(value, quote)}{quote}"


def braces(lines: list[str]) -> str:
    inside = re.sub(r"(?m)^(?=.)", "  ", "\n".join(lines))
    return f"{{\n{inside}\n}}" if inside else "{}"
