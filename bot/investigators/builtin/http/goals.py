"""Decides what a test of the requests asserts, from the report and from what was answered here."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from bot.investigators.builtin import matching
from bot.investigators.builtin.http import plan
from bot.investigators.builtin.http.answers import differences
from bot.investigators.builtin.http.request import CREATED_ID, json_in
from bot.investigators.builtin.http.scenario import SIGN_IN, HttpScenario
from bot.investigators.builtin.http.trial import RequestTrial, SeenAnswer
from bot.investigators.builtin.wording import code
from bot.verify.candidate import Check, Symptom
from bot.verify.signature import production_frames
from bot.workspace.results import Failure

_INVALID = (400, 422)  # Frameworks differ on which of these they give to bad input.
_HANGS_ON_HISTORY = (409, 410, 412, 423, 429)
_NO_ROW = re.compile(r"DoesNotExist|NoResult|NotFound|NoneType|\b(?:null|undefined)\b")
_UNNAMED = Symptom("ServerError", assumed=True)


@dataclass(frozen=True)
class RequestGoal:
    title: str
    expectation: plan.Expectation
    check: Check  # With no name for its test yet.
    expected: str
    is_crash: bool = False


def goal_of(scenario: HttpScenario) -> RequestGoal | None:
    """None if the report does not say enough of what is wrong."""
    reported, sent = scenario.reported, code(scenario.request.line)
    status, wanted = reported.status, reported.wanted_status
    if (status or 0) >= 500 or (status is None and scenario.errors):
        error = next(iter(scenario.errors), None)
        raises = error and matching.raises(error.kind, error.message)
        symptom = Symptom(raises.kind, raises.text) if raises else _UNNAMED
        expected = "No server error: the request is served, or refused with a 4xx status."
        check = Check(f"{sent} gives a server error.", "", symptom)
        return RequestGoal("does not crash", plan.StatusBelow(500), check, expected, is_crash=True)
    if any(step.may_lack_body for step in scenario.steps):
        return None
    if status and wanted and status != wanted:
        allowed = _INVALID if wanted in _INVALID and status not in _INVALID else (wanted,)
        symptom = Symptom("AssertionError", f"{plan.ANSWERED} {status}")
        claim = f"{sent} answers {status}, not {wanted}."
        check = Check(claim, "", symptom, expected=str(wanted), actual=str(status))
        expected = f"The status is {' or '.join(map(str, allowed))}."
        return RequestGoal(f"answers {wanted}", plan.StatusAmong(allowed), check, expected)
    has_input = scenario.set_up or scenario.request.body
    # Where several values differ, some are likely to be ids or times.
    match [*differences(reported.body, reported.wanted_body)]:
        case [(keys, wrong, right)] if json_in(json.dumps([right])):
            if not (wrong or has_input):
                return None  # An application with no data gives nothing anyway.
            place = ".".join(map(str, keys))
            seen, wish = (json.dumps(value, ensure_ascii=False) for value in (wrong, right))
            claim = f"{sent} gives {code(seen)} as {code(place)}, not {code(wish)}."
            symptom = Symptom("AssertionError", f"{plan.WRONG_VALUE} ({seen})")
            check = Check(claim, "", symptom, f"{place}: {wish}", f"{place}: {seen}")
            expected = f"{code(place)} is {code(wish)}."
            return RequestGoal("gives the right value", plan.BodyHas(keys, right), check, expected)
    return None


def missing_cause(scenario: HttpScenario, goal: RequestGoal) -> str | None:
    """Why a sound application too would fail the test, as a clause.

    It serves any ordinary request, so a test that wants a refusal must hold what is to be refused.
    """
    request, wanted = scenario.request, scenario.reported.wanted_status or 0
    if goal.is_crash:
        return None
    if header := next((step.lost_header for step in scenario.steps if step.lost_header), None):
        return f"the answer may hang on its {code(header)} header, which Verdict does not send"
    if wanted < 400 or (scenario.reported.status or 0) >= 400:
        return None
    if wanted in (401, 403):
        return "the refusal hangs on the reporter's credentials" if scenario.is_signed_in else None
    if wanted in _HANGS_ON_HISTORY and not (scenario.set_up and wanted != 429):
        return f"a {wanted} hangs on earlier requests that the report does not quote"
    ends_in_a_value = not re.fullmatch(r"[A-Za-z_-]*", request.path.rstrip("/").rpartition("/")[2])
    has_input = request.query or request.body is not None or request.headers or ends_in_a_value
    if wanted not in (404, 405) and not (has_input or scenario.set_up):
        return f"nothing in it, as it is quoted, calls for a {wanted}"
    return None


def turned_away(scenario: HttpScenario, answer: SeenAnswer) -> str | None:
    """Why the answer shows that the request was not let in as the reporter's was: a clause."""
    reported = scenario.reported
    if answer.wants_credentials:
        # A test has none of the reporter's rights, so even the reported status proves nothing.
        if scenario.is_signed_in or answer.status != reported.wanted_status:
            return f"it wants a sign-in or a CSRF token (status {answer.status})"
    elif answer.status == 405 and answer.status not in (reported.status, reported.wanted_status):
        return "it answered 405, which the report does not mention"
    return None


