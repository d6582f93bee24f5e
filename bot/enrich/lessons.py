"""What the issues that people labelled teach about a new one. Verdict's own labels never count."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from cachetools import TTLCache
from sqlalchemy import Engine

from bot.enrich.learner import Learner
from bot.enrich.type_rules import by_people
from bot.issue.snapshot import IssueSnapshot
from bot.store.issues import Example, IssueIndex
from report_formats.model import Rating

_LOOKED_AT = 3000
_EXAMPLES = 1000  # The newest.
_FOR_EACH_LABEL = 15
_AREA_SCORE = 0.6
_AREA_PRECISION = 0.8


class TypeLesson(NamedTuple):
    scores: dict[str, float]
    examples: int


_learned: TTLCache[object, Learner] = TTLCache(16, ttl=3600)
_lock = threading.Lock()


def learned_type(
    engine: Engine, repository_id: int, issue: IssueSnapshot, names: Mapping[str, str] = {}
) -> TypeLesson | None:
    """None until people have labelled enough bugs, and enough of another type."""

    def type_of(example: Example) -> list[str]:
        typing = by_people(example.type_name, example.labels, names)
        return [typing.issue_type] if typing else []

    learner = _learn(IssueIndex(engine, repository_id), "type", type_of)
    if learner is None or "bug" not in learner.names:
        return None
    return TypeLesson(learner.scores(issue), learner.examples)


def learned_areas(
    engine: Engine, repository_id: int, issue: IssueSnapshot, labels: Sequence[str]
) -> list[Rating]:
    """Only labels that the learner gets right on the repository's own issues."""

    def areas_of(example: Example) -> list[str]:
        return [name for name in example.labels if name in labels]

    learner = _learn(IssueIndex(engine, repository_id), frozenset(labels), areas_of)
    if learner is None:
        return []
    found = []
    for name, score in sorted(learner.scores(issue).items(), key=lambda item: -item[1]):
        if score < _AREA_SCORE:
            break
        right, chosen = learner.record(name, _AREA_SCORE)
        if right >= max(5, _AREA_PRECISION * chosen):
            reason = f"Of {chosen} issues here that read like this one, {right} have the label."
            found.append(Rating(value=name, reason=reason))
    return found


def _learn(
    index: IssueIndex, subject: object, labels_of: Callable[[Example], list[str]]
) -> Learner | None:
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
        learner = _learned[key] = Learner(texts, [its for _, its in taught], balance=is_type)
        return learner
