"""The GraphQL endpoint. It runs queries on a small schema, and in tests on GitHub's own too."""

from functools import cache

from aiohttp import web
from graphql import ExecutionResult, build_schema, execute_sync, parse, validate

from tests.fake_github.rest import GITHUB, GRANT, Refusal

_SCHEMA = """
type Query { viewer: User!  repository(owner: String!, name: String!): Repository }
type User { login: String! }
type Repository {
  databaseId: Int
  issue(number: Int!): Issue
  pullRequest(number: Int!): PullRequest
  issueFields(first: Int): Fields
}
scalar BigInt
type Fields { nodes: [Field] }
union Field = IssueFieldSingleSelect
type IssueFieldSingleSelect { fullDatabaseId: BigInt  name: String!  options: [Option!]! }
type Option { name: String! }
type Issue {
  number: Int!
  repository: Repository!
  closedByPullRequestsReferences(first: Int, includeClosedPrs: Boolean = false): Pulls
  timelineItems(last: Int, itemTypes: [ItemType!]): Items!
}
type PullRequest {
  number: Int!
  repository: Repository!
  closingIssuesReferences(first: Int): Issues
}
type Issues { nodes: [Issue] }
type Commit { oid: String! }
type Pulls { nodes: [PullRequest] }
type Items { nodes: [Item] }
enum ItemType { CLOSED_EVENT  CONNECTED_EVENT }
union Item = ClosedEvent | ConnectedEvent
union Closer = Commit | PullRequest
union Subject = Issue | PullRequest
type ClosedEvent { closer: Closer }
type ConnectedEvent { actor: User  source: Subject!  subject: Subject! }
"""


@cache
def _schema():
    return build_schema(_SCHEMA)


@cache
def _validated(schema, text):
    query = parse(text)
    return query, validate(schema, query)


def _user(login):
    return {"__typename": "User", "login": login}


def _field(number, name, options):
    return {
        "__typename": "IssueFieldSingleSelect",
        "fullDatabaseId": str(number),
        "name": name,
        "options": [{"name": option} for option in options],
    }


def _repository(repository):
    fields = repository.extra.get("fields", {}).items()
    return {
        "issueFields": {"nodes": [_field(number, *each) for number, each in enumerate(fields)]},
        "databaseId": repository.id,
        "issue": lambda _info, number: _issue(repository.issues[number]),
        "pullRequest": lambda _info, number: _issue(repository.issues[number]),
    }


def _issue(issue):
    def closing(_info, **arguments):
        pulls = issue.closing_pulls
        shown = [pull for pull in pulls if arguments["includeClosedPrs"] or pull.state == "open"]
        return {"nodes": [_issue(pull) for pull in shown]}

    def closed(_info, **_arguments):
        issues = issue.repository.issues.values()
        return {"nodes": [_issue(other) for other in issues if issue in other.closing_pulls]}

    def timeline(_info, **arguments):
        kinds = arguments["itemTypes"]
        shown = [event for event in issue.events if f"{event.kind.upper()}_EVENT" in kinds]
        return {"nodes": [_event(issue, event) for event in shown]}

    return {
        "__typename": "PullRequest" if issue.pull else "Issue",
        "number": issue.number,
        "repository": _repository(issue.repository),
        "closedByPullRequestsReferences": closing,
        "closingIssuesReferences": closed,
        "timelineItems": timeline,
    }


def _event(issue, event):
    commit = event.commit and {"__typename": "Commit", "oid": event.commit}
    other = _issue(event.source) if event.source else commit
    return {
        "__typename": f"{event.kind.title()}Event",
        "actor": _user(event.actor),
        "closer": other,
        "source": _issue(issue),
        "subject": other,
    }


async def answer_query(request):
    github, asked = request.app[GITHUB], await request.json()
    if request[GRANT] is None:
        raise Refusal(401, "This endpoint requires you to be authenticated.")
    root = {
        "viewer": _user(request[GRANT].login),
        "repository": lambda _info, owner, name, **_defaults: _repository(
            github.repository_named(f"{owner}/{name}")
        ),
    }

    def run(schema):
        query, errors = _validated(schema, asked["query"])
        if errors:
            return ExecutionResult(errors=errors).formatted
        return execute_sync(schema, query, root, None, asked.get("variables")).formatted

    answer = run(_schema())
    if github.schemas:
        official = run(github.schemas.graphql)
        if official != answer or "errors" in official:
            github.violations.append(f"GraphQL: GitHub's schema gives {official}, not {answer}")
    return web.json_response(answer)
