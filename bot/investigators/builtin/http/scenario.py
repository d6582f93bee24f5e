"""Puts a report's requests in order: those that prepare, the one that goes wrong, and controls."""

import ipaddress
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.investigators.builtin.http.answers import ReportedAnswer, read_answer
from bot.investigators.builtin.http.client_calls import read_client_calls
from bot.investigators.builtin.http.command_lines import read_command_lines
from bot.investigators.builtin.http.request import CREATED_ID, Quotation, QuotedRequest
from bot.investigators.builtin.http.request_lines import read_request_lines
from bot.issue.reading import Reading, ReportedError, Role, straighten
from bot.issue.reading.cues import role_of

SIGN_IN = re.compile(r"(?i)log[-_]?in|sign[-_]?in|/(?:access-)?tokens?/?$|/auth(?:enticate)?/?$")
_MAX_STEPS = 8
_MAX_TEXT = 100_000
_OWN_HOST = re.compile(
    r"[^.]*|.*[$<{].*|.*\.(?:local|localhost|lan|home|internal|test|invalid)"
    r"|(?:.*\.)?(?:example|(?:my|your)?-?(?:domain|host|server|site|instance|app))\.\w+"
)
_MAKES_AN_APP = re.compile(r"= *(?:Flask|FastAPI|Starlette|express|web\.Application)\(")
# What a client or a log makes of a 500. It says nothing of the error behind that.
_ECHOES_THE_STATUS = re.compile(
    r"\w*Error: .{0,40}(?:Server Error|Server error|status (?:code |is )?500)"
    r"|(?:InternalServer)?Error: (?:/|500|$)"
)
# A line of a server's log that is no server error.
_OTHER_TRAFFIC = re.compile(
    r'(?m)^.{0,200}?\b[A-Z]{3,7} /\S*+ (?:HTTP/[\d.]+" [1-4]\d\d\b|[1-4]\d\d (?:in )?[\d.]+ ?ms).*'
)
# A curly quotation mark inside straight single ones is data.
_QUOTED_OR_NOT = re.compile(r"((?<= )'[^'\n]*+')|[^\0-~]")
# The words that lead up to a request: its own sentence, or one before it that ends in a colon.
_LEAD = re.compile(r"(?:[^\n.,;]*:\s*(?:(?:```|~~~)\w*\s*)?|#[^\n]*\n)?[^\n.,;]*\Z")


@dataclass(frozen=True)
class HttpScenario:
    set_up: tuple[QuotedRequest, ...]
    request: QuotedRequest
    reported: ReportedAnswer
    errors: tuple[ReportedError, ...]  # The server's, best attested first.
    working: tuple[QuotedRequest, ...] = ()  # Those that the report gives for comparison.
    is_signed_in: bool = False
    # Its host may be the reporter's own installation, or another's service.
    has_unknown_host: bool = False

    @property
    def steps(self) -> tuple[QuotedRequest, ...]:
        return (*self.set_up, self.request)


@dataclass(frozen=True)
class _Told:
    request: QuotedRequest
    answer: ReportedAnswer  # From the text between it and the next request.
    works: bool


def read_scenario(reading: Reading, names: Collection[str]) -> HttpScenario | None:
    """`names` are the project's, by which one of its public hosts is known."""
    examples = (b.text for b in reading.blocks if b.role is not Role.PATCH and b.form != "inline")
    if any(map(_MAKES_AN_APP.search, examples)):
        return None  # The requests go to an application of the reporter's.
    text = _OTHER_TRAFFIC.sub("", reading.text[:_MAX_TEXT])
    text = _QUOTED_OR_NOT.sub(lambda found: found[1] or straighten(found[0]), text)
    quotations = _quotations(text, reading)
    told = [*_told(text, quotations)]
    own = [each for each in told if _is_own(each.request.host, names)]
    if not (told := _with_created_ids(own or told)):
        return None
    crashing = (each for each in told if (each.answer.status or 0) >= 500)
    last = next(crashing, None) or next((e for e in reversed(told) if not e.works), told[-1])
    before = told[: next(index for index, each in enumerate(told) if each is last)]
    working = [each.request for each in told if each.works and each.request != last.request]
    writes = [each.request for each in before if not each.request.is_safe]
    signing = [each for each in writes if SIGN_IN.search(each.path)]
    compared = [each for each in working if _route(each) == _route(last.request)]
    set_up = [each for each in writes if each not in (*signing, *compared)]
    # The title and the opening words often say what the text after the request leaves out.
    opening = read_answer(text[: quotations[0].start] + "\n" + reading.title)
    reported = replace(
        last.answer,
        status=last.answer.status or opening.status,
        wanted_status=last.answer.wanted_status or opening.wanted_status,
    )
    return HttpScenario(
        tuple(set_up[-_MAX_STEPS:]),
        last.request,
        reported,
        tuple(error for error in reading.errors if not _ECHOES_THE_STATUS.match(_line(error))),
        tuple(working),
        is_signed_in=bool(signing) or last.request.had_credentials,
        has_unknown_host=not own,
    )


