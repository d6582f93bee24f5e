"""Reads a piece of quoted code as a flat list of statements, each with its comments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.investigators.builtin.comments import commented, with_results_as_comments
from bot.investigators.builtin.javascript import policy
from bot.investigators.builtin.javascript import syntax as s
from bot.investigators.builtin.javascript.assertions import RestatingPrinter
from bot.investigators.builtin.javascript.describe import VARIABLES, describe, importing
from bot.investigators.builtin.javascript.imports import imports_in, required_by
from bot.investigators.builtin.javascript.printer import Printer, check_whole
from bot.investigators.builtin.javascript.syntax import Syntax
from bot.investigators.builtin.statement import UNSUPPORTED, Import, OutsidePlanError, PlanStatement
from bot.issue.reading import straighten

_FENCES = re.compile(r"|[cm]?[jt]sx?|(?:java|type|ecma)script|node(?:js)?|es6|te?xt|console|java")
_TEST_BLOCK = re.compile(r"(?:describe|it|test|suite|context)(?:\.only)?")
_COMMENT_MARKS = re.compile(r"^\s*(?://+|/\*+|\*(?!/)) ?|\*/$")
_PRINTER = re.compile(r"console\.(?:log|info|debug|warn|error|dir)\b")
_NEEDLESS = re.compile(
    r"['\"]use strict|t\.(?:end|plan)\(|module\.exports = (?:[\w$]+|\{[\w$,\s]*\});?$"
    r"|export (?:default [\w$]+|\{[\w$,\s]*\});?$"
)
_STRING = re.compile(r"'[^'\n]{0,500}+'|\"[^\"\n]{0,500}+\"|`[^`]{0,5000}+`|//.*+")
_CURLY = re.compile("[‘’“”]")
_JUMPS = ("return_statement", "throw_statement", "break_statement", "continue_statement")
_DEFINITIONS = ("enum_declaration", "function_declaration", "class_declaration")
_MAX_WRAPPERS = 6


def read_source(source: str, fence: str) -> list[PlanStatement]:
    if not _FENCES.fullmatch(fence):
        return []
    root = s.parse(source)
    if root.has_error and not s.parse(plain := with_results_as_comments(source, "//")).has_error:
        root, source = s.parse(plain), plain
    # The parser takes a curly quote for part of a name, or else for an error.
    is_damaged = root.has_error or _CURLY.search(_STRING.sub("", source))
    if is_damaged and not (straight := s.parse(straighten(source))).has_error:
        root, source = straight, straighten(source)
    code = s.parts(root)
    if root.is_error or sum(part.has_error for part in code) * 2 > len(code):
        return []
    lines, comments = _without_comments(root, source)
    statements = []
    for syntax in _unwrapped(code, _MAX_WRAPPERS):
        last = max(
            row for row in _rows(syntax) if row == syntax.start_point.row or lines[row].strip()
        )
        has_comment = last in comments or last + 1 in comments
        if found := _statements(syntax, has_comment):
            rows = range(syntax.start_point.row, last + 1)
            statements += [*found[:-1], commented(found[-1], rows, lines, comments)]
    return statements


def read_statement(text: str) -> PlanStatement:
    """One statement, as it is: nothing is unwrapped or restated."""
    try:
        check_whole(root := s.parse(text))
        printer = Printer()
        written = "\n".join(map(printer.statement, s.parts(root)))
        return describe(written)
    except OutsidePlanError as error:
        return PlanStatement(omission=str(error))


def unambiguous(value: str) -> str:
    """Where a statement starts, these would be read as one."""
    return f"({value})" if re.match(r"\{|(?:async )?function\b|class\b", value) else value


def _rows(syntax: Syntax) -> range:
    return range(syntax.start_point.row, syntax.end_point.row + 1)


def _without_comments(root: Syntax, source: str) -> tuple[list[str], dict[int, str]]:
    lines, comments = source.encode(errors="replace").decode().split("\n"), {}
    for comment in (node for node in s.walk(root) if node.type == "comment"):
        for row, line in zip(_rows(comment), s.text_of(comment).split("\n"), strict=False):
            comments[row] = _COMMENT_MARKS.sub("", line).strip()
            lines[row] = lines[row].replace(line, "")
    return lines, comments


def _unwrapped(code: Sequence[Syntax], depth: int) -> Iterator[Syntax]:
    """Without the wrappers that only get an example run."""
    match code[-2:]:
        case [definition, last] if depth and definition.type == "function_declaration":
            name = re.escape(s.text_of(s.field(definition, "name")))
            is_main = re.fullmatch(rf"(?s)(?:await )?{name}\(\)(?:\.catch\(.*)?;?", s.text_of(last))
            if is_main and not s.parts(s.field(definition, "parameters")):
                code = [*code[:-2], *s.parts(s.field(definition, "body"))]
    for syntax in code:
        if depth and not syntax.has_error and (inner := _wrapped(syntax)):
            yield from _unwrapped(s.parts(inner), depth - 1)
        elif not _NEEDLESS.match(s.text_of(syntax)):
            yield syntax.child_by_field_name("declaration") or syntax


def _wrapped(syntax: Syntax) -> Syntax | None:
    """A block, or that of a `try`, of a test, or of a function that is called on the spot."""
    holder: Syntax | None = syntax if syntax.type == "try_statement" else None
    match s.call_of(s.bare(syntax)):
        case callee, [] if callee.type == "parenthesized_expression":
            holder = s.bare(callee)
        case callee, [_, *_, function] if _TEST_BLOCK.fullmatch(s.text_of(callee)):
            holder = function
    body = holder.child_by_field_name("body") if holder else syntax
    return body if body and body.type == "statement_block" else None


def _statements(syntax: Syntax, has_comment: bool) -> list[PlanStatement]:
    try:
        check_whole(syntax)
        if syntax.type in _JUMPS:
            raise OutsidePlanError(UNSUPPORTED)
        printer = RestatingPrinter()
        pieces = list(_pieces(syntax, printer, has_comment))
        hoisted = [importing(Import(name, module)) for name, module in printer.required.items()]
    except OutsidePlanError as error:
        names = (part.child_by_field_name("name") for part in (syntax, *s.parts(syntax)))
        bound = frozenset(s.text_of(name) for name in names if name)
        is_inert = syntax.type in _DEFINITIONS and "@" not in s.text_of(syntax)
        return [PlanStatement("", "definition" if is_inert else "other", str(error), bound, bound)]
    return [
        statement
        for statement in (*hoisted, *pieces)
        if not (statement.imported and statement.imported.module in policy.TEST_LIBRARIES)
    ]


def _pieces(syntax: Syntax, printer: Printer, has_comment: bool) -> Iterator[PlanStatement]:
    if syntax.type == "import_statement":
        yield from map(importing, imports_in(syntax))
    elif syntax.type in VARIABLES:
        for one in s.parts(syntax):
            found = required_by(s.field(one, "name"), one.child_by_field_name("value"))
            yield from map(importing, found)
            yield from (
                [] if found else [describe(f"{syntax.children[0].type} {printer.text(one)};")]
            )
    elif (value := s.bare(syntax)).type == "assignment_expression" and (
        found := required_by(s.field(value, "left"), s.field(value, "right"))
    ):
        yield from map(importing, found)
    elif s.call_of(value) and (special := [*_call(value, printer, has_comment)]):
        yield from special
    elif (written := printer.statement(syntax)).strip(";"):
        statement = describe(written)
        runs_now = statement.kind == "other" or statement.calls[:1] in (("forEach",), ("map",))
        yield replace(statement, prints=runs_now and bool(_PRINTER.search(written)))


def _call(value: Syntax, printer: Printer, has_comment: bool) -> Iterator[PlanStatement]:
    """A call that prints, as its value, and `promise.then(...)` as what `await` makes of it."""
    callee, given = s.call_of(value) or (value, [])
    if given and _PRINTER.fullmatch(s.text_of(callee)):
        yield _printed(
            given[:1] if s.text_of(callee) == "console.dir" else given, printer, has_comment
        )
    if callee.type != "member_expression" or len(given) != 1:
        return
    promise, method = s.field(callee, "object"), s.text_of(s.field(callee, "property"))
    handler, body = given[0], given[0].child_by_field_name("body")
    if method == "catch" and _PRINTER.search(s.text_of(handler)):
        yield from [*_call(promise, printer, has_comment)] or [describe(printer.text(promise))]
    elif method == "then" and _PRINTER.fullmatch(s.text_of(handler)):
        yield replace(describe(f"await {printer.text(promise)}"), prints=True)
    elif method == "then" and body and not any(part.type in _JUMPS for part in s.walk(body)):
        only = handler.child_by_field_name("parameter")
        for parameter in [only] if only else s.parts(s.field(handler, "parameters"))[:1]:
            yield describe(f"const {printer.text(parameter)} = await {printer.text(promise)};")
            for inner in s.parts(body) if body.type == "statement_block" else [body]:
                yield from _pieces(inner, printer, has_comment)


def _printed(given: list[Syntax], printer: Printer, has_comment: bool) -> PlanStatement:
    values = [value for value in given if value.type != "string"]
    # A comment gives the value alone. A block of output has the labels too.
    is_single = len(given) == 1 or (has_comment and len(values) == 1)
    value = (values or given)[0]
    if not is_single or value.type == "spread_element":
        return replace(describe(f"util.format({', '.join(map(printer.text, given))})"), prints=True)
    match s.call_of(value):
        # Its JSON is one of the ways in which a run looks at any value.
        case callee, [only, *rest] if s.dotted(callee) == ("JSON", "stringify"):
            value = only if all(other.type in ("null", "number") for other in rest) else value
    return replace(describe(unambiguous(printer.text(value))), prints=True)
