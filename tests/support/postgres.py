"""A real PostgreSQL server in a temporary folder, for tests and benchmarks."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

_SPEED = ["fsync=off", "shared_buffers=32MB", "autovacuum=off"]


def _programs():
    """Debian keeps the server's programs off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        raise RuntimeError("PostgreSQL is missing. Run scripts/install-system-packages test.")
    return Path(found[-1]).parent


class Postgres:
    """It listens on a socket in its own folder, and on no port."""

    def __init__(self, folder, durable):
        self.folder = folder
        self._options = [] if durable else [word for each in _SPEED for word in ("-c", each)]
        self._names = (f"verdict_{number}" for number in itertools.count())
        self._as_user = {"cwd": folder}
        if os.getuid() == 0:  # The server refuses to run as root.
            shutil.chown(folder, "nobody")
            self._as_user |= {"user": "nobody", "extra_groups": []}
        options = ["--auth=trust", "--username=verdict", "--no-sync", "-E", "UTF8", "--locale=C"]
        command = [_programs() / "initdb", *options, "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as_user)

    def url(self, database):
        return f"postgresql://verdict@/{database}?host={self.folder}"

    def new_database(self):
        """Return the URL of a new, empty database."""
        name = next(self._names)
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        command = [_programs() / "postgres", "-D", "data", "-k", self.folder, "-h", ""]
        with (self.folder / "log").open("a") as log:
            self._server = subprocess.Popen([*command, *self._options], stderr=log, **self._as_user)
        while self._server.poll() is None:
            try:
                return psycopg.connect(self.url("postgres")).close()
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise RuntimeError(f"PostgreSQL did not start: {(self.folder / 'log').read_text()}")

    def stop(self):
        self._server.send_signal(signal.SIGINT)
        self._server.wait()


@contextmanager
def running_postgres(*, durable=False):
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="verdict-pg-") as folder:
        server = Postgres(Path(folder), durable)
        server.start()
        try:
            yield server
        finally:
            server.stop()
