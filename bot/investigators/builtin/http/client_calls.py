"""Reads calls of `fetch`, `requests` and `httpx` by their syntax. Nothing is evaluated."""

import ast
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from bot.investigators.builtin.http.request import (
    FORM,
    JSON,
    MAX_LENGTH,
    UNKNOWN_BODY,
    Quotation,
    QuotedRequest,
    form,
    make_request,
)
from bot.investigators.builtin.javascript import syntax as js
from bot.investigators.builtin.javascript.syntax import Syntax
from bot.investigators.builtin.statement import OutsidePlanError

_MAX_CALLS = 20
_MAX_ENDS = 60
_MAX_LOOKUPS = 12
_CALL = re.compile(
    r"(?<![\w.])(?:(?:window\.)?(?P<fetch>fetch)|(?:requests|httpx|session|client)"
    r"\.(?P<method>get|post|put|patch|delete|head|options|request))\("
)
_UNKNOWN = "${unknown}"  # In a URL, it reads as a placeholder for the host or for an id.
_UNREADABLE = (ValueError, TypeError, LookupError, RecursionError, OutsidePlanError)

T = TypeVar("T")


def read_client_calls(text: str) -> Iterator[Quotation]:
    for found in islice(_CALL.finditer(text), _MAX_CALLS):
        values = _Values(text[max(0, found.start() - MAX_LENGTH) : found.start()])
        source = text[found.start() : found.start() + MAX_LENGTH]
        with suppress(*_UNREADABLE):
            if found["fetch"]:
                call, length = _shortest(source, r"\)", _javascript)
                request = _fetch(*map(values.of_javascript, js.parts(js.field(call, "arguments"))))
            else:
                node, length = _shortest(source, r"\)", _python)
                request = _requests(found["method"], node, values)
            if request:
                yield Quotation(found.start(), found.start() + length, request)


def _shortest(text: str, end: str, parse: Callable[[str], T | None]) -> tuple[T, int]:
    """The shortest start of the text that is a whole expression, and its length."""
    for found in islice(re.finditer(end, text), _MAX_ENDS):
        if (parsed := parse(text[: found.end()])) is not None:
            return parsed, found.end()
    raise ValueError("no expression")


def _python(source: str) -> ast.expr | None:
    with suppress(SyntaxError, MemoryError):
        return ast.parse(source, mode="eval").body
    return None


def _javascript(source: str) -> Syntax | None:
    root = js.parse(f"({source.strip().removesuffix(';')}\n)")
    return None if root.has_error else js.bare(js.parts(root)[0])


class _Values:
    """Gives literals their values, and names those that the text before the call assigns."""

    def __init__(self, before: str) -> None:
        self._before = before
        self._lookups = 0

    def of_python(self, node: ast.expr | None) -> Any:
        match node:
            case ast.Name(name):
                return self._named(name, _python, self.of_python)
            case ast.Dict(keys, values):
                return dict(zip(*(map(self.of_python, n) for n in (keys, values)), strict=True))
            case ast.List(items) | ast.Tuple(items):
                return [*map(self.of_python, items)]
            case ast.JoinedStr(pieces):
                return "".join(str(self.of_python(piece)) for piece in pieces)
            case ast.FormattedValue(value):
                return self.of_python(value)
            case ast.BinOp(left, ast.Add(), right):
                return self.of_python(left) + self.of_python(right)
            case ast.Call(ast.Attribute(attr="dumps"), [value]):
                return json.dumps(self.of_python(value))
            case ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
                return ast.literal_eval(node)
        return _UNKNOWN

    def of_javascript(self, node: Syntax) -> Any:
        text, parts = js.text_of(node), js.parts(node)
        match node.type:
            case "identifier" | "shorthand_property_identifier":
                return self._named(text, _javascript, self.of_javascript)
            case "string" | "string_fragment" | "escape_sequence":
                return js.string(node) if node.type == "string" else js.unescaped(text)
            case "template_string" | "template_substitution":
                return "".join(str(self.of_javascript(part)) for part in parts)
            case "array":
                return [*map(self.of_javascript, parts)]
            case "object":
                return dict(map(self._member, parts))
            case "binary_expression" if js.has_token(node, "+"):
                return self.of_javascript(parts[0]) + self.of_javascript(parts[1])
            case "call_expression" if js.dotted(parts[0]) == ("JSON", "stringify"):
                return json.dumps(self.of_javascript(js.parts(parts[1])[0]))
        return json.loads(text) if re.fullmatch(r"true|false|null|-?[\d.]+", text) else _UNKNOWN

    def _member(self, node: Syntax) -> tuple[str, Any]:
        if node.type != "pair":
            return js.text_of(node), self.of_javascript(node)
        name = js.text_of(js.field(node, "key")).strip("'\"")
        return name, self.of_javascript(js.field(node, "value"))

    def _named(
        self, name: str, parse: Callable[[str], T | None], value_of: Callable[[T], Any]
    ) -> Any:
        self._lookups += 1
        if self._lookups > _MAX_LOOKUPS:
            return _UNKNOWN
        assignment = rf"(?m)^[ \t>]*+(?:(?:const|let|var) )?{re.escape(name)} *= *"
        for found in [*re.finditer(assignment, self._before)][-1:]:
            with suppress(ValueError):
                return value_of(_shortest(self._before[found.end() :], r"\n", parse)[0])
        return _UNKNOWN


def _fetch(url: Any, options: Any = None) -> QuotedRequest | None:
    options = dict(options or {})
    body = options.get("body")
    return make_request(
        str(options.get("method", "GET")),
        str(url),
        _headers(options),
        None if body is None else str(body),
        content_type="text/plain",
        signs_in=options.get("credentials") == "include" or options.get("headers") == _UNKNOWN,
        omission=UNKNOWN_BODY if _UNKNOWN in str(body) or not isinstance(body or "", str) else "",
    )


def _requests(method: str, call: ast.expr, values: _Values) -> QuotedRequest | None:
    if not isinstance(call, ast.Call):
        return None
    arguments = [*map(values.of_python, call.args)]
    method = str(arguments.pop(0)) if method == "request" else method
    given = dict(zip(("url", "params" if method == "get" else "data"), arguments, strict=False))
    given |= {each.arg or "files": values.of_python(each.value) for each in call.keywords}
    body, content_type = given.get("data", given.get("content")), ""
    is_unknown = "files" in given or _UNKNOWN in str([body, given.get("json"), given.get("params")])
    if isinstance(body, dict):
        body, content_type = form(body), FORM
    elif given.get("json") is not None:
        body, content_type = json.dumps(given["json"]), JSON
    query = given.get("params") or ""
    return make_request(
        method,
        str(given["url"]),
        _headers(given),
        body.decode() if isinstance(body, bytes) else None if body is None else str(body),
        content_type=content_type,
        query=query if isinstance(query, str) else form(dict(query)),
        signs_in=bool(given.keys() & {"auth", "cookies"}) or given.get("headers") == _UNKNOWN,
        omission=UNKNOWN_BODY if is_unknown else "",
    )


def _headers(options: dict[str, Any]) -> list[tuple[str, str]]:
    headers = options.get("headers")
    return [(str(n), str(v)) for n, v in headers.items()] if isinstance(headers, dict) else []
