"""TF-IDF cosine over one repository's issues, held in memory and kept in step with the database."""

import heapq
import math
import threading
from array import array
from collections import defaultdict

from cachetools import LRUCache, cached

from bot.enrich.related.terms import unpack
from bot.store.issues import IssueIndex

_REPOSITORIES_IN_MEMORY = 8
_WEEK = 7 * 86_400
_AGEING = 0.05  # Duplicates come close together. An issue a year away ranks 18% lower.
# These two bound a query's work, however many issues there are.
_POSTINGS_READ = 20_000
_SHORTLIST = 50

_Neighbours = list[tuple[int, float]]  # Each issue's number, and its cosine.


class _Space:
    """A query's rarest terms choose a shortlist, and exact cosines then rank it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._revision = -1
        self._terms: dict[int, bytes] = {}
        self._created: dict[int, int] = {}
        # For each term, the issues that have had it, and its share of each one's text.
        # An edit removes none, which at worst puts an issue on a shortlist in vain.
        self._holders: defaultdict[int, array[int]] = defaultdict(lambda: array("I"))
        self._shares: defaultdict[int, array[float]] = defaultdict(lambda: array("f"))

    def catch_up(self, index: IssueIndex) -> None:
        for number, created, terms, revision in index.terms_after(self._revision):
            weights, known = unpack(terms), unpack(self._terms.get(number, b""))
            length = math.hypot(*weights.values())
            for term in weights.keys() - known.keys():
                self._holders[term].append(number)
                self._shares[term].append(weights[term] / length)
            self._terms[number], self._created[number] = terms, created
            self._revision = max(self._revision, revision)

    def nearest(self, terms: bytes, number: int | None, created: int, count: int) -> _Neighbours:
        def rank(other: int, similarity: float) -> float:
            return float(similarity * (1 + abs(self._created[other] - created) / _WEEK) ** -_AGEING)

        query = self._unit_vector(terms)
        rough = self._rough_scores(query)
        others = rough.keys() - {number}
        found = []
        for other in heapq.nlargest(_SHORTLIST, others, key=lambda at: rank(at, rough[at])):
            vector = self._unit_vector(self._terms[other])
            if shared := query.keys() & vector.keys():
                found.append((other, sum(query[term] * vector[term] for term in shared)))
        return heapq.nlargest(count, found, key=lambda each: rank(*each))

    def _rough_scores(self, query: dict[int, float]) -> dict[int, float]:
        scores: defaultdict[int, float] = defaultdict(float)
        room = _POSTINGS_READ
        for term in sorted(query.keys() & self._holders.keys(), key=self._rarity, reverse=True):
            weight = query[term] * self._rarity(term)
            for number, share in zip(self._holders[term], self._shares[term], strict=True):
                scores[number] += weight * share
            if (room := room - len(self._holders[term])) <= 0:
                break
        return scores

    def _rarity(self, term: int) -> float:
        total = len(self._terms)
        return math.log((total + 1) / (min(total, len(self._holders.get(term, ()))) + 1)) + 1

    def _unit_vector(self, terms: bytes) -> dict[int, float]:
        raw = {term: weight * self._rarity(term) for term, weight in unpack(terms).items()}
        length = math.hypot(*raw.values())
        return {term: value / length for term, value in raw.items()}


@cached(LRUCache(_REPOSITORIES_IN_MEMORY), lock=threading.Lock())
def _space_of(_engine: object, _repository_id: int) -> _Space:
    return _Space()


def nearest(
    index: IssueIndex, terms: bytes, number: int | None, created: int, count: int
) -> _Neighbours:
    """Best first, without the issue `number` itself. Some may have left the index since."""
    space = _space_of(index.engine, index.repository_id)
    with space.lock:
        space.catch_up(index)
        return space.nearest(terms, number, created, count)
