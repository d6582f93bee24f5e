"""Things that go wrong on a machine, for tests and the crash benchmark."""

import errno
import os
import re
import shutil
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def _packs(repository, ending="pack"):
    return sorted(repository.glob(f"objects/pack/*.{ending}"))


def _rot(repository):
    """As a disk does, with no change to a file's size or time."""
    for pack in _packs(repository):
        before, data = pack.stat(), bytearray(pack.read_bytes())
        data[-40:-20] = bytes(20)
        pack.chmod(0o644)
        pack.write_bytes(data)
        os.utime(pack, ns=(before.st_atime_ns, before.st_mtime_ns))


# Each does one kind of damage to a bare repository.
DAMAGE = {
    "rotten pack": _rot,
    "missing pack": lambda folder: [pack.unlink() for pack in _packs(folder)],
    "bad HEAD": lambda folder: (folder / "HEAD").write_text("nonsense"),
    "stale lock": lambda folder: (folder / "refs/heads/base.lock").touch(),
    "bad config": lambda folder: (folder / "config").write_text("[core\n"),
    "missing objects": lambda folder: shutil.rmtree(folder / "objects"),
}


def fill(filler, leaving):
    """Let a file grow until its disk has only so many bytes free."""
    with filler.open("ab") as file:
        if (excess := shutil.disk_usage(filler).free - leaving) > 0:
            try:
                os.posix_fallocate(file.fileno(), file.tell(), excess)
            except OSError as error:
                if error.errno != errno.ENOSPC:  # Another process has taken some meanwhile.
                    raise


class Registry:
    """A Python index of the wheels in a folder. With a `status`, that is its only answer."""

    def __init__(self, wheels, tls=None):
        self.wheels, self.status, self._tls, self._port = wheels, None, tls, 0

    def __enter__(self):
        self.start()
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self._port}/simple"
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), _Index)
        self._server.registry, self._port = self, self._server.server_port
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def read(self, path):
        name = path.rstrip("/").rpartition("/")[2]
        wheels = {wheel.name: wheel for wheel in self.wheels.glob("*.whl")}
        if name in wheels:
            return wheels[name].read_bytes()
        own = (it for it in wheels if re.sub("[_.]", "-", it.partition("-")[0].lower()) == name)
        return "".join(f'<a href="/files/{it}">{it}</a>' for it in own).encode()


class _Index(BaseHTTPRequestHandler):
    def do_HEAD(self):
        registry = self.server.registry
        body = registry.read(self.path)
        self.send_response(registry.status or (200 if body else 404))
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        with suppress(ConnectionError):
            self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass
