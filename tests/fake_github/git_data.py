"""The routes that read and write a repository's code. They work on a real git repository."""

import base64
import hashlib
import os
import subprocess
import tempfile
import time

from aiohttp import web

from tests.fake_github.rest import GITHUB, GRANT, R, Refusal, covers, page_of, repository_of
from tests.fake_github.state import TIME

routes = web.RouteTableDef()


def _git(repository, *arguments, stdin=b"", **variables):
    """Return the output, or None if git fails."""
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, **variables}
    command = ["git", "-c", "user.name=GitHub", "-c", "user.email=git@example.com", *arguments]
    done = subprocess.run(command, cwd=repository.code, env=env, input=stdin, capture_output=True)
    return None if done.returncode else done.stdout


def _text(repository, *arguments, **more):
    output = _git(repository, *arguments, **more)
    return None if output is None else output.decode().strip()


def _object(request, sha):
    return {"sha": sha, "url": f"{request.app[GITHUB].url}/objects/{sha}"}


def _commit(request, repository, sha):
    text = _text(repository, "show", "--no-patch", "--format=%T%n%P%n%B", sha, "--")
    if text is None:
        raise Refusal(404, "Not Found")
    tree, parents, message = text.split("\n", 2)
    person = {"name": "GitHub", "email": "git@example.com", "date": TIME}
    page = {"html_url": request.app[GITHUB].documents.web_url}
    unsigned = dict.fromkeys(["signature", "payload", "verified_at"])
    return {
        **_object(request, sha),
        **page,
        "node_id": sha,
        "author": person,
        "committer": person,
        "message": message,
        "tree": _object(request, tree),
        "parents": [_object(request, parent) | page for parent in parents.split()],
        "verification": {"verified": False, "reason": "unsigned", **unsigned},
    }


def _tree(request, repository, sha):
    rows = (row.partition("\t") for row in _text(repository, "ls-tree", "-z", sha).split("\0"))
    entries = [
        dict(zip(["mode", "type", "sha"], details.split(), strict=True), path=path)
        for details, _, path in rows
        if path
    ]
    return _object(request, sha) | {"tree": entries, "truncated": False}


def _tip(repository, ref):
    return repository.code and _text(repository, "rev-parse", "--verify", "--quiet", ref)


def _ref(request, ref, sha):
    target = _object(request, sha) | {"type": "commit"}
    return {"ref": ref, "node_id": ref, "url": target["url"], "object": target}


@routes.get(R + "/contents/{path:.+}")
async def get_file(request):
    repository, path = repository_of(request, "contents"), request.match_info["path"]
    if path in repository.files:
        content = repository.files[path].encode()
    else:
        name = f"{request.query.get('ref', 'HEAD')}:{path}"
        content = repository.code and _git(repository, "cat-file", "blob", name)
    if content is None:
        raise Refusal(404, "Not Found")
    inline = len(content) <= 2**20
    url = str(request.url)
    document = {
        **dict.fromkeys(["url", "git_url", "html_url", "download_url"], url),
        "_links": dict.fromkeys(["git", "html", "self"], url),
        "type": "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest(),
        "size": len(content),
        "encoding": "base64" if inline else "none",
        "content": base64.encodebytes(content).decode() if inline else "",
    }
    return web.json_response(document)


@routes.get(R + "/git/commits/{commit_sha}")
async def get_commit(request):
    repository = repository_of(request, "contents")
    return web.json_response(_commit(request, repository, request.match_info["commit_sha"]))


@routes.post(R + "/git/commits")
async def create_commit(request):
    repository, wanted = repository_of(request, "contents", "write"), await request.json()
    parents = [word for parent in wanted["parents"] for word in ("-p", parent)]
    sha = _text(
        repository,
        *("commit-tree", *parents, "-m", wanted["message"], wanted["tree"]),
        # On GitHub, the same commit made again a second later has another name.
        GIT_AUTHOR_DATE=f"{1_800_000_000 + len(request.app[GITHUB].calls)} +0000",
    )
    return web.json_response(_commit(request, repository, sha), status=201)


@routes.get(R + "/git/trees/{tree_sha}")
async def get_tree(request):
    repository = repository_of(request, "contents")
    return web.json_response(_tree(request, repository, request.match_info["tree_sha"]))


@routes.post(R + "/git/trees")
async def create_tree(request):
    repository, wanted = repository_of(request, "contents", "write"), await request.json()
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        _git(repository, "read-tree", wanted["base_tree"], **index)
        for entry in wanted["tree"]:
            blob = _text(
                repository, "hash-object", "-w", "--stdin", stdin=entry["content"].encode()
            )
            row = f"{entry['mode']},{blob},{entry['path']}"
            _git(repository, "update-index", "--add", "--replace", "--cacheinfo", row, **index)
        sha = _text(repository, "write-tree", **index)
    return web.json_response(_tree(request, repository, sha), status=201)


