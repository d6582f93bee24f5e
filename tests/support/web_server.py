"""A server on loopback that stands for a registry or a proxy, and records what it is asked."""

import ssl
import subprocess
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
        if self.server.location:
            self.send_header("Location", self.server.location)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_CONNECT = answer  # noqa: N815

    def log_message(self, *arguments):
        pass


def _tls(certificate):
    key = certificate.with_suffix(".key")
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


@contextmanager
def web_server(files=None, certificate=None):
    """It answers with one of `files`, or else with the request's own body.

    Given a path as `certificate`, it writes a new one there and speaks TLS.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        server.files, server.requests, server.status = files or {}, [], 200
        server.location = None
        if certificate:
            server.socket = _tls(certificate).wrap_socket(server.socket, server_side=True)
        server.port = server.server_port
        server.host = f"127.0.0.1:{server.port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
