"""The HTTP proxy that serves one step of an install, on a thread of the worker."""

import asyncio
import os
import re
import socket
import ssl
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, closing, contextmanager, suppress
from dataclasses import replace
from http import HTTPStatus

import h11
from yarl import URL

from bot.workspace.sandbox.network import shortcuts
from bot.workspace.sandbox.network.connections import (
    Connector,
    HttpPeer,
    NotPublicError,
    login,
    operators_proxy,
)
from bot.workspace.sandbox.network.rules import Endpoint, NetworkRules
from bot.workspace.sandbox.protocol import Completed

_CONNECTIONS_AT_ONCE = 200  # Each takes two of the worker's file descriptors. Others wait.
_NOTES_KEPT = 20
_HOST = re.compile(r"[a-z0-9_.:-]{1,253}")
_FOR_ONE_HOP = (b"connection", b"keep-alive", b"proxy-", b"upgrade", b"expect", b"host")
_LAST = (b"connection", b"close")
_READS = (b"GET", b"HEAD")  # A registry's password is lent for these alone, so nothing publishes.
_BROKEN = (OSError, ValueError, h11.ProtocolError)


class InstallProxy:
    def __init__(self, rules: NetworkRules) -> None:
        self._rules = rules
        self._connector = Connector()
        self._room = asyncio.Semaphore(_CONNECTIONS_AT_ONCE)
        self._notes: dict[str, None] = {}
        self._outages: dict[str, str] = {}  # By what was asked for, until asking again works.
        self._tunnelled: set[str] = set()

    @contextmanager
    def serving(self, *listeners: socket.socket) -> Iterator[None]:
        """Answer on bound sockets until the block ends, and then close every connection."""
        for listener in listeners:
            listener.listen(socket.SOMAXCONN)
            listener.setblocking(False)
        ended, closed = Future[None](), threading.Event()

        async def serve() -> None:
            try:
                async with asyncio.TaskGroup() as tasks:
                    accepting = [tasks.create_task(self._accept(each)) for each in listeners]
                    await asyncio.wrap_future(ended)
                    for task in accepting:
                        task.cancel()
            finally:
                closed.set()

        # It is not joined, since it may still be waiting for a name server.
        threading.Thread(target=lambda: asyncio.run(serve()), daemon=True).start()
        try:
            yield
        finally:
            ended.set_result(None)
            closed.wait()

    def annotate(self, done: Completed) -> Completed:
        """Add what the proxy saw to the result of the step."""
        notes = "".join(f"\n{note}" for note in self._notes)
        output = f"{done.output.rstrip()}{notes}\n" if notes else done.output
        outages, tunnelled = sorted({*self._outages.values()}), sorted(self._tunnelled)
        return replace(done, output=output, outages=(*outages,), tunnelled=(*tunnelled,))

    async def _accept(self, listener: socket.socket) -> None:
        async with asyncio.TaskGroup() as tasks:
            while await self._room.acquire():
                answering = tasks.create_task(self._answer(await _next_connection(listener)))
                answering.add_done_callback(lambda _: self._room.release())

    async def _answer(self, accepted: socket.socket) -> None:
        with suppress(NotPublicError, *_BROKEN):
            asked = shortcuts.destination(accepted)
            if asked and self._opens_tls(asked):
                await self._answer_in_tls(accepted, asked)
                return
            with closing(await HttpPeer.accepted(accepted, None)) as client:
                if asked and asked.port == shortcuts.TLS_PORT:
                    await self._tunnel(client, asked, speaks_http=False)
                else:
                    await self._route(client, asked)

    def _opens_tls(self, asked: Endpoint) -> bool:
        """Only to add a password."""
        registry = self._rules.registries.get(asked)
        return bool(registry and registry.scheme == "https" and self._rules.login_for(registry))

    async def _answer_in_tls(self, connection: socket.socket, asked: Endpoint) -> None:
        assert self._rules.authority
        client = await HttpPeer.accepted(connection, self._rules.authority.inward)
        try:
            await self._route(client, asked)
            client.close()
            await client.wait_for_hang_up()
        finally:
            client.drop()

    async def _route(self, client: HttpPeer, within: Endpoint | None = None) -> None:
        """`within` is where the request goes, if its connection says so already."""
        if not isinstance(request := await client.receive(), h11.Request):
            return
        try:
            url = _wanted(request, within)
        except ValueError:
            await _decline(client, 400, "This proxy takes CONNECT, or a whole http:// URL.")
            return
        asked = Endpoint.of(url)
        registry = self._rules.registries.get(asked)
        try:
            if request.method != b"CONNECT":
                await self._forward(client, request, url, registry)
            elif registry and registry.scheme == "http":
                # Some installers tunnel plain HTTP too, and it may need the password.
                await _open_tunnel(client)
                client.start_anew()
                await self._route(client, asked)
            elif self._opens_tls(asked):
                await _open_tunnel(client)
                await self._answer_in_tls(client.detach(), asked)
            else:
                await self._tunnel(client, asked, speaks_http=True)
        except NotPublicError:
            refusal = (
                f"Verdict refused a connection to {asked}, which is not a public address. "
                f"To allow it, add `{asked}` to VERDICT_INSTALL_HOSTS on the worker."
            )
            await _decline(client, 403, self._note(refusal))

    async def _tunnel(self, client: HttpPeer, asked: Endpoint, *, speaks_http: bool) -> None:
        registry = self._rules.registries.get(asked)
        target = Endpoint.of(registry) if registry else asked
        proxy, is_open = operators_proxy(target, "https"), False
        try:
            async with self._connect(asked, target, proxy) as server:
                if proxy:
                    await server.ask_for_tunnel(target, proxy)
                is_open = True
                self._outages.pop(str(asked), None)
                self._tunnelled |= {str(registry.with_user(None))} if registry else set()
                if speaks_http:
                    await _open_tunnel(client)
                await _splice(client, server)
        except _BROKEN as error:
            if not is_open:
                failure = self._failed(str(asked), target, registry, error)
                if speaks_http:
                    await _decline(client, 502, failure)

    async def _forward(
        self, client: HttpPeer, request: h11.Request, url: URL, registry: URL | None
    ) -> None:
        asked = Endpoint.of(url)
        target = Endpoint.of(registry) if registry else asked
        tls = self._rules.authority if self._opens_tls(asked) else None
        proxy, is_answered = operators_proxy(target, "https" if tls else "http"), False
        host = str(target).removesuffix(":443" if tls else ":80")
        headers, path = [(b"host", host.encode()), *_passed_on(request.headers)], url.raw_path_qs
        if proxy and not tls:
            headers += login(b"proxy-authorization", proxy)
            path = f"http://{host}{path}"
        is_lent = request.method in _READS and b"authorization" not in dict(headers)
        if registry and is_lent and (tls or registry.scheme == "http"):
            headers += login(b"authorization", self._rules.login_for(registry, url.raw_path))
        try:
            async with self._connect(asked, target, proxy) as server:
                if proxy and tls:
                    await server.ask_for_tunnel(target, proxy)
                if tls:
                    await server.start_tls(tls.onward, target.host)
                await server.send(h11.Request(method=request.method, target=path, headers=headers))
                await client.pass_body(server)
                answer = await server.response()
                is_answered, status = True, answer.status_code
                self._outages.pop(str(url), None)
                if status >= 500 and request.method in _READS:  # A mirror may lack an audit's API.
                    self._failed(str(url), target, registry, OSError(f"it answered {status}"))
                headers = _passed_on(answer.headers)
                await client.send(
                    h11.Response(status_code=status, reason=answer.reason, headers=headers)
                )
                await server.pass_body(client)
        except _BROKEN as error:
            if not is_answered:
                await _decline(client, 502, self._failed(str(url), target, registry, error))

    def _connect(
        self, asked: Endpoint, target: Endpoint, proxy: URL | None
    ) -> AbstractAsyncContextManager[HttpPeer]:
        return self._connector.connect(target, proxy, only_public=not self._rules.names(asked))

    def _failed(self, key: str, target: Endpoint, registry: URL | None, error: Exception) -> str:
        if registry:
            self._outages[key] = f"{target} ({_reason(error)})"
        return self._note(f"Verdict's proxy could not reach {target} ({_reason(error)}).")

    def _note(self, text: str) -> str:
        if len(self._notes) < _NOTES_KEPT:
            self._notes[text] = None
        return text


