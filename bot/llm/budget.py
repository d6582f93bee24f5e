"""What one conversation with a model may spend, and has spent."""

import time
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import UsageLimitExceeded
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.usage import RunUsage, UsageLimits

from bot.config.settings import Settings
from bot.llm.sizes import generous_tokens
from report_formats.model import Cost

_CALLS_PER_REQUEST = 6  # On average. Bounds the sandbox time that answers can ask for.
# Dollars for a million tokens, in and out: a flagship model's prices, with no discount for caching.
_ASSUMED_PRICES = (5.0, 25.0)
PRICE_ADVICE = (
    f"The model's price is not known, so a million tokens count as {_ASSUMED_PRICES[0]:g} USD in "
    f"and {_ASSUMED_PRICES[1]:g} USD out. Set `VERDICT_MODEL_INPUT_PRICE` and "
    "`VERDICT_MODEL_OUTPUT_PRICE`, to 0 if it is free."
)


class Budget(AbstractCapability[Any]):
    """Give it to the agent as a capability, and give the run its `usage` and `limits`."""

    def __init__(self, settings: Settings, spent: Cost | None = None) -> None:
        """`spent` is what the conversation had cost before it was interrupted."""
        super().__init__()
        spent = spent or Cost()
        self._settings = settings
        self._start = time.monotonic() - spent.seconds
        self._usd = spent.usd
        self._price_assumed = spent.price_assumed
        self.usage = RunUsage(
            requests=spent.model_requests,
            input_tokens=spent.input_tokens,
            cache_read_tokens=spent.cached_tokens,
            output_tokens=spent.output_tokens,
        )
        self.limits = UsageLimits(
            request_limit=settings.model_max_requests,
            tool_calls_limit=settings.model_max_requests * _CALLS_PER_REQUEST,
        )

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Limits are checked before a request, so that an answer which was paid for is used."""
        limit, used = self.scarcest()
        if used >= 1:
            raise UsageLimitExceeded(f"The limit on {limit} is reached")
        # A model that thinks at length, or runs on a small machine, outlasts the default timeout.
        settings = request_context.model_settings or {}
        request_context.model_settings = {**settings, "timeout": self._settings.model_max_seconds}
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        self._usd = (self._usd or 0) + self._price(request_context, response)
        return response

    def _price(self, request: ModelRequestContext, response: ModelResponse) -> float:
        """As the operator says, or else as the library knows, or else high."""
        usage = response.usage
        given = (self._settings.model_input_price, self._settings.model_output_price)
        if given == (None, None) and usage.input_tokens and usage.cost is not None:
            return float(usage.cost)
        self._price_assumed |= None in given
        # A server that reports no tokens must not be free for that reason.
        parameters = request.model_request_parameters
        tokens = (
            usage.input_tokens or generous_tokens(request.messages, parameters),
            usage.output_tokens or generous_tokens([response]),
        )
        millionths = sum(
            count * (assumed if price is None else price)
            for count, price, assumed in zip(tokens, given, _ASSUMED_PRICES, strict=True)
        )
        return millionths / 1_000_000

    def seconds_used(self) -> float:
        return time.monotonic() - self._start

    def scarcest(self) -> tuple[str, float]:
        """The limit that is nearest, and the share of it that is used."""
        usage, settings = self.usage, self._settings
        shares = {
            "time": self.seconds_used() / settings.model_max_seconds,
            "tokens": usage.total_tokens / settings.model_max_tokens,
            "money": (self._usd or 0) / settings.model_max_usd,
            "requests": usage.requests / settings.model_max_requests,
            "tool calls": usage.tool_calls / (settings.model_max_requests * _CALLS_PER_REQUEST),
        }
        return max(shares.items(), key=lambda item: item[1])

    def cost(self) -> Cost:
        usage = self.usage
        return Cost(
            seconds=self.seconds_used(),
            model_requests=usage.requests,
            input_tokens=usage.input_tokens,
            cached_tokens=usage.cache_read_tokens,
            output_tokens=usage.output_tokens,
            usd=None if self._usd is None else round(self._usd, 6),
            price_assumed=self._price_assumed,
        )
