"""The two ways a request to GitHub fails."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.support.errors import VerdictError


class GitHubError(VerdictError):
    """A request failed."""


class RefusedError(GitHubError):
    """GitHub said no, and would say so again."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class GoneError(RefusedError):
    """The issue is not where it was said to be: deleted, moved, hidden, or a pull request."""


class UnavailableError(GitHubError):
    """No usable answer came. A write may or may not have happened, and a later try may work."""


@contextmanager
def tolerating(status: int) -> Iterator[None]:
    """Leave the block quietly if GitHub refuses a request with this status."""
    try:
        yield
    except RefusedError as error:
        if error.status != status:
            raise
