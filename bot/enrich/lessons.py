"""What the issues that people labelled teach about a new one. Verdict's own labels never count."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from cachetools import TTLCache
from sqlalchemy import Engine

from bot.enrich.label_names import chosen_type
from bot.enrich.learner import Learner
from bot.enrich.related.entries import clean
from bot.enrich.type_rules import type_named
from bot.issue.snapshot import IssueSnapshot
from bot.store.issues import Example, IssueIndex
from report_formats.model import Rating

_LOOKED_AT = 3000
_EXAMPLES = 1000  # The newest.
_FOR_EACH_LABEL = 15
_AREA_SCORE = 0.6
_AREA_PRECISION = 0.8


class _Learned(NamedTuple):
    learner: Learner
    examples: int


class TypeLesson(NamedTuple):
    scores: dict[str, float]
    examples: int


_learned: TTLCache[object, _Learned] = TTLCache(16, ttl=3600)
_lock = threading.Lock()


def learned_type(
    engine: Engine, repository_id: int, issue: IssueSnapshot, names: Mapping[str, str] = {}
) -> TypeLesson | None:
    """None until people have labelled enough bugs, and enough of another type."""

    def type_of(example: Example) -> list[str]:
        by_label = chosen_type(example.labels, names) or type_named(example.labels)
        named = type_named([example.type_name or ""]) or by_label
        return [named[0]] if named else []

    learned = _learn(IssueIndex(engine, repository_id), "type", type_of)
    if learned is None or "bug" not in learned.learner.names:
        return None
    return TypeLesson(_scores(learned, issue), learned.examples)


def learned_areas(
    engine: Engine, repository_id: int, issue: IssueSnapshot, labels: Sequence[str]
) -> list[Rating]:
    """Only labels that the learner gets right on the repository's own issues."""

    def areas_of(example: Example) -> list[str]:
        return [name for name in example.labels if name in labels]

    learned = _learn(IssueIndex(engine, repository_id), frozenset(labels), areas_of)
    if learned is None:
        return []
    found = []
    for name, score in sorted(_scores(learned, issue).items(), key=lambda item: -item[1]):
        if score < _AREA_SCORE:
            break
        right, chosen = learned.learner.record(name, _AREA_SCORE)
        if right >= max(5, _AREA_PRECISION * chosen):
            reason = f"Of {chosen} issues here that read like this one, {right} have the label."
            found.append(Rating(value=name, reason=reason))
    return found


def _scores(learned: _Learned, issue: IssueSnapshot) -> dict[str, float]:
    return learned.learner.scores(clean(issue.title), clean(issue.body))


def _learn(
    index: IssueIndex, subject: object, labels_of: Callable[[Example], list[str]]
) -> _Learned | None:
    key = (index.engine, index.repository_id, subject)
    with _lock:
        if key in _learned:
            return _learned[key]
        labelled = [(it, its) for it in index.examples(_LOOKED_AT) if (its := labels_of(it))]
        counts = Counter(name for _, its in labelled[:_EXAMPLES] for name in its)
        usable = {name for name, count in counts.items() if count >= _FOR_EACH_LABEL}
        if len(usable) < 2:
            return None
        is_type = subject == "type"
        taught = [(it, [*usable.intersection(its)]) for it, its in labelled[:_EXAMPLES]]
        # An issue of some rare area still shows what the common areas are not.
        taught = [(it, its) for it, its in taught if its or not is_type]
        texts = [(it.title, it.body) for it, _ in taught]
        learner = Learner(texts, [its for _, its in taught], balance=is_type)
        learned = _learned[key] = _Learned(learner, len(taught))
        return learned
