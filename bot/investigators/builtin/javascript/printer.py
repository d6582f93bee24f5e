"""Writes a syntax tree anew, token by token. Whatever is not listed here is refused."""

import re
from collections.abc import Callable
from itertools import pairwise

from bot.investigators.builtin.javascript import policy
from bot.investigators.builtin.javascript import syntax as s
from bot.investigators.builtin.javascript.syntax import Syntax
from bot.investigators.builtin.statement import UNSUPPORTED, OutsidePlanError

MAX_DEPTH = 80  # Of the parse tree. A method call in a chain takes two levels.
NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_TYPES = frozenset(
    {
        *("type_annotation", "type_arguments", "type_parameters", "type_predicate_annotation"),
        *("interface_declaration", "type_alias_declaration", "ambient_declaration", "comment"),
        *("function_signature", "implements_clause", "accessibility_modifier", "readonly"),
        *("override_modifier", "hash_bang_line"),
    }
)
_WORDS = frozenset({"this", "super", "true", "false", "null", "undefined"})
_ENDED = frozenset(
    {
        *("expression_statement", "lexical_declaration", "variable_declaration", "do_statement"),
        *("return_statement", "throw_statement", "break_statement", "continue_statement"),
        *("public_field_definition", "empty_statement"),
    }
)
_TIGHT = frozenset(
    {
        *("member_expression", "subscript_expression", "call_expression", "update_expression"),
        *("spread_element", "rest_pattern", "optional_chain"),
    }
)
_SPACED = frozenset(
    {
        *(
            "array",
            "array_pattern",
            "object",
            "object_pattern",
            "pair",
            "pair_pattern",
            "arguments",
        ),
        *("computed_property_name", "parenthesized_expression", "sequence_expression"),
        *("unary_expression", "binary_expression", "ternary_expression", "new_expression"),
        *("assignment_expression", "augmented_assignment_expression", "variable_declarator"),
        *(
            "assignment_pattern",
            "object_assignment_pattern",
            "await_expression",
            "yield_expression",
        ),
        *("arrow_function", "function_expression", "function_declaration", "generator_function"),
        *("generator_function_declaration", "formal_parameters", "required_parameter"),
        *("optional_parameter", "class", "class_declaration", "class_heritage", "extends_clause"),
        *("method_definition", "if_statement", "else_clause", "for_statement", "for_in_statement"),
        *("while_statement", "try_statement", "catch_clause", "finally_clause", "switch_statement"),
        *("switch_case", "switch_default"),
    }
)
_OPTIONAL_MARKS = ("optional_parameter", "public_field_definition", "variable_declarator")
# JavaScript's own rule for where the literal ends, in case the parser's differs.
_REGEX = re.compile(r"/(?!\*)(?>(?:\\.|\[(?>(?:\\.|[^\]\\])*)\]|[^/\\\[])+)/[a-z]{0,8}")
_NUMBER = re.compile(r"(?!0\d)[\d.][\w.+-]{0,400}", re.ASCII)
_ARITHMETIC = ("-", "*", "/", "%")


def check_whole(syntax: Syntax) -> None:
    if syntax.has_error:
        raise OutsidePlanError("it could not be parsed")
    level = [syntax]
    for _ in range(MAX_DEPTH):
        level = [child for part in level for child in part.named_children]
    if level:
        raise OutsidePlanError(f"it is nested more than {MAX_DEPTH} levels deep")


def variable_for(module: str) -> str:
    """What a module is usually called in code: "left-pad" is `leftPad`."""
    last = re.sub(r"\.[cm]?js$", "", module).rpartition("/")[2]
    words: list[str] = re.findall(r"[A-Za-z][A-Za-z0-9]{0,30}", last)
    first, *rest = words[:3] or ["library"]
    return first + "".join(word.capitalize() for word in rest)


def name(syntax: Syntax) -> str:
    text = s.text_of(syntax)
    if not policy.IDENTIFIER.fullmatch(text):
        raise OutsidePlanError("it has a name that is not plain")
    if text in policy.FORBIDDEN_NAMES:
        raise OutsidePlanError(f"it uses `{text}`")
    return text


def readable(key: str) -> str:
    """A key that is about to be read from an object."""
    if not policy.is_plain_key(key):
        raise OutsidePlanError(f"it uses `{key}`")
    return key


