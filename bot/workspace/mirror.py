"""One bare repository per project. It holds the default branch and tags: trusted code only."""

import fcntl
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bot.support.errors import VerdictError
from bot.workspace.bare import LOCK, BareRepository
from bot.workspace.git import GitError, git, git_text
from bot.workspace.linked import LinkResolver
from bot.workspace.origin import FETCH_SECONDS, Origin
from bot.workspace.tree import Tree

_BASE = "refs/heads/base"


@dataclass(frozen=True)
class Tag:
    name: str
    commit: str


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    time: int  # When it was committed, in seconds since 1970.
    subject: str


class Mirror:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._bare = BareRepository(folder)
        self._links: LinkResolver | None = None

    def sync(self, origin: Origin) -> str:
        """Fetch the default branch and the tags, and return the commit to test."""
        self._links = self._links or LinkResolver(origin, self.folder / "submodules", self._alone)
        with self._alone():
            self._bare.update(partial(self._fetch, origin))
            tip = self.tip()
        if origin.pinned and not self.contains(tip, origin.pinned):
            raise VerdictError(f"{origin.pinned[:7]} is not on the default branch. Try again.")
        return origin.pinned or tip

    def tip(self) -> str:
        """The default branch's newest commit, as last fetched."""
        return git_text(self.folder, "rev-parse", f"{_BASE}^{{commit}}")

    def has_stayed_sound(self) -> bool:
        """Whether all that was read from it, or from a submodule's mirror, can be trusted."""
        with self._alone():
            used = [self._bare, *(self._links.used.values() if self._links else ())]
            damaged = [each for each in used if not each.has_stayed_sound()]
        return not damaged

    @contextmanager
    def _alone(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / LOCK).open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _fetch(self, origin: Origin) -> None:
        branch = f"refs/heads/{origin.branch}" if origin.branch else "HEAD"
        refs = [f"+{branch}:{_BASE}", "+refs/tags/*:refs/tags/*"]
        try:
            origin.fetch(self.folder, "--prune", "--update-shallow", refs=refs)
        except GitError as error:
            raise GitError(
                f"Can't fetch the repository ({error}). Check its address and your access to it."
            ) from None

    def tree(self, commit: str) -> Tree:
        return Tree(self.folder, commit, self._links)

    def packs(self) -> set[Path]:
        return set(self.folder.glob("objects/pack/*.pack"))

    def has(self, commit: str) -> bool:
        return bool(git_text(self.folder, "cat-file", "-t", commit, allow=(0, 128)))

    def last_tag(self, commit: str) -> str:
        """The nearest in the commit's history, if there is one."""
        return git_text(self.folder, "describe", "--tags", "--abbrev=0", commit, allow=(0, 128))

    def tags(self, *, within: str | None = None, containing: str | None = None) -> list[Tag]:
        """Tags of commits, newest first: all, those `within` a commit's history, or after one."""
        fields = "%(refname:strip=2) %(objecttype)%(*objecttype) %(objectname) %(*objectname)"
        options = ["--sort=-version:refname", "--sort=-creatordate", f"--format={fields}"]
        options += [f"--merged={within}"] if within else []
        options += [f"--contains={containing}"] if containing else []
        listing = git_text(self.folder, "for-each-ref", *options, "refs/tags")
        rows = [line.split() for line in listing.splitlines()]
        return [Tag(row[0], row[-1]) for row in rows if row[1].endswith("commit")]

    def contains(self, tip: str, commit: str) -> bool:
        """Whether `commit`, which may come from anywhere, is `tip` or an ancestor of it."""
        if not re.fullmatch("[0-9a-f]{40}", commit):
            return False
        return git_text(self.folder, "merge-base", tip, commit, allow=(0, 1, 128)) == commit

    def mainline(self, tip: str, *, after: str | None = None, limit: int = 50_000) -> list[Commit]:
        """`tip` and its first parents, newest first, down to what `after` already has."""
        return self._log(
            "--first-parent", f"--max-count={limit}", tip, *([f"^{after}"] if after else [])
        )

    def commit(self, sha: str) -> Commit:
        return self.mainline(sha, limit=1)[0]

    def closing(self, tip: str, issue_number: int) -> list[Commit]:
        """The commits up to `tip` whose message says that they fix the issue, newest first."""
        words = rf"\b(close[sd]?|fix(e[sd])?|resolve[sd]?):? +#{issue_number:d}\b"
        return self._log("--perl-regexp", "--regexp-ignore-case", f"--grep={words}", tip)

    def _log(self, *selection: str) -> list[Commit]:
        listing = git_text(self.folder, "log", "--format=%H%x00%P%x00%ct%x00%s", *selection, "--")
        rows = (line.split("\0") for line in listing.split("\n") if line)
        return [Commit(row[0], tuple(row[1].split()), int(row[2]), row[3]) for row in rows]

    def diff(self, commit: str) -> str:
        """What a commit changed against its first parent, with no lines of context."""
        options = ["--format=", "--unified=0", "--no-renames", "--diff-merges=first-parent"]
        return git_text(self.folder, "show", *options, commit, "--")

    @contextmanager
    def checked_out(self, commit: str, target: Path, *, objects_at: str) -> Iterator[None]:
        """Make a new clone at `commit`, which finds the mirror's objects at `objects_at`.

        The block may change its files' times. After it the host must not run git in `target`.
        """
        target.mkdir()
        git(target, "init", "--quiet", "--template=")
        alternates = target / ".git/objects/info/alternates"
        alternates.write_text(f"{self.folder / 'objects'}\n")
        if (self.folder / "shallow").exists():
            shutil.copy(self.folder / "shallow", target / ".git")
        # Builds take their version from the tags.
        tags = git(self.folder, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        # With a heading, since git would not read an empty file, and reads are watched.
        (target / ".git/packed-refs").write_bytes(b"# pack-refs with: \n" + tags)
        git(target, "checkout", "--quiet", "--detach", commit, seconds=FETCH_SECONDS)
        self.tree(commit).linked.put_in(target)
        yield
        # So that git inside has no cause to read a file that an install did not ask for.
        with (target / ".git/config").open("a") as config:
            config.write("[core]\ntrustctime = false\ncheckStat = minimal\n")
        git(target, "update-index", "-q", "--refresh", allow=(0, 1), seconds=FETCH_SECONDS)
        alternates.write_text(f"{objects_at}\n")
