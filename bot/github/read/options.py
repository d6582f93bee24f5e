"""Read a repository's options through the API, for decisions that can't wait for a clone."""

import asyncio
import base64

from pydantic import BaseModel

from bot.config import options as config
from bot.config.options import ConfigError, RepositoryConfig
from bot.github.api.client import Client
from bot.github.api.errors import tolerating
from bot.support.text import decode

_MISNAMED = ".github/verdict.yaml"


class _FileContents(BaseModel):
    encoding: str | None = None
    content: str = ""


async def read_config(client: Client, repository: str) -> RepositoryConfig:
    """From the default branch of OWNER/REPO. Raises `ConfigError` for a file with a mistake."""
    text = await _read(client, repository, config.PATH)
    if text is None and (misnamed := await _read(client, repository, _MISNAMED)) is not None:
        raise ConfigError(
            f"`{_MISNAMED}` is not read. Rename it to `{config.PATH}`.",
            config.quietest_mode(misnamed),
        )
    return await asyncio.to_thread(RepositoryConfig.parse, text)


async def _read(client: Client, repository: str, path: str) -> str | None:
    with tolerating(404):
        file = await client.get(_FileContents, f"/repos/{repository}/contents/{path}")
        # GitHub sends no content beyond 1 MB, or for a broken link.
        decoded = decode(base64.b64decode(file.content)) if file.encoding == "base64" else None
        if decoded is None:
            raise ConfigError(
                f"`{path}` is too large, or not a plain file. Replace it.", config.Mode.SHADOW
            )
        return decoded[0]
    return None
