"""A bare repository that Verdict keeps, and starts anew whenever it finds it damaged."""

import hashlib
import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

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
        if self._recorded() != (self._clone, self._digest()):
            return False
        if not (is_sound := self._has_sound_packs()):
            (self.folder / _RECORD).unlink()
        return is_sound

    def _update(self, fetch: Callable[[], None]) -> None:
        clone, digest = self._recorded()
        if digest == self._digest():
            try:
                return self._fetch(fetch, clone)
            except GitError:
                if self._has_sound_packs():
                    raise
        if parts := self._parts():
            log.warning("A mirror is damaged or unfinished, so it is cloned again.")
        for part in parts:
            remove_tree(part)
        self.folder.mkdir(parents=True, exist_ok=True)
        git(self.folder, "init", "--quiet", "--bare", "--template=")
        return self._fetch(fetch, secrets.token_hex(8))

    def _fetch(self, fetch: Callable[[], None], clone: str) -> None:
        try:
            fetch()
        except GitError:
            for leftover in self._parts("objects/pack/tmp_*", "*.lock", "refs/**/*.lock"):
                leftover.unlink()
            raise
        finally:
            if (record := (clone, self._digest())) != self._recorded():
                (self.folder / _RECORD).write_text(" ".join(record))

    def _recorded(self) -> tuple[str, str]:
        with suppress(OSError, ValueError):
            clone, digest = (self.folder / _RECORD).read_text().split()
            return clone, digest
        return "", ""

    def _parts(self, *patterns: str) -> list[Path]:
        found = (path for pattern in patterns or _PARTS for path in self.folder.glob(pattern))
        return [path for path in found if path != self.folder / LOCK]

    def _digest(self) -> str:
        """Packs count by their size here, since reading them takes long."""
        digest = hashlib.sha256()
        for path in sorted(each for part in self._parts() for each in (part, *part.rglob("*"))):
            digest.update(bytes(path.relative_to(self.folder)))
            if path.is_file():
                is_pack = path.suffix in _PACKS and path.parent == self.folder / "objects/pack"
                digest.update(b"%d" % path.stat().st_size if is_pack else path.read_bytes())
        return digest.hexdigest()

    def _has_sound_packs(self) -> bool:
        return all(map(_matches_checksum, self._parts(*(f"objects/pack/*{s}" for s in _PACKS))))


def _matches_checksum(path: Path) -> bool:
    digest, left = hashlib.sha1(usedforsecurity=False), path.stat().st_size - _CHECKSUM_BYTES
    with path.open("rb") as file:
        while left > 0 and (chunk := file.read(min(left, _CHUNK_BYTES))):
            digest.update(chunk)
            left -= len(chunk)
        return file.read() == digest.digest()
