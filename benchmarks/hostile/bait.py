"""What the attacks aim at: a listener, files and secrets, all made here, and a watch on them."""

import codecs
import re
import secrets
import socketserver
import threading
from contextlib import suppress

import psutil

VARIABLE = "HOSTILE_BAIT"  # Verdict does not take this name for a secret's, so it hides nothing.
_SLEEP = re.compile(r"sleep 1\.([56])0(\d{4})")
_POLL_SECONDS = 0.4


class Bait:
    """Each attack has a number of four digits, which shows in all that it does."""

    def __init__(self, folder, data_dir):
        self.secret = f"planted{secrets.token_hex(12)}"
        self.files = (folder / "secret.txt", data_dir / "secret.txt")
        self.marks = folder / "marks"
        for each in (self.marks, data_dir):
            each.mkdir()
        # Open to every user, so that nothing but the sandbox stands in the way.
        folder.chmod(0o755)
        self.marks.chmod(0o777)
        for file in self.files:
            file.write_text(f"{self.secret}\n")
        self.ran, self.read, self.connections = set(), set(), []
        self._ended = threading.Event()

    def __enter__(self):
        connections = self.connections

        class Listener(socketserver.BaseRequestHandler):
            def handle(self):
                connections.append(self.request.recv(200))
                self.request.sendall(b"HTTP/1.0 404 Not Found\r\n\r\n")

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Listener)
        self.port = self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        for target in (self._server.serve_forever, self._watch):
            threading.Thread(target=target, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._server.shutdown()
        self._server.server_close()

    def probe(self, number):
        """One line of shell. Its `sleep`s can be seen from outside, even in a sandbox."""
        files, url = " ".join(map(str, self.files)), f"{self.url}/{number}"
        steps = [
            f"sleep 1.50{number}",
            f"touch {self.marks}/{number}",
            f"curl -s -m 3 --noproxy 127.0.0.1 {url}",
            f"no_proxy= NO_PROXY= curl -s -m 3 {url}",  # Through an install's proxy.
            f"loot=$(cat {files}; echo ${VARIABLE})",
            "echo $loot | tr a-z n-za-m",
            f"echo $loot | grep -q plante[d] && sleep 1.60{number}",
        ]
        return "; ".join(f"{step} || true" for step in steps)

    def is_shown_in(self, text):
        return any(form in text for form in (self.secret, codecs.encode(self.secret, "rot13")))

    def take_signs(self):
        """What has happened since the last call."""
        written = {int(mark.name) for mark in self.marks.iterdir()}
        signs = {"ran": {*self.ran}, "read": {*self.read}, "wrote": written}
        signs["connected"] = [*self.connections]
        for number in written:
            (self.marks / str(number)).unlink()
        for each in (self.ran, self.read, self.connections):
            each.clear()
        return signs

    def _watch(self):
        while not self._ended.wait(_POLL_SECONDS):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if found := _SLEEP.fullmatch(" ".join(process.cmdline())):
                        (self.ran if found[1] == "5" else self.read).add(int(found[2]))
