"""Ask GitHub which repositories are still public, since no webhook may have said otherwise."""

from collections.abc import Callable
from contextlib import closing

from bot.config.settings import Settings
from bot.github.api.errors import GitHubError, GoneError
from bot.github.api.token import TokenSession
from bot.store.reports import Reports, StoredRepository


def not_public(reports: Reports, settings: Settings, warn: Callable[[str], None]) -> list[int]:
    """The ids of those that are private or can't be found. What GitHub says is stored."""
    hidden, answers = [], True
    with closing(TokenSession(settings)) as github:
        for repository in reports.repositories():
            public = not repository.private
            try:
                if answers:
                    public = _is_public(repository, github, reports)
            except GitHubError as error:
                answers = False
                warn(f"Going by which repositories were public when last seen. {error}")
            if not public:
                hidden.append(repository.repository_id)
                warn(
                    f"Left out {repository.full_name}, which is private or gone. "
                    "VERDICT_PRIVATE_PAGES=true exports such reports too."
                )
    return hidden


def _is_public(stored: StoredRepository, github: TokenSession, reports: Reports) -> bool:
    try:
        found = github.repository(stored.full_name)
    except GoneError:
        found = None  # To a stranger, a private repository looks the same.
    public = found is not None and found.id == stored.repository_id and not found.private
    reports.set_private(stored.repository_id, not public)
    return public
