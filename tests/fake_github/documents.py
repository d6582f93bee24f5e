"""The fake's state as GitHub's JSON, with every field that the OpenAPI description requires."""

import zlib

from tests.fake_github.state import TIME

_USER_LINKS = (
    "avatar events followers following gists html organizations received_events repos starred "
    "subscriptions"
)
_REPOSITORY_LINKS = (
    "archive assignees blobs branches clone collaborators comments commits compare contents "
    "contributors deployments downloads events forks git git_commits git_refs git_tags hooks "
    "issue_comment issue_events issues keys labels languages merges milestones notifications pulls "
    "releases ssh stargazers statuses subscribers subscription svn tags teams trees"
)
_REPOSITORY_COUNTS = (
    "forks forks_count network_count open_issues open_issues_count size stargazers_count "
    "subscribers_count watchers watchers_count"
)
_REPOSITORY_FLAGS = (
    "archived disabled fork has_discussions has_downloads has_pages has_projects has_wiki"
)
_PULL_LINKS = "comments commits diff issue patch review_comment review_comments statuses"
_REACTIONS = "total_count +1 -1 laugh confused heart hooray eyes rocket"
_ROLES = ["read", "triage", "write", "maintain", "admin"]
_ABILITIES = ["pull", "triage", "push", "maintain", "admin"]
_PERMISSIONS = ["read", "read", "write", "write", "admin"]


def _all(names, value):
    return dict.fromkeys(names.split(), value)


def _links(url, names):
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def _identity(key):
    number = key if isinstance(key, int) else zlib.crc32(key.encode()) % 10**9
    return {"id": number, "node_id": f"N_{number}"}


def _dated(key):
    return _identity(key) | {"created_at": TIME, "updated_at": TIME}


