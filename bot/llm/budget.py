"""What one model investigation may spend, and has spent."""

import time
from decimal import Decimal

from pydantic_ai.usage import RunUsage, UsageLimits

from bot.config.settings import Settings
from report_formats.model import Cost

_CALLS_PER_REQUEST = 6  # On average. Bounds the sandbox time that answers can ask for.


class Budget:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._start = time.monotonic()
        self.usage = RunUsage()
        self.limits = UsageLimits(
            request_limit=settings.model_max_requests,
            tool_calls_limit=settings.model_max_requests * _CALLS_PER_REQUEST,
            total_tokens_limit=settings.model_max_tokens,
            cost_limit=Decimal(str(settings.model_max_usd)),
        )

    def seconds_used(self) -> float:
        return time.monotonic() - self._start

    def scarcest(self) -> tuple[str, float]:
        """The limit that is nearest, and the share of it that is used."""
        usage, settings = self.usage, self._settings
        shares = {
            "time": self.seconds_used() / settings.model_max_seconds,
            "tokens": usage.total_tokens / settings.model_max_tokens,
            "money": float(usage.cost or 0) / settings.model_max_usd,
            "requests": usage.requests / settings.model_max_requests,
            "tool calls": usage.tool_calls / (settings.model_max_requests * _CALLS_PER_REQUEST),
        }
        return max(shares.items(), key=lambda item: item[1])

    def cost(self) -> Cost:
        usage = self.usage
        return Cost(
            model_requests=usage.requests,
            input_tokens=usage.input_tokens,
            cached_tokens=usage.cache_read_tokens,
            output_tokens=usage.output_tokens,
            usd=None if usage.cost is None else round(float(usage.cost), 4),
        )
