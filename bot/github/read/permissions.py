"""Who is a maintainer. `author_association` cannot tell: a member may only be able to read."""

from bot.github.api.client import Client
from bot.github.api.errors import GitHubError, tolerating
from bot.github.api.models import Permission
from bot.github.read.thread import Thread


async def permission_of(thread: Thread, login: str) -> Permission:
    """What this person may do in the issue's repository."""
    return await permission_in(thread.client, thread.repository.full_name, login)


async def permission_in(client: Client, repository: str, login: str) -> Permission:
    path = f"/repos/{repository}/collaborators/{{login}}/permission"
    with tolerating(404):
        return await client.get(Permission, path, login=login)
    return Permission(permission="none")


class Maintainers:
    """Asks once for each person, and stops asking once GitHub will not say."""

    def __init__(self, thread: Thread) -> None:
        self.incomplete = False
        self._thread = thread
        self._known: dict[str, bool] = {}

    async def include(self, login: str) -> bool:
        if login not in self._known and not self.incomplete:
            try:
                self._known[login] = (await permission_of(self._thread, login)).can_triage
            except GitHubError:
                self.incomplete = True
        return self._known.get(login, False)
