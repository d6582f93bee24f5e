"""Reads a piece of quoted code as a flat list of statements, each with its comments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import policy
from bot.investigators.builtin.javascript import syntax as s
from bot.investigators.builtin.javascript.describe import JsStatement, describe
from bot.investigators.builtin.javascript.statements import convert
from bot.investigators.builtin.javascript.syntax import OutsidePlanError, Syntax
from bot.investigators.builtin.plan import Statement
from bot.issue.reading import straighten

_FENCES = re.compile(r"|[cm]?[jt]sx?|(?:java|type|ecma)script|node(?:js)?|es6|te?xt|console|java")
_TEST_BLOCK = re.compile(r"(?:describe|it|test|suite|context)(?:\.only)?")
_COMMENT_MARKS = re.compile(r"^\s*(?://+|/\*+|\*(?!/)) ?|\*/$")
_PRINTERS = {("console", name) for name in ("log", "info", "debug", "warn", "error", "dir")}
_STRING = re.compile(r"'[^'\n]{0,500}+'|\"[^\"\n]{0,500}+\"|`[^`]{0,5000}+`|//.*+")
_CURLY = re.compile("[‘’“”]")
_MAX_WRAPPERS = 6


def read_source(source: str, fence: str) -> list[JsStatement]:
    if not _FENCES.fullmatch(fence):
        return []
    root = s.parse(source)
    if _has_curly_quotes(root) and not (straight := s.parse(straighten(source))).has_error:
        root = straight
    code = s.parts(root)
    if root.is_error or sum(part.has_error for part in code) * 2 > len(code):
        return []
    return list(_read(root.named_children, _MAX_WRAPPERS))


def _has_curly_quotes(root: Syntax) -> bool:
    """Outside any string. The parser takes them for part of a name, or else for an error."""
    return root.has_error or bool(_CURLY.search(_STRING.sub("", s.text_of(root))))


def _read(parts: Sequence[Syntax], depth: int) -> Iterator[JsStatement]:
    parts = _without_main(parts) if depth else parts
    for syntax, lead, comment in _commented(parts):
        if depth and not syntax.has_error and (inner := _wrapped(syntax)):
            yield from _read(inner.named_children, depth - 1)
        elif statements := _statements(syntax, bool(comment)):
            *others, last = statements
            yield from [*others, replace(last, lead=lead, comment=comment)]


def _without_main(parts: Sequence[Syntax]) -> Sequence[Syntax]:
    """A script that ends by calling a function of its own, with that function's body in line."""
    code = [part for part in parts if part.type != "comment"]
    match code[-2:]:
        case [definition, last] if definition.type == "function_declaration":
            name = re.escape(s.text_of(s.field(definition, "name")))
            is_called = re.fullmatch(
                rf"(?:await )?{name}\(\)(?:\.catch\(.*)?;?", s.text_of(last), re.S
            )
            if is_called and not s.parts(s.field(definition, "parameters")):
                return [
                    *parts[: parts.index(definition)],
                    *s.field(definition, "body").named_children,
                ]
    return parts


def _wrapped(syntax: Syntax) -> Syntax | None:
    """The block of a `try`, of a test, or of a function that is called on the spot."""
    if syntax.type == "try_statement":
        return syntax.child_by_field_name("body")
    call = s.parts(syntax)[0] if syntax.type == "expression_statement" else syntax
    if call.type != "call_expression":
        return None
    callee, arguments = s.field(call, "function"), s.parts(s.field(call, "arguments"))
    if callee.type == "parenthesized_expression" and not arguments:
        function = s.parts(callee)[0]
    elif _TEST_BLOCK.fullmatch(s.text_of(callee)) and arguments[1:]:
        function = arguments[-1]
    else:
        return None
    body = function.child_by_field_name("body")
    return body if body and body.type == "statement_block" else None


def _commented(parts: Sequence[Syntax]) -> Iterator[tuple[Syntax, str, str]]:
    """Each statement, the comments that lead up to it, and those that are about its result."""
    groups: list[tuple[Syntax, list[Syntax]]] = []
    lead: list[Syntax] = []
    for part in parts:
        if part.type != "comment":
            # The parser counts a comment as part of a statement that has no semicolon.
            groups.append((part, [child for child in part.children if child.type == "comment"]))
        else:
            (groups[-1][1] if groups else lead).append(part)
    for index, (syntax, comments) in enumerate(groups):
        following = groups[index + 1][0] if index + 1 < len(groups) else None
        count = _own_comments(syntax, comments, following)
        yield syntax, _words(lead), _words(comments[:count])
        lead = comments[count:]


