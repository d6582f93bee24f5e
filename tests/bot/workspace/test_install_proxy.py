"""The proxy of an install. Every connection here goes to a listener that the test has opened."""

import os
import re
import socket
import ssl
from base64 import b64encode
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

import pytest
from uv import find_uv_bin

from bot.config.settings import Settings
from bot.support.errors import VerdictError
from bot.workspace.outages import during_step
from bot.workspace.registries import (
    install_hosts,
    registry_setting,
    trusting_the_proxy,
    with_network,
)
from bot.workspace.sandbox import probe
from bot.workspace.sandbox.network import connections
from bot.workspace.sandbox.network.proxy import InstallProxy
from bot.workspace.sandbox.network.rules import Endpoint, is_public
from bot.workspace.sandbox.protocol import Completed, Mount, SandboxCommand
from tests.support.web_server import web_server

LOGIN = f"Basic {b64encode(b'me:p@ss').decode()}"


@pytest.fixture(autouse=True)
def _no_proxy_of_the_developers(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def server():
    with web_server() as server:
        yield server


@pytest.fixture
def names(monkeypatch):
    """Stands for the name server. Each look-up takes the next of a name's addresses."""
    known, resolve = {}, socket.getaddrinfo

    def look_up(host, *others, **options):
        if host != "127.0.0.1" and not known.get(host):
            raise socket.gaierror
        return resolve(known[host].pop(0) if host in known else host, *others, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return known


class ProxyUser:
    def __init__(self, proxy, address):
        self._proxy, self.address = proxy, address

    def ask(self, target, method="GET", body=None, tunnel=None, tls=None):
        connect = partial(HTTPSConnection, context=tls) if tls else HTTPConnection
        with closing(connect(*self.address)) as client:
            if tunnel:
                client.set_tunnel(tunnel)
            client.request(method, target, body)
            answer = client.getresponse()
            return answer.status, answer.read()

    @property
    def result(self):
        return self._proxy.annotate(Completed(1, "The log.\n", 0))


@contextmanager
def proxied(*hosts, rules=None):
    proxy = InstallProxy(rules or with_network(SandboxCommand([]), hosts).network)
    with socket.create_server(("127.0.0.1", 0)) as listener, proxy.serving(listener):
        yield ProxyUser(proxy, listener.getsockname())


def test_which_addresses_are_public():
    public = ["93.184.216.34", "2606:4700::1111", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"]
    others = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 100.100.100.200 169.254.169.254
        168.63.129.16 192.0.0.192 224.0.0.1 :: ::1 fe80::1%eth0 fec0::1 fd00:ec2::254 ff0e::1
        ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1::"""
    assert [each for each in (*public, *others.split()) if is_public(each)] == public
    assert not is_public("::ffff:93.184.216.34", own=["fe80::1%eth0", "93.184.216.34"])


def test_the_settings_name_hosts_with_any_port_or_with_one():
    settings = Settings(
        install_hosts="*.Corp.test, git.test:8443,[fd00::1]", runtime_channel="http://conda.test/c"
    )
    rules = with_network(SandboxCommand([]), install_hosts(settings)).network
    named = [("a.corp.test", 22), ("git.test", 8443), ("fd00::1", 80), ("conda.test", 80)]
    named += [("pypi.org", 443), ("pypi.org", 80)]
    others = [("corp.test", 22), ("a.corp.test.x", 22), ("git.test", 443), ("pypi.org", 5432)]
    assert [each for each in named + others if rules.names(Endpoint(*each))] == named


@pytest.mark.parametrize("host", ["localhost", "127.1", "2130706433", "[::ffff:127.0.0.1]"])
def test_no_spelling_of_a_private_address_gets_through(server, host):
    with proxied() as user:
        assert user.ask(f"http://{host}:{server.port}/")[0] == 403
        assert user.ask(f"{host}:{server.port}", "CONNECT")[0] == 403
    assert not server.requests
    assert user.result.output.startswith(f"The log.\nVerdict refused a connection to {host}:")
    assert not user.result.outages


def test_the_address_that_was_checked_is_the_one_connected_to(server, names, monkeypatch):
    monkeypatch.setattr(connections, "is_public", lambda address, own: address == "127.0.0.1")
    with socket.create_server(("127.0.0.2", server.port)), proxied() as user:
        names["shifty.test"] = ["127.0.0.1", "127.0.0.2"]
        url = f"http://shifty.test:{server.port}/"
        assert user.ask(url, "PUT", b"x" * 1_000_000) == (200, b"x" * 1_000_000)
        assert user.ask(url)[0] == 200
    assert (len(server.requests), names["shifty.test"]) == (2, ["127.0.0.2"])


@pytest.mark.parametrize("is_tunnelled", [False, True])
def test_a_plain_registrys_password_is_added_outside_and_only_to_read(
    server, monkeypatch, is_tunnelled
):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://me:p%40ss@{server.host}/simple")
    assert registry_setting("PIP_INDEX_URL") == f"http://{server.host}/simple"
    assert "p%40ss" not in repr(with_network(SandboxCommand([])))
    start, tunnel = ("", server.host) if is_tunnelled else (f"http://{server.host}", None)
    with web_server() as other, proxied(other.host) as user:
        for method in ("GET", "PUT"):
            assert user.ask(f"{start}/a%2fb?c", method, tunnel=tunnel)[0] == 200
        user.ask(f"http://{other.host}/")
    seen = [(line, sent["Authorization"]) for line, sent in server.requests + other.requests]
    assert seen == [("GET /a%2fb?c", LOGIN), ("PUT /a%2fb?c", None), ("GET /", None)]


def test_the_password_of_a_registry_behind_tls_is_added_outside_too(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
    large = b"x" * 3_000_000
    with web_server({"/npm/a": large}, tmp_path / "certificate.pem") as server:
        monkeypatch.setenv("PIP_INDEX_URL", f"https://me:p%40ss@{server.host}/pypi/simple")
        monkeypatch.setenv("npm_config_registry", f"https://:other@{server.host}/npm")
        command = trusting_the_proxy(with_network(SandboxCommand([])), tmp_path)
        assert not re.search("p%40ss|other@", repr(command))
        trust = ssl.create_default_context(cafile=command.mounts[-1].source)
        trust.verify_flags |= ssl.VERIFY_X509_STRICT
        with proxied(rules=command.network) as user:
            asked = [("/pypi/files/a", "GET"), ("/npm/a", "GET"), ("/npm/b", "PUT")]
            answers = [user.ask(*each, tunnel=server.host, tls=trust) for each in asked]
        assert answers == [(200, b""), (200, large), (200, b"")]

        monkeypatch.delenv("SSL_CERT_FILE")  # No password goes to a server that is not trusted.
        command = trusting_the_proxy(with_network(SandboxCommand([])), tmp_path)
        trust = ssl.create_default_context(cafile=command.mounts[-1].source)
        with proxied(rules=command.network) as user:
            assert user.ask("/npm/a", tunnel=server.host, tls=trust)[0] == 502
    other = f"Basic {b64encode(b':other').decode()}"
    assert [sent["Authorization"] for _, sent in server.requests] == [LOGIN, other, None]


def test_a_default_registry_that_a_site_blocks_holds_up_no_step_that_passed(names, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://mirror.test/simple")
    rules = with_network(SandboxCommand([])).network

    def waits(host, status):
        with proxied(rules=rules) as user:
            assert user.ask(f"{host}:443", "CONNECT")[0] == 502
        return bool(during_step(replace(user.result, exit_code=status), rules))

    hosts = ("mirror.test", "pypi.org", "rubygems.org")
    assert [waits(host, 0) for host in hosts] == [True, False, False]
    assert [waits(host, 1) for host in hosts] == [True, False, True]


def test_a_registry_that_redirects_or_takes_no_uploads_is_up(server, names, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", url := f"http://{server.host}/simple")
    rules = with_network(SandboxCommand([])).network
    server.status = 501
    with proxied(rules=rules) as user:
        assert user.ask(url, "PUT")[0] == 501
    server.status, server.location = 302, "http://sign-in.test/"
    assert during_step(replace(user.result, tunnelled=(url,)), rules) is None


def test_the_operators_proxy_is_used_and_its_password_stays_outside(server, names, monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://me:p%40ss@{server.host}")
    assert "p%40ss" not in repr(with_network(SandboxCommand([])))
    names["inner.test"] = ["127.0.0.1"]
    with proxied() as user:
        assert user.ask("http://outer.test/a")[0] == 200
        assert user.ask("outer.test:443", "CONNECT")[0] == 200
        assert user.ask("inner.test:443", "CONNECT")[0] == 403
        assert user.ask("crates.io:443", "CONNECT")[0] == 200
        server.status = 503
        assert user.ask("pypi.org:443", "CONNECT")[0] == 502
    assert user.result.tunnelled == ("https://crates.io",)
    lines = ["GET http://outer.test/a", "CONNECT outer.test:443"]
    lines += ["CONNECT crates.io:443", "CONNECT pypi.org:443"]
    assert [line for line, _ in server.requests] == lines
    assert {sent["Proxy-Authorization"] for _, sent in server.requests} == {LOGIN}
    assert user.result.outages == ("pypi.org:443 (the worker's proxy answered 503)",)


def test_only_a_registrys_failure_is_an_outage_and_only_until_it_answers(
    server, names, monkeypatch
):
    monkeypatch.setenv("npm_config_registry", f"http://{server.host}")
    with proxied() as user:
        assert user.ask("gone.test:443", "CONNECT")[0] == 502
        names["gone.test"] = ["127.0.0.1"]  # A failed look-up is made again.
        assert user.ask("gone.test:443", "CONNECT")[0] == 403
        assert "could not reach gone.test:443" in user.result.output
        for server.status, outages in [(503, 1), (404, 0)]:
            assert user.ask(f"http://{server.host}/a")[0] == server.status
            assert user.result.outages == (f"{server.host} (it answered 503)",) * outages
        assert user.ask("pypi.org:443", "CONNECT")[0] == 502
    assert user.result.outages == ("pypi.org:443 (its name could not be resolved)",)


def test_bad_requests_are_declined_and_open_connections_end_with_the_step(server):
    with socket.socket() as idle:
        with proxied(server.host) as user:
            idle.connect(user.address)
            for target in ("/", "ftp://a.test/", "http://a`b.test/", "http://a.test:99999/"):
                assert user.ask(target)[0] == 400
            assert user.ask("/", "PUT", b"abc", tunnel=server.host) == (200, b"abc")
        assert idle.recv(1) == b""


def test_a_registry_that_is_no_url_is_named(monkeypatch):
    monkeypatch.setenv("GOPROXY", "https://a.test,http://b.test:port|direct")
    with pytest.raises(VerdictError, match="GOPROXY is not a valid URL"):
        with_network(SandboxCommand([]))


@pytest.mark.slow
def test_git_reaches_a_listed_host_over_https_from_the_sandbox(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
    refs = {"/shop.git/info/refs?service=git-upload-pack": b"%s\trefs/heads/main\n" % (b"1" * 40)}
    with web_server(refs, tmp_path / "certificate.pem") as server:
        script = (
            f"no_proxy= GIT_SSL_CAINFO=$SSL_CERT_FILE git ls-remote https://{server.host}/shop.git"
        )
        command = with_network(SandboxCommand(["sh", "-c", script]), [server.host])
        done = probe(tmp_path / "data").run(command)
    assert done.output.split() == ["1" * 40, "refs/heads/main"]


@pytest.mark.slow
def test_installers_trust_the_proxy_and_never_see_the_password(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
    with web_server(certificate=tmp_path / "certificate.pem") as server:
        for name in ("UV_DEFAULT_INDEX", "npm_config_registry"):
            monkeypatch.setenv(name, f"https://me:p%40ss@{server.host}/{name}")
        script = "env; echo tool | /uv pip compile --no-cache --python /usr/bin/python3 -"
        script += "; curl $npm_config_registry"
        uv = Mount(Path(find_uv_bin()), "/uv")
        command = with_network(SandboxCommand(["sh", "-c", script], mounts=[uv]))
        done = probe(tmp_path / "data").run(trusting_the_proxy(command, tmp_path))
    assert "p%40ss" not in done.output
    assert {line: sent["Authorization"] for line, sent in server.requests} == {
        "GET /UV_DEFAULT_INDEX/tool/": LOGIN,
        "GET /npm_config_registry": LOGIN,
    }, done.output


@pytest.mark.slow
def test_npms_registry_answers_as_if_there_were_no_proxy(server, tmp_path, monkeypatch):
    """The test's server stands for the operator's proxy, and shows what was asked for."""
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, server.host)
    server.status = 503
    script = """echo $no_proxy
        exec 3<>/dev/tcp/registry.npmjs.org/443; cat <&3
        exec 3<>/dev/tcp/registry.npmjs.org/80; printf 'GET /a HTTP/1.0\\n\\n' >&3; head -1 <&3"""
    done = probe(tmp_path).run(with_network(SandboxCommand(["bash", "-c", script])))
    exempt, answer, *_ = done.output.splitlines()
    assert "registry.npmjs.org" in exempt.split(",")
    assert answer.startswith("HTTP/1.1 503")
    asked = ["CONNECT registry.npmjs.org:443", "GET http://registry.npmjs.org/a"]
    assert [line for line, _ in server.requests] == asked
    assert done.outages == ("registry.npmjs.org:443 (the worker's proxy answered 503)",)
