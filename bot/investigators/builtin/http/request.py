"""A quoted request as data, without its host, its credentials and its cookies."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_plus, urlencode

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
_CREDENTIAL = re.compile(
    r"(?i)authorization|cookie|csrf|xsrf|secret|signature|api[-_]?key|session[-_]?id"
    r"|(?:^|access|auth|api|refresh|private|x)[-_]?token$|^(?:auth|jwt)$"
)
_PASSWORD = re.compile(r"(?i)pass(?:word|wd|phrase)")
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
        body = _without_secrets(body.encode(errors="replace").decode(), content_type)
    pieces = _PLACEHOLDER.split("/" + (found["path"] or "").lstrip("/"))
    names = [*given, *(pair.partition("=")[0] for pair in asked.split("&"))]
    return QuotedRequest(
        method.upper(),
        CREATED_ID.join(map(_encoded, pieces)),
        _encoded(_form_without_secrets(asked)),
        tuple(kept.items()),
        body,
        host=re.sub(r":\d*$", "", found["host"] or given.get("host", "")).lower(),
        had_credentials=signs_in or bool(found["user"]) or any(map(_CREDENTIAL.search, names)),
        omission=omission,
    )


def form(fields: Mapping[str, Any]) -> str:
    given = {name: value for name, value in fields.items() if value is not None}
    return urlencode(given, doseq=True, errors="replace")


def multipart(fields: Pairs) -> tuple[str, str]:
    """The body and its content type."""
    parts = (
        f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="{quote(name, "[]")}"\r\n\r\n'
        f"{_masked(name, value)}\r\n"
        for name, value in fields
        if not _CREDENTIAL.search(name)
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


def _without_secrets(body: str, content_type: str) -> str:
    def member(found: re.Match[str]) -> str:
        return f'{found[1]}"{_masked(found[2], found[3])}"'

    def part(found: re.Match[str]) -> str:
        return found[1] + _masked(found[2], found[3])

    if content_type.startswith(FORM) and not body.lstrip().startswith(("{", "[")):
        return _form_without_secrets(body)
    body = re.sub(r'(; name="([\w-]{1,60})"\r?\n\r?\n)([^\r\n]*)', part, body)
    return re.sub(r'("([\w-]{1,60})"\s*:\s*)"((?>(?:\\.|[^"\\])*))"', member, body)


def _form_without_secrets(text: str) -> str:
    pairs = (pair.partition("=") for pair in text.split("&"))
    return "&".join(
        name + sign + _masked(name, value)
        for name, sign, value in pairs
        if not _CREDENTIAL.search(unquote_plus(name))
    )


def _masked(name: str, value: str) -> str:
    """A secret keeps its length and its kinds of character, since the bug may lie in those."""

    def stand_in(found: re.Match[str]) -> str:
        letter = found[0]
        return found[1] or ("1" if letter.isdigit() else "X" if letter.isupper() else "x")

    is_secret = _PASSWORD.search(name) or _CREDENTIAL.search(name)
    escape = r"\\u\w{4}|\\.|%[\dA-Fa-f]{2}"
    return re.sub(rf"({escape})|[A-Za-z0-9]", stand_in, value) if is_secret else value