def coincidence(scenario: HttpScenario, answer: SeenAnswer) -> str | None:
    """Why a refusal with the reported status may not be the reported one: a clause."""
    if answer.status != scenario.reported.status or not 400 <= answer.status < 500:
        return None
    if answer.status == 404 and CREATED_ID in scenario.request.path:
        return None
    if answer.status == 404 or SIGN_IN.search(scenario.request.path):
        return f"it answered {answer.status}, as it would for anything that only the reporter has"
    words = [text for text in _texts(scenario.reported.body) if re.fullmatch(r"[\w .,-]+", text)]
    if not (words and all(text in answer.body for text in words)):
        return f"it answered {answer.status}, but perhaps for another reason than the reporter's"
    return None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def as_reported(
    goal: RequestGoal, failure: Failure, scenario: HttpScenario, trial: RequestTrial
) -> Check | str:
    """The check for a crash that is the reported one, or else a clause on why it is not."""
    headline = code(failure.headline)
    if not (failure.in_request and production_frames(failure)):
        return "it gave a server error, but no traceback reaches the project's code"
    if scenario.errors:
        if not any(matching.is_reported(error, failure) for error in scenario.errors):
            return f"it crashed with {headline}, which is not what the report shows"
    elif not _comes_of_the_input(failure, trial):
        return f"it crashed with {headline}, which may not be the reporter's error"
    raises = matching.raises(failure.kind, failure.message)
    claim = f"{goal.check.claim.removesuffix('.')}, from {code(failure.kind)}."
    symptom = Symptom(raises.kind, raises.text, assumed=not scenario.errors)
    return replace(goal.check, claim=claim, symptom=symptom)


def _comes_of_the_input(failure: Failure, trial: RequestTrial) -> bool:
    """With no error to compare, the crash must hang on what the reporter sent."""
    request = trial.answer.request
    last = unquote(request.path.rstrip("/").rpartition("/")[2])
    lacks_a_row = _NO_ROW.search(failure.headline) and "null" not in (request.body or "")
    if lacks_a_row or request.may_lack_body:
        return False
    return trial.has_contrast or f"'{last}'" in failure.message


def doubt_about_a_pass(scenario: HttpScenario, goal: RequestGoal, answer: SeenAnswer) -> str:
    """Why a pass does not speak against the report, as a clause. Empty if it does."""
    status = answer.status
    if status >= 300 and status != scenario.reported.wanted_status:
        return (
            f"the application answers {status}, which the report does not mention, so the "
            "request here may not be the one that the reporter sent"
        )
    # A request that writes may be refused for naming a row that is not here.
    refuses_the_query = status in _INVALID and scenario.request.is_safe and not goal.is_crash
    has_its_data = scenario.set_up and status < 300
    is_cut = any(step.may_lack_body or step.lost_header for step in scenario.steps)
    is_whole = not (scenario.is_signed_in or is_cut)
    if not (is_whole and (has_its_data or refuses_the_query)):
        return (
            f"the application answers {status} here, but it has neither the reporter's data "
            "nor their account"
        )
    return ""
