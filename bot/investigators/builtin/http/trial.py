"""Sends a scenario and some near requests through one client, to see what each is answered."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bot.investigators.builtin.http import plan
from bot.investigators.builtin.http.plan import HttpClient, RequestTest
from bot.investigators.builtin.http.request import CREATED_ID, JSON, QuotedRequest
from bot.investigators.builtin.http.scenario import SIGN_IN, HttpScenario
from bot.investigators.builtin.wording import code
from bot.verify.server_errors import is_raised_by_client
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.results import CaseResult

_TOLD = re.compile(rf"{plan.ANSWERED} (\d{{3}}) ?(.*)((?s:.*))")
_MAX_WORKING = 2
_NOT_LET_IN = (401, 403)
# A request that writes may be refused the second time, so a control of that kind allows these.
_REFUSALS = (400, 409, 422)


@dataclass(frozen=True)
class SeenAnswer:
    request: QuotedRequest
    status: int  # 500 if the client raised the application's error.
    place: str = ""  # Where it redirects.
    body: str = ""

    @property
    def wants_credentials(self) -> bool:
        is_forgery = self.status == 400 and "csrf" in self.body.lower()
        to_sign_in = 300 <= self.status < 400 and SIGN_IN.search(self.place.partition("?")[0])
        return self.status in _NOT_LET_IN or is_forgery or bool(to_sign_in)

    @property
    def is_served(self) -> bool:
        """Whether it got to the code behind its route, and that did not crash."""
        return self.status < 500 and self.status not in (404, 405) and not self.wants_credentials


@dataclass(frozen=True)
class RequestTrial:
    answer: SeenAnswer
    near: tuple[SeenAnswer, ...]  # The nearest first.

    @property
    def has_contrast(self) -> bool:
        """Whether the route works with other input, so that the reporter's makes the difference."""
        own = self.answer.request
        served = (each.request for each in self.near if each.is_served)
        return any((each.method, each.path) == (own.method, own.path) for each in served)

    @property
    def control(self) -> RequestTest | None:
        """A test that passes only while the route is there. None if no such request was found."""
        for each in sorted(self.near, key=lambda each: each.status >= 400):
            if each.is_served and each.request.method != "OPTIONS":
                allowed = sorted({each.status, *(() if each.request.is_safe else _REFUSALS)})
                expectation = plan.StatusAmong(tuple(allowed))
                return RequestTest("a near request is served", (each.request,), expectation)
        for each in self.near:
            if each.request.method == "OPTIONS" and each.status < 500 and each.status != 404:
                return RequestTest("the route exists", (each.request,), plan.StatusBelow(500, 404))
        return None


def try_client(bench: Bench, client: HttpClient, scenario: HttpScenario) -> RequestTrial | str:
    """Or why the scenario's last request could not be sent, as a clause."""
    near = [*dict.fromkeys(_near(scenario))]
    own = RequestTest("reported", scenario.steps, plan.TellAnswer())
    others = [RequestTest(f"near {n}", (one,), plan.TellAnswer()) for n, one in enumerate(near)]
    tests = in_order(own, others)
    written = client.write("trial_of_requests", tests)
    run = bench.run_tests(TestRequest(written.path, {written.path: written.text}))
    cases = {test: run.case(name) for test, name in zip(tests, written.names, strict=True)}
    # A near request may void this run. Only that of the finished test is evidence.
    if not (case := cases[own]) or not case.failure:
        return run.problem or "the test did not run"
    if not (answer := _answer(scenario.request, case)):
        said = case.failure.message.strip().partition("\n")[0]
        return (
            said
            if said.startswith(plan.NOT_SET_UP)
            else f"the test met {code(case.failure.headline)}"
        )
    answers = (_answer(test.steps[0], cases[test]) for test in others)
    return RequestTrial(answer, tuple(filter(None, answers)))


def in_order(own: RequestTest, others: list[RequestTest]) -> list[RequestTest]:
    """The tests may share a database. So those that only read go first, and other writers last."""
    readers = [test for test in others if test.steps[0].is_safe]
    return [*readers, own, *(test for test in others if test not in readers)]


def _near(scenario: HttpScenario) -> Iterator[QuotedRequest]:
    own = scenario.request
    headers = tuple(pair for pair in own.headers if pair[0] != "Content-Type")
    read = QuotedRequest("GET", own.path, headers=headers)
    emptied = replace(own, query="", body=own.body and ("{}" if own.content_type == JSON else ""))
    parent = posixpath.dirname(own.path.rstrip("/")).rstrip("/") + "/" * own.path.endswith("/")
    for each in (
        *scenario.working[:_MAX_WORKING],
        emptied,
        read,
        *([replace(read, path=parent)] if parent.strip("/") else []),
        QuotedRequest("OPTIONS", own.path),
    ):
        is_repeat = each == own and not (scenario.set_up and own.is_safe)
        if not (is_repeat or each.omission or CREATED_ID in each.path):
            yield each


def _answer(request: QuotedRequest, case: CaseResult | None) -> SeenAnswer | None:
    if not (case and case.failure) or case.outcome != "failed":
        return None
    if told := _TOLD.match(case.failure.message.strip()):
        return SeenAnswer(request, int(told[1]), told[2], told[3])
    return SeenAnswer(request, 500) if is_raised_by_client(case.failure) else None
