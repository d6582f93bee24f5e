"""Keeps the model's findings as it hands them in, ahead of verification and bisection."""

import json
import zlib
from dataclasses import dataclass

from pydantic import TypeAdapter

from bot.investigators.protocol import Brief, Investigation, Investigator
from bot.store.model_work import ModelWork

_INVESTIGATION = TypeAdapter(Investigation)


@dataclass(frozen=True)
class Remembering:
    work: ModelWork
    model: Investigator

    def investigate(self, brief: Brief) -> Investigation:
        base = brief.bench.tree.commit
        if kept := self.work.by_base().get(base):
            return _unpack(kept)
        found = self.model.investigate(brief)
        plain = _INVESTIGATION.dump_python(found, mode="json")
        self.work.save(base, zlib.compress(json.dumps(plain).encode()))
        return found


def earlier_usd(work: ModelWork, base: str) -> float:
    """Spent on commits that the default branch has moved on from. No report shows it."""
    others = (kept for commit, kept in work.by_base().items() if commit != base)
    return sum(_unpack(kept).cost.usd or 0 for kept in others)


def _unpack(kept: bytes) -> Investigation:
    return _INVESTIGATION.validate_python(json.loads(zlib.decompress(kept)))
