"""Writes tests for supertest, and for Playwright's plain requests to the started application."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bot.investigators.builtin.http import plan
from bot.investigators.builtin.http.plan import Expectation, RequestTest, WrittenTests
from bot.investigators.builtin.http.request import CREATED_ID, QuotedRequest
from bot.investigators.builtin.javascript import JavaScriptPlans
from bot.investigators.builtin.javascript.draft import JavaScriptDraft
from bot.investigators.builtin.javascript.home import Home
from bot.investigators.builtin.javascript.syntax import braces, quoted
from bot.investigators.builtin.style import restyled
from bot.workspace import layout
from bot.workspace.application.signing_in import sign_in_code
from bot.workspace.application.suite import MODULE
from bot.workspace.bench import Bench

_WRAPS_THE_APP = re.compile(r"\b(?:request|supertest)(?:\.agent)?\((\w+)(\(\)|\.callback\(\))?\)")
_IMPORTS = r"(?:const|let|var|import) (?:{0}|(\{{)[^}}]*\b{0}\b[^}}]*\}}) (?:= require\(|from )"
_SECONDS = 30


@dataclass(frozen=True)
class _ResponseSpelling:
    status: str
    text: str
    json: str
    place: str
    check: str  # A statement that fails with `{message}` unless `{holds}`.


_SUPERTEST = _ResponseSpelling(
    "{}.status", "{}.text", "{}.body", "{}.headers.location", "assert.ok({holds}, {message});"
)
_PLAYWRIGHT = _ResponseSpelling(
    "{}.status()",
    "await {}.text()",
    "(await {}.json())",
    "{}.headers().location",
    "expect({holds}, {message}).toBe(true);",
)


@dataclass(frozen=True)
class SupertestClient:
    """It gets the application as one of the project's own tests does."""

    home: Home
    example: str  # That test.
    name: str
    module: str
    is_named: bool  # The module exports it under that name.
    call: str  # What follows the name, to get what supertest takes.
    is_signed_in: bool = False
    has_own_data: bool = True

    def write(self, stem: str, tests: Sequence[RequestTest]) -> WrittenTests:
        bench = self.home.bench
        file = JavaScriptDraft(self.home, bench.place_test(stem, self.example), "requests")
        file.need_default("assert", "node:assert")
        file.need_default("supertest", "supertest")
        (file.need if self.is_named else file.need_default)(self.name, self.module)
        opening = f"const agent = supertest.agent({self.name}{self.call});"
        names = tuple(
            file.add_test(test.title, [opening, *_lines(test, _by_agent, _SUPERTEST)], _SECONDS)
            for test in tests
        )
        text = restyled(file.text(), file.path, bench.tree, JavaScriptPlans(bench, {}))
        return WrittenTests(file.path, text, names)


@dataclass(frozen=True)
class StartedAppClient:
    bench: Bench
    is_signed_in: bool = False
    has_own_data: bool = False

    def write(self, stem: str, tests: Sequence[RequestTest]) -> WrittenTests:
        form = self.bench.app.sign_in if self.is_signed_in else None
        opening = [*sign_in_code(form).split("\n"), "const { request } = page;"] if form else []
        blocks = (
            f"test({quoted(test.title)}, async ({{ {'page' if form else 'request'} }}) => "
            f"{braces([*opening, *_lines(test, _by_fixture, _PLAYWRIGHT)])});"
            for test in tests
        )
        text = "\n\n".join([f"import {{ expect, test }} from {quoted(MODULE)};", *blocks]) + "\n"
        path = self.bench.app.place_test(stem)
        text = restyled(text, path, self.bench.tree, JavaScriptPlans(self.bench, {}))
        return WrittenTests(path, text, tuple(test.title for test in tests))


def supertest_clients(bench: Bench) -> Iterator[SupertestClient]:
    paths = {match.path for match in bench.tree.search(r"""["']supertest["']""", regex=True)}
    own = sorted(path for path in paths if layout.holds_tests(path) and bench.root.holds(path))
    for path, text in bench.tree.read_many(own).items():
        used = _WRAPS_THE_APP.search(text)
        imported = used and re.search(_IMPORTS.format(used[1]) + r"""["'](\.[^"']*)""", text)
        if used and imported:
            home = Home.owning(bench, path)
            if module := home.locate(imported[2], path):
                yield SupertestClient(home, path, used[1], module, bool(imported[1]), used[2] or "")
                return


def _url(request: QuotedRequest) -> str:
    is_made = CREATED_ID in request.path
    return f"`{request.target.replace(CREATED_ID, '${id}')}`" if is_made else quoted(request.target)


def _by_agent(request: QuotedRequest) -> str:
    calls = [f"agent.{request.method.lower()}({_url(request)})"]
    calls += (f"set({quoted(name)}, {quoted(value)})" for name, value in request.headers)
    return ".".join(calls if request.body is None else [*calls, f"send({quoted(request.body)})"])


def _by_fixture(request: QuotedRequest) -> str:
    headers = ", ".join(f"{quoted(name)}: {quoted(value)}" for name, value in request.headers)
    options = [f"method: {quoted(request.method)}", *[f"headers: {{ {headers} }}"] * bool(headers)]
    # Playwright would turn a string that is not valid JSON into one that is.
    options += [] if request.body is None else [f"data: Buffer.from({quoted(request.body)})"]
    return f"request.fetch({_url(request)}, {{ {', '.join(options)}, maxRedirects: 0 }})"


def _lines(
    test: RequestTest, send: Callable[[QuotedRequest], str], spelling: _ResponseSpelling
) -> Iterator[str]:
    has_id = False
    for index, step in enumerate(test.steps[:-1], start=1):
        name = f"step{index}"
        status = spelling.status.format(name)
        yield f"const {name} = await {send(step)};"
        message = f"`{plan.NOT_SET_UP} ${{{status}}}`"
        yield spelling.check.format(holds=f"{status} < 400", message=message)
        if step.makes_id_for(test.steps[index:]):
            yield f"{'let ' * (not has_id)}id = {spelling.json.format(name)}.id;"
            has_id = True
    yield f"const response = await {send(test.steps[-1])};"
    yield f"const status = {spelling.status.format('response')};"
    yield from _assertion(test.expectation, spelling)


def _assertion(expectation: Expectation, spelling: _ResponseSpelling) -> Iterator[str]:
    place = ""
    match expectation:
        case plan.StatusBelow(limit, other):
            holds = f"status < {limit}" + f" && status !== {other}" * bool(other)
        case plan.StatusAmong(statuses):
            holds = " || ".join(f"status === {status}" for status in statuses)
        case plan.BodyHas():
            holds = "status < 400"
        case plan.TellAnswer():
            holds, place = "false", f" ${{{spelling.place.format('response')} ?? ''}}"
    # A server that runs in a test's process may give its stack trace only in the response.
    text = spelling.text.format("response")
    yield f"const answer = `{plan.ANSWERED} ${{status}}{place}\\n${{{text}}}`;"
    yield spelling.check.format(holds=holds, message="answer")
    if isinstance(expectation, plan.BodyHas):
        keys = "".join(f"[{json.dumps(key)}]" for key in expectation.keys)
        yield f"const value = {spelling.json.format('response')}{keys};"
        yield spelling.check.format(
            holds=f"value === {json.dumps(expectation.value)}",
            message=f"`{plan.WRONG_VALUE} (${{JSON.stringify(value)}})`",
        )
