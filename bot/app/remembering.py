"""Keeps the model's work across a restart: after each answer, and when it hands in its findings."""

import json
import logging
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from pydantic import TypeAdapter
from sqlalchemy.exc import OperationalError

from bot.enrich import Classification
from bot.investigators.protocol import Brief, Checkpoint, Investigation, Investigator
from bot.store.model_work import ModelWork

log = logging.getLogger(__name__)

_Kept = TypeVar("_Kept")
_INVESTIGATION = TypeAdapter(Investigation)
_CHECKPOINT = TypeAdapter(Checkpoint)
_CLASSIFICATION = TypeAdapter(Classification)


@dataclass(frozen=True)
class Remembering:
    work: ModelWork
    model: Investigator

    def investigate(self, brief: Brief) -> Investigation:
        base = brief.bench.tree.commit
        if kept := self.work.by_base().get(base):
            return _unpack(_INVESTIGATION, kept)

        def save(checkpoint: Checkpoint) -> None:
            try:
                self.work.save_unfinished(base, _pack(_CHECKPOINT, checkpoint))
            except OperationalError as error:  # No reason to end a conversation that is paid for.
                log.warning("The model's conversation could not be saved: %s", error.orig)

        unfinished = self.work.unfinished().get(base)
        checkpoint = _unpack(_CHECKPOINT, unfinished) if unfinished else None
        found = self.model.investigate(replace(brief, resume_from=checkpoint, save=save))
        self.work.save(base, _pack(_INVESTIGATION, found))
        return found


def classified_once(work: ModelWork, classify: Callable[[], Classification]) -> Classification:
    """A job may be tried every few minutes for as long as a fault of the machine lasts."""
    if kept := work.classification():
        return _unpack(_CLASSIFICATION, kept)
    kind = classify()
    if kind.consultation:
        work.save_classification(_pack(_CLASSIFICATION, kind))
    return kind


def earlier_usd(work: ModelWork, base: str) -> float:
    """What no report shows: spent on other commits, or on a conversation that was never ended."""
    others = (kept for commit, kept in work.by_base().items() if commit != base)
    costs = [_unpack(_INVESTIGATION, kept).cost for kept in others]
    costs += [_unpack(_CHECKPOINT, kept).cost for kept in work.unfinished().values()]
    return sum(cost.usd or 0 for cost in costs)


def _pack(adapter: TypeAdapter[_Kept], value: _Kept) -> bytes:
    return zlib.compress(json.dumps(adapter.dump_python(value, mode="json")).encode())


def _unpack(adapter: TypeAdapter[_Kept], kept: bytes) -> _Kept:
    return adapter.validate_python(json.loads(zlib.decompress(kept)))
