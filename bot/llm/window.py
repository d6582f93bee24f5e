"""Keeps each request within what the model can take, and notices when a server cuts one."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai import RunContext, exceptions
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ToolReturnPart,
)
from pydantic_ai.models import Model, ModelRequestContext

from bot.config.settings import Settings
from bot.llm.sizes import fewest_tokens, generous_tokens, is_picture, pictures_in

log = logging.getLogger(__name__)

_USUAL_WINDOW = 128_000  # Assumed for an unknown model, until its server shows otherwise.
_SMALLEST_WINDOW = 1024  # A server that reports fewer tokens than this is not counting them.
_COUNTING_SLACK = 500  # For what a server adds to one prompt and not to the next.
_SHORT_RESULT = 400  # Characters. Removing such a result would save next to nothing.
_REMOVED = "[The rest was removed to make room. Call the tool again if you need it.]"


class ContextWindow(AbstractCapability[Any]):
    """Serves one conversation. Only what is sent is trimmed, and the history stays whole."""

    def __init__(self, settings: Settings, model: Model) -> None:
        super().__init__()
        self._tokens = settings.model_context_tokens or model.context_window or _USUAL_WINDOW
        self._answer_limit: int | None = settings.model_max_output_tokens
        self._trimmed = 0  # So many messages at the start are sent without their tool results.
        self._sees = True  # Until a request with a picture is refused.
        self.cut: str | None = None  # What happened and what to set, once a prompt was cut.

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        answer = min(self._answer_limit or self._tokens, self._tokens // 3)
        room = self._tokens - answer
        if _size(request_context, self._trimmed) > room:
            # Far more than is needed now, since each trimming spoils the provider's prompt cache.
            last = len(request_context.messages) - 1
            while self._trimmed < last and _size(request_context, self._trimmed) > room // 2:
                self._trimmed += 1
        request_context.messages = _trimmed(request_context.messages, self._trimmed)
        if not self._sees:
            request_context.messages = _without_pictures(request_context.messages)
        settings = (request_context.model_settings or {}).copy()
        if self._answer_limit:
            settings["max_tokens"] = answer
        request_context.model_settings = settings
        return request_context

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        """Learn from a refusal, which costs nothing, what the model can take."""
        is_too_long = isinstance(error, exceptions.ModelContextWindowExceededError)
        sent = _size(request_context, self._trimmed)
        if is_too_long and _smallest(request_context) < sent:
            self._tokens = min(sent, self._tokens)
            raise exceptions.RetryModelRequest
        if self._sees and pictures_in(request_context.messages) and _may_concern_a_setting(error):
            self._sees = False
            raise exceptions.RetryModelRequest
        if self._answer_limit and _may_concern_a_setting(error):
            self._answer_limit = None  # The provider's own limit applies.
            raise exceptions.RetryModelRequest
        raise error

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        counted = response.usage.input_tokens
        if not _SMALLEST_WINDOW <= counted < self._fewest(request_context) - _COUNTING_SLACK:
            return response
        if not self.cut:
            self.cut = (
                f"The model's server cut a prompt to {counted:,} tokens, so the model did not see "
                "all of it. Give the server a context window of 32,768 tokens or more (for Ollama, "
                "set `OLLAMA_CONTEXT_LENGTH`), and set `VERDICT_MODEL_CONTEXT_TOKENS` to the same."
            )
            log.warning("%s", self.cut)
        # A server cuts from the start, where the task is. Old results are a smaller loss.
        if _smallest(request_context) < counted:
            self._tokens = min(counted, self._tokens)
        return response

    def _fewest(self, request: ModelRequestContext) -> int:
        """The least that a server which read the whole request could have counted."""
        messages = _trimmed(request.messages, self._trimmed)
        fewest = fewest_tokens(messages, request.model_request_parameters)
        for index, message in enumerate(messages):
            if isinstance(message, ModelResponse):
                # Its own count of the first request is exact, and that is never trimmed.
                return max(fewest, message.usage.input_tokens + fewest_tokens(messages[index:]))
        return fewest


def _may_concern_a_setting(error: Exception) -> bool:
    """Providers refuse a picture, or a limit above the model's own, each in different words."""
    other_causes = exceptions.ModelAuthenticationError | exceptions.ModelNotFoundError
    is_refusal = isinstance(error, exceptions.ModelRequestRejectedError)
    return is_refusal and not isinstance(error, other_causes)


def _size(request: ModelRequestContext, trimmed: int) -> int:
    return generous_tokens(_trimmed(request.messages, trimmed), request.model_request_parameters)


def _smallest(request: ModelRequestContext) -> int:
    """Its size with only the newest results, which the model has yet to see."""
    return _size(request, len(request.messages) - 1)


def _trimmed(messages: Sequence[ModelMessage], count: int) -> list[ModelMessage]:
    trimmed = [*_without_pictures(messages[:count]), *messages[count:]]
    for index, message in enumerate(trimmed[:count]):
        if isinstance(message, ModelRequest):
            parts = [_heading(p) if isinstance(p, ToolReturnPart) else p for p in message.parts]
            trimmed[index] = replace(message, parts=parts)
    return trimmed


def _without_pictures(messages: Sequence[ModelMessage]) -> list[ModelMessage]:
    return [
        replace(each, parts=[part for part in each.parts if not is_picture(part)])
        if isinstance(each, ModelRequest)
        else each
        for each in messages
    ]


def _heading(result: ToolReturnPart) -> ToolReturnPart:
    """Its first line stays, which says what was read, or gives a run's number and outcome."""
    text = result.model_response_str()
    if len(text) <= _SHORT_RESULT:
        return result
    return replace(result, content=f"{text.splitlines()[0][: _SHORT_RESULT // 2]}\n{_REMOVED}")
