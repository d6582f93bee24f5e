"""Vercel's GitHub emulator: a second opinion, written by people who never saw our client."""

import json
import subprocess
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from tests.fake_github import npm


@contextmanager
def emulator(port, seed):
    """Yield a function that calls the API with one of the seed's tokens."""
    url = f"http://127.0.0.1:{port}"
    options = {"service": "github", "hostname": "127.0.0.1", "port": port, "baseUrl": url}
    npm.fetch("emulate@0.12.2", "package.json")  # It tells Node that the files are ES modules.
    command = [
        "node",
        Path(__file__).with_suffix(".mjs"),
        npm.fetch("emulate@0.12.2", "dist") / "api.js",
        json.dumps(options | {"seed": seed}),
    ]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(token, path, document=None):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        body = json.dumps(document).encode() if document else None
        with opener.open(urllib.request.Request(url + path, body, headers), timeout=60) as answer:
            return json.load(answer)

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert b"ready\n" in process.stdout, "The emulator did not start."
        yield call
