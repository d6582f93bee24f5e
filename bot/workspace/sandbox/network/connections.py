"""The proxy's connections: to an address that was checked, or through the operator's proxy."""

import asyncio
import base64
import socket
import ssl
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from urllib.request import getproxies, proxy_bypass

import h11
import psutil
from aiohappyeyeballs import AddrInfoType, start_connection
from cachetools import TTLCache
from yarl import URL

from bot.workspace.sandbox.network.rules import Endpoint, is_loopback, is_public

_CHUNK_BYTES = 256 * 1024
_CONNECT_SECONDS = 10  # Less than installers wait, so that the proxy is the one to see the failure.
_NEXT_SECONDS = 0.25  # Until a name's next address is tried as well.
_NAMES_KEPT, _NAME_SECONDS = 256, 60


class NotPublicError(Exception):
    pass


class HttpPeer:
    """One end of a connection. `role` is the part that the proxy plays in it."""

    def __init__(
        self,
        role: type[h11.CLIENT] | type[h11.SERVER],
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._http = h11.Connection(role)
        self._reader = reader
        self._writer = writer

    @classmethod
    async def accepted(cls, connection: socket.socket, tls: ssl.SSLContext | None) -> "HttpPeer":
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(reader)
        transport, _ = await loop.connect_accepted_socket(lambda: protocol, connection, ssl=tls)
        return cls(h11.SERVER, reader, asyncio.StreamWriter(transport, protocol, reader, loop))

    def detach(self) -> socket.socket:
        """Give up the connection, before anything more is read from it."""
        connection: socket.socket = self._writer.get_extra_info("socket").dup()
        self.close()
        return connection

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        await self._writer.start_tls(context, server_hostname=host)
        self._http = h11.Connection(h11.CLIENT)

    async def ask_for_tunnel(self, target: Endpoint, proxy: URL) -> None:
        headers = [(b"host", str(target).encode()), *login(b"proxy-authorization", proxy)]
        request = h11.Request(method="CONNECT", target=str(target), headers=headers)
        await self.send(request, h11.EndOfMessage())
        if (status := (await self.response()).status_code) >= 300:
            raise ConnectionError(f"the worker's proxy answered {status}")

    async def receive(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self._reader.read(_CHUNK_BYTES))
        return event

    async def response(self) -> h11.Response:
        while isinstance(event := await self.receive(), h11.InformationalResponse):
            pass
        if not isinstance(event, h11.Response):
            raise ConnectionError("it gave no answer")
        return event

    async def send(self, *events: h11.Event) -> None:
        self._writer.write(b"".join(self._http.send(event) or b"" for event in events))
        await self._writer.drain()

    async def pass_body(self, other: "HttpPeer") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await other.send(event)
        await other.send(h11.EndOfMessage())

    async def pass_bytes(self, other: "HttpPeer") -> None:
        other._writer.write(self._http.trailing_data[0])
        while data := await self._reader.read(_CHUNK_BYTES):
            other._writer.write(data)
            await other._writer.drain()

    def start_anew(self) -> None:
        """Read what follows a CONNECT as HTTP too."""
        early, self._http = self._http.trailing_data[0], h11.Connection(h11.SERVER)
        if early:
            self._http.receive_data(early)

    def close(self) -> None:
        self._writer.close()

    def drop(self) -> None:
        """Close at once. The exchange that ends TLS could outlast the proxy's loop."""
        self._writer.transport.abort()

    async def wait_for_hang_up(self) -> None:
        while await self._reader.read(_CHUNK_BYTES):
            pass


def operators_proxy(endpoint: Endpoint, scheme: str) -> URL | None:
    if is_loopback(endpoint.host) or proxy_bypass(str(endpoint)):
        return None
    proxy = getproxies().get(scheme)
    return URL(proxy if "://" in proxy else f"http://{proxy}") if proxy else None


def login(header: bytes, url: URL | None) -> list[tuple[bytes, bytes]]:
    """The header for the user and password in a URL, if it has any."""
    if not url or not (url.user or url.password):
        return []
    pair = f"{url.user or ''}:{url.password or ''}"
    return [(header, b"Basic " + base64.b64encode(pair.encode()))]


class Connector:
    """Shares each look-up among connections, since some installers open one for every file."""

    def __init__(self) -> None:
        self._look_ups: TTLCache[tuple[Endpoint, bool], asyncio.Task[Sequence[AddrInfoType]]]
        self._look_ups = TTLCache(_NAMES_KEPT, _NAME_SECONDS)

    @asynccontextmanager
    async def connect(
        self, endpoint: Endpoint, proxy: URL | None, *, only_public: bool
    ) -> AsyncIterator[HttpPeer]:
        """Raises `NotPublicError` or `OSError`. With a `proxy`, the peer is that proxy."""
        if proxy:
            if proxy.scheme not in ("http", "https"):
                raise ConnectionError("the worker's proxy must be an http:// or https:// one")
            if only_public:
                # Behind a proxy, a machine often can't resolve public names. The proxy decides.
                with suppress(OSError):
                    await asyncio.wait_for(self._addresses(endpoint, True), _CONNECT_SECONDS)
            endpoint, only_public = Endpoint.of(proxy), False
        tls_name = endpoint.host if proxy and proxy.scheme == "https" else None
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                # To the very addresses that were checked, so the name can't lead elsewhere.
                addresses = await self._addresses(endpoint, only_public)
                opened = await start_connection(addresses, happy_eyeballs_delay=_NEXT_SECONDS)
                streams = await asyncio.open_connection(
                    sock=opened, ssl=bool(tls_name), server_hostname=tls_name, limit=_CHUNK_BYTES
                )
        except OSError:
            self._look_ups.pop((endpoint, only_public), None)  # The installer may try again.
            raise
        peer = HttpPeer(h11.CLIENT, *streams)
        try:
            yield peer
        finally:
            peer.drop()

    async def _addresses(self, endpoint: Endpoint, only_public: bool) -> Sequence[AddrInfoType]:
        if not (look_up := self._look_ups.get((endpoint, only_public))):
            look_up = asyncio.create_task(_resolve(endpoint, only_public=only_public))
            # Or asyncio would log a failure that came after all had stopped waiting.
            look_up.add_done_callback(lambda task: task.cancelled() or task.exception())
            self._look_ups[endpoint, only_public] = look_up
        return await asyncio.shield(look_up)


async def _resolve(endpoint: Endpoint, *, only_public: bool) -> Sequence[AddrInfoType]:
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    if only_public:
        interfaces = (each for listed in psutil.net_if_addrs().values() for each in listed)
        own = [each.address for each in interfaces if each.family != psutil.AF_LINK]
        if not all(is_public(str(each[4][0]), own) for each in found):
            raise NotPublicError
    return found
