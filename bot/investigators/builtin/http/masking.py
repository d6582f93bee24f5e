"""Takes credentials out of a quoted request's text, whatever its syntax."""

import re
from collections.abc import Iterator
from urllib.parse import unquote_plus

# Names of what signs a request in.
CREDENTIAL = re.compile(
    r"(?i)authorization|cookie|csrf|xsrf|secret(?!ar)|signature|api[-_]?key|session[-_]?id"
    r"|(?:^|access|auth|api|refresh|private|x)[-_]?token$|^(?:auth|jwt)$"
)
_SECRET = re.compile(
    r"(?i)pass(?:word|wd|phrase|code)|pwd|credential|(?:^|[_-])pass$"
    r"|(?:access|private|license|signing|encryption)[-_]?key"
    r"|^(?!.*(?:page|next|continuation|cursor)).*token$"
)
# These are secret only if the value looks random: `key=name` is an order to sort by.
_PERHAPS_SECRET = re.compile(r"(?i)key$|^(?:sig|code)$")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w%+/=.~-]{16,}")
# A field of JSON or of something like it, of a form, of XML, or of a multipart body.
_NAME = re.compile(
    r"(?<![\w%\[\]-])(?P<name>[\w%\[\]-]{1,80}+)"
    r"""(?:\\?["']?\s*+:\s*+\[?|(?P<form>=)|(?P<line>>|"\r?\n\r?\n))"""
)
_QUOTED = re.compile(r""""((?>(?:\\.|[^"\\])*))"|'([^']*+)'|\\"([^"\\]*+)\\\"""")
_BARE = re.compile(r"""(?!(?i:true|false|null|none)\b)([^\s,"'{}\[\]]{4,})""")
_IN_A_FORM = re.compile(r'([^&"\r\n]*)')
_ON_A_LINE = re.compile(r"([^<\r\n]*)")
# A password in an address, a JSON Web Token, and keys that start with their issuer's mark.
_SECRET_BY_SHAPE = re.compile(
    r"""://[^\s/:@"]{0,100}:([^\s/@"]{1,200})@|(?<![\w-])(eyJ[\w-]++\.[\w-]++\.[\w-]*+"""
    r"|(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_live_|sk-(?=[\w-]{30})|AKIA|AIza)[\w-]{16,})"
)
_CHARACTER = re.compile(r"(\\u\w{4}|\\.|%[\dA-Fa-f]{2})|[A-Za-z0-9]")
_STAND_INS = ("xX1", "yY2", "zZ3", "wW4", "vV5")


def without_credentials(form: str) -> str:
    """A query or a form, less the fields that sign it in."""
    fields = form.split("&")
    return "&".join(f for f in fields if not CREDENTIAL.search(unquote_plus(f.partition("=")[0])))


def masked(text: str) -> str:
    """A secret keeps its length and its kinds of character, since the bug may lie in those.

    Two that differ go on differing, as a password and its mistyped confirmation do.
    """
    numbers: dict[str, int] = {}
    pieces, at = [], 0
    for start, end in sorted(_secrets(text)):
        if end > at:
            secret = text[max(start, at) : end]
            number = numbers.setdefault(secret, len(numbers))
            pieces += [text[at:start], _stand_in(secret, _STAND_INS[number % len(_STAND_INS)])]
            at = end
    return "".join([*pieces, text[at:]])


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    yield from (found.span(found.lastindex or 0) for found in _SECRET_BY_SHAPE.finditer(text))
    for field in _NAME.finditer(text):
        name = unquote_plus(field["name"]).rstrip("[]").rpartition("[")[2]
        is_secret = CREDENTIAL.search(name) or _SECRET.search(name)
        if not (is_secret or _PERHAPS_SECRET.search(name)):
            continue
        unquoted = _IN_A_FORM if field["form"] else _ON_A_LINE if field["line"] else _BARE
        value = _QUOTED.match(text, field.end()) or unquoted.match(text, field.end())
        if value and (is_secret or _RANDOM.fullmatch(value[value.lastindex or 0])):
            yield value.span(value.lastindex or 0)


def _stand_in(secret: str, characters: str) -> str:
    lower, upper, digit = characters[0], characters[1], characters[2]

    def replaced(found: re.Match[str]) -> str:
        return found[1] or (digit if found[0].isdigit() else upper if found[0].isupper() else lower)

    return _CHARACTER.sub(replaced, secret)
