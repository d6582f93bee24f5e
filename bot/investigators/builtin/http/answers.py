"""What a report says that the application answered, and what it should have."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from itertools import islice
from typing import Any

from bot.investigators.builtin.http.request_lines import json_at
from bot.issue.reading import Role
from bot.issue.reading.cues import role_of

_CODES = "|".join(str(status.value) for status in HTTPStatus if status >= HTTPStatus.OK)
_PHRASES = "|".join(re.escape(status.phrase) for status in HTTPStatus)
_STATUS = re.compile(
    r"(?:\b(?:HTTP(?:/[\d.]+)?|status(?:[ _]?code)?|code|response|error|returns?|returned|gives?"
    r"|gets?|got|answers?|throws?|with|an?|be|of|not|rather than|expect\w*|actual"
    r"|behaviou?r|result)"
    rf"|[-=]>|→|^)[\s:=`*\"(\[]{{0,6}}(?P<led>{_CODES})(?![\w/%-]|\.\d"
    r"| (?:items|rows|records|results|entries|characters|bytes|ms|users)\b)"
    rf"|(?<![\w=./-])(?P<named>{_CODES})[ `*:(-]{{1,3}}(?:{_PHRASES}|unprocessable|error|status)\b"
    r"|(?<!50\d )(?:internal server|server) error",
    re.IGNORECASE | re.MULTILINE,
)
_OPENING = re.compile(r"(?m)(?:^ *|`|: )(?=[{\[])")
_IN_PLACE_OF = re.compile(r"(?:instead of|rather than|\bnot)(?: an?| HTTP)?\W*$", re.IGNORECASE)
_DENIED = re.compile(r"(?:should|must)(?:n't| not)(?: \w+){0,3}\W*$", re.IGNORECASE)
_FORMER = re.compile(r"\b(?:used to|previously|formerly)(?: \w+){0,3}\W*$", re.IGNORECASE)
_DEMANDED = re.compile(r"\b(?:should|must) \w+(?: (?:with|an?|HTTP|status))*\W*$", re.IGNORECASE)
_WINDOW = 120
_MAX_FOUND = 50

Keys = tuple[str | int, ...]


@dataclass(frozen=True)
class ReportedAnswer:
    status: int | None = None
    wanted_status: int | None = None
    body: Any = None  # JSON.
    wanted_body: Any = None


def read_answer(text: str) -> ReportedAnswer:
    """The first of each that the text gives."""
    statuses: dict[bool, int] = {}
    after, was_demanded = 0, False
    for found in islice(_STATUS.finditer(text), _MAX_FOUND):
        status = int(found["led"] or found["named"] or 500)
        before = text[after : max(found.start("led"), found.start())]
        # "It should be 400, not 200" turns "it is 200, not 400" around.
        is_turned = was_demanded and _IN_PLACE_OF.search(before[-_WINDOW:])
        is_wish = status < 500 and not is_turned and _is_wish(before)
        was_demanded = is_wish and bool(_DEMANDED.search(before[-_WINDOW:]))
        if not _FORMER.search(before[-_WINDOW:]):
            statuses.setdefault(is_wish, status)
        after = found.end()
    bodies: dict[bool, Any] = {}
    after = 0
    for found in islice(_OPENING.finditer(text), _MAX_FOUND):
        if found.end() >= after and (value := json_at(text, found.end())):
            bodies.setdefault(_is_wish(text[after : found.start()]), value[0])
            after = value[1]
    return ReportedAnswer(
        statuses.get(False), statuses.get(True), bodies.get(False), bodies.get(True)
    )


def _is_wish(before: str) -> bool:
    words = before[-_WINDOW:].replace("`", "")
    if _DENIED.search(words):
        return False
    return bool(_IN_PLACE_OF.search(words)) or role_of(words) is Role.EXPECTED


def differences(wrong: Any, wanted: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any, Any]]:
    """Each plain value that both bodies have in the same place, and that differs."""
    if isinstance(wrong, dict) and isinstance(wanted, dict):
        for key in (key for key in wanted if key in wrong):
            yield from differences(wrong[key], wanted[key], (*keys, key))
    elif isinstance(wrong, list) and isinstance(wanted, list) and len(wrong) == len(wanted):
        for index, pair in enumerate(zip(wrong, wanted, strict=True)):
            yield from differences(pair[0], pair[1], (*keys, index))
    elif wrong != wanted and keys and not any(isinstance(v, dict | list) for v in (wrong, wanted)):
        yield keys, wrong, wanted
