"""Real Verdict processes, for tests and the demo."""

import base64
import json
import os
import re
import subprocess
import sys
import time
from contextlib import closing
from functools import cached_property
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies

from dbos import DBOSClient, DBOSPortableJSONSerializer

from bot.config.settings import Settings
from bot.queue.jobs import JobQueue
from bot.queue.names import INTAKE, LIVE
from bot.store.database import connect
from bot.store.inbox import Inbox
from bot.store.job_state import UNFINISHED

_PATIENCE_SECONDS = 180
_METRICS_TOKEN = "for-scrapers"


def leaked(secrets, folder):
    """Those of `secrets` that some file below `folder` holds, as they are or in git's header."""
    contents = [file.read_bytes() for file in folder.rglob("*") if file.is_file()]
    return [
        secret
        for secret in secrets
        for form in (secret.encode(), base64.b64encode(f"x-access-token:{secret}".encode()))
        if any(form in content for content in contents)
    ]


class Deployment:
    """Everything is kept under `folder`. Repositories are cloned from `folder`/git."""

    def __init__(self, folder, environment, log=None):
        self.data_dir = folder / "data"
        self.git_dir = folder / "git"
        self.log = log or folder / "verdict.log"
        self.processes = []
        self.patience = _PATIENCE_SECONDS  # For each `wait_for`.
        self.webhook_url = None
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("VERDICT_") and name not in ("DATABASE_URL", "GITHUB_TOKEN")
        }
        self.environment = {
            **inherited,
            "VERDICT_DATA_DIR": str(self.data_dir),
            "VERDICT_GITHUB_GIT_URL": self.git_dir.as_uri(),
            "VERDICT_HOST": "127.0.0.1",
            "PORT": "0",
            "VERDICT_METRICS_TOKEN": _METRICS_TOKEN,
            "no_proxy": f"127.0.0.1,{getproxies().get('no', '')}",
            **environment,
        }

    def __enter__(self):
        self.log.touch()
        return self

    def __exit__(self, *_):
        for process in list(self.processes):
            self.stop(process)
        if "engine" in vars(self):
            self.engine.dispose()

    @cached_property
    def engine(self):
        url = self.environment.get("DATABASE_URL")
        return connect(Settings(data_dir=self.data_dir, DATABASE_URL=url))

    def get(self, path):
        """The text that the latest web process serves at `path`, or None unless it answers 200."""
        with closing(HTTPConnection(urlsplit(self.webhook_url).netloc)) as connection:
            connection.request("GET", path, headers={"Authorization": f"Bearer {_METRICS_TOKEN}"})
            answer = connection.getresponse()
            return answer.read().decode() if answer.status == 200 else None

    def logged(self):
        """The lines of the log so far. One that is not JSON is an error."""
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def start(self, role):
        """Run `verdict serve`, `web` or `worker`, and return once it is ready."""
        seen = len(self.log.read_text())
        with self.log.open("a") as log:
            command = [Path(sys.executable).with_name("verdict"), role]
            process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        self.processes.append(process)

        def logged(pattern):
            return self.wait_for(lambda: re.search(pattern, self.log.read_text()[seen:]))

        if role != "worker":
            self.webhook_url = logged(r"Listening on (\S+/webhook)")[1]
        if role != "web":
            logged("Taking jobs")
        return process

    def stop(self, process, how=subprocess.Popen.terminate):
        """Return the exit status."""
        self.processes.remove(process)
        how(process)
        try:
            return process.wait(_PATIENCE_SECONDS)
        finally:
            process.kill()

    def wait_for(self, condition):
        deadline = time.monotonic() + self.patience
        while not (result := condition()):
            if time.monotonic() > deadline or any(p.poll() is not None for p in self.processes):
                end = self.log.read_text()[-20_000:]
                raise RuntimeError(f"Verdict stopped or hung. Its log ends:\n{end}")
            time.sleep(0.2)
        return result

    def finish_jobs(self, meanwhile=lambda: None):
        """Wait until all that is stored has been done, and return every job."""
        client = DBOSClient(
            system_database_url=self.engine.url.render_as_string(hide_password=False),
            serializer=DBOSPortableJSONSerializer(),
        )

        def idle():
            # In the order in which work moves, so that none slips between two looks.
            busy = (
                Inbox(self.engine).waiting()[0]
                or client.list_workflows(name=INTAKE, status=LIVE, limit=1)
                or JobQueue(self.engine).find(states=UNFINISHED, limit=1)
            )
            meanwhile()
            return not busy

        try:
            self.wait_for(idle)
            return JobQueue(self.engine).find()
        finally:
            client.destroy()
