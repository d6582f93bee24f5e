"""What `verdict doctor` says about a deployment."""

import pytest
from pydantic import SecretStr

from bot.cli.doctor.github import examine_app, examine_token
from bot.cli.doctor.services import examine_database, examine_model
from bot.config.settings import Settings
from tests.fake_github.webhooks import Delivery
from tests.support.scripted_model import ScriptedModel, call


def failures(settings):
    return [f"{each.topic}: {each.text}" for each in examine_app(settings) if each.status == "FAIL"]


def test_an_app_that_is_in_order(github, settings):
    github.deliveries += [Delivery("issues", {}, "a", 202), Delivery("ping", {}, "b", 404)]
    assert [(each.status, each.topic) for each in examine_app(settings)] == [
        ("ok", topic) for topic in ("App", "Permissions", "Events", "Webhook", "Installed")
    ]


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"app_id": 8}, "App: GitHub refuses App 7"),
        ({"permissions": {"issues": "read", "contents": "write"}}, "issues: write, pull_requests"),
        ({"events": ["issues", "repository"]}, "Subscribe to issue_comment, pull_request under"),
        ({"installed": False}, "/apps/verdict-test/installations/new"),
        ({"suspended": True}, "Suspended on acme"),
        ({"accepted": {"issues": "write"}}, "acme has yet to accept"),
        ({"deliveries": [Delivery("issues", {}, "a", 401)]}, "the same secret"),
        ({"deliveries": [Delivery("issues", {}, "a", 0)]}, "Verdict is running"),
        ({"deliveries": [Delivery("issues", {}, "a", 308)]}, "the final address"),
    ],
)
def test_each_fault_of_the_app_has_its_remedy(github, settings, state, words):
    vars(github).update(state)
    (failure,) = failures(settings)
    assert words in failure


def test_credentials_that_are_incomplete_or_open_to_others(settings):
    settings.data_dir.mkdir()
    settings.credentials_file.touch()
    settings.credentials_file.chmod(0o640)
    found = failures(settings.model_copy(update={"webhook_secret": None, "private_key": None}))
    remedies = ["chmod 600", "VERDICT_WEBHOOK_SECRET is not set", "VERDICT_PRIVATE_KEY is not set"]
    assert all(remedy in failure for remedy, failure in zip(remedies, found, strict=True))


def test_a_token_is_tried(github, settings):
    assert examine_token(settings, github.add_token("maintainer")).status == "ok"
    assert examine_token(settings, "revoked").status == "FAIL"


def test_the_database_is_opened(settings, tmp_path):
    assert examine_database(settings)[0].text.startswith("SQLite 3")
    url = SecretStr(f"postgresql://me:hunter2@/verdict?host={tmp_path}")
    [finding] = examine_database(settings.model_copy(update={"database_url": url}))
    assert (finding.status, "hunter2" in finding.text) == ("FAIL", False)
    assert "Check DATABASE_URL" in finding.text


def test_the_model_must_call_a_tool():
    ready = [call("ready", word="yes")]
    with ScriptedModel(ready, ready, 401, [call("another_tool")]) as server:
        settings = Settings.load(model="small", model_base_url=server.url)
        free = settings.model_copy(update={"model_input_price": 0, "model_output_price": 0})
        assert examine_model(free).status == "ok"
        assert "Set `VERDICT_MODEL_INPUT_PRICE`" in examine_model(settings).text
        assert "answered HTTP 401. Check the key" in examine_model(settings).text
        assert "did not call the tool" in examine_model(settings).text
    with ScriptedModel(ready, count=lambda request: 4096) as server:
        cut = examine_model(Settings.load(model="small", model_base_url=server.url))
        assert (cut.status, "OLLAMA_CONTEXT_LENGTH" in cut.text) == ("FAIL", True)
    assert "ANTHROPIC_API_KEY" in examine_model(Settings.load(model="anthropic:any")).text


def test_half_a_sign_in_is_named(settings):
    (failure,) = failures(settings.model_copy(update={"client_id": "Iv1.0"}))
    assert "https://HOST/reports/signed-in" in failure
