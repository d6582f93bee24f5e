"""Says what a JavaScript statement that Verdict has written binds, uses and calls."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bot.investigators.builtin.javascript import syntax as s
from bot.investigators.builtin.javascript.policy import GLOBALS
from bot.investigators.builtin.javascript.printer import NAMES, Printer
from bot.investigators.builtin.javascript.syntax import Syntax
from bot.investigators.builtin.statement import (
    CodePart,
    Import,
    OutsidePlanError,
    PlanStatement,
    Span,
)

VARIABLES = ("lexical_declaration", "variable_declaration")
_DEFINITIONS = ("function_declaration", "generator_function_declaration", "class_declaration")
_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
_EQUALITY = re.compile(r"equal|(?:deep|strict|deepStrict)Equal")


def describe(written: str) -> PlanStatement:
    """`written` is parsed and checked again, so what is described is just what will run."""
    text = written.removesuffix(";")
    root = s.parse(written)
    if root.has_error or len(s.parts(root)) != 1:
        raise OutsidePlanError("it is not valid by itself")
    [tree] = s.parts(root)
    Printer().text(tree)
    binds = frozenset(_declared([tree]))
    statement = PlanStatement(
        text,
        binds=binds,
        changes=binds,
        uses=frozenset(_free(tree) - binds - GLOBALS),
        calls=tuple(dict.fromkeys(_calls(tree))),
        parts=parts_of(tree, written),
        loops=any(node.type in _LOOPS for node in s.walk(tree)),
    )
    return _with_kind(statement, tree)


def importing(node: Import) -> PlanStatement:
    """Its text is for sentences. A test file writes its imports in its own module system."""
    names, text = frozenset({node.binds}), f"import {node.binds} from {s.quoted(node.module)}"
    return PlanStatement(text, "import", binds=names, changes=names, imported=node)


def parts_of(tree: Syntax, text: str) -> tuple[CodePart, ...]:
    data = text.encode(errors="replace")

    def span(node: Syntax) -> Span:
        start, end = node.byte_range
        return (
            (start, end)
            if data.isascii()
            else (len(data[:start].decode()), len(data[:end].decode()))
        )

    def parts(node: Syntax) -> Iterator[CodePart]:
        given = node.child_by_field_name("arguments")
        items = tuple(map(span, s.parts(given or node)))
        match node.type:
            case "identifier":
                yield CodePart("name", *span(node))
            case "string":
                yield CodePart("text", *span(node), s.string(node))
            case "number" if s.text_of(node).isdigit():
                yield CodePart("number", *span(node), int(s.text_of(node)))
            case "true" | "false":
                yield CodePart("truth", *span(node), node.type == "true")
            case "null" | "undefined":
                yield CodePart("nothing", *span(node))
            case "array" | "object":
                yield CodePart(
                    "list" if node.type == "array" else "mapping", *span(node), items=items
                )
            case "class_body":
                yield CodePart("class", *span(node), items=items)
            case "call_expression" | "new_expression" if given and given.type == "arguments":
                yield CodePart("call", *span(node), items=items)

    return tuple(part for node in s.walk(tree) for part in parts(node))


def _with_kind(statement: PlanStatement, tree: Syntax) -> PlanStatement:
    if tree.type in _DEFINITIONS:
        return replace(statement, kind="definition")
    if tree.type in VARIABLES:
        left, right = (s.parts(tree)[0].child_by_field_name(name) for name in ("name", "value"))
        if left is None or right is None or right.type in _FUNCTIONS:
            return replace(statement, kind="definition")
        return _assignment(statement, left, right)
    if tree.type != "expression_statement":
        return statement
    value = s.bare(tree)
    if value.type.endswith("assignment_expression"):
        left, is_plain = s.field(value, "left"), value.type == "assignment_expression"
        changed = replace(statement, changes=frozenset(_bound(left)))
        return _assignment(changed, left, s.field(value, "right") if is_plain else None)
    callee, given = s.call_of(value) or (value, [])
    if given and (path := s.dotted(callee))[:1] == ("assert",):
        is_equality = given[1:] and _EQUALITY.fullmatch(path[-1])
        sides = (s.text_of(given[0]), s.text_of(given[1])) if is_equality else None
        return replace(statement, kind="assertion", sides=sides)
    return replace(statement, kind="expression", value=statement.text)


def _assignment(statement: PlanStatement, left: Syntax, right: Syntax | None) -> PlanStatement:
    target = s.text_of(left) if s.dotted(left) else None
    return replace(statement, kind="assignment", target=target, value=right and s.text_of(right))


def _declared(body: Iterable[Syntax]) -> Iterator[str]:
    for node in body:
        if node.type in VARIABLES:
            yield from (name for one in s.parts(node) for name in _bound(s.field(one, "name")))
        elif node.type in _DEFINITIONS:
            yield s.text_of(s.field(node, "name"))


def _bound(pattern: Syntax | None) -> Iterator[str]:
    """The names that take a value, or whose value changes, when `pattern` is assigned to."""
    if pattern is None or pattern.type in NAMES:
        yield from [s.text_of(pattern)] if pattern else []
        return
    fields = (pattern.child_by_field_name(name) for name in ("pattern", "left", "object", "value"))
    inner = next(filter(None, fields), None)
    for child in [inner] if inner else s.parts(pattern):
        yield from _bound(child)


def _free(node: Syntax) -> set[str]:
    if node.type in (*NAMES, "this", "super"):
        return {s.text_of(node)}
    names = {name for child in s.parts(node) for name in _free(child)}
    own = set(_declared(s.parts(node)))
    for field in (
        "parameter",
        "parameters",
        *(["left"] if node.child_by_field_name("kind") else []),
    ):
        own.update(_bound(node.child_by_field_name(field)))
    if node.type in (*_FUNCTIONS, "class"):
        own.update(map(s.text_of, node.children_by_field_name("name")))
    has_receiver = node.type == "class_body" or node.child_by_field_name("parameters")
    return (
        names
        - own
        - ({"this", "super"} if has_receiver and node.type != "arrow_function" else set())
    )


def _calls(tree: Syntax) -> Iterator[str]:
    classes = []
    for node in s.walk(tree):
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        owner = node.child_by_field_name("object")
        if callee and not {"assert", "util", *GLOBALS}.intersection(s.dotted(callee)[:1]):
            named = callee.child_by_field_name("property") or callee
            yield from [s.text_of(named)] if named.type.endswith("identifier") else []
            classes += [name for name in s.dotted(callee)[-2:-1] if name[0].isupper()]
        elif node.type == "member_expression" and owner:
            is_read = owner.type in ("call_expression", "new_expression") or node.parent == tree
            yield from [s.text_of(s.field(node, "property"))] if is_read else []
    yield from classes  # A report about `Table.from()` is as likely to name the class.
