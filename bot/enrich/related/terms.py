"""An issue's text as weighted terms, in the form in which the index stores them."""

import math
import re
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from bot.issue.reading import visible_text

BODY_CHARACTERS = 8000  # Beyond this there is little but logs.
_BUCKETS = 2**20  # Terms are hashed, so that no vocabulary has to be kept in step.
_TITLE_WEIGHT = 3.0
_WORD = re.compile(r"\w{2,40}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")  # Of camelCase or snake_case.
_DOTTED = re.compile(r"\b\w{1,40}+(?:[.-]\w{1,40}+){1,8}")  # A version, a module or a flag.
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|s|e)$")
# A young repository has too few issues for its template's words to be known as common.
_TEMPLATE_LINE = re.compile(
    r"^(?:#{2,6} .*| {0,8}[-*] \[[ xX]\].*|\*\*[^*\n]*\*\*:? *|_No response_)$", re.MULTILINE
)
_COMMON = (
    "about after all also am an and any are as at be because been before being both but by can "
    "could do does each for from get had has have he here how if in into is it its may me more "
    "most my no not now of on one only or other our out see should so some such than that the "
    "their them then there these they this those to too up us very was we were what when where "
    "which while who why will with would you your"
)
_COMMON_WORDS = frozenset(_COMMON.split())


def weigh(title: str, body: str) -> dict[str, float]:
    body = _TEMPLATE_LINE.sub("", visible_text(body[:BODY_CHARACTERS]))
    weights: dict[str, float] = {}
    for text, weight in ((title, _TITLE_WEIGHT), (body, 1.0)):
        for term, count in Counter(_terms(text)).items():
            weights[term] = weights.get(term, 0) + weight * (1 + math.log(count))
    return weights


def _terms(text: str) -> Iterator[str]:
    for word in _WORD.findall(text):
        yield from _stems(word)
    yield from _DOTTED.findall(text.lower())


@lru_cache(50_000)
def _stems(word: str) -> tuple[str, ...]:
    parts = _PART.findall(word)
    forms = (form.lower() for form in ([word, *parts] if len(parts) > 1 else [word]))
    return tuple(_ENDING.sub("", it) for it in forms if len(it) > 1 and it not in _COMMON_WORDS)


def pack(title: str, body: str) -> bytes:
    """Pairs of a 32-bit bucket and a 16-bit float, little-endian."""
    terms = weigh(title, body)
    weights = {zlib.crc32(term.encode(errors="replace")) % _BUCKETS: terms[term] for term in terms}
    return b"".join(struct.pack("<Ie", *pair) for pair in weights.items())


def unpack(terms: bytes) -> dict[int, float]:
    return dict(struct.iter_unpack("<Ie", terms))
