"""The proxy's connections: to an address that was checked, or through the operator's proxy."""

import asyncio
import base64
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from urllib.request import getproxies, proxy_bypass

import h11
import psutil
from aiohappyeyeballs import AddrInfoType, start_connection
from yarl import URL

from bot.workspace.sandbox.network.rules import Endpoint, is_loopback, is_public

_CHUNK_BYTES = 256 * 1024
_CONNECT_SECONDS = 10  # Less than installers wait, so that the proxy is the one to see the failure.
_NEXT_ADDRESS_SECONDS = 0.25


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


@asynccontextmanager
async def connect(
    endpoint: Endpoint, proxy: URL | None, *, only_public: bool
) -> AsyncIterator[HttpPeer]:
    """Raises `NotPublicError` or `OSError`. With a `proxy`, the peer is that proxy."""
    async with asyncio.timeout(_CONNECT_SECONDS):
        if proxy:
            if only_public:
                await _check_if_known(endpoint)
            if proxy.scheme not in ("http", "https"):
                raise ConnectionError("the worker's proxy must be an http:// or https:// one")
            streams = await asyncio.open_connection(
                proxy.raw_host, proxy.port, ssl=proxy.scheme == "https", limit=_CHUNK_BYTES
            )
        else:
            # The name is resolved once, so it can't lead elsewhere after the check.
            addresses = await _resolve(endpoint, only_public=only_public)
            opened = await start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)
            streams = await asyncio.open_connection(sock=opened, limit=_CHUNK_BYTES)
    with closing(HttpPeer(h11.CLIENT, *streams)) as peer:
        yield peer


async def _check_if_known(endpoint: Endpoint) -> None:
    """Behind a proxy, a machine often can't resolve public names. The proxy then decides."""
    try:
        async with asyncio.timeout(_CONNECT_SECONDS / 5):
            await _resolve(endpoint, only_public=True)
    except OSError:
        return


async def _resolve(endpoint: Endpoint, *, only_public: bool) -> Sequence[AddrInfoType]:
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    if only_public:
        interfaces = (each for listed in psutil.net_if_addrs().values() for each in listed)
        own = [each.address for each in interfaces if each.family != psutil.AF_LINK]
        if not all(is_public(str(each[4][0]), own) for each in found):
            raise NotPublicError
    return found