def _line(error: ReportedError) -> str:
    return f"{error.kind}: {error.message}"


def _route(request: QuotedRequest) -> tuple[str, str]:
    return request.method, request.path


def _quotations(text: str, reading: Reading) -> list[Quotation]:
    """In order. A request that is merely mentioned counts unless it is quoted more fully."""

    def is_in_patch(one: Quotation) -> bool:
        line = text[one.start : one.end].partition("\n")[0]
        return {block.role for block in reading.blocks if line in block.text} == {Role.PATCH}

    whole = [*read_command_lines(text), *read_client_calls(text)]
    lines = [
        line
        for line in read_request_lines(text)
        if not any(one.start <= line.start < one.end for one in whole)
    ]
    whole += (line for line in lines if line.request.headers)
    mentions: dict[str, Quotation] = {}
    for line in sorted(lines, key=lambda line: line.start < len(reading.title)):
        others = [*whole, *mentions.values()] if line.start < len(reading.title) else whole
        is_vague = not line.request.query or line.start < len(reading.title)
        if not any(_is_about(line.request, one.request, is_vague=is_vague) for one in others):
            mentions.setdefault(line.request.line, line)
    found = [one for one in (*whole, *mentions.values()) if not is_in_patch(one)]
    found.sort(key=lambda one: one.start)
    return [one for one in found if one.start >= len(reading.title)] or found


def _is_about(mention: QuotedRequest, other: QuotedRequest, *, is_vague: bool) -> bool:
    path = re.escape(mention.path.rstrip("/")).replace(re.escape(CREATED_ID), "[^/]+")
    is_same = mention.method == other.method and re.fullmatch(f"{path}/?", other.path)
    return bool(is_same) and (is_vague or mention.query == other.query)


def _told(text: str, quotations: Sequence[Quotation]) -> Iterator[_Told]:
    ends = [0, *(one.end for one in quotations)]
    gaps = [text[end : one.start] for end, one in zip(ends, quotations, strict=False)]
    leads = [found[0] if (found := _LEAD.search(gap[-200:])) else "" for gap in gaps]
    tails = [gap.removesuffix(lead) for gap, lead in zip(gaps[1:], leads[1:], strict=True)]
    for one, lead, tail in zip(quotations, leads, [*tails, text[ends[-1] :]], strict=False):
        answer = read_answer(tail)
        beside = re.split(r"[\n.,;]|\b(?:but|while|whereas)\b", tail, maxsplit=1)[0]
        is_praised = Role.WORKING in (role_of(lead), role_of(beside))
        if is_praised and (read_answer(beside).status or 0) < 500:
            answer = replace(answer, status=None)  # Whatever follows is about another request.
        yield _Told(one.request, answer, is_praised and not answer.status)


def _with_created_ids(told: Sequence[_Told]) -> list[_Told]:
    """An id that the reporter's database gave out will be another one here."""
    found, created = [], None
    for each in told:
        request = each.request
        if created and isinstance(body := created.answer.body, dict) and "id" in body:
            own = rf"(?<=/){re.escape(str(body['id']))}(?=/|$)"
            request = replace(request, path=re.sub(own, CREATED_ID, request.path, count=1))
        if request.path.count(CREATED_ID) > bool(created):
            request = replace(request, omission="its path has a placeholder in place of a value")
        found.append(replace(each, request=request))
        if request.method == "POST" and not SIGN_IN.search(request.path):
            created = each
    return found


def _is_own(host: str, names: Collection[str]) -> bool:
    with suppress(ValueError):
        return not ipaddress.ip_address(host.strip("[]")).is_global
    labels = set(host.split(".")[:-1]) - {"api", "app", "www"}
    return bool(_OWN_HOST.fullmatch(host) or labels & {name.lower() for name in names})
