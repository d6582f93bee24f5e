"""From the requests that a report quotes to a candidate test."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from bot.investigators.builtin import wording
from bot.investigators.builtin.http import goals, plan
from bot.investigators.builtin.http.goals import RequestGoal
from bot.investigators.builtin.http.javascript_tests import StartedAppClient, supertest_clients
from bot.investigators.builtin.http.plan import HttpClient, RequestTest
from bot.investigators.builtin.http.python_clients import has_python_app, python_clients
from bot.investigators.builtin.http.request import QuotedRequest
from bot.investigators.builtin.http.scenario import HttpScenario, read_scenario
from bot.investigators.builtin.http.trial import RequestTrial, in_order, try_client
from bot.investigators.builtin.wording import code
from bot.investigators.formatting import formatted
from bot.investigators.protocol import Brief, Investigation
from bot.verify.candidate import Candidate, Check
from bot.verify.failures import run_tests
from bot.verify.signature import shows
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.results import Failure

_MAX_CLIENTS = 4  # Of those in the test's own process.
_ANY_PAGE = RequestTest(
    "the application answers", (QuotedRequest("GET", "/"),), plan.StatusBelow(500)
)
_USUAL_DATA = (
    "The test sends a request from the issue that changes data, and the application uses its "
    "usual settings. Run it only where that data can be thrown away."
)


class _UnfitClientError(Exception):
    """The request did not get through, and might with another client. Its text is a clause."""


class _TurnedAwayError(_UnfitClientError):
    """Only a client that signs in could do better."""


def investigate_requests(brief: Brief) -> Investigation:
    reading, bench = brief.reading, brief.bench
    names = [*bench.declared.modules, *(brief.issue.repository or "").split("/")[1:]]
    scenario = read_scenario(reading, names)
    if not scenario or (scenario.has_unknown_host and not scenario.errors):
        return Investigation()
    goal = goals.goal_of(scenario)
    if not goal or not (bench.app.likeliest or any(map(has_python_app, _benches(bench, "python")))):
        return Investigation()
    if unsent := next((step for step in scenario.steps if step.omission), None):
        note = f"{code(unsent.line)} was not sent, since {unsent.omission}."
        question = f"Could you give {code(unsent.line)} in full, with its values written out?"
        return Investigation(
            tried=(note,), questions=() if scenario.has_unknown_host else (question,)
        )
    if why := goals.missing_cause(scenario, goal):
        return Investigation(tried=(f"{code(scenario.request.line)} was not sent, since {why}.",))
    return _try_clients(brief, scenario, goal)


def _try_clients(brief: Brief, scenario: HttpScenario, goal: RequestGoal) -> Investigation:
    sent, reasons, needs_sign_in = code(scenario.request.line), [], False
    for client in _clients(brief.bench, scenario):
        if needs_sign_in and not client.is_signed_in:
            continue
        try:
            found = _with_client(brief, client, scenario, goal)
        except _UnfitClientError as error:
            reasons.append(str(error))
            needs_sign_in |= isinstance(error, _TurnedAwayError)
            continue
        if isinstance(found, Candidate):
            return Investigation(candidates=(found,), ran_quoted_code=True)
        asks = goal.is_crash and not scenario.errors
        question = "Could you paste the error from the server's log, with its stack trace?"
        note = f"{sent} was sent to the application, and {found}."
        return Investigation(tried=(note,), questions=(question,) * asks)
    notes = (f"{sent} did not get through to the application, because {why}." for why in reasons)
    return Investigation(tried=tuple(dict.fromkeys(notes)))


def _benches(bench: Bench, language: str) -> list[Bench]:
    roots = dict.fromkeys([bench.root, *bench.projects])
    return [bench.switched_to(root) for root in roots if root.language == language]


def _clients(bench: Bench, scenario: HttpScenario) -> Iterator[HttpClient]:
    """Those that are signed in as the reporter was come first, and the started application last."""

    def differs(client: HttpClient) -> bool:
        return client.is_signed_in != scenario.is_signed_in

    route = scenario.request.path
    served = islice(filter(has_python_app, _benches(bench, "python")), 1)
    own: list[HttpClient] = [client for each in served for client in python_clients(each, route)]
    own = own or [c for each in _benches(bench, "javascript") for c in supertest_clients(each)]
    started = [StartedAppClient(bench)] if bench.app.likeliest else []
    started += [StartedAppClient(bench, is_signed_in=True)] if bench.app.sign_in else []
    yield from sorted(own, key=differs)[:_MAX_CLIENTS]
    yield from sorted(started, key=differs)


def _with_client(
    brief: Brief, client: HttpClient, scenario: HttpScenario, goal: RequestGoal
) -> Candidate | str:
    """Or a clause on what the application did, if that makes no test."""
    trial = try_client(brief.bench, client, scenario)
    if isinstance(trial, str):
        raise _UnfitClientError(trial)
    answer = trial.answer
    if why := goals.turned_away(scenario, answer):
        raise _TurnedAwayError(why)
    if why := goals.coincidence(scenario, answer):
        return why
    if answer.status == 404 and not trial.control:
        return "it answered 404, so it seems to have no such route"
    candidate = _candidate(brief, client, scenario, goal, trial)
    run = run_tests(brief.bench, TestRequest(candidate.path, candidate.files))
    case = run.case(candidate.checks[0].test)
    if run.problem or not case or case.outcome not in ("passed", "failed"):
        raise _UnfitClientError(run.problem or "the test did not run")
    if case.failure:
        check = _failing_check(client, scenario, goal, trial, case.failure)
        if isinstance(check, str):
            return check
        return replace(candidate, checks=(replace(check, test=case.name),))
    doubt = goals.doubt_about_a_pass(scenario, goal, answer)
    if scenario.has_unknown_host:
        doubt = "the quoted request may be meant for another service"
    return replace(candidate, faithful=not doubt, doubt=doubt)


def _failing_check(
    client: HttpClient,
    scenario: HttpScenario,
    goal: RequestGoal,
    trial: RequestTrial,
    failure: Failure,
) -> Check | str:
    if failure.origin == "setting":
        raise _UnfitClientError(f"it lacks something here ({code(failure.headline)})")
    if not goal.is_crash:
        if client.is_signed_in and scenario.reported.wanted_status in (401, 403):
            return "the test's own user was let in, who may have other rights than the reporter's"
        is_shown = shows(failure, goal.check.symptom) and not scenario.has_unknown_host
        return goal.check if is_shown else f"it did not do as reported ({code(failure.headline)})"
    if scenario.is_signed_in and not (client.is_signed_in or scenario.errors):
        return f"it crashed with {code(failure.headline)}, perhaps since nobody was signed in"
    return goals.as_reported(goal, failure, scenario, trial)


def _candidate(
    brief: Brief, client: HttpClient, scenario: HttpScenario, goal: RequestGoal, trial: RequestTrial
) -> Candidate:
    """The control is in the same file, so that it has to pass wherever the test does."""
    request, expectation = scenario.request, goal.expectation
    if goal.is_crash and not trial.control and scenario.reported.wanted_status != 404:
        expectation = plan.StatusBelow(500, 404)  # Or the test would pass once the route has moved.
    words = [word[:20] for word in re.findall(r"[A-Za-z]{2,}", request.path.replace("{id}", ""))]
    subject = " ".join([request.method, *words[-2:]])
    own = RequestTest(f"{subject} {goal.title}", scenario.steps, expectation)
    tests = in_order(own, [trial.control or _ANY_PAGE])
    written = client.write(wording.snake(own.title), tests)
    name = written.names[tests.index(own)]
    files = formatted(brief.bench, {written.path: written.text})
    writes = not all(step.is_safe for test in tests for step in test.steps)
    dropped = "The report's credentials were dropped" if scenario.is_signed_in else ""
    who = "signs in as a user of its own" if client.is_signed_in else "does not sign in"
    caveat = f"{dropped}, and the test {who}." if dropped else f"The test {who}."
    return Candidate(
        path=written.path,
        files=files | brief.bench.files_beside(written.path, written.text),
        checks=(replace(goal.check, test=name),),
        control=next(other for other in written.names if other != name),
        expected=goal.expected,
        intermittent=brief.reading.says_intermittent,
        inputs_from_issue=True,
        warnings=(_USUAL_DATA,) * (writes and not client.has_own_data),
        caveats=(caveat,) * (scenario.is_signed_in or client.is_signed_in),
    )
