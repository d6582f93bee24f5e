"""Reads curl's and HTTPie's command lines. Nothing here runs one, or opens a file that it names."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import quote

from bot.investigators.builtin.http.request import (
    FORM,
    JSON,
    MAX_LENGTH,
    METHODS,
    UNKNOWN_BODY,
    Quotation,
    QuotedRequest,
    form,
    make_request,
    multipart,
)
from bot.investigators.builtin.javascript.syntax import unescaped

_MAX_COMMANDS = 30
_PROGRAM = re.compile(r"(?<![\w./-])(curl|https?|xh)(?:\.exe)?(?= )")
# A line goes on after the mark of any shell, and before an option that has lost its mark.
_GAP = re.compile(r"(?>(?:[ \t]|(?:[\\^]|(?<= )`) *\n(?:> )?|\n(?=[ \t]*--?[A-Za-z]))+)")
_PIECE = re.compile(
    r"\$'(?P<escaped>(?>(?:\\.|[^'\\])*))'|'(?P<single>[^']*+)'"
    r"|\"(?P<double>(?>(?:\\.|[^\"\\])*))\""
    r"|\\(?P<one>[^\n])|(?P<plain><[\w -]+>|(?!&&|\^ *\n|2>)[^\s'\"\\`|;<>])",
    re.DOTALL,
)
_CARET_WORD = re.compile(r'\^"(?>(?:\^\\\^"|\^\n\n|\^[^"]|[^^])*)\^"')
_LOOKS_LIKE_URL = re.compile(r"https?://|[\w.:@$<>{}\[\]-]*/|localhost\b")
_FROM_THE_SHELL = re.compile(r"\$[({]|\$[A-Z_]{2}")
_FROM_A_FILE = "its body comes from a file, which Verdict does not read"
_CURL_NAMES = {
    "-X": "--request",
    "-H": "--header",
    "-d": "--data",
    "-F": "--form",
    "-G": "--get",
    "-I": "--head",
    "-u": "--user",
    "-b": "--cookie",
    "-T": "--upload-file",
}
_CURL_LETTERS_WITH_VALUE = "XHdFubTAeomwxcDErK"
_CURL_WITH_VALUE = re.compile(
    r"--(?:request|header|data.*|json|form(?:-string)?|user(?:-agent)?|cookie(?:-jar)?|upload-file"
    r"|url(?:-query)?|oauth2-bearer|output|referer|proxy|write-out|resolve|cacert|cert|key|config"
    r"|unix-socket|max-time|connect-timeout|retry)"
)
_HTTPIE_WITH_VALUE = re.compile(r"-[aAop]|--(?:auth(?:-type)?|session|raw|print|verify|timeout)")
_HTTPIE_ITEM = re.compile(r"([\w.\[\]-]+?)(:=@|=@|==|:=|=|@|:)(.*)", re.DOTALL)

Word = tuple[str, int]  # Its text, and where it ends.
Options = list[tuple[str, str]]


def read_command_lines(text: str) -> Iterator[Quotation]:
    for found in islice(_PROGRAM.finditer(text), _MAX_COMMANDS):
        words = [*_words(text[found.end() : found.end() + MAX_LENGTH])]
        request, end = _curl(words) if found[1] == "curl" else _httpie(words)
        if request:
            yield Quotation(found.start(), found.end() + end, request)


def _words(text: str) -> Iterator[Word]:
    """Up to the end of the command, as a Unix shell or Windows's would split it."""
    at = 0
    while gap := _GAP.match(text, at):
        at, pieces = gap.end(), []
        if carets := _CARET_WORD.match(text, at):
            at, inside = carets.end(), re.sub(r"(?s)\^\n?(.)", r"\1", carets[0][2:-2])
            pieces.append(re.sub(r'\\(["\\])', r"\1", inside))
        while piece := _PIECE.match(text, at):
            at = piece.end()
            pieces.append(_unquoted(piece))
        if not pieces:
            return
        yield "".join(pieces), at


def _unquoted(piece: re.Match[str]) -> str:
    kind = str(piece.lastgroup)
    if kind == "double":
        return re.sub(r'\\(["\\$`])', r"\1", piece[kind])
    return unescaped(piece[kind]) if kind == "escaped" else piece[kind]


def _curl(words: list[Word]) -> tuple[QuotedRequest | None, int]:
    options: Options = []
    rest, end, after_option = iter(words), 0, False
    for word, at in rest:
        if re.match(r"--?[A-Za-z#]", word):
            for name, value in _curl_options(word):
                text, at = next(rest, ("", at)) if value is None else (value, at)
                options.append((_CURL_NAMES.get(name, name), text))
        elif _LOOKS_LIKE_URL.match(word) and "--url" not in dict(options):
            options.append(("--url", word))
        elif not after_option:
            break  # The sentence around the command goes on.
        end, after_option = at, word.startswith("--") and not _CURL_WITH_VALUE.fullmatch(word)
    return _curl_request(options), end


