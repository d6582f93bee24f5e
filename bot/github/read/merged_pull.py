"""The issues that a merged pull request closes or names."""

import re
from contextlib import suppress

from pydantic import AliasPath, BaseModel, Field

from bot.github.api.client import Client
from bot.github.api.errors import RefusedError
from bot.github.api.models import PullRequest, Repository

_QUERY = """
query ($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      closingIssuesReferences(first: 50) { nodes { number repository { databaseId } } }
    }
  }
}
"""
_MOST_ISSUES = 50


class _ClosedIssue(BaseModel):
    number: int
    repository_id: int | None = Field(None, validation_alias=AliasPath("repository", "databaseId"))


class _ClosedIssues(BaseModel):
    issues: list[_ClosedIssue | None] = Field(
        validation_alias=AliasPath("repository", "pullRequest", "closingIssuesReferences", "nodes")
    )


async def linked_issues(client: Client, repository: Repository, number: int) -> list[int]:
    """Numbers in the same repository. Not every one need be an issue's."""
    pull = await client.get(PullRequest, f"/repos/{repository.full_name}/pulls/{number}")
    found = []
    with suppress(RefusedError):  # Only a link that was made by hand is missed without GraphQL.
        owner, _, name = repository.full_name.partition("/")
        answer = await client.query(_ClosedIssues, _QUERY, owner=owner, name=name, number=number)
        found = [i.number for i in answer.issues if i and i.repository_id == repository.id]
    # A bot's copy of a dependency's changelog names other projects' issues.
    if not (pull.user and pull.user.is_bot):
        forms = ("#", "gh-", f"{repository.full_name}#", f"{repository.html_url}/issues/")
        reference = rf"(?<![\w/>\[&-])(?:{'|'.join(map(re.escape, forms))})([0-9]{{1,9}})\b"
        found += map(int, re.findall(reference, f"{pull.title}\n{pull.body or ''}", re.IGNORECASE))
    return list(dict.fromkeys(found))[:_MOST_ISSUES]
