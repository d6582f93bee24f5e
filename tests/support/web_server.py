"""A server on loopback that stands for a registry or a proxy, and records what it is asked."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class RecordingHandler(BaseHTTPRequestHandler):
    def answer(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((f"{self.command} {self.path}", self.headers))
        body = self.server.files.get(self.path, sent)
        self.send_response(self.server.status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_CONNECT = answer  # noqa: N815

    def log_message(self, *arguments):
        pass


@contextmanager
def web_server(files=None):
    """It answers with one of `files`, or else with the request's own body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        server.files, server.requests, server.status = files or {}, [], 200
        server.port = server.server_port
        server.host = f"127.0.0.1:{server.port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
