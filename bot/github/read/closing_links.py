"""Which pull requests close an issue. REST does not name them, so this asks GraphQL."""

from dataclasses import dataclass

from pydantic import AliasPath, BaseModel, Field

from bot.github.read.thread import Thread
from handlers.payloads import User

_QUERY = """
query ($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      closedByPullRequestsReferences(first: 100, includeClosedPrs: true) { nodes { ...pull } }
      timelineItems(last: 100, itemTypes: [CLOSED_EVENT, CONNECTED_EVENT]) {
        nodes {
          ... on ClosedEvent { closer { ...pull } }
          ... on ConnectedEvent { actor { login } source { ...pull } subject { ...pull } }
        }
      }
    }
  }
}
fragment pull on PullRequest { number repository { databaseId } }
"""
_ISSUE = ("repository", "issue")


class _LinkedNode(BaseModel):
    """Empty where the node is a commit, an issue or a project."""

    number: int | None = None
    repository_id: int | None = Field(None, validation_alias=AliasPath("repository", "databaseId"))


class _LinkEvent(BaseModel):
    actor: User | None = None
    closer: _LinkedNode | None = None
    source: _LinkedNode | None = None
    subject: _LinkedNode | None = None


class _IssueLinks(BaseModel):
    closing: list[_LinkedNode | None] = Field(
        validation_alias=AliasPath(*_ISSUE, "closedByPullRequestsReferences", "nodes")
    )
    events: list[_LinkEvent | None] = Field(
        validation_alias=AliasPath(*_ISSUE, "timelineItems", "nodes")
    )


@dataclass(frozen=True)
class ClosingLinks:
    numbers: set[int]  # Pull requests that closed the issue, or will when they are merged.
    linked_by: dict[int, str]  # Who linked one by hand.


async def read_closing_links(thread: Thread) -> ClosingLinks:
    def numbers(*pulls: _LinkedNode | None) -> set[int]:
        return {
            pull.number
            for pull in pulls
            if pull and pull.number and pull.repository_id == thread.repository.id
        }

    owner, _, name = thread.repository.full_name.partition("/")
    answer = await thread.client.query(
        _IssueLinks, _QUERY, owner=owner, name=name, number=thread.issue.number
    )
    events = [event for event in answer.events if event]
    closing = numbers(*answer.closing, *(event.closer for event in events))
    linked_by = {
        number: event.actor.login
        for event in events
        if event.actor
        # A link that was undone keeps its event, but no longer closes the issue.
        for number in numbers(event.source, event.subject) & closing
    }
    return ClosingLinks(closing, linked_by)
