"""TF-IDF cosine over one repository's issues, held in memory and kept in step with the database."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from scipy import sparse

from bot.enrich.related.terms import BUCKETS
from bot.store.issues import IssueIndex

_PAIR = np.dtype([("bucket", "<u4"), ("weight", "<f2")])
_REPOSITORIES_IN_MEMORY = 8
_WEEK = 7 * 86_400
_AGEING = 0.05  # Duplicates come close together. An issue a year away ranks 18% lower.


class Neighbour(NamedTuple):
    number: int
    similarity: float


class _Block:
    """Unit vectors, stored by term, so that a query touches only the terms that it has."""

    def __init__(self, rows: Sequence[Any], rarity: NDArray[np.float32] | None = None) -> None:
        self.numbers = np.array([row.number for row in rows], np.int64)
        self.created = np.array([row.created for row in rows], np.int64)
        pairs = np.frombuffer(b"".join(row.terms for row in rows), _PAIR)
        buckets = pairs["bucket"].astype(np.int32)
        if rarity is None:
            counts = np.bincount(buckets, minlength=BUCKETS)
            rarity = (np.log((len(rows) + 1) / (counts + 1)) + 1).astype(np.float32)
        self.rarity = rarity
        starts = np.cumsum([0, *(len(row.terms) // _PAIR.itemsize for row in rows)], dtype=np.int32)
        values = pairs["weight"] * rarity[buckets]
        by_issue = sparse.csr_array((values, buckets, starts), (len(rows), BUCKETS))
        self._by_term = by_issue.tocsc()
        by_issue.data **= 2
        self._lengths = np.maximum(np.sqrt(by_issue.sum(axis=1)), 1e-9)

    def cosines(self, terms: bytes) -> Any:
        pairs = np.frombuffer(terms, _PAIR)
        query = pairs["weight"] * self.rarity[pairs["bucket"]]
        query /= max(float(np.linalg.norm(query)), 1e-9)
        return self._by_term[:, pairs["bucket"]] @ query / self._lengths


class _Space:
    """A large block that is seldom built again, and a small one of what has changed since."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._revision = -1
        self._changed: dict[int, Any] = {}
        self._blocks: list[_Block] = []

    def catch_up(self, index: IssueIndex) -> None:
        rows = index.terms_after(self._revision)
        if not rows:
            return
        self._changed |= {row.number: row for row in rows}
        if self._blocks and len(self._changed) <= len(self._blocks[0].numbers) // 50:
            self._blocks[1:] = [_Block(list(self._changed.values()), self._blocks[0].rarity)]
        else:
            rows = (self._blocks and index.terms_after(-1)) or rows
            self._blocks, self._changed = [_Block(rows)], {}
        self._revision = max(row.revision for row in rows)

    def nearest(
        self, terms: bytes, number: int | None, created: int, count: int
    ) -> list[Neighbour]:
        if not self._blocks:
            return []
        numbers = np.concatenate([block.numbers for block in self._blocks])
        cosines = np.concatenate([block.cosines(terms) for block in self._blocks])
        outdated = np.isin(self._blocks[0].numbers, list(self._changed))
        cosines[np.flatnonzero(outdated)] = 0
        cosines[numbers == number] = 0
        apart = np.abs(np.concatenate([block.created for block in self._blocks]) - created)
        best = np.argsort(-cosines * (1 + apart / _WEEK) ** -_AGEING)[:count]
        return [Neighbour(int(numbers[at]), float(cosines[at])) for at in best if cosines[at] > 0]


_spaces: LRUCache[tuple[object, int], _Space] = LRUCache(_REPOSITORIES_IN_MEMORY)
_spaces_lock = threading.Lock()


def nearest(
    index: IssueIndex, terms: bytes, number: int | None, created: int, count: int
) -> list[Neighbour]:
    """Best first, without the issue `number` itself. Some may have left the index since."""
    with _spaces_lock:
        space = _spaces.setdefault((index.engine, index.repository_id), _Space())
    with space.lock:
        space.catch_up(index)
        return space.nearest(terms, number, created, count)