def _own_comments(syntax: Syntax, comments: Sequence[Syntax], following: Syntax | None) -> int:
    row, count = syntax.end_point.row, 0
    beside = sum(comment.start_point.row <= row for comment in comments)
    while count < len(comments) and comments[count].start_point.row <= row + 1:
        row, count = comments[count].end_point.row, count + 1
    # Between two statements, a comment introduces the second unless it reads as a result.
    is_between = following is not None and following.start_point.row <= row + 1
    is_result = re.match(
        r"[=-]*>|→|[\[{]|(?:expected|actual|output|got)\b", _words(comments[beside:count]), re.I
    )
    return beside if is_between and not is_result else count


def _words(comments: Sequence[Syntax]) -> str:
    """A line for each remark. A value that spans several lines is joined into one."""
    remarks: list[str] = []
    unclosed = 0
    for line in (line for comment in comments for line in s.text_of(comment).split("\n")):
        text = _COMMENT_MARKS.sub("", line).strip()
        remarks.append(f" {text}" if unclosed > 0 else f"\n{text}")
        unclosed = max(0, unclosed + sum(map(text.count, "[{")) - sum(map(text.count, "]}")))
    return "".join(remarks).strip()


def _statements(syntax: Syntax, has_comment: bool) -> list[JsStatement]:
    try:
        nodes = [part for node in convert(syntax) for part in _awaited(node)]
    except OutsidePlanError as error:
        names = (part.child_by_field_name("name") for part in (syntax, *s.parts(syntax)))
        defines = frozenset(s.text_of(name) for name in names if name)
        return [Statement(None, str(error), defines=defines)]
    return [_printed(node, has_comment) for node in nodes if not _is_needless(node)]


def _is_needless(node: n.Stmt) -> bool:
    match node:
        case n.Import(_, module):
            return module in policy.TEST_LIBRARIES
        case n.Evaluate(n.Constant("use strict") | n.Call(n.Member(n.Name("t"), "end" | "plan"))):
            return True
    return False


def _awaited(node: n.Stmt) -> list[n.Stmt]:
    """`promise.then((value) => ...)` as the statements that `await` would make of it."""
    match node:
        case n.Evaluate(n.Call(n.Member(n.Call() as promise, "catch"), (handler,))):
            if any(n.dotted(part) in _PRINTERS for part in n.walk(handler)):
                return _awaited(n.Evaluate(promise))
        case n.Evaluate(n.Call(n.Member(promise, "then"), (handler,))):
            value = n.Unary("await", promise)
            if n.dotted(handler) in _PRINTERS:
                return [n.Evaluate(n.Call(handler, (value,)))]
            if isinstance(handler, n.Function) and len(handler.parameters) == 1:
                body = (
                    handler.body if isinstance(handler.body, tuple) else [n.Evaluate(handler.body)]
                )
                if not any(isinstance(part, n.Jump) for inner in body for part in n.walk(inner)):
                    return [n.Declare("const", handler.parameters[0], value), *body]
    return [node]


def _printed(node: n.Stmt, has_comment: bool) -> JsStatement:
    """A call that prints is replaced by the value that it prints."""
    match node:
        case n.Evaluate(n.Call(callee, given)) if given and n.dotted(callee) in _PRINTERS:
            values = [value for value in given if not isinstance(value, n.Constant)]
        case _:
            return describe(node)
    # A comment gives the value alone. A block of output has the labels too.
    is_single = (
        len(given) == 1 or n.dotted(callee)[1] == "dir" or (has_comment and len(values) == 1)
    )
    value = (values or given)[0] if is_single else n.call("util.format", *given)
    if isinstance(value, n.Spread):
        value = n.call("util.format", value)
    if isinstance(value, n.Call) and n.dotted(value.callee) == ("JSON", "stringify"):
        match value.arguments:
            case (only,) | (only, n.Constant(None), _) if not isinstance(only, n.Spread):
                value = only  # Its JSON is one of the ways in which a run looks at any value.
    return replace(describe(n.Evaluate(value)), prints=True)
