"""`GET /readyz` and `GET /metrics`."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from pathlib import Path

from aiohttp import web
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from bot.queue.jobs import JobQueue
from bot.store.inbox import Inbox
from bot.store.metrics import Totals
from bot.support.errors import MachineError, MachineFault
from bot.support.metrics import STAGE_BUCKETS, Series
from bot.workspace import room
from report_formats.model import Verdict

_FRESH_SECONDS = 1.0
_PATIENCE_SECONDS = 4
_NO_DATABASE = (503, b"The database is full or out of reach.\n")

# Each counter's name, help and label, and the values that are shown from the start, as 0.
_COUNTERS: list[tuple[str, str, str | None, list[str]]] = [
    ("webhooks", "Answers to deliveries.", "status", ["200", "202", "400", "401", "413", "503"]),
    ("verdicts", "Finished triages.", "verdict", [*Verdict, "none"]),
    ("failed_jobs", "Jobs that used up their tries.", None, [""]),
    ("machine_faults", "Runs that a fault of the machine ended.", "fault", [*MachineFault]),
    ("model_tokens", "Tokens of finished triages.", "kind", ["input", "cached", "output"]),
    ("model_usd", "Their price in dollars, where it is known.", None, [""]),
]


def add_monitoring(app: web.Application, engine: Engine, data_dir: Path) -> None:
    def readiness() -> bytes:
        """A worker's fault is named, but is no reason to turn deliveries away."""
        room.require(data_dir)
        Inbox(engine).probe()
        faults = JobQueue(engine).held_up().items()
        lines = (f"Jobs that wait for the {fault}: {count}\n" for fault, count in faults)
        return "".join(["ready\n", *lines]).encode()

    def exposition() -> bytes:
        return generate_latest(_Deployment(engine, data_dir))

    app.router.add_get("/readyz", _Shared(readiness, "text/plain").answer)
    app.router.add_get("/metrics", _Shared(exposition, "text/plain; version=0.0.4").answer)


class _Shared:
    """All who ask at about the same time share one trip to the database."""

    def __init__(self, read: Callable[[], bytes], content_type: str) -> None:
        self._read = read
        self._headers = {"Content-Type": f"{content_type}; charset=utf-8"}
        self._reading: asyncio.Task[tuple[int, bytes]] | None = None
        self._stale_at = 0.0

    async def answer(self, _request: web.Request) -> web.Response:
        if self._reading is None or (self._reading.done() and time.monotonic() >= self._stale_at):
            self._reading = asyncio.create_task(asyncio.to_thread(self._try))
        reading = self._reading
        await asyncio.wait([reading], timeout=_PATIENCE_SECONDS)
        status, body = reading.result() if reading.done() else _NO_DATABASE
        return web.Response(status=status, body=body, headers=self._headers)

    def _try(self) -> tuple[int, bytes]:
        try:
            return 200, self._read()
        except MachineError as error:
            return 503, f"{error}\n".encode()
        except SQLAlchemyError:
            return _NO_DATABASE
        finally:
            self._stale_at = time.monotonic() + _FRESH_SECONDS


class _Deployment(Collector):
    """The figures of all processes together. It only reads, so a full disk does not blind it."""

    def __init__(self, engine: Engine, data_dir: Path) -> None:
        self._engine = engine
        self._data_dir = data_dir

    def collect(self) -> Iterator[Metric]:
        load, (unmoved, age) = JobQueue(self._engine).load(), Inbox(self._engine).waiting()
        for name, text, value in [
            ("inbox_deliveries", "Stored deliveries that no worker has taken.", unmoved),
            ("jobs_queued", "Triages that wait for their turn.", load.queued),
            ("jobs_running", "Triages under way.", load.running),
            ("workers", "Workers that are alive.", load.workers),
            (
                "disk_free_bytes",
                "Room in this web process's data folder.",
                room.free(self._data_dir),
            ),
            (
                "queue_age_seconds",
                "How long the oldest delivery or triage has waited.",
                round(max(age, load.oldest_seconds), 3),
            ),
        ]:
            yield GaugeMetricFamily(f"verdict_{name}", text, value)

        held_up = GaugeMetricFamily(
            "verdict_jobs_held_up", "Triages that wait for the machine.", labels=["fault"]
        )
        waiting = JobQueue(self._engine).held_up()
        for fault in MachineFault:
            held_up.add_metric([fault], waiting.get(fault, 0))
        yield held_up

        totals = Totals(self._engine)
        counts = totals.counts()
        yield from _counters(counts)
        yield _stage_times(counts)

        left = GaugeMetricFamily(
            "verdict_github_rate_limit_remaining",
            "Requests left to the installation that has fewest.",
            labels=["resource"],
        )
        for resource, remaining in sorted(totals.least_rate_limit_left().items()):
            left.add_metric([resource], remaining)
        yield left


def _counters(counts: Mapping[Series, float]) -> Iterator[Metric]:
    for name, text, label, usual in _COUNTERS:
        family = CounterMetricFamily(f"verdict_{name}", text, labels=[label] if label else [])
        for value in sorted({*map(str, usual), *_labels(counts, name)}):
            family.add_metric([value] if label else [], counts.get((name, value), 0))
        yield family


def _stage_times(counts: Mapping[Series, float]) -> Metric:
    family = HistogramMetricFamily(
        "verdict_stage_seconds", "The stages of finished triages.", labels=["stage"]
    )
    bounds = [str(bound).replace("inf", "+Inf") for bound in STAGE_BUCKETS]
    for stage in _labels(counts, "stage_seconds"):
        each = (counts.get((f"stage_bucket:{bound}", stage), 0) for bound in STAGE_BUCKETS)
        buckets = list(zip(bounds, accumulate(each), strict=True))
        family.add_metric([stage], buckets, counts["stage_seconds", stage])
    return family


def _labels(counts: Mapping[Series, float], name: str) -> list[str]:
    return sorted(label for counter, label in counts if counter == name)
