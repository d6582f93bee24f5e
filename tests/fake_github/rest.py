"""The REST routes. Their paths are spelled as in GitHub's OpenAPI description."""

import secrets
import time
from datetime import UTC, datetime
from operator import attrgetter

from aiohttp import web

from tests.fake_github.state import Event, Grant

GITHUB = web.AppKey("github")
GRANT = web.RequestKey("grant")  # None for an anonymous request.
R = "/repos/{owner}/{repo}"
ISSUE = R + "/issues/{issue_number}"
routes = web.RouteTableDef()


class Refusal(Exception):  # noqa: N818
    def __init__(self, status, message, headers=None):
        self.response = error_response(status, message, headers)


def error_response(status, message, headers=None):
    document = {"message": message, "documentation_url": "https://docs.github.com/rest"}
    return web.json_response(document, status=status, headers=headers)


def covers(permissions, name, level):
    return permissions.get(name) in (level, "write")


def _documents(request):
    return request.app[GITHUB].documents


def repository_of(request, permission, level="read"):
    github, grant = request.app[GITHUB], request[GRANT]
    name = "{owner}/{repo}".format(**request.match_info)
    repository = github.repository_named(name)
    granted = grant and (grant.repository_ids is None or repository.id in grant.repository_ids)
    if repository.private and not granted:
        raise Refusal(404, "Not Found")
    if repository.full_name.lower() != name.lower():
        moved = request.url.with_path(request.path.replace(name, repository.full_name))
        raise Refusal(301, "Moved Permanently", {"Location": str(moved)})
    if grant is None and level == "write":
        raise Refusal(401, "Requires authentication")
    if grant and grant.permissions is not None:
        allowed = covers(grant.permissions | {"metadata": "read"}, permission, level)
        if not allowed or (level == "write" and not granted):
            needed = {"X-Accepted-GitHub-Permissions": f"{permission}={level}"}
            raise Refusal(403, "Resource not accessible by integration", needed)
    return repository


def issue_of(request, level="read"):
    number, name = request.match_info["issue_number"], "{owner}/{repo}".format(**request.match_info)
    issue = request.app[GITHUB].repository_named(name).issues.get(int(number))
    # Writing on a pull request takes the permission for those, even through these routes.
    allowed = getattr(request[GRANT], "permissions", None) or {}
    is_pull = issue and issue.pull and (level == "write" or "issues" not in allowed)
    repository_of(request, "pull_requests" if is_pull else "issues", level)
    if issue is None:
        raise Refusal(404, "Not Found")
    if issue.deleted:
        raise Refusal(410, "This issue was deleted")
    if issue.moved_to:
        location = _documents(request).issue(issue.moved_to)["url"]
        raise Refusal(301, "Moved Permanently", {"Location": location})
    return issue


def _comment(request):
    for issue in repository_of(request, "metadata").issues.values():
        for comment in issue.comments:
            if comment.id == int(request.match_info["comment_id"]):
                repository_of(request, "pull_requests" if issue.pull else "issues", "write")
                return issue, comment
    raise Refusal(404, "Not Found")


def _pull(request):
    issue = repository_of(request, "pull_requests").issues.get(
        int(request.match_info["pull_number"])
    )
    if issue is None or issue.pull is None:
        raise Refusal(404, "Not Found")
    return issue


async def _comment_body(request):
    body = (await request.json())["body"]
    if len(body) > 65_536:
        raise Refusal(422, "Body is too long (maximum is 65536 characters)")
    return body


def page_of(request, items, document):
    size = min(int(request.query.get("per_page", 30)), 100)
    page = int(request.query.get("page", 1))
    headers = {}
    if page * size < len(items):
        headers["Link"] = f'<{request.url.update_query(page=page + 1)}>; rel="next"'
    shown = items[(page - 1) * size : page * size]
    return web.json_response([document(item) for item in shown], headers=headers)


