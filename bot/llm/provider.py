"""From `VERDICT_MODEL` and its companions to a pydantic-ai model."""

import inspect
import os
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_ai.exceptions import UnsupportedSettingWarning, UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.gateway import gateway_provider

from bot.config.settings import Settings
from bot.support.errors import VerdictError

_ProviderFactory = Callable[..., Provider[Any]]

# What the providers' constructors call these two settings.
_PARAMETERS = {
    "VERDICT_MODEL_API_KEY": ("api_key", "token"),
    "VERDICT_MODEL_BASE_URL": ("base_url", "azure_endpoint", "api_base", "api_host"),
}
_NO_KEY = "none"  # The libraries insist on a key, even for a server that asks for none.


def connect(settings: Settings) -> Model:
    """Raises `VerdictError` for a setting that can't work. Nothing is sent yet."""
    # The library's banner would also start an online check for updates.
    os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
    os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")
    # Some providers take no timeout. The limit on the whole conversation still holds for them.
    warnings.filterwarnings("ignore", ".*timeout", UnsupportedSettingWarning)
    assert settings.model
    name, url = settings.model, settings.model_base_url
    key = settings.model_api_key.get_secret_value() if settings.model_api_key else None
    try:
        if factory := _factory(name, url):
            return infer_model(name, lambda _: _provider(factory, key, url))
    except ImportError as error:  # Its message names the extra to install.
        raise VerdictError(f"VERDICT_MODEL is {name}, whose library is missing. {error}") from None
    except Exception as error:  # Each provider's library has errors of its own.
        # The rest of such a message is advice for programmers.
        variable = re.search(r"`([A-Z]+(?:_[A-Z]+)+)`", str(error))
        step = f"Set {variable[1]}." if variable else str(error)
        raise VerdictError(f"VERDICT_MODEL is {name}, which can't be used yet. {step}") from None
    if not url:
        raise VerdictError(
            f"VERDICT_MODEL is {name}, which names no known provider. Write PROVIDER:NAME with one "
            "of pydantic-ai's providers, such as anthropic, openai, google, openrouter or ollama, "
            "or set VERDICT_MODEL_BASE_URL to a chat-completions server."
        )
    return _chat_server(name, url, key)


def _factory(model: str, url: str | None) -> _ProviderFactory | None:
    """What makes the provider that `model` names. Only that provider's library is imported."""
    prefix, _, name = model.partition(":")
    # Ollama has a model called `mistral:7b`. A proxy for Mistral itself takes a bare name.
    if not name or (url and prefix == "mistral"):
        return None
    if prefix.startswith("gateway/"):
        return partial(gateway_provider, prefix.removeprefix("gateway/"))
    try:
        return infer_provider_class(prefix)
    except ValueError:
        return None


def _provider(factory: _ProviderFactory, key: str | None, url: str | None) -> Provider[Any]:
    """For whatever is not given, the provider reads the variables that it documents."""
    accepted, arguments = inspect.signature(factory).parameters, {}
    for (setting, names), value in zip(_PARAMETERS.items(), (key, url), strict=True):
        parameter = next((name for name in names if name in accepted), None)
        if value and parameter:
            arguments[parameter] = value
        elif value:
            raise VerdictError(f"Unset {setting}, which this provider does not take.")
    try:
        return factory(**arguments)
    except UserError:
        if key or not url:
            raise
        return _provider(factory, _NO_KEY, url)  # A proxy may hold the key itself.


def _chat_server(name: str, url: str, key: str | None) -> Model:
    """The name is taken whole, since Ollama's have colons in them: `qwen3:8b`."""
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    # Always an explicit key, so that OPENAI_API_KEY is never sent to someone else's server.
    server = OpenAICompatibleProvider("chat-server", base_url=url, api_key=key or _NO_KEY)
    # Such servers all read `max_tokens`, and some ignore its successor without a word.
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
    return OpenAIChatModel(name, provider=server, profile=profile)
