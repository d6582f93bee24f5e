"""One issue on GitHub, found afresh: events come late, and names change."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from bot.config.settings import Settings
from bot.github.api.client import Client
from bot.github.api.errors import GoneError, RefusedError, tolerating
from bot.github.api.hosts import clone_url
from bot.github.api.models import Issue, IssueComment, Label, Repository, TimelineEvent
from bot.github.read.submodules import TokenSource, hosting_of
from bot.workspace.origin import Origin

_CHECK_ACCESS = (
    "Check the name; a private repository needs a token (GITHUB_TOKEN) or an installation that "
    "can read it."
)


@dataclass(frozen=True)
class Thread:
    client: Client
    repository: Repository
    issue: Issue

    @property
    def repository_path(self) -> str:
        return f"/repos/{self.repository.full_name}"

    @property
    def path(self) -> str:
        return f"{self.repository_path}/issues/{self.issue.number}"

    async def comments(self) -> list[IssueComment]:
        return await self.client.pages(IssueComment, f"{self.path}/comments")

    async def timeline(self) -> list[TimelineEvent]:
        return await self.client.pages(TimelineEvent, f"{self.path}/timeline")

    async def repository_labels(self) -> list[Label]:
        return await self.client.pages(Label, f"{self.repository_path}/labels")


async def find_repository(client: Client, name: str, repository_id: int | None) -> Repository:
    owner, _, repo = name.partition("/")
    with tolerating(404):
        repository = await client.get(Repository, "/repos/{owner}/{repo}", owner=owner, repo=repo)
        if repository_id not in (None, repository.id):
            raise GoneError(f"{name} is now the name of another repository. Use the new one.")
        return repository
    raise GoneError(f"{name} was not found. {_CHECK_ACCESS}", 404)


async def find_thread(
    client: Client,
    repository_name: str,
    number: int,
    *,
    repository_id: int | None = None,
    may_be_pull: bool = False,
) -> Thread:
    """Follow a renamed repository, but not a transferred issue: its code is elsewhere."""
    name = f"{repository_name}#{number}"
    try:
        repository = await find_repository(client, repository_name, repository_id)
        issue = await client.get(Issue, f"/repos/{repository.full_name}/issues/{number}")
    except RefusedError as error:
        if error.status == 404:
            raise GoneError(f"{name} was not found. {_CHECK_ACCESS}") from None
        if error.status == 410:
            raise GoneError(
                f"{name} was deleted, or its repository has issues turned off. Name another issue."
            ) from None
        raise
    if not issue.is_in(repository):
        raise GoneError(f"{name} was transferred. Use {issue.html_url} instead.")
    if issue.pull_request is not None and not may_be_pull:
        raise GoneError(f"{name} is a pull request. Name an issue instead.")
    return Thread(client, repository, issue)


def origin_key(settings: Settings, repository_id: int) -> str:
    return f"{urlsplit(settings.github_api_url).netloc}/{repository_id}"


def origin_of(
    repository: Repository,
    settings: Settings,
    token: str | None,
    submodule_token: TokenSource = lambda name: None,
) -> Origin:
    return Origin(
        key=origin_key(settings, repository.id),
        url=clone_url(settings, repository.full_name),
        branch=repository.default_branch,
        token=token,
        hosting=hosting_of(repository, settings, submodule_token),
    )
