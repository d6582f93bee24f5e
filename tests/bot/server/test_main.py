import socket

import pytest

from bot.errors import VerdictError
from bot.server.main import serve
from bot.settings import Settings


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
    assert list(settings.data_dir.glob("worker-*")) == []