class Printer:
    def __init__(self) -> None:
        self.required: dict[str, str] = {}  # The names that stand for `require` calls, to modules.
        self._forms: dict[str, Callable[[Syntax], str]] = {
            # The grammar takes the name of a class for that of a type.
            **dict.fromkeys((*NAMES, "type_identifier"), name),
            **dict.fromkeys(("statement_block", "class_body", "switch_body"), self._block),
            **dict.fromkeys(("property_identifier", "private_property_identifier"), _property),
            **dict.fromkeys(
                ("as_expression", "satisfies_expression", "non_null_expression"),
                lambda syntax: self.text(s.parts(syntax)[0]),
            ),
            "string": lambda syntax: s.quoted(s.string(syntax)),
            "number": lambda syntax: _matching(_NUMBER, syntax),
            "regex": lambda syntax: _matching(_REGEX, syntax),
            "template_string": self._template,
            "call_expression": self.call,
            "new_expression": self.call,
            "member_expression": self._member,
            "subscript_expression": self._subscript,
        }

    def text(self, syntax: Syntax) -> str:
        if not syntax.is_named or syntax.type in _WORDS:
            return syntax.type
        _check_keys(syntax)
        return self._forms.get(syntax.type, self.joined)(syntax)

    def statement(self, syntax: Syntax) -> str:
        return "" if syntax.type in _TYPES else self.text(syntax)

    def call(self, syntax: Syntax) -> str:
        match s.call_of(syntax):
            case callee, [module] if s.text_of(callee) == "require" and module.type == "string":
                variable = f"{variable_for(s.string(module))}Module"
                self.required[variable] = s.string(module)
                return variable
            case None if syntax.type == "call_expression" and "\\" in s.text_of(syntax):
                raise OutsidePlanError(UNSUPPORTED)  # A tag can see how a character was written.
        return self.joined(syntax)

    def joined(self, syntax: Syntax) -> str:
        if syntax.type not in _TIGHT | _SPACED | _ENDED:
            raise OutsidePlanError(UNSUPPORTED)
        if syntax.type == "required_parameter" and syntax.children[0].type in _TYPES:
            raise OutsidePlanError("it has a parameter that only TypeScript can compile")
        skipped = _TYPES | ({";"} if syntax.type in _ENDED else set())
        skipped |= {"?", "!"} if syntax.type in _OPTIONAL_MARKS else set()
        children = [child for child in syntax.children if child.type not in skipped]
        if [child.type for child in children[-2:-1]] == [","] and not children[-1].is_named:
            if not children[-3].is_named:
                raise OutsidePlanError("it has an array with a hole")
            del children[-2]
        text = "".join(map(self.text, children[:1]))
        for before, child in pairwise(children):
            text += " " * _has_space(syntax, before, child) + self.text(child)
        return text + ";" * (syntax.type in _ENDED)

    def _block(self, syntax: Syntax) -> str:
        return s.braces([line for line in map(self.statement, s.parts(syntax)) if line.strip(";")])

    def _member(self, syntax: Syntax) -> str:
        if s.dotted(syntax) == ("process", "argv"):
            return policy.ARGUMENTS
        readable(s.text_of(s.field(syntax, "property")))
        return self.joined(syntax)

    def _subscript(self, syntax: Syntax) -> str:
        index = s.field(syntax, "index")
        operator = index.child_by_field_name("operator")
        is_sum = index.type == "binary_expression" and operator and operator.type in _ARITHMETIC
        if index.type == "string":
            readable(s.string(index))
        elif _is_counter(index):  # The sign makes sure of it, whatever the loop assigns to it.
            return self.joined(syntax).removesuffix(f"{name(index)}]") + f"+{name(index)}]"
        elif not (index.type == "number" or is_sum or re.fullmatch(r"\+\w+", s.text_of(index))):
            raise OutsidePlanError("it computes the name of a property")
        return self.joined(syntax)

    def _template(self, syntax: Syntax) -> str:
        source, start, text = syntax.text or b"", 1, ""

        def piece(end: int) -> str:
            plain = s.unescaped(source[start:end].decode(errors="replace"))
            return s.escaped(plain, "`").replace("${", "\\${")

        for hole in (c for c in syntax.children if c.type == "template_substitution"):
            value = "".join(map(self.text, s.parts(hole)))
            text += f"{piece(hole.start_byte - syntax.start_byte)}${{{value}}}"
            start = hole.end_byte - syntax.start_byte
        return f"`{text}{piece(-1)}`"


def _has_space(parent: Syntax, before: Syntax, child: Syntax) -> bool:
    if parent.type in _TIGHT or before.type in ("(", "[") or child.type in (",", ";", ")", "]"):
        return False
    if child.type in ("arguments", "formal_parameters"):
        return before.type in ("async", "function", "*")
    if parent.type == "unary_expression":
        return before.type.isalpha() or child.type in ("unary_expression", "update_expression")
    if child.type == ":":
        return parent.type == "ternary_expression"
    return (before.type, child.type) != ("{", "}")


def _property(syntax: Syntax) -> str:
    if not policy.IDENTIFIER.fullmatch(text := s.text_of(syntax).removeprefix("#")):
        raise OutsidePlanError("it has a name that is not plain")
    return "#" * (syntax.type != "property_identifier") + text


def _matching(pattern: re.Pattern[str], syntax: Syntax) -> str:
    if not ((text := s.text_of(syntax)).isprintable() and pattern.fullmatch(text)):
        raise OutsidePlanError(UNSUPPORTED)
    return text


def _is_counter(index: Syntax) -> bool:
    loop = index.parent if index.type == "identifier" else None
    while loop and loop.type != "for_statement":
        loop = loop.parent
    return bool(loop) and bool(
        loop and f" {s.text_of(index)} =" in s.text_of(loop).partition(";")[0]
    )


def _check_keys(syntax: Syntax) -> None:
    """An object that is assigned to reads its keys, even if the parser took it for a literal."""
    if syntax.type != "object_pattern" and not (syntax.type == "object" and _is_target(syntax)):
        return
    for entry in s.parts(syntax):
        key = entry.child_by_field_name("key") or entry.child_by_field_name("left") or entry
        if key.type == "computed_property_name":
            raise OutsidePlanError("it computes the name of a property")
        readable(s.string(key) if key.type == "string" else s.text_of(key))


def _is_target(syntax: Syntax) -> bool:
    holders = ("object", "pair", "array", "spread_element", "parenthesized_expression")
    while (parent := syntax.parent) and (parent.type in holders or "pattern" in parent.type):
        if syntax == parent.child_by_field_name("right"):  # A default value.
            return False
        syntax = parent
    return bool(parent and parent.type != "binary_expression") and bool(
        parent and syntax == parent.child_by_field_name("left")
    )