@routes.get(R + "/git/ref/{ref:.+}")
async def get_ref(request):
    ref = f"refs/{request.match_info['ref']}"
    if not (sha := _tip(repository_of(request, "contents"), ref)):
        raise Refusal(404, "Not Found")
    return web.json_response(_ref(request, ref, sha))


@routes.post(R + "/git/refs")
async def create_ref(request):
    repository, wanted = repository_of(request, "contents", "write"), await request.json()
    if _git(repository, "update-ref", wanted["ref"], wanted["sha"], "") is None:
        raise Refusal(422, "Reference already exists")
    return web.json_response(_ref(request, wanted["ref"], wanted["sha"]), status=201)


@routes.delete(R + "/git/refs/{ref:.+}")
async def delete_ref(request):
    repository = repository_of(request, "contents", "write")
    _git(repository, "update-ref", "-d", f"refs/{request.match_info['ref']}")
    return web.Response(status=204)


@routes.get(R + "/compare/{basehead}")
async def compare(request):
    repository = repository_of(request, "contents")
    assert request.headers["Accept"] == "application/vnd.github.diff"
    diff = _git(repository, "diff", "--find-renames", request.match_info["basehead"], "--")
    if diff is None:
        raise Refusal(404, "Not Found")
    return web.Response(body=diff, content_type="application/vnd.github.diff")


@routes.get(R + "/activity")
async def list_activity(request):
    """The last push to the branch of a pull request."""
    home, ref = repository_of(request, "contents"), request.query["ref"]
    pushes = [
        {
            "id": issue.id,
            "node_id": ref,
            "ref": ref,
            "before": "0" * 40,
            "after": home.tip(issue.pull.head),
            "timestamp": issue.pull.pushed_at,
            "activity_type": "push",
            "actor": None,
        }
        for repository in request.app[GITHUB].repositories
        for issue in repository.issues.values()
        if issue.pull and (issue.pull.fork or repository) is home
        if ref == f"refs/heads/{issue.pull.head}"
    ]
    return web.json_response(pushes)


@routes.get(R + "/pulls")
async def list_pulls(request):
    repository, query = repository_of(request, "pull_requests"), request.query
    owner = request.match_info["owner"]
    pulls = [
        issue
        for issue in reversed(repository.issues.values())
        if issue.pull and query.get("state", "open") in ("all", issue.state)
        if query.get("head") in (None, f"{owner}:{issue.pull.head}")
    ]
    return page_of(request, pulls, request.app[GITHUB].documents.listed_pull)


@routes.post(R + "/pulls")
async def create_pull(request):
    repository, wanted = repository_of(request, "pull_requests", "write"), await request.json()
    if wanted.get("draft") and not repository.has_drafts:
        raise Refusal(422, "Draft pull requests are not supported in this repository.")
    taken = [i.pull.head for i in repository.issues.values() if i.pull and i.state == "open"]
    if wanted["head"] in taken or not _tip(repository, f"refs/heads/{wanted['head']}"):
        raise Refusal(422, "Validation Failed")
    issue = repository.add_pull(**wanted)
    issue.author = request[GRANT].login
    return web.json_response(request.app[GITHUB].documents.pull(issue), status=201)


async def serve_git(request):
    """Git's own HTTP protocol, for fetching. A private repository needs a token that may read."""
    github = request.app[GITHUB]
    repository = github.repository_named("{owner}/{repo}".format(**request.match_info))
    if repository.private and not _may_fetch(request, repository):
        return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
    output = _git(
        repository,
        "http-backend",
        stdin=await request.read(),
        GIT_PROJECT_ROOT=str(repository.code),
        GIT_HTTP_EXPORT_ALL="1",
        GIT_PROTOCOL=request.headers.get("Git-Protocol", ""),
        PATH_INFO=f"/.git/{request.match_info['service']}",
        QUERY_STRING=request.query_string,
        REQUEST_METHOD=request.method,
        CONTENT_TYPE=request.content_type,
    )
    head, _, body = output.partition(b"\r\n\r\n")
    return web.Response(
        body=body, headers=[line.split(": ") for line in head.decode().splitlines()]
    )


def _may_fetch(request, repository):
    login = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic "))
    user, _, token = login.decode().partition(":")
    grant = request.app[GITHUB].tokens.get(token)
    return (
        user == "x-access-token"
        and grant is not None
        and grant.expires > time.time()
        and (grant.permissions is None or covers(grant.permissions, "contents", "read"))
        and (grant.repository_ids is None or repository.id in grant.repository_ids)
    )
