"""Tells which of two results comes from the older release. That is the one that is wanted."""

import math
import re

from bot.issue.reading import cues
from bot.issue.reading.model import Role

_NUMBER = re.compile(r"(?:([\w.-]{1,40}+) )?(`?v?)(?<![\d.])(\d{1,4}(?:\.\d{1,4}){1,2})\b")
_BEFORE_RELEASE = re.compile(r"in|on|version|release|since|until", re.IGNORECASE)
_RUNTIME = re.compile(r"c?python|node(?:\.?js)?|pypy", re.IGNORECASE)
_CODE_SPAN = re.compile(r"`(?!v?\d[\d.]{1,14}`)[^`]{1,2000}+`|`([^`]{1,20}+)`")
_FORMER = re.compile(r"\b(?:used to|previous(?:ly)?|formerly|older|earlier)\b", re.IGNORECASE)
_PRESENT = re.compile(r"\b(?:now|current(?:ly)?|latest|HEAD|main|master)\b", re.IGNORECASE)


def is_older(words: str, other: str) -> bool:
    """Whether `words` introduce a result from before the change that `other` complains of."""
    own, others = _age(words), _age(other)
    is_mended = cues.WRONG.search(words) or cues.role_of(other) is Role.WORKING
    return bool(own and others and own < others and not is_mended)


def _age(words: str) -> tuple[float, ...]:
    """The release that the words speak of, for sorting. Empty if they speak of none."""
    plain = _CODE_SPAN.sub(lambda span: span[0] if span[1] else "", words)
    for before, mark, number in _NUMBER.findall(plain):
        # A number such as 1.5 is as likely to be an input or a result.
        is_plain = "v" in mark or (not mark and number.count(".") == 2)
        if _BEFORE_RELEASE.fullmatch(before) or (is_plain and not _RUNTIME.fullmatch(before)):
            return tuple(map(int, number.split(".")))
    if _FORMER.search(plain):
        return (-1,)
    return (math.inf,) if _PRESENT.search(plain) else ()
