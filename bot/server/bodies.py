"""Read the bodies of deliveries in bounded memory and disk, however many come at once.

Anyone can send one, and whether GitHub did is known only at its last byte.
"""

import asyncio
import hmac
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile

from aiohttp import web
from aiohttp.http import HttpProcessingError

LARGEST = 25 * 1024 * 1024  # GitHub's own limit.
_IN_MEMORY = 128 * 1024  # For each body. A larger one waits on disk.
_MOST_IN_MEMORY = 64  # With more in hand, all do.
_ON_DISK = 10 * LARGEST  # For all large ones together.
_READ_SIZE = 64 * 1024  # Each connection holds a few reads, and asyncio's are 256 kB.
_PATIENCE_SECONDS = 30  # GitHub has given up by then.
_SIGNATURE = re.compile(r"sha256=([0-9a-f]{64})")


def too_large() -> web.HTTPException:
    return web.HTTPRequestEntityTooLarge(LARGEST, 0, text="GitHub sends nothing this large.\n")


class Body:
    def __init__(self, folder: Path) -> None:
        self._file = SpooledTemporaryFile(dir=str(folder))  # noqa: SIM115
        self.size = 0
        self.is_kept = True

    def add(self, chunk: bytes, *, on_disk: bool) -> None:
        try:
            if on_disk:
                self._file.rollover()
            self._file.write(chunk)
            self._file.flush()
        except OSError:
            self.drop()

    def read(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def drop(self) -> None:
        self.is_kept = False
        with suppress(OSError):  # On a full disk, closing fails as writing did.
            self._file.close()


class Bodies:
    def __init__(self, secret: str, folder: Path) -> None:
        self._secret = secret.encode(errors="surrogateescape")
        self._folder = folder  # Not the temporary folder, which is often in memory.
        self._in_hand = 0
        self._large: dict[Body, int] = {}

    @asynccontextmanager
    async def verified(self, request: web.Request) -> AsyncIterator[Body]:
        """Yield a body that has the right signature, or raise the HTTP answer."""
        if (request.content_length or 0) > LARGEST:
            raise too_large()
        signature = _SIGNATURE.fullmatch(request.headers.get("X-Hub-Signature-256", ""))
        if not signature:
            raise web.HTTPUnauthorized(text="X-Hub-Signature-256 is missing or malformed.\n")
        if request.headers.get("Content-Encoding", "identity").lower() != "identity":
            raise web.HTTPBadRequest(text="GitHub does not compress a delivery.\n")

        body = Body(self._folder)
        self._in_hand += 1
        try:
            if not hmac.compare_digest(await self._receive(request, body), signature[1]):
                raise web.HTTPUnauthorized(
                    text="The signature is wrong. Check that the App has VERDICT_WEBHOOK_SECRET.\n"
                )
            if not body.is_kept:
                raise web.HTTPServiceUnavailable(text="No room for it now. Redeliver it later.\n")
            yield body
        finally:
            self._in_hand -= 1
            self._large.pop(body, None)
            body.drop()

    async def _receive(self, request: web.Request, body: Body) -> str:
        """Return the signature that it should have, even if there is no room to keep it."""
        digest = hmac.new(self._secret, digestmod="sha256")
        if hasattr(request.transport, "max_size"):
            request.transport.max_size = _READ_SIZE  # type: ignore[union-attr]
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while chunk := await request.content.readany():
                    body.size += len(chunk)
                    if body.size > LARGEST:
                        raise too_large()
                    digest.update(chunk)
                    if body.is_kept:
                        self._keep(body, chunk)
                    del chunk
        except TimeoutError:
            raise web.HTTPRequestTimeout(text="The body took too long to arrive.\n") from None
        except (OSError, HttpProcessingError, web.RequestPayloadError):
            raise web.HTTPBadRequest(text="The body was cut short or badly framed.\n") from None
        return digest.hexdigest()

    def _keep(self, body: Body, chunk: bytes) -> None:
        """Only large bodies are ever refused room, so a flood of them shuts no usual one out."""
        is_large = body.size > _IN_MEMORY
        if is_large:
            self._large[body] = body.size
        if is_large and sum(self._large.values()) > _ON_DISK:
            body.drop()
        else:
            body.add(chunk, on_disk=is_large or self._in_hand > _MOST_IN_MEMORY)
        if not body.is_kept:
            self._large.pop(body, None)
