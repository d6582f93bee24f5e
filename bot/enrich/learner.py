"""Ridge regression from an issue's text to its labels. Importing this loads scikit-learn."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import TfidfTransformer

from bot.enrich.related.terms import BODY_CHARACTERS
from bot.enrich.type_rules import by_rules, wishes
from bot.issue.reading import Reading, read
from bot.issue.snapshot import IssueSnapshot

_TOKEN = re.compile(r"\w+|[?!]")
_SENTENCE_END = re.compile(r"[.?!:]\s|\n")
_PENALTY = 1.5
_BUCKETS = 2**19


class _Text(NamedTuple):
    issue: IssueSnapshot
    reading: Reading


def _phrases(text: str) -> list[str]:
    words = _TOKEN.findall(text.lower())
    return words + [
        f"{first} {second}" for first, second in zip(["^", *words], words, strict=False)
    ]


def _letters(text: _Text) -> Iterator[str]:
    for word in (f" {word} " for word in text.issue.title.lower().split()):
        yield from (word[at : at + n] for n in range(2, 6) for at in range(len(word) - n + 1))


def _openings(text: _Text) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(text.reading.prose.lower()):
        words = _TOKEN.findall(sentence)
        yield from (" ".join(words[:count]) for count in (1, 2, 3))


def _lines(text: _Text) -> set[str]:
    """These show which template was used, down to the comments that it leaves behind."""
    return {line.strip()[:40].lower() for line in text.issue.body.splitlines()}


def _cues(text: _Text) -> list[str]:
    reading = text.reading
    cues = {
        by_rules(*text).reason: True,
        "crash": reading.says_crash,
        "wrong": reading.says_wrong,
        "wish": wishes(reading),
        "asking title": "?" in reading.title,
        "asking prose": "?" in reading.prose,
    }
    return [cue for cue, holds in cues.items() if holds]


# Each view of an issue becomes a TF-IDF vector of this length. Chosen by cross-validation.
_VIEWS: list[tuple[Callable[[_Text], Any], float]] = [
    (lambda text: _phrases(f"{text.issue.title}\n{text.issue.body}"), 1.3),
    (lambda text: _phrases(text.reading.prose), 1.0),
    (lambda text: _phrases(text.issue.title), 0.7),
    (_letters, 0.7),
    (_openings, 0.7),
    (_lines, 0.6),
    (_cues, 0.45),
]


class Learner:
    """Gives each label a score that is near 1 where it applies, and near 0 where it doesn't."""

    def __init__(
        self, texts: Sequence[tuple[str, str]], labels: Sequence[Sequence[str]], *, balance: bool
    ) -> None:
        """With `balance`, a common label is given no head start over a rare one."""
        self.names = sorted({name for its in labels for name in its})
        self._truth = np.array([[name in its for name in self.names] for its in labels], float)
        counts = _count(texts)
        # A term that only one issue has can teach nothing.
        self._kept = [np.flatnonzero(np.bincount(it.indices) > 1) for it in counts]
        self._scales = [
            TfidfTransformer(sublinear_tf=True).fit(it[:, kept]) if len(kept) else None
            for it, kept in zip(counts, self._kept, strict=True)
        ]
        vectors = self._vectors(counts)
        weights = self._truth @ (1 / self._truth.sum(axis=0)) if balance else np.ones(len(texts))
        weights /= weights.mean()
        self._prior = np.average(self._truth, axis=0, weights=weights)
        inverse = np.linalg.inv((vectors @ vectors.T).toarray() + np.diag(_PENALTY / weights))
        dual = inverse @ (self._truth - self._prior)
        self._coefficients = vectors.T @ dual
        # What each example would have scored had it been left out. Ridge gives this for free.
        self._left_out = self._truth - dual / inverse.diagonal()[:, None]

    def scores(self, title: str, body: str) -> dict[str, float]:
        row = (self._vectors(_count([(title, body)])) @ self._coefficients)[0] + self._prior
        return dict(zip(self.names, map(float, row), strict=True))

    def record(self, name: str, threshold: float) -> tuple[int, int]:
        """Of the left-out examples that reach `threshold`: those with the label, and all."""
        column = self.names.index(name)
        chosen = self._left_out[:, column] >= threshold
        return int(self._truth[chosen, column].sum()), int(chosen.sum())

    def _vectors(self, counts: list[Any]) -> Any:
        parts = zip(counts, self._kept, self._scales, _VIEWS, strict=True)
        return sparse.hstack(
            [scale.transform(it[:, kept]) * view[1] for it, kept, scale, view in parts if scale],
            format="csr",
        )


def _count(texts: Sequence[tuple[str, str]]) -> list[Any]:
    issues = (IssueSnapshot(title=title, body=body[:BODY_CHARACTERS]) for title, body in texts)
    read_texts = [_Text(issue, read(issue)) for issue in issues]
    hasher = FeatureHasher(_BUCKETS, input_type="string", alternate_sign=False)
    return [hasher.transform(map(view, read_texts)) for view, _ in _VIEWS]
