"""Pull requests of the fake GitHub whose branches are real."""

from tests.fake_github.state import now


def open_pull(repository, code, title, body, files, *, start="main", **more):
    """`code` is the `Repo` behind `repository`. The branch counts as pushed long ago."""
    branch = f"change-{len(repository.issues) + 1}"
    code.git("branch", branch, start)
    _commit_on(code, branch, files, title)
    return repository.add_pull(title, body, head=branch, **more)


def push(code, pull, files):
    """Add a commit at this moment, and return it. Like every commit here, it is dated years ago."""
    pull.pull.pushed_at = now()
    return _commit_on(code, pull.pull.head, files, "Change it again")


def _commit_on(code, branch, files, message):
    code.git("switch", "--quiet", branch)
    commit = code.commit(files, message)
    code.git("switch", "--quiet", "main")
    return commit
