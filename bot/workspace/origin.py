"""Where a repository's code comes from, and where that of its submodules may come from."""

import base64
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bot.support.errors import VerdictError
from bot.support.files import is_plain_path
from bot.workspace.git import GitError, git

FETCH_SECONDS = 1800
_ANY_OWNER = "--upload-pack=git -c safe.directory='*' upload-pack"
# https://host/path, ssh://git@host:22/path and git@host:path
_ADDRESS = re.compile(
    r"(?:(?:https?|ssh|git|git\+ssh)://(?:[^@/]*@)?([\w.-]+)(?::\d+)?/|(?:[\w-]+@)?([\w.-]+):/?)(.*)"
)
_NAME = re.compile(r"(\w[\w-]*/(?!\.+$)[\w.-]+?)(\.git)?", re.ASCII)


@dataclass(frozen=True)
class Hosting:
    """A repository's place on GitHub."""

    name: str  # OWNER/REPO
    hosts: frozenset[str]  # The names of that GitHub in a URL.
    # The origin of another repository there, by its name. None if it may not be used.
    neighbour: Callable[[str], "Origin | None"]

    def name_at(self, url: str) -> str | None:
        """OWNER/REPO, if `url` is that of a repository on the same GitHub."""
        path = ""
        if url.startswith(("./", "../")):
            path = posixpath.normpath(f"{self.name}/{url}")
        elif (found := _ADDRESS.fullmatch(url)) and (found[1] or found[2]).lower() in self.hosts:
            path = found[3].rstrip("/")
        return named[1] if (named := _NAME.fullmatch(path)) else None


@dataclass(frozen=True)
class Origin:
    """Where a repository's trusted code comes from."""

    key: str  # Stays the same when the repository is renamed.
    url: str
    branch: str | None = None  # None: whatever HEAD is.
    token: str | None = field(default=None, repr=False)
    hosting: Hosting | None = field(default=None, repr=False, compare=False)
    work_tree: Path | None = None  # Of a repository on this machine.
    pinned: str | None = None  # An ancestor of the branch, to serve in place of its newest commit.

    @classmethod
    def local(cls, folder: Path) -> Self:
        """A repository on this machine, at its HEAD commit. It is only ever read."""
        if not folder.is_dir():
            raise VerdictError(f"{folder} is not a folder. Give the path of a git repository.")

        def ask(*question: str) -> str:
            # The user named this folder, so it is trusted whoever owns it.
            answer = git(folder, "rev-parse", *question, config={"safe.directory": "*"})
            return answer.decode(errors="surrogateescape").strip()

        try:
            git_dir = ask("--absolute-git-dir")
        except GitError:
            raise VerdictError(
                f"{folder} is not a git repository. Give the path of a clone, or run `git init`."
            ) from None
        try:
            ask("--verify", "HEAD^{commit}")
        except GitError:
            raise VerdictError(f"{folder} has no commit yet. Commit the code first.") from None
        work_tree = folder.absolute() / ask("--show-cdup")
        return cls(key=git_dir, url=git_dir, work_tree=work_tree)

    def submodule(self, path: str, name: str, url: str) -> "Origin | None":
        """`url` only ever names a repository. The address that is fetched is Verdict's own."""
        if self.hosting:
            other = self.hosting.name_at(url)
            return self.hosting.neighbour(other) if other else None
        if not (self.work_tree and is_plain_path(path) and is_plain_path(name)):
            return None
        folder = self.work_tree / path
        places = (Path(self.url, "modules", name), folder / ".git")
        found = next((str(place) for place in places if place.exists()), None)
        return Origin(found, found, work_tree=folder) if found else None

    def large_file(self, digest: str) -> Path | None:
        """Only from this machine, since GitHub charges the owner for each LFS download."""
        file = Path(self.url, "lfs/objects", digest[:2], digest[2:4], digest)
        return file if self.work_tree and file.is_file() else None

    def fetch(self, into: Path, *options: str, refs: Sequence[str]) -> None:
        """Raises `GitError`."""
        self._ask(into, ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", *options], refs)

    def check_access(self, folder: Path) -> None:
        """Raises `GitError`. `folder` is any repository of Verdict's own."""
        self._ask(folder, ["ls-remote", "--heads"], ["HEAD"])

    def _ask(self, folder: Path, command: list[str], refs: Sequence[str]) -> None:
        # Loose objects cost a file each, which makes the first fetch of a small history slow.
        config = {"fetch.unpackLimit": "1", "fetch.recurseSubmodules": "false"}
        if self.url.startswith(("/", "file:")):
            command = [*command, _ANY_OWNER]
        elif self.token:
            login = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
            config[f"http.{self.url}.extraHeader"] = f"Authorization: Basic {login}"
        git(folder, *command, "--", self.url, *refs, config=config, seconds=FETCH_SECONDS)
