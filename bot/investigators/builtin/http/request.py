"""A quoted request as data, without its host, its credentials and its cookies."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from bot.investigators.builtin.http.masking import CREDENTIAL, masked, without_credentials

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MAX_LENGTH = 20_000  # Of one quotation.
# Stands in a path for the `id` of what an earlier request made. Any other brace is encoded.
CREATED_ID = "{id}"
UNKNOWN_BODY = "its body is not given in full"

_URL = re.compile(
    r"(?:https?://)?(?:(?P<user>[^/@\s]+)@)?(?P<host>[\w.:$<>{}\[\]-]*)"
    r"(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#.*)?",
    re.DOTALL,
)
_PLACEHOLDER = re.compile(r"(?<=/)(?:\$?\{+[\w.-]+\}+|<[\w :-]+>|[:$][A-Za-z_]\w*)(?=/|$)")
_HARMLESS_HEADER = re.compile(
    r"accept(-language)?|content-(type|language)|range|if-[a-z-]+|prefer|x-requested-with|hx-request"
)
# Clients send these unasked, so they are seldom what a report is about.
_ROUTINE_HEADER = re.compile(
    r"host|user-agent|referer|accept-encoding|connection|content-length|cache-control|pragma"
    r"|priority|dnt|te|upgrade-insecure-requests|postman-token|sec-.*"
)
_BOUNDARY = "boundary"
_SAFE_IN_URL = "/%:@!$&(),*+;=?[]"

Pairs = Iterable[tuple[str, str]]


@dataclass(frozen=True)
class QuotedRequest:
    method: str
    path: str  # Starts with one slash, and is percent-encoded, so it can name no other host.
    query: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    body: str | None = None
    host: str = ""  # Only to tell whose service it is. No test holds it.
    had_credentials: bool = False
    omission: str = ""  # Why it can't be sent as the reporter sent it: a clause.
    may_lack_body: bool = False  # Words name a request that writes, and give no body for it.
    lost_header: str = ""  # The name of one that was dropped, though the answer may hang on it.

    @property
    def target(self) -> str:
        return f"{self.path}?{self.query}" if self.query else self.path

    @property
    def line(self) -> str:
        return f"{self.method} {self.target}"

    @property
    def is_safe(self) -> bool:
        return self.method in ("GET", "HEAD", "OPTIONS")

    @property
    def content_type(self) -> str:
        return dict(self.headers).get("Content-Type", "")

    def makes_id_for(self, later: Iterable["QuotedRequest"]) -> bool:
        """Whether a later request names what this one creates, before another creates more."""
        named = (each for each in later if CREATED_ID in each.path or each.method == "POST")
        return self.method == "POST" and CREATED_ID in next((each.path for each in named), "")


class Quotation(NamedTuple):
    """A request, and where the text has it."""

    start: int
    end: int
    request: QuotedRequest


def make_request(
    method: str,
    url: str,
    headers: Pairs = (),
    body: str | None = None,
    *,
    content_type: str = "",
    query: str = "",
    signs_in: bool = False,
    omission: str = "",
) -> QuotedRequest | None:
    """None unless it is an HTTP request. `content_type` is for a body whose headers give none."""
    found = _URL.fullmatch(url.strip())
    if method.upper() not in METHODS or not found or not (found["path"] or "://" in url):
        return None
    if found["host"].endswith(":") and found["host"] != ":":  # Another scheme, such as `file:`.
        return None
    given = {name.strip().lower(): value.strip() for name, value in headers}
    kept = {
        name.title(): value
        for name, value in given.items()
        if _HARMLESS_HEADER.fullmatch(name) and re.fullmatch(r"[ -~]{1,200}", value)
        if value != "*/*"
    }
    content_type = kept.pop("Content-Type", content_type)
    asked = "&".join(filter(None, [found["query"], query]))
    if body is not None:
        kept |= {"Content-Type": content_type} if content_type else {}
        body = body.encode(errors="replace").decode()
        is_form = content_type.startswith(FORM) and not body.lstrip().startswith(("{", "["))
        body = masked(without_credentials(body) if is_form else body)
    pieces = _PLACEHOLDER.split("/" + masked(found["path"] or "").lstrip("/"))
    names = [*given, *(pair.partition("=")[0] for pair in asked.split("&"))]
    return QuotedRequest(
        method.upper(),
        CREATED_ID.join(map(_encoded, pieces)),
        _encoded(masked(without_credentials(asked))),
        tuple(kept.items()),
        body,
        host=re.sub(r":\d*$", "", found["host"] or given.get("host", "")).lower(),
        had_credentials=signs_in or bool(found["user"]) or any(map(CREDENTIAL.search, names)),
        omission=omission,
        lost_header=_lost_header(given),
    )


def _lost_header(given: Mapping[str, str]) -> str:
    is_from_browser = "user-agent" in given or "referer" in given
    lost = (
        name
        for name in given
        if not (_HARMLESS_HEADER.fullmatch(name) or _ROUTINE_HEADER.fullmatch(name))
        if not (CREDENTIAL.search(name) or (name == "origin" and is_from_browser))
    )
    return next((name.title() for name in lost if re.fullmatch(r"[\w-]{1,60}", name)), "")


def form(fields: Mapping[str, Any]) -> str:
    given = {name: value for name, value in fields.items() if value is not None}
    return urlencode(given, doseq=True, errors="replace")


def multipart(fields: Pairs) -> tuple[str, str]:
    """The body and its content type."""
    parts = (
        f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="{quote(name, "[]")}"\r\n\r\n'
        f"{value}\r\n"
        for name, value in fields
        if not CREDENTIAL.search(name)
    )
    return f"{''.join(parts)}--{_BOUNDARY}--\r\n", f"multipart/form-data; boundary={_BOUNDARY}"


def json_in(text: str) -> dict[str, Any] | list[Any] | None:
    """The object or array that the whole text is, if code in any language can spell it."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
        return value if isinstance(value, dict | list) else None
    return None


def _encoded(text: str) -> str:
    return quote(text, _SAFE_IN_URL, errors="replace")
