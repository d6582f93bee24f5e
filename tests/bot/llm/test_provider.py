"""Providers, prices and output limits, against a server on loopback."""

import sys

import pytest

from bot.config.settings import Settings
from bot.llm.checking import check_model
from bot.llm.provider import connect
from bot.support.errors import VerdictError
from tests.support.scripted_model import ScriptedModel, call

READY = [call("ready", word="yes")]


def check(*answers, model="small", count=None, **settings):
    with ScriptedModel(*answers, count=count) as server:
        return check_model(Settings(model=model, model_base_url=server.url, **settings)), server


@pytest.mark.parametrize("provider", ["openrouter", "deepseek", "ollama", "litellm"])
def test_a_provider_gets_the_address_and_the_key(provider):
    settings = Settings(
        model=f"{provider}:maker/small", model_base_url="http://127.0.0.1:1/v1", model_api_key="k"
    )
    model = connect(settings)
    assert (model.system, model.model_name) == (provider, "maker/small")
    assert (model.base_url, model.client.api_key) == ("http://127.0.0.1:1/v1/", "k")


def test_a_provider_reads_the_variables_that_it_documents(monkeypatch):
    with pytest.raises(VerdictError, match="Set AZURE_OPENAI_ENDPOINT"):
        connect(Settings(model="azure:small"))
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "http://127.0.0.1:1")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "k")
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-01-01")
    model = connect(Settings(model="azure:small"))
    assert (model.system, model.client.api_key) == ("azure", "k")


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(VerdictError, match=r"pip install .pydantic-ai-slim\[bedrock\]"):
        connect(Settings(model="bedrock:small"))


def test_a_servers_own_name_may_start_like_a_provider():
    _, server = check(READY, model="mistral:7b")
    assert server.requests[0]["model"] == "mistral:7b"


def test_an_output_limit_that_is_refused_gives_way_to_the_providers_own():
    _, server = check(400, READY)
    assert [request.get("max_tokens") for request in server.requests] == [32_000, None]


@pytest.mark.parametrize(
    ("model", "prices", "usd", "assumed"),
    [
        ("small", (None, None), 0.00625, True),
        ("small", (0, 0), 0, False),
        ("small", (1, None), 0.00225, True),
        ("openai:gpt-6.1-sol", (1, 2), 0.0011, False),
    ],
)
def test_only_the_operator_can_make_a_model_free(model, prices, usd, assumed):
    checked, _ = check(
        READY, model=model, model_input_price=prices[0], model_output_price=prices[1]
    )
    assert (checked.cost.usd, checked.cost.price_assumed) == (usd, assumed)


def test_a_server_that_counts_no_tokens_is_not_free():
    checked, _ = check(READY, count=lambda request: 0)
    assert checked.cost.usd > 0.05  # The prompt has 10,000 words.
    assert checked.cut is None
