import json
import socket

import pytest

from bot.config.settings import Settings
from bot.server.main import serve
from bot.store.metrics import Totals
from bot.support.errors import VerdictError
from tests.fake_github.deployment import Deployment


@pytest.mark.usefixtures("settings")
@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("VERDICT_WEBHOOK_SECRET", "", "VERDICT_WEBHOOK_SECRET is not set"),
        ("VERDICT_WEBHOOK_SECRET", "  ", "VERDICT_WEBHOOK_SECRET is not set"),
        ("VERDICT_APP_ID", "", "VERDICT_APP_ID is not set"),
        ("VERDICT_PRIVATE_KEY", "missing.pem", "VERDICT_PRIVATE_KEY is neither"),
        ("VERDICT_DATA_DIR", "/dev/null/data", "Set VERDICT_DATA_DIR"),
        ("VERDICT_MODEL", "no-such-provider:model", "VERDICT_MODEL"),
        ("DATABASE_URL", "mysql://127.0.0.1/verdict", "DATABASE_URL must start with"),
    ],
)
def test_it_refuses_to_start(monkeypatch, name, value, complaint):
    monkeypatch.setenv(name, value)
    with pytest.raises(VerdictError, match=complaint):
        serve(Settings.load(host="127.0.0.1", PORT=0), web=True, worker=True)


def test_a_port_in_use_stops_it_before_any_job_starts(settings):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        settings = settings.model_copy(update={"host": "127.0.0.1", "port": port})
        with pytest.raises(VerdictError, match=f":{port}: Address already in use. Set PORT"):
            serve(settings, web=True, worker=True)
    assert list(settings.data_dir.glob("workers")) == []


@pytest.mark.slow
def test_a_web_process_is_light_logs_json_and_stops_in_order(github, repository, tmp_path):
    environment = github.environment() | {"PYTHONPROFILEIMPORTTIME": "1"}
    with Deployment(tmp_path, environment) as verdict:
        web = verdict.start("web")
        github.webhook_url = verdict.webhook_url
        payload = github.opened_payload(repository.add_issue())
        assert github.deliver("issues", payload, "the-id") == 202
        assert all(map(verdict.get, ("/readyz", "/metrics", "/reports/")))
        assert verdict.stop(web) == 0
        assert Totals(verdict.engine).counts() == {("webhooks", "202"): 1}

    lines = verdict.log.read_text().splitlines()
    imported = {line.split()[-1] for line in lines if line.startswith("import time:")}
    assert "aiohttp" in imported
    assert imported & {"dbos", "numpy", "pydantic_ai", "bot.triage.pipeline"} == set()
    logged = [json.loads(line) for line in lines if not line.startswith("import time:")]
    assert [line["delivery"] for line in logged if "delivery" in line] == ["the-id"]
    assert logged[-1]["message"] == "Stopped."
