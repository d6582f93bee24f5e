"""Parses quoted text with tree-sitter, and decodes its smallest parts."""

import re
import sys
from functools import cache

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import policy

Syntax = Node

_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,6})\}|(\r\n|.))", re.DOTALL
)
_LETTERS = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)) | {"\n": "", "\r\n": ""}
# JavaScript's own rule for where the literal ends, in case the parser's differs.
_REGEX = re.compile(r"/(?!\*)((?:\\.|\[(?:\\.|[^\]\\])*+\]|[^/\\\[])++)/([a-z]{0,8})")
_MAX_DIGITS = 400
_MAX_EXACT = 2**53


class OutsidePlanError(Exception):
    """Its message is a clause that says why: "it uses `eval`"."""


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


def field(syntax: Syntax, name: str) -> Syntax:
    if (child := syntax.child_by_field_name(name)) is None:
        raise unsupported(syntax)
    return child


def has_token(syntax: Syntax, token: str) -> bool:
    return any(child.type == token for child in syntax.children)


def unsupported(syntax: Syntax) -> OutsidePlanError:
    return OutsidePlanError(f"a test is never written with its {syntax.type.replace('_', ' ')}")


def name(syntax: Syntax) -> n.Name:
    text = text_of(syntax)
    if not policy.IDENTIFIER.fullmatch(text):
        raise OutsidePlanError("it has a name that is not plain")
    if text in policy.FORBIDDEN_NAMES:
        raise OutsidePlanError(f"it uses `{text}`")
    return n.Name(text)


def readable(key: str) -> str:
    """A key that is about to be read from an object."""
    if not policy.is_plain_key(key):
        raise OutsidePlanError(f"it uses `{key}`")
    return key


def string(syntax: Syntax) -> str:
    return unescaped(text_of(syntax)[1:-1])


def unescaped(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        if digits := found[1] or found[2] or found[3]:
            return chr(min(int(digits, 16), sys.maxunicode))
        return _LETTERS.get(found[4], found[4])

    units = _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return units.decode("utf-16", "surrogatepass")


def number(syntax: Syntax) -> n.Constant | n.BigInt:
    text = text_of(syntax).replace("_", "")
    if len(text) > _MAX_DIGITS or re.match(r"0\d", text):
        raise unsupported(syntax)
    try:
        if text.endswith("n"):
            return n.BigInt(int(text[:-1], 0))
        value = float(int(text, 0) if re.match(r"0[xob]", text, re.IGNORECASE) else text)
    except (ValueError, OverflowError):
        raise unsupported(syntax) from None
    return n.Constant(int(value) if value.is_integer() and value <= _MAX_EXACT else value)


def regex(syntax: Syntax) -> n.Regex:
    text = text_of(syntax)
    if not (text.isprintable() and (found := _REGEX.fullmatch(text))):
        raise unsupported(syntax)
    return n.Regex(found[1], found[2])
