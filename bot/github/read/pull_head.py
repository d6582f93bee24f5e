"""A pull request's changes, and whether they are those that someone saw at a given moment."""

from contextlib import aclosing, suppress
from datetime import datetime

from pydantic import AwareDatetime, BaseModel

from bot.github.api.client import Client
from bot.github.api.errors import RefusedError
from bot.github.api.models import Repository
from bot.github.read.thread import Thread


class _HeadRepository(BaseModel):
    full_name: str
    pushed_at: AwareDatetime | None = None  # To any of its branches.


class _Tip(BaseModel):
    ref: str
    sha: str
    repo: _HeadRepository | None = None  # None for a fork that has been deleted.


class PinnedPull(BaseModel):
    """A pull request at the commits that it had when it was read."""

    number: int
    merged: bool | None = None
    base: _Tip
    head: _Tip


class _Push(BaseModel):
    after: str
    timestamp: AwareDatetime


async def read_pull(thread: Thread, number: int) -> PinnedPull:
    """`thread` is any in the same repository."""
    return await thread.client.get(PinnedPull, f"{thread.repository_path}/pulls/{number}")


async def was_head_at(client: Client, pull: PinnedPull, moment: datetime) -> bool:
    """Whether GitHub's own clock shows that the head was pushed before `moment`.

    A comment names no commit, and a commit's dates are whatever its author chose. The branch's
    record of pushes settles it. Where that is closed to us, as in a private fork, no branch of
    the head's repository may have had a push since.
    """
    if not (home := pull.head.repo):
        return False
    path, ref = f"/repos/{home.full_name}/activity?ref={{ref}}", f"refs/heads/{pull.head.ref}"
    with suppress(RefusedError):
        async with aclosing(client.each(_Push, path, ref=ref)) as newest_first:
            if push := await anext(newest_first, None):
                return push.after == pull.head.sha and push.timestamp < moment
    return home.pushed_at is not None and home.pushed_at < moment


async def read_diff(client: Client, repository: Repository, pull: PinnedPull) -> bytes:
    """By its commits, so that no later push gets in."""
    path = f"/repos/{repository.full_name}/compare/{pull.base.sha}...{pull.head.sha}"
    return await client.download(path, "application/vnd.github.diff")
