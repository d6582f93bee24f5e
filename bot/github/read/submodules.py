"""Which submodules of a repository on GitHub may be fetched, and with which token."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from urllib.parse import urlsplit

from bot.config.settings import Settings
from bot.github.api.errors import GitHubError
from bot.github.api.hosts import clone_url, site_url
from bot.github.api.models import Repository
from bot.github.api.token import token_client
from bot.workspace.origin import Hosting, Origin

# Gives a token that can read the named repository alone, if there is one. It may block.
TokenSource = Callable[[str], str | None]


def hosting_of(repository: Repository, settings: Settings, token_for: TokenSource) -> Hosting:
    """A public repository gets only submodules that anyone can read, as its reports are public."""
    addresses = (site_url(settings), settings.github_git_url or "")
    hosts = frozenset(host for url in addresses if (host := urlsplit(url).hostname))
    hosts |= {f"{prefix}.{host}" for host in hosts for prefix in ("www", "ssh")}
    allowed = settings.private_submodules.lower().replace(",", " ").split()

    @cache
    def neighbour(name: str) -> Origin | None:
        owners = {each.partition("/")[0].lower() for each in (name, repository.full_name)}
        # The App can read more than the people who can push to this repository.
        pair = f"{repository.full_name}:{name}".lower()
        is_allowed = len(owners) == 1 and any(fnmatchcase(pair, each) for each in allowed)
        token = token_for(name) if repository.private and is_allowed else None
        # GitHub refuses a private repository to a fetch with no token, but a mirror of it may not.
        if settings.github_git_url and not token and not asyncio.run(_is_public(settings, name)):
            return None
        url = clone_url(settings, name)
        return Origin(url, url, token=token, hosting=Hosting(name, hosts, neighbour))

    return Hosting(repository.full_name, hosts, neighbour)


async def _is_public(settings: Settings, name: str) -> bool:
    with suppress(GitHubError):
        async with token_client(settings, None) as client:
            return not (await client.get(Repository, f"/repos/{name}")).private
    return False
