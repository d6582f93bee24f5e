"""Real git repositories for tests."""

import os
import subprocess
import textwrap

from bot.workspace.tree import Tree


def pyproject(name, extra=""):
    """A `pyproject.toml` with the quickest build back end: the package goes in `src/<name>`."""
    return (
        f'[project]\nname = "{name}"\nversion = "1.0"\ndescription = "A test project"\n{extra}\n'
        '[build-system]\nrequires = ["flit_core>=3.9,<4"]\nbuild-backend = "flit_core.buildapi"\n'
    )


class Repo:
    def __init__(self, path):
        self.path = path
        self._commits = 0
        path.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main", "--template=")

    def git(self, *arguments):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
        for role in ("AUTHOR", "COMMITTER"):
            env[f"GIT_{role}_NAME"] = "Maintainer"
            env[f"GIT_{role}_EMAIL"] = "maintainer@example.com"
            env[f"GIT_{role}_DATE"] = f"{1_700_000_000 + self._commits * 86_400} +0000"
        done = subprocess.run(
            ["git", *arguments], cwd=self.path, env=env, check=True, capture_output=True, text=True
        )
        return done.stdout.strip()

    def pin(self, path, url, commit):
        """Make `path` a submodule in the next commit, as in a clone that has not fetched it."""
        (self.path / path).mkdir(parents=True, exist_ok=True)
        for key, value in (("path", path), ("url", url)):
            self.git("config", "--file", ".gitmodules", f"submodule.{path}.{key}", value)
        self.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")

    def commit(self, files, message="Change", *, tag=None):
        """Write `files` (dedented; None removes one), commit a day later, and return the SHA."""
        for name, text in files.items():
            file = self.path / name
            if text is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(textwrap.dedent(text).lstrip("\n"))
        self._commits += 1
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        if tag:
            self.git("tag", tag)
        return self.git("rev-parse", "HEAD")


def tree_of(repo, files):
    """Commit `files`, and read them as Verdict does."""
    return Tree(repo.path / ".git", repo.commit(files))
