"""From `VERDICT_MODEL` and its companions to a pydantic-ai model."""

import os
import warnings
from typing import Any

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider

from bot.config.settings import Settings
from bot.support.errors import VerdictError

_KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
}


def connect(settings: Settings) -> Model:
    """Raises `VerdictError` for a setting that can't work. Nothing is sent yet."""
    # The library's banner would also start an online check for updates.
    os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
    os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")
    # The report says when a model has no known price. The other limits still hold then.
    warnings.filterwarnings("ignore", "A `cost_limit` is set but cannot be enforced")
    assert settings.model
    key = settings.model_api_key.get_secret_value() if settings.model_api_key else None
    provider, _, name = settings.model.partition(":")
    if provider in _KEY_VARIABLES and name:
        variables = _KEY_VARIABLES[provider]
        key = key or next(filter(None, map(os.environ.get, variables)), None)
        if not key and not settings.model_base_url:
            raise VerdictError(
                f"VERDICT_MODEL is {settings.model}, which needs a key. Set {variables[0]}."
            )
        try:
            hosted = _hosted(provider, key or "none", settings.model_base_url)
            return infer_model(settings.model, lambda _: hosted)
        except UserError as error:
            raise VerdictError(f"VERDICT_MODEL is not usable: {error}") from None
    if not settings.model_base_url:
        raise VerdictError(
            f"VERDICT_MODEL is {settings.model}, which names no known provider. Write "
            "anthropic:NAME, openai:NAME or google:NAME, or set VERDICT_MODEL_BASE_URL to a "
            "chat-completions server."
        )
    return _chat_server(settings.model, settings.model_base_url, key)


# Each provider's library takes a second or more to import, so only the one in use is loaded.


def _hosted(provider: str, key: str, base_url: str | None) -> Provider[Any]:
    if provider == "anthropic":
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicProvider(api_key=key, base_url=base_url)
    if provider == "google":
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleProvider(api_key=key, base_url=base_url)
    from pydantic_ai.providers.openai import OpenAIProvider

    return OpenAIProvider(api_key=key, base_url=base_url)


def _chat_server(name: str, base_url: str, key: str | None) -> Model:
    """The name is taken whole, since Ollama's have colons in them: `qwen3:8b`."""
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    # Always an explicit key, so that OPENAI_API_KEY is never sent to someone else's server.
    server = OpenAICompatibleProvider("chat-server", base_url=base_url, api_key=key or "none")
    return OpenAIChatModel(name, provider=server)
