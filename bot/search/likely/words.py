"""Matches a report's words against code, by BM25 over identifiers and their parts."""

import math
import re
import string
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from bot.issue.reading import Reading, Role

Key = TypeVar("Key")
Counted = tuple[dict[str, int], int]  # How often a text has each term, and its number of words.

_K1, _B = 1.2, 0.75  # BM25's customary constants.
_TITLE_WEIGHT = 3
_ENOUGH = 3 * _TITLE_WEIGHT  # As much as three words of the title.
_MAX_TERMS = 2000
_MAX_WORD = 80
_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode()
_TO_SPACES = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ENDING = re.compile(r"(?<=...)(?:ations?|ions?|ing|ed|ers?|ies|es|(?<!s)s|e|y)$")
_ADDRESS = re.compile(r"https?://\S++|^[\w .-]{1,40}+[:=]=? *+v?\d++\.\d\S*+$", re.MULTILINE)
# Words that any report has. They are rare in code, so BM25 would take them for telling.
_FILLER = re.compile(
    r"a|about|actual(ly)?|after|also|am|an|and|any|are|as|at|be|because|been|behaviou?r|below|bug"
    r"|but|by|can|could|current(ly)?|describe|did|do|does|doesn|don|even|example|expected|fix"
    r"|following|for|from|get|had|has|have|here|how|however|if|in|incorrect(ly)?|instead|into|is"
    r"|issue|it|its|just|like|me|my|no|not|now|of|on|one|only|or|our|please|problem|reproduce|same"
    r"|see|seems?|should|so|some|steps|than|thanks|that|the|their|them|then|there|these|they|think"
    r"|this|to|use|used|using|version|was|we|were|what|when|where|which|while|why|will|with|works?"
    r"|would|wrong|you|your"
)


def _words(text: str) -> list[bytes]:
    # Several times quicker than a regular expression, and every source file goes through here.
    return text.encode(errors="replace").translate(_TO_SPACES).split()


@lru_cache(maxsize=1 << 16)
def _terms(word: str) -> list[str]:
    """The stems of an identifier's parts, and the whole of it if it is more than a plain word."""
    if len(word) > _MAX_WORD or word[0].isdigit():
        return []
    parts = [part.lower() for part in _PART.findall(word)]
    terms = [_ENDING.sub("", part) for part in parts if part[1:] and not _FILLER.fullmatch(part)]
    whole = word.replace("_", "").lower()
    return terms if parts == [whole] or not parts else [*terms, _ENDING.sub("", whole)]


def count_terms(text: str) -> Counted:
    words = _words(text)
    counts: dict[str, int] = {}
    for word, count in Counter(words).items():
        for term in _terms(word.decode()):
            counts[term] = counts.get(term, 0) + count
    return counts, len(words)


@dataclass(frozen=True)
class Bag:
    """How often a text has each of the report's terms."""

    counts: Mapping[str, int]
    length: int


class Query:
    def __init__(self, reading: Reading) -> None:
        quoted = (block for block in reading.blocks if block.form != "inline")
        blocks = (block.text for block in quoted if block.role is not Role.ENVIRONMENT)
        counts: Counter[str] = Counter()
        self.spelling: dict[str, str] = {}  # A term, to the report's shortest word that has it.
        text = _ADDRESS.sub(" ", "\n".join([reading.prose, *blocks]))
        for word in map(bytes.decode, _words(text)):
            for term in _terms(word):
                counts[term] += 1
                self.spelling[term] = min(self.spelling.get(term, word), word, key=len)
        self._title = {term for word in _words(reading.title) for term in _terms(word.decode())}
        self.weights = {
            term: (1 + math.log(count)) * (_TITLE_WEIGHT if term in self._title else 1)
            for term, count in counts.most_common(_MAX_TERMS)
        }

    def bag(self, text: str) -> Bag:
        return self.among(count_terms(text))

    def among(self, counted: Counted) -> Bag:
        counts, length = counted
        return Bag(
            {term: counts[term] for term in sorted(self.weights.keys() & counts.keys())}, length
        )

    def is_met_by(self, terms: Set[str]) -> bool:
        """Whether sharing these terms is more than chance. One of them must be in the title."""
        return bool(terms & self._title) and sum(self.weights[t] for t in terms) >= _ENOUGH

    def values(self, bags: Mapping[Key, Bag]) -> dict[str, float]:
        """What each term is worth: its weight in the report, times its rarity among `bags`."""
        holders = Counter(term for bag in bags.values() for term in bag.counts)
        return {
            term: self.weights[term] * math.log(1 + (len(bags) - count + 0.5) / (count + 0.5))
            for term, count in holders.items()
        }


def bm25(bags: Mapping[Key, Bag], values: Mapping[str, float]) -> dict[Key, float]:
    """Each bag's score, as a share of the best one's."""
    average = sum(bag.length for bag in bags.values()) / (len(bags) or 1) or 1
    scores = {}
    for key, bag in bags.items():
        damping = _K1 * (1 - _B + _B * bag.length / average)
        scores[key] = sum(values.get(t, 0) * n / (n + damping) for t, n in bag.counts.items())
    best = max(scores.values(), default=0) or 1
    return {key: score / best for key, score in scores.items()}
