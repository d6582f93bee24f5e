"""Counts for Prometheus. Calling these costs no I/O and never fails.

Each process gathers its changes here and adds them to the database every few seconds. So any web
process can report on the whole deployment, and a worker needs no port. No label names a repository.
"""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from report_formats.model import Report

STAGE_BUCKETS = (1.0, 5.0, 15.0, 60.0, 300.0, 1200.0, float("inf"))

Series = tuple[str, str]  # A name, and the value of its one label.


@dataclass
class Changes:
    added: dict[Series, float] = field(default_factory=dict)
    # By installation and resource: the requests left, and when GitHub grants new ones.
    rate_limits: dict[tuple[int, str], tuple[int, float]] = field(default_factory=dict)


_lock = threading.Lock()
_changes = Changes()


def report_finished(report: Report) -> None:
    """Count a finished triage: its verdict, the time of each stage, and what the model cost."""
    cost = report.appendix.cost
    _add("verdicts", report.verdict or "none")
    for stage, seconds in {**cost.stage_seconds, "total": cost.seconds}.items():
        bound = next(bound for bound in STAGE_BUCKETS if seconds <= bound)
        _add(f"stage_bucket:{bound}", stage)
        _add("stage_seconds", stage, seconds)
    _add("model_tokens", "input", cost.input_tokens - cost.cached_tokens)
    _add("model_tokens", "cached", cost.cached_tokens)
    _add("model_tokens", "output", cost.output_tokens)
    _add("model_usd", "", cost.usd or 0)


def job_failed() -> None:
    """Count a job that has used up its tries."""
    _add("failed_jobs", "")


def machine_failed(fault: str) -> None:
    """Count a run that a fault of the machine has ended."""
    _add("machine_faults", fault)


def webhook_answered(status: int) -> None:
    _add("webhooks", str(status))


def rate_limit_left(installation_id: int, resource: str, remaining: int, reset: float) -> None:
    """Note GitHub's `x-ratelimit-*` headers. `reset` is in seconds since the epoch."""
    with _lock:
        _changes.rate_limits[installation_id, resource] = (remaining, reset)


def take() -> Changes:
    """What has happened since the last call."""
    global _changes
    with _lock:
        taken, _changes = _changes, Changes()
    return taken


def put_back(changes: Changes) -> None:
    """Keep what could not be saved, for the next try."""
    for (name, label), amount in changes.added.items():
        _add(name, label, amount)
    with _lock:
        _changes.rate_limits = changes.rate_limits | _changes.rate_limits


def _add(name: str, label: str, amount: float = 1) -> None:
    with _lock:
        series = (name, str(label))
        _changes.added[series] = _changes.added.get(series, 0) + amount