def _curl_options(word: str) -> Iterator[tuple[str, str | None]]:
    """Each option in the word with its value, which is None if it is the next word."""
    if word.startswith("--"):
        name, sign, value = word.partition("=")
        yield name, None if _CURL_WITH_VALUE.fullmatch(name) and not sign else value
        return
    for index, letter in enumerate(word[1:], start=2):
        if letter in _CURL_LETTERS_WITH_VALUE:
            yield f"-{letter}", word[index:] or None
            return
        yield f"-{letter}", ""


def _curl_request(options: Options) -> QuotedRequest | None:
    last = dict(options)
    headers = [_pair(value, ":") for name, value in options if name == "--header"]
    data = [(name, value) for name, value in options if name.startswith(("--data", "--json"))]
    fields = [_pair(value, "=") for name, value in options if name.startswith("--form")]
    body = "&".join(_curl_data(*each) for each in data) if data else None
    content_type = JSON if "--json" in last else FORM
    queries = [_curl_data("--data-urlencode", v) for name, v in options if name == "--url-query"]
    omission = _curl_omission(data, fields) or (_FROM_A_FILE if "--upload-file" in last else "")
    if fields:
        body, content_type = multipart(fields)
        headers = [(name, value) for name, value in headers if name.lower() != "content-type"]
    elif "--get" in last and body is not None:
        queries, body = [*queries, body], None
    usual = "HEAD" if "--head" in last else "GET" if body is None else "POST"
    return make_request(
        last.get("--request", usual),
        last.get("--url", ""),
        headers,
        body,
        content_type=content_type,
        query="&".join(queries),
        signs_in=bool(last.keys() & {"--user", "--cookie", "--oauth2-bearer"}),
        omission=omission,
    )


def _curl_omission(data: Options, fields: Options) -> str:
    files = [value for name, value in data if name != "--data-raw" and value.startswith("@")]
    files += [v for name, v in data if name == "--data-urlencode" and re.match(r"\w+@", v)]
    if files or any(value.startswith(("@", "<")) for _, value in fields):
        return _FROM_A_FILE
    return UNKNOWN_BODY if any(_FROM_THE_SHELL.search(value) for _, value in data) else ""


def _curl_data(option: str, value: str) -> str:
    if option != "--data-urlencode":
        return value
    name, text = _pair(value, "=") if "=" in value else ("", value)
    return f"{name}={quote(text, '', errors='replace')}".removeprefix("=")


def _pair(text: str, sign: str) -> tuple[str, str]:
    name, _, value = text.partition(sign)
    return name, value


def _httpie(words: list[Word]) -> tuple[QuotedRequest | None, int]:
    options: dict[str, str] = {}
    items: list[tuple[str, ...]] = []
    rest, end = iter(words), 0
    for word, at in rest:
        if word.startswith("-"):
            name, value = _pair(word, "=")
            has_next = _HTTPIE_WITH_VALUE.fullmatch(word)
            options[name], at = next(rest, ("", at)) if has_next else (value, at)
        elif word.upper() in METHODS and "url" not in options:
            options["method"] = word
        elif _LOOKS_LIKE_URL.match(word) and "url" not in options:
            options["url"] = word
        elif "url" in options and (item := _HTTPIE_ITEM.fullmatch(word)):
            items.append(item.groups())
        else:
            break
        end = at
    return _httpie_request(options, items), end


def _httpie_request(options: dict[str, str], items: list[tuple[str, ...]]) -> QuotedRequest | None:
    omission = _FROM_A_FILE if any("@" in sign for _, sign, _ in items) else ""
    fields: dict[str, Any] = {}
    try:
        fields = {n: json.loads(v) if s == ":=" else v for n, s, v in items if s in ("=", ":=")}
    except (ValueError, RecursionError):
        omission = UNKNOWN_BODY
    body, content_type = json.dumps(fields) if fields else options.get("--raw"), JSON
    if "--multipart" in options:
        body, content_type = multipart((name, str(value)) for name, value in fields.items())
    elif options.keys() & {"-f", "--form"}:
        body, content_type = form(fields), FORM
    elif any("[" in name for name in fields):
        omission = "Verdict does not read HTTPie's nested fields"
    return make_request(
        options.get("method", "GET" if body is None else "POST"),
        options.get("url", ""),
        [(name, value) for name, sign, value in items if sign == ":"],
        body,
        content_type=content_type,
        query="&".join(form({name: value}) for name, sign, value in items if sign == "=="),
        signs_in=bool(options.keys() & {"-a", "--auth", "--session"}),
        omission=omission,
    )
