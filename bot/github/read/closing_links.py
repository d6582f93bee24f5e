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
    closing: list[_LinkedNode | None] | None = Field(
        None, validation_alias=AliasPath("closedByPullRequestsReferences", "nodes")
    )
    events: list[_LinkEvent | None] | None = Field(
        None, validation_alias=AliasPath("timelineItems", "nodes")
    )


class _LinksAnswer(BaseModel):
    issue: _IssueLinks = Field(validation_alias=AliasPath("repository", "issue"))


@dataclass(frozen=True)
class ClosingLinks:
    numbers: set[int]  # Pull requests that closed the issue, or will when they are merged.
    linked_by: dict[int, str]  # Who linked one by hand.
    is_whole: bool


async def read_closing_links(thread: Thread) -> ClosingLinks:
    def numbers(*pulls: _LinkedNode | None) -> set[int]:
        return {
            pull.number
            for pull in pulls
            if pull and pull.number and pull.repository_id == thread.repository.id
        }

    owner, _, name = thread.repository.full_name.partition("/")
    answer, is_whole = await thread.client.query_in_part(
        _LinksAnswer, _QUERY, owner=owner, name=name, number=thread.issue.number
    )
    events = [event for event in answer.issue.events or [] if event]
    closing = numbers(*answer.issue.closing or [], *(event.closer for event in events))
    linked_by = {
        number: event.actor.login
        for event in events
        if event.actor
        # A link that was undone keeps its event, but no longer closes the issue.
        for number in numbers(event.source, event.subject) & closing
    }
    return ClosingLinks(closing, linked_by, is_whole)
