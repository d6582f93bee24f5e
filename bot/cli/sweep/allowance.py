"""Counts a sweep's runs against the repository's daily caps."""

import uuid
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Engine

from bot.config.options import RepositoryConfig
from bot.config.settings import Settings
from bot.service.caps import daily_caps, limited_to
from bot.store.usage import Allowances
from bot.support.errors import VerdictError
from report_formats.model import Report


class CapReachedError(VerdictError):
    def __init__(self, what: str, name: str) -> None:
        super().__init__(
            f"The sweep stopped at the repository's daily limit on {what} "
            f"(VERDICT_DAILY_{name.upper()}_PER_REPOSITORY, or `budgets.daily_{name}` in "
            "verdict.yml). Raise it, or wait until 00:00 UTC."
        )


@dataclass(frozen=True)
class CountedRun:
    """One that is never settled is charged all that it was granted, like a failed job."""

    settings: Settings  # With no more for the model than is left today.
    _allowances: Allowances
    _key: str

    @classmethod
    def start(
        cls, engine: Engine, settings: Settings, options: RepositoryConfig, repository_id: int
    ) -> Self:
        """A sweep can wait for tomorrow, so it stops where the App would go on with no model."""
        allowances, key = Allowances(engine), f"sweep {uuid.uuid4()}"
        caps = daily_caps(settings, options)
        wanted = settings.model_max_usd if settings.model and caps["repository"].usd else 0
        grant = allowances.start_run(key, repository_id, None, caps, wanted)
        if not grant.may_run:
            raise CapReachedError("runs", "runs")
        if grant.short_of:
            allowances.release(key)
            raise CapReachedError("model spend", "usd")
        return cls(limited_to(grant, settings), allowances, key)

    def settle(self, report: Report) -> None:
        self._allowances.settle(self._key, report.appendix.cost.usd or 0)
