"""Ridge regression from an issue's text to its labels."""

import math
import random
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import mul
from typing import NamedTuple

from bot.enrich.related.entries import clean
from bot.enrich.related.terms import BODY_CHARACTERS
from bot.enrich.type_rules import by_rules, wishes
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot

_TOKEN = re.compile(r"\w+|[?!]")
_SENTENCE_END = re.compile(r"[.?!:]\s|\n")
_PENALTY = 1.5
_PASSES = 10  # More change no score by as much as 0.01.
_FOLDS = 5

# Each view's terms, marked with its number, and the length of the TF-IDF vector made of them.
_Views = list[tuple[Counter[str], float]]


def _phrases(text: str) -> list[str]:
    words = _TOKEN.findall(text.lower())
    return words + [
        f"{first} {second}" for first, second in zip(["^", *words], words, strict=False)
    ]


def _letters(title: str) -> Iterator[str]:
    for word in (f" {word} " for word in title.lower().split()):
        yield from (word[at : at + n] for n in range(2, 6) for at in range(len(word) - n + 1))


def _openings(prose: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(prose.lower()):
        words = _TOKEN.findall(sentence)
        yield from (" ".join(words[:count]) for count in (1, 2, 3))


def _views(title: str, body: str) -> _Views:
    """Several views of an issue. Their lengths were chosen by cross-validation."""
    issue = IssueSnapshot(title=title, body=body[:BODY_CHARACTERS])
    reading = read(issue)
    cues = {
        by_rules(issue, reading).reason: True,
        "crash": reading.says_crash,
        "wrong": reading.says_wrong,
        "wish": wishes(reading),
        "asking title": "?" in reading.title,
        "asking prose": "?" in reading.prose,
    }
    views: list[tuple[Iterable[str], float]] = [
        (_phrases(f"{issue.title}\n{issue.body}"), 1.3),
        (_phrases(reading.prose), 1.0),
        (_phrases(issue.title), 0.7),
        (_letters(issue.title), 0.7),
        (_openings(reading.prose), 0.7),
        # Lines show which template was used, down to the comments that it leaves behind.
        ({line.strip()[:40].lower() for line in issue.body.splitlines()}, 0.6),
        ([cue for cue, holds in cues.items() if holds], 0.45),
    ]
    return [(Counter(f"{n}{t}" for t in terms), length) for n, (terms, length) in enumerate(views)]


class _Vector(NamedTuple):
    columns: Sequence[int]
    values: Sequence[float]

    def dot(self, coefficients: Sequence[float]) -> float:
        return float(sum(map(mul, self.values, map(coefficients.__getitem__, self.columns))))


class Learner:
    """Gives each label a score that is near 1 where it applies, and near 0 where it doesn't."""

    def __init__(
        self, texts: Sequence[tuple[str, str]], labels: Sequence[Sequence[str]], *, balance: bool
    ) -> None:
        """With `balance`, a common label is given no head start over a rare one."""
        self.examples = len(texts)
        self._labels = labels
        sizes = Counter(name for its in labels for name in its)
        self.names = sorted(sizes)
        counts = [_views(*text) for text in texts]
        holders = Counter(term for views in counts for view, _ in views for term in view)
        # A term that only one issue has can teach nothing.
        self._columns = {t: at for at, t in enumerate(t for t in holders if holders[t] > 1)}
        self._rarity = [math.log((len(texts) + 1) / (holders[t] + 1)) + 1 for t in self._columns]
        self._vectors = list(map(self._vector, counts))
        weights = [sum(1 / sizes[name] for name in its) if balance else 1 for its in labels]
        mean = sum(weights) / len(weights)
        self._weights = [weight / mean for weight in weights]
        self._models = {name: self._fit(name, range(len(texts))) for name in self.names}
        self._left_out: dict[str, list[tuple[float, bool]]] = {}

    def scores(self, issue: IssueSnapshot) -> dict[str, float]:
        vector = self._vector(_views(clean(issue.title), clean(issue.body)))
        return {name: model(vector) for name, model in self._models.items()}

    def record(self, name: str, threshold: float) -> tuple[int, int]:
        """Of the left-out examples that reach `threshold`: those with the label, and all."""
        if name not in self._left_out:
            examples = range(self.examples)
            folds = [[at for at in examples if at % _FOLDS != fold] for fold in range(_FOLDS)]
            models = [self._fit(name, fold) for fold in folds]
            self._left_out[name] = [
                (models[at % _FOLDS](self._vectors[at]), name in self._labels[at])
                for at in examples
            ]
        chosen = [is_right for score, is_right in self._left_out[name] if score >= threshold]
        return sum(chosen), len(chosen)

    def _fit(self, name: str, examples: Iterable[int]) -> Callable[[_Vector], float]:
        """Coordinate descent on the dual problem: each step makes one example's error right."""
        order, weights = list(examples), self._weights
        having = sum(weights[at] for at in order if name in self._labels[at])
        prior = having / sum(weights[at] for at in order)
        squares = {at: math.hypot(*self._vectors[at].values) ** 2 for at in order}
        coefficients, duals = [0.0] * len(self._columns), dict.fromkeys(order, 0.0)
        chance = random.Random(0)
        for _ in range(_PASSES):
            chance.shuffle(order)
            for at in order:
                vector, penalty = self._vectors[at], _PENALTY / weights[at]
                error = (name in self._labels[at]) - prior - vector.dot(coefficients)
                step = (error - penalty * duals[at]) / (squares[at] + penalty)
                duals[at] += step
                for column, value in zip(*vector, strict=True):
                    coefficients[column] += step * value
        packed = array("f", coefficients)
        return lambda vector: prior + vector.dot(packed)

    def _vector(self, views: _Views) -> _Vector:
        columns, values = array("I"), array("f")
        for view, length in views:
            known = {self._columns[term]: n for term, n in view.items() if term in self._columns}
            raw = [(1 + math.log(n)) * self._rarity[column] for column, n in known.items()]
            scale = length / (math.hypot(*raw) or 1)
            columns.extend(known)
            values.extend(value * scale for value in raw)
        return _Vector(columns, values)
