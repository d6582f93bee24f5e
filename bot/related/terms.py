"""An issue's text as weighted terms, in the form in which the index stores them."""

import math
import re
import struct
import zlib
from collections import Counter

from bot.triage.reading import visible_text

BODY_CHARACTERS = 8000  # Beyond this there is little but logs.
BUCKETS = 2**20  # Terms are hashed, so that no vocabulary has to be kept in step.
_TITLE_WEIGHT = 2.0
_WORD = re.compile(r"\w{2,40}")


def weigh(title: str, body: str) -> dict[str, float]:
    weights: dict[str, float] = {}
    for text, weight in ((title, _TITLE_WEIGHT), (visible_text(body[:BODY_CHARACTERS]), 1.0)):
        for term, count in Counter(_WORD.findall(text.lower())).items():
            weights[term] = weights.get(term, 0) + weight * (1 + math.log(count))
    return weights


def bucket(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace")) % BUCKETS


def pack(title: str, body: str) -> bytes:
    """Pairs of a 32-bit bucket and a 16-bit float, little-endian."""
    weights = {bucket(term): weight for term, weight in weigh(title, body).items()}
    return b"".join(struct.pack("<Ie", *pair) for pair in weights.items())
