"""Writes tests for the clients of Django, Flask, FastAPI and aiohttp."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.investigators.builtin import wording
from bot.investigators.builtin.http import plan
from bot.investigators.builtin.http.plan import Expectation, RequestTest, WrittenTests
from bot.investigators.builtin.http.request import CREATED_ID, JSON, QuotedRequest, json_in
from bot.investigators.builtin.python import PythonPlans
from bot.investigators.builtin.style import restyled
from bot.workspace.bench import Bench

Library = Literal["django", "flask", "httpx", "aiohttp"]
_INDENT = "    "


@dataclass(frozen=True)
class _Spelling:
    any_method: str  # The call for a method that has no helper which takes a body.
    text: str  # The response's body.
    json: str = "response.json()"
    status: str = "response.status_code"
    body: str = "data"
    no_redirects: str = ""


_SPELLINGS: dict[Library, _Spelling] = {
    "django": _Spelling("generic({method}, {url}", "getattr(response, 'content', '')"),
    "flask": _Spelling("open({url}, method={method}", "response.get_data()", "response.get_json()"),
    "httpx": _Spelling("request({method}, {url}", "response.text", body="content"),
    "aiohttp": _Spelling(
        "request({method}, {url}",
        "await response.read()",
        "(await response.json())",
        "response.status",
        no_redirects="allow_redirects=False",
    ),
}


@dataclass(frozen=True)
class PythonClient:
    bench: Bench
    near: str  # A source file, beside whose tests the new one goes.
    library: Library
    name: str = "client"
    imports: tuple[str, ...] = ()
    fixtures: tuple[str, ...] = ()
    base_class: str = ""  # Empty: the tests are functions.
    members: tuple[str, ...] = ()  # The lines of that class before its tests.
    opening: tuple[str, ...] = ()  # Each test's first lines. One that ends in ":" holds the rest.
    is_async: bool = False
    marker: str = ""
    headers: str = ""  # A fixture that holds those which sign in.
    is_signed_in: bool = False
    has_own_data: bool = True

    def write(self, stem: str, tests: Sequence[RequestTest]) -> WrittenTests:
        path = self.bench.place_test(stem, self.near)
        names = tuple(f"test_{wording.snake(test.title)}" for test in tests)
        blocks = [*map(self._function, names, tests)]
        body = "\n\n\n".join(blocks)
        if self.base_class:
            inside = "\n\n".join(filter(None, ["\n".join(self.members), *blocks]))
            body = f"class RequestTests({self.base_class}):\n{textwrap.indent(inside, _INDENT)}"
        needs_json = self.library == "django" and any(
            _json_body(step) is not None for test in tests for step in test.steps
        )
        needs_json |= any(isinstance(test.expectation, plan.BodyHas) for test in tests)
        groups = ["import json" * needs_json, "import pytest" * bool(self.marker)]
        head = "\n\n".join(filter(None, [*groups, "\n".join(self.imports)]))
        text = f"{head}\n\n\n{body}\n".lstrip()
        language = PythonPlans(self.bench, {})
        return WrittenTests(path, restyled(text, path, self.bench.tree, language), names)

    def _function(self, name: str, test: RequestTest) -> str:
        lines = "\n".join(self._lines(test))
        for line in reversed(self.opening):
            lines = f"{line}\n{textwrap.indent(lines, _INDENT * line.endswith(':'))}"
        parameters = "self" if self.base_class else ", ".join(self.fixtures)
        header = f"{'async ' * self.is_async}def {name}({parameters}):"
        return "\n".join(filter(None, [self.marker, header, textwrap.indent(lines, _INDENT)]))

    def _lines(self, test: RequestTest) -> Iterator[str]:
        spelling = _SPELLINGS[self.library]
        status = spelling.status
        for index, step in enumerate(test.steps, start=1):
            yield f"response = {'await ' * self.is_async}{self.name}.{self._call(step)}"
            if later := test.steps[index:]:
                yield f"assert {status} < 400, f'{plan.NOT_SET_UP} {{{status}}}'"
                if step.makes_id_for(later):
                    yield f"created = {spelling.json}['id']"
                yield ""
        yield ""
        yield from _assertion(test.expectation, spelling)

    def _call(self, request: QuotedRequest) -> str:
        spelling, method = _SPELLINGS[self.library], request.method
        url = repr(request.target)
        url = f"f{url.replace(CREATED_ID, '{created}')}" if CREATED_ID in url else url
        start = f"{method.lower()}({url}"
        if request.body is not None and method not in ("POST", "PUT", "PATCH"):
            start = spelling.any_method.format(method=repr(method), url=url)
        arguments = self._for_django(request) if self.library == "django" else self._rest(request)
        return f"{', '.join(filter(None, [start, *arguments, spelling.no_redirects]))})"

    def _rest(self, request: QuotedRequest) -> Iterator[str]:
        headers = dict(request.headers)
        if (value := _json_body(request)) is not None:
            del headers["Content-Type"]
            yield f"json={value!r}"
        elif request.body is not None:
            yield f"{_SPELLINGS[self.library].body}={request.body!r}"
        if headers and self.headers:
            yield f"headers={{**{self.headers}, {repr(headers)[1:]}"
        elif headers or self.headers:
            yield f"headers={headers or self.headers}"

    def _for_django(self, request: QuotedRequest) -> Iterator[str]:
        if request.body is not None:
            value = _json_body(request)
            yield repr(request.body) if value is None else f"json.dumps({value!r})"
            yield f"content_type={request.content_type or 'text/plain'!r}"
        for name, text in request.headers:
            if name != "Content-Type":
                yield f"HTTP_{name.upper().replace('-', '_')}={text!r}"


def _json_body(request: QuotedRequest) -> object:
    return json_in(request.body or "") if request.content_type == JSON else None


def _assertion(expectation: Expectation, spelling: _Spelling) -> Iterator[str]:
    status = spelling.status
    message = f"f'{plan.ANSWERED} {{status}}'"
    if isinstance(expectation, plan.BodyHas):
        yield f"assert {status} < 400, {message.replace('status', status)}"
        yield f"value = {spelling.json}{''.join(f'[{key!r}]' for key in expectation.keys)}"
        sign = "is" if json.dumps(expectation.value) in ("true", "false", "null") else "=="
        shown = "{json.dumps(value, ensure_ascii=False)}"
        yield f"assert value {sign} {expectation.value!r}, f'{plan.WRONG_VALUE} ({shown})'"
        return
    yield f"status = {status}"
    match expectation:
        case plan.StatusBelow(limit, None):
            yield f"assert status < {limit}, {message}"
        case plan.StatusBelow(limit, other):
            yield f"assert status < {limit} and status != {other}, {message}"
        case plan.StatusAmong((only,)):
            yield f"assert status == {only}, {message}"
        case plan.StatusAmong(statuses):
            yield f"assert status in {statuses}, {message}"
        case plan.TellAnswer():
            yield f"place, body = response.headers.get('Location', ''), {spelling.text}"
            yield f"raise AssertionError(f'{plan.ANSWERED} {{status}} {{place}}\\n{{body}}')"
