"""A bare repository that Verdict keeps, and starts anew whenever it finds it damaged."""

import hashlib
import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bot.support.errors import DamageError
from bot.support.files import remove_tree
from bot.workspace.git import GitError, git

log = logging.getLogger(__name__)

LOCK = "sync.lock"
_PARTS = ("HEAD", "config", "shallow", "packed-refs", "refs", "objects", "*.lock")
_RECORD = "fingerprint"  # The name of this clone, and a digest of it as the last fetch left it.
_PACKS = (".pack", ".idx")  # Each ends in the SHA-1 of all that comes before.
_CHECKSUM_BYTES = 20
_CHUNK_BYTES = 1 << 20


class BareRepository:
    """It serves one job, which must hold the mirror's lock for each call.

    Git passes over much damage with a warning, or reads it as a file or commit that is not there.
    So its errors can't tell that a repository is sound.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._clone: str | None = None  # The one that the job began with.

    def update(self, fetch: Callable[[], None]) -> None:
        """Raises `GitError` if `fetch` fails even though the repository is sound."""
        self._update(fetch)
        self._clone = self._clone or self._recorded()[0]

    def has_stayed_sound(self) -> bool:
        """Whether all that the job read from it can be trusted. If not, `update` mends it."""
        if self._clone is None:
            return True
        if self._recorded() != (self._clone, _digest(self._contents())):
            return False
        if not (is_sound := self._can_be_read()):
            (self.folder / _RECORD).unlink(missing_ok=True)
        return is_sound

    def _update(self, fetch: Callable[[], None]) -> None:
        (clone, digest), before = self._recorded(), self._contents()
        if digest == _digest(before):
            try:
                if self._fetch(fetch, clone, before):
                    return
            except GitError:
                if self._recorded()[1] == _digest(self._contents()) and self._can_be_read():
                    raise
        if parts := self._parts():
            log.warning("A mirror is damaged or unfinished, so it is cloned again.")
        for part in parts:
            remove_tree(part)
        self.folder.mkdir(parents=True, exist_ok=True)
        git(self.folder, "init", "--quiet", "--bare", "--template=")
        if not self._fetch(fetch, secrets.token_hex(8), self._contents()):
            raise DamageError("A new mirror")

    def _fetch(self, fetch: Callable[[], None], clone: str, before: dict[str, bytes]) -> bool:
        """Record the result, unless something that a fetch never touches has changed."""
        try:
            fetch()
        finally:
            for leftover in self._parts("objects/pack/tmp_*", "*.lock", "refs/**/*.lock"):
                leftover.unlink()
            after = self._contents()
            fixed = (path for path in before if path.startswith(("HEAD", "config", "objects")))
            is_whole = all(before[path] == after.get(path) for path in fixed)
            if is_whole and (record := (clone, _digest(after))) != self._recorded():
                (self.folder / _RECORD).write_text(" ".join(record))
        return is_whole

    def _recorded(self) -> tuple[str, str]:
        with suppress(OSError, ValueError):
            clone, digest = (self.folder / _RECORD).read_text().split()
            return clone, digest
        return "", ""

    def _parts(self, *patterns: str) -> list[Path]:
        found = (path for pattern in patterns or _PARTS for path in self.folder.glob(pattern))
        return [path for path in found if path != self.folder / LOCK]

    def _contents(self) -> dict[str, bytes]:
        """By path. A pack's size stands for it here, since reading it takes long."""
        found = {}
        for path in (each for part in self._parts() for each in (part, *part.rglob("*"))):
            name = str(path.relative_to(self.folder))
            if name.startswith("objects/pack/"):
                found[name] = b"%d" % path.stat().st_size
            else:
                found[name] = path.read_bytes() if path.is_file() else b""
        return found

    def _can_be_read(self) -> bool:
        try:
            git(self.folder, "--git-dir=.", "rev-list", "--no-walk", "--all")
        except GitError:
            return False
        return all(map(_matches_checksum, self._parts(*(f"objects/pack/*{s}" for s in _PACKS))))


def _digest(contents: dict[str, bytes]) -> str:
    return hashlib.sha256(repr(sorted(contents.items())).encode()).hexdigest()


def _matches_checksum(path: Path) -> bool:
    digest, left = hashlib.sha1(usedforsecurity=False), path.stat().st_size - _CHECKSUM_BYTES
    with path.open("rb") as file:
        while left > 0 and (chunk := file.read(min(left, _CHUNK_BYTES))):
            digest.update(chunk)
            left -= len(chunk)
        return file.read() == digest.digest()
