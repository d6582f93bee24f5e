"""Reads `GET /items`: in a sentence, in a log, or at the head of a raw request."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from bot.investigators.builtin.http.request import (
    JSON,
    MAX_LENGTH,
    METHODS,
    Quotation,
    make_request,
)

_MAX_LINES = 100
_LINE = re.compile(
    rf"(?<![\w-])(?P<method>{'|'.join(METHODS)})`?(?: request)?(?: (?:to|on))? +`?"
    r"(?P<url>(?:https?://|/)[^\s`\"]{0,2000})(?: HTTP/[\d.]+)?`?"
)
_HEADERS = re.compile(r"(?>(?: *\n(?:> )?(?!(?i:response|result|status)\b)[A-Za-z-]{2,40}: .*)+)")
_RAW_BODY = re.compile(r" *\n\n(?!HTTP/|```|~~~)((?>(?:(?!```|~~~).+\n?)+))")
# The words between a request and its body. A word such as "returns" would lead to the response.
_BEFORE_BODY = re.compile(
    r"(?>(?:[\s`:,]|\b(?:with|using|and|sending|the|this|a|following|request|json|body|payload|data"
    r"|of)\b){1,40})(?=[{\[])",
    re.IGNORECASE,
)


def read_request_lines(text: str) -> Iterator[Quotation]:
    for found in islice(_LINE.finditer(text), _MAX_LINES):
        url = found["url"]
        if found[0].endswith(url):  # The sentence's own punctuation follows it.
            url = url.rstrip(".,;:!?)'*")
        rest, length = text[found.end() : found.end() + MAX_LENGTH], 0
        headers, body = [], None
        if lines := _HEADERS.match(rest):
            pairs = (line.lstrip("> ").partition(":") for line in lines[0].strip().split("\n"))
            headers, length = [(name, value) for name, _, value in pairs], lines.end()
        if takes_body := found["method"] in ("POST", "PUT", "PATCH"):
            lead = _BEFORE_BODY.match(rest, length)
            if lead and (value := json_at(rest, lead.end())):
                body, length = rest[lead.end() : value[1]], value[1]
            elif lines and (raw := _RAW_BODY.match(rest, length)):
                body, length = raw[1].strip(), raw.end()
        if request := make_request(found["method"], url, headers, body, content_type=JSON):
            request = replace(request, may_lack_body=takes_body and body is None)
            yield Quotation(found.start(), found.end() + length, request)


def json_at(text: str, start: int) -> tuple[Any, int] | None:
    """The value that starts there, and where it ends."""
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder().raw_decode(text, start)
    return None