@routes.post("/app/installations/{installation_id}/access_tokens")
async def create_token(request):
    github, wanted = request.app[GITHUB], await request.json()
    if int(request.match_info["installation_id"]) != github.installation_id:
        raise Refusal(404, "Not Found")
    permissions = wanted.get("permissions", github.permissions)
    if not all(covers(github.permissions, name, level) for name, level in permissions.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    if names := wanted.get("repositories"):
        covered = [each for each in github.repositories if not each.extra.get("uninstalled")]
        ids = [each.id for each in covered if each.full_name.partition("/")[2] in names]
        if len(ids) < len(names):
            raise Refusal(422, "There is at least one repository that is not accessible.")
        wanted["repository_ids"] = ids
    token = f"ghs_{github.app_id}_" + ".".join(secrets.token_urlsafe(128) for _ in range(3))
    expires = int(time.time() + github.token_seconds)
    github.tokens[token] = Grant(github.bot, permissions, wanted.get("repository_ids"), expires)
    expires_at = datetime.fromtimestamp(expires, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    document = {"token": token, "expires_at": expires_at, "permissions": permissions}
    return web.json_response(document, status=201)


@routes.get("/user")
async def get_user(request):
    if request[GRANT] is None:
        raise Refusal(401, "Requires authentication")
    if request[GRANT].login.endswith("[bot]"):
        raise Refusal(403, "Resource not accessible by integration")
    return web.json_response(_documents(request).profile(request[GRANT].login))


@routes.get(R)
async def get_repository(request):
    return web.json_response(_documents(request).repository(repository_of(request, "metadata")))


@routes.get(R + "/collaborators/{username}/permission")
async def get_permission(request):
    repository, login = repository_of(request, "metadata"), request.match_info["username"]
    if request[GRANT] is None:
        raise Refusal(401, "Requires authentication")
    if repository.private and login not in repository.roles:
        raise Refusal(404, "Not Found")
    role = repository.roles.get(login, "read")
    return web.json_response(_documents(request).permission(login, role))


@routes.patch(R + "/issues/comments/{comment_id}")
async def edit_comment(request):
    issue, comment = _comment(request)
    comment.body = await _comment_body(request)
    return web.json_response(_documents(request).comment(issue, comment))


@routes.post(R + "/issues/comments/{comment_id}/reactions")
async def react(request):
    _, comment = _comment(request)
    content = (await request.json())["content"]
    is_new = content not in comment.reactions
    comment.reactions += [content] * is_new
    document = _documents(request).reaction(request[GRANT].login, content)
    return web.json_response(document, status=201 if is_new else 200)


@routes.get(R + "/issues")
async def list_issues(request):
    query = request.query
    since = datetime.fromisoformat(query.get("since", "1970-01-01T00:00:00Z"))
    labels = set(filter(None, query.get("labels", "").split(",")))
    issues = [
        issue
        for issue in repository_of(request, "issues").issues.values()
        if not (issue.deleted or issue.moved_to)
        if query.get("state", "open") in ("all", issue.state)
        if datetime.fromisoformat(issue.updated_at) >= since and labels <= set(issue.labels)
    ]
    order = "updated_at" if query.get("sort") == "updated" else "created_at"
    issues.sort(key=attrgetter(order, "number"), reverse=query.get("direction") != "asc")
    return page_of(request, issues, _documents(request).issue)


@routes.get(ISSUE)
async def get_issue(request):
    return web.json_response(_documents(request).issue(issue_of(request)))


@routes.get(ISSUE + "/comments")
async def list_comments(request):
    issue = issue_of(request)
    return page_of(request, issue.comments, lambda item: _documents(request).comment(issue, item))


@routes.post(ISSUE + "/comments")
async def create_comment(request):
    issue = issue_of(request, "write")
    if issue.locked:
        raise Refusal(403, "Unable to create comment because issue is locked.")
    comment = issue.add_comment(request[GRANT].login, await _comment_body(request))
    return web.json_response(_documents(request).comment(issue, comment), status=201)


@routes.get(ISSUE + "/timeline")
async def list_timeline(request):
    issue = issue_of(request)
    is_merged = issue.pull and issue.pull.merged
    merge = [Event("merged", commit=issue.pull.merge_commit)] if is_merged else []
    return page_of(request, issue.events + merge, _documents(request).event)


@routes.post(ISSUE + "/labels")
async def add_labels(request):
    issue = issue_of(request, "write")
    for wanted in (await request.json())["labels"]:
        issue.label(wanted, request[GRANT].login)
    return web.json_response(_documents(request).labels(issue))


@routes.delete(ISSUE + "/labels/{name}")
async def remove_label(request):
    issue = issue_of(request, "write")
    if request.match_info["name"] not in issue.labels:
        raise Refusal(404, "Label does not exist")
    issue.unlabel(request.match_info["name"], request[GRANT].login)
    return web.json_response(_documents(request).labels(issue))


@routes.get(R + "/labels")
async def list_labels(request):
    repository = repository_of(request, "issues")
    label = _documents(request).label
    return page_of(request, list(repository.labels), lambda name: label(repository, name))


@routes.post(R + "/labels")
async def create_label(request):
    repository, fields = repository_of(request, "issues", "write"), await request.json()
    name = fields.pop("name")
    if repository.label_named(name) or len(fields.get("description", "")) > 100:
        raise Refusal(422, "Validation Failed")
    repository.labels[name] = fields
    return web.json_response(_documents(request).label(repository, name), status=201)


@routes.get(R + "/pulls/{pull_number}")
async def get_pull(request):
    return web.json_response(_documents(request).pull(_pull(request)))


@routes.get(R + "/pulls/{pull_number}/files")
async def list_files(request):
    files = list(_pull(request).pull.files.items())
    return page_of(request, files, lambda file: _documents(request).changed_file(*file))


@routes.get("/search/issues")
async def search(request):
    words = request.query["q"].split()
    if not {"is:issue", "is:pull-request"} & set(words):
        raise Refusal(422, "Query must include 'is:issue' or 'is:pull-request'")
    (name,) = (word.removeprefix("repo:") for word in words if word.startswith("repo:"))
    hits = [
        _documents(request).issue(issue) | {"score": 1}
        for issue in request.app[GITHUB].repository_named(name).issues.values()
        if bool(issue.pull) == ("is:pull-request" in words)
        if issue.state == "open" or "is:open" not in words
        if all(word in f"{issue.title} {issue.body}" for word in words if ":" not in word)
    ]
    document = {"total_count": len(hits), "incomplete_results": False, "search_type": "lexical"}
    return web.json_response(document | {"items": hits[: int(request.query.get("per_page", 30))]})