class Documents:
    def __init__(self, api_url, web_url):
        self.api_url = api_url
        self.web_url = web_url

    def user(self, login):
        if login is None:
            return None
        url = f"{self.api_url}/users/{login}"
        kind = "Bot" if login.endswith("[bot]") else "User"
        fields = {"login": login, "type": kind, "url": url, "gravatar_id": "", "site_admin": False}
        return _identity(login) | _links(url, _USER_LINKS) | fields

    def profile(self, login):
        return (
            self.user(login)
            | _dated(login)
            | _all("bio blog company email hireable location name", None)
            | _all("followers following public_gists public_repos", 0)
        )

    def app(self, app_id, slug, permissions):
        return _dated(app_id) | {
            "slug": slug,
            "name": slug,
            "description": None,
            "owner": self.user("maintainer"),
            "external_url": self.web_url,
            "html_url": f"{self.web_url}/apps/{slug}",
            "permissions": permissions,
        }

    def permission(self, login, role):
        """A role that GitHub doesn't define is a custom one, built on triage."""
        rank = _ROLES.index(role if role in _ROLES else "triage")
        abilities = {name: position <= rank for position, name in enumerate(_ABILITIES)}
        user = self.user(login) | {"role_name": role, "permissions": abilities}
        return {"permission": _PERMISSIONS[rank], "role_name": role, "user": user}

    def repository_url(self, repository):
        return f"{self.api_url}/repos/{repository.full_name}"

    def repository(self, repository):
        url = self.repository_url(repository)
        owner, name = repository.full_name.split("/")
        return {
            **_dated(repository.id),
            **_links(url, _REPOSITORY_LINKS),
            **_all(_REPOSITORY_COUNTS, 0),
            **_all(_REPOSITORY_FLAGS, False),
            **_all("description homepage language license mirror_url", None),
            "name": name,
            "full_name": repository.full_name,
            "owner": self.user(owner),
            "private": repository.private,
            "default_branch": repository.default_branch,
            "has_issues": True,
            "pushed_at": TIME,
            "url": url,
            "html_url": f"{self.web_url}/{repository.full_name}",
        }

    def label(self, repository, name):
        return {
            **_identity(name),
            **_all("description archived_at archived_by", None),
            "name": name,
            "url": f"{self.repository_url(repository)}/labels/{name}",
            "color": "ededed",
            "default": False,
            **repository.labels.get(name, {}),
        }

    def labels(self, issue):
        return [self.label(issue.repository, name) for name in issue.labels]

    def issue(self, issue):
        repository_url = self.repository_url(issue.repository)
        url = f"{repository_url}/issues/{issue.number}"
        kind = "pull" if issue.pull else "issues"
        document = {
            **_dated(issue.id),
            **_links(url, "comments events labels"),
            **_all("active_lock_reason assignee milestone", None),
            "created_at": issue.created_at,
            "updated_at": issue.updated_at,
            "closed_at": issue.updated_at if issue.state == "closed" else None,
            "state_reason": issue.state_reason,
            "number": issue.number,
            "title": issue.title,
            "body": issue.body,
            "user": self.user(issue.author),
            "state": issue.state,
            "locked": issue.locked,
            "labels": self.labels(issue),
            "type": issue.type
            and _identity(issue.type) | {"name": issue.type, "description": None},
            "assignees": [],
            "comments": len(issue.comments),
            "author_association": "NONE",
            "reactions": _all(_REACTIONS, 0) | {"url": f"{url}/reactions"},
            "url": url,
            "repository_url": repository_url,
            "html_url": f"{self.web_url}/{issue.repository.full_name}/{kind}/{issue.number}",
        }
        if issue.pull:
            merged_at = TIME if issue.pull.merged else None
            links = _links(url, "diff html patch")
            document["pull_request"] = links | {"url": url, "merged_at": merged_at}
        return document

    def comment(self, issue, comment):
        parent = self.issue(issue)
        url = f"{parent['repository_url']}/issues/comments/{comment.id}"
        return _dated(comment.id) | {
            **_all("created_at updated_at", comment.created_at),
            "body": comment.body,
            "user": self.user(comment.author),
            # Misleading on purpose: it is no permission, and nothing may take it for one.
            "author_association": "MEMBER",
            "performed_via_github_app": None,
            "reactions": _all(_REACTIONS, 0) | {"url": f"{url}/reactions"},
            "url": url,
            "issue_url": parent["url"],
            "html_url": f"{parent['html_url']}#issuecomment-{comment.id}",
        }

    def reaction(self, login, content):
        return _identity(content) | {
            "user": self.user(login),
            "content": content,
            "created_at": TIME,
        }

    def event(self, event):
        common = {"event": event.kind, "actor": self.user(event.actor)}
        common["created_at"] = event.created_at
        if event.kind in ("labeled", "unlabeled"):
            common["label"] = {"name": event.name, "color": "ededed"}
        elif event.kind.startswith("issue_type_"):
            key = "prev_issue_type" if event.kind.endswith("removed") else "issue_type"
            common[key] = {"id": _identity(event.name)["id"], "name": event.name}
        elif event.kind == "locked":
            common["lock_reason"] = None
        if event.kind == "cross-referenced":
            source = {"type": "issue", "issue": self.issue(event.source)}
            return common | {"updated_at": TIME, "source": source}
        return {
            **common,
            **_identity(event.kind),
            **_all("commit_url performed_via_github_app", None),
            "url": f"{self.api_url}/events",
            "commit_id": event.commit,
        }

    def pull(self, issue):
        document = self.issue(issue)
        url = f"{document['repository_url']}/pulls/{issue.number}"

        def branch(ref, home):
            repository = self.repository(home) | {"pushed_at": issue.pull.pushed_at}
            return {"label": ref, "ref": ref, "sha": home.tip(ref), "repo": repository} | {
                "user": repository["owner"]
            }

        link_names = "comments commits html issue review_comment review_comments self statuses"
        return {
            **document,
            **_links(url, _PULL_LINKS),
            **_all("auto_merge mergeable merged_by", None),
            **_all("additions changed_files commits deletions review_comments", 0),
            "_links": _all(link_names, {"href": url}),
            "url": url,
            "base": branch(issue.pull.base, issue.repository),
            "head": branch(issue.pull.head, issue.pull.fork or issue.repository),
            "draft": issue.pull.draft,
            "merged": issue.pull.merged,
            "merged_at": document["pull_request"]["merged_at"],
            "mergeable_state": "unknown",
            "maintainer_can_modify": False,
        }

    def listed_pull(self, issue):
        return {key: value for key, value in self.pull(issue).items() if key != "merged"}

    def changed_file(self, name, patch):
        return {
            **({"patch": patch} if patch else {}),
            **_links(self.web_url, "blob contents raw"),
            **_all("additions changes deletions", 1),
            "filename": name,
            "sha": None,
            "status": "modified",
        }

    def webhook(self, action, issue, sender, installation_id):
        document = self.issue(issue)
        if issue.type is None:
            del document["type"]
        return {
            "action": action,
            "issue": document,
            "repository": self.repository(issue.repository),
            "sender": self.user(sender),
            "installation": _identity(installation_id),
        }