async def _next_connection(listener: socket.socket) -> socket.socket:
    while True:
        with suppress(OSError):  # Such as a lack of descriptors, which passes as others close.
            return (await asyncio.get_running_loop().sock_accept(listener))[0]
        await asyncio.sleep(0.1)


def _wanted(request: h11.Request, within: Endpoint | None) -> URL:
    """Raises `ValueError`."""
    target = request.target.decode()
    if request.method == b"CONNECT":
        if within:
            raise ValueError(target)
        target = f"http://{target}"
    elif within:
        target = f"http://{within}{target}"
    url = URL(target, encoded=True)
    if url.scheme != "http" or not _HOST.fullmatch(Endpoint.of(url).host):
        raise ValueError(target)
    return url


def _passed_on(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [*(header for header in headers if not header[0].startswith(_FOR_ONE_HOP)), _LAST]


def _reason(error: Exception) -> str:
    """In words that show no address of the worker's network."""
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, socket.gaierror):
        return "its name could not be resolved"
    if isinstance(error, ssl.SSLError):
        return "its certificate is not trusted, or TLS failed"
    if not isinstance(error, OSError):
        return "its answer was not HTTP"
    if error.errno:
        return os.strerror(error.errno)
    return "no address of it answered" if "Errno" in str(error) else str(error)


async def _open_tunnel(client: HttpPeer) -> None:
    await client.receive()  # The end of the request.
    await client.send(h11.Response(status_code=200, reason="OK", headers=[]))


async def _decline(client: HttpPeer, status: int, text: str) -> None:
    body = f"{text}\n".encode()
    headers = [(b"content-type", b"text/plain"), (b"content-length", b"%d" % len(body)), _LAST]
    await client.send(
        h11.Response(status_code=status, reason=HTTPStatus(status).phrase, headers=headers)
    )
    await client.send(h11.Data(body), h11.EndOfMessage())


async def _splice(one: HttpPeer, other: HttpPeer) -> None:
    """Pass bytes both ways, until either end closes."""
    ways = [asyncio.create_task(a.pass_bytes(b)) for a, b in ((one, other), (other, one))]
    try:
        await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for way in ways:
            way.cancel()
        await asyncio.gather(*ways, return_exceptions=True)
