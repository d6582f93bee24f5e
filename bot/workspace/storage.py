"""Shares the data folder among processes, and keeps it within the disk budget.

Whatever is in use is locked. The kernel releases the locks of a killed process, so what it left
behind can be told from what another is still working on.
"""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bot.support.files import disk_usage, make_data_dir, remove_tree

_IF_FREE = fcntl.LOCK_EX | fcntl.LOCK_NB
_SIZE = "size"  # A repository's bytes, kept so that only one that was used is measured again.


class Storage:
    def __init__(self, data_dir: Path) -> None:
        self._checkouts = data_dir / "checkouts"
        self._repositories = data_dir / "repositories"
        for folder in (data_dir, self._checkouts, self._repositories):
            make_data_dir(folder)

    @contextmanager
    def job(self) -> Iterator[Path]:
        """A new folder for checkouts, until the block ends."""
        with ExitStack() as stack:
            with _locked(self._checkouts, fcntl.LOCK_SH):  # Or it could look abandoned.
                folder = Path(tempfile.mkdtemp(dir=self._checkouts))
                stack.enter_context(_locked(folder, fcntl.LOCK_EX))
            stack.callback(remove_tree, folder)
            yield folder

    @contextmanager
    def repository(self, key: str) -> Iterator[Path]:
        """The folder for a repository's mirror and cache. It is kept while the block lasts."""
        home = self._home(key)
        _lock_file(home).touch()
        with _locked(_lock_file(home), fcntl.LOCK_SH):
            home.mkdir(exist_ok=True)
            _mark_used(home)
            try:
                yield home
            finally:
                _mark_used(home)

    def remove_abandoned(self) -> None:
        """Remove the checkouts of processes that were killed."""
        with _locked(self._checkouts, fcntl.LOCK_EX):
            folders = list(self._checkouts.iterdir())
        for folder in folders:
            with suppress(BlockingIOError, FileNotFoundError), _locked(folder, _IF_FREE):
                remove_tree(folder)

    def used(self) -> int:
        return sum(map(_size, self._homes()))

    def trim(self, budget: int) -> None:
        """Remove idle repositories, least recently used first, until the rest fit in `budget`."""
        with _locked(self._repositories, fcntl.LOCK_EX):
            excess = self.used() - budget
            for home in sorted(self._homes(), key=lambda home: _lock_file(home).stat().st_mtime_ns):
                if excess <= 0:
                    break
                size = _size(home)
                if self._remove_if_idle(home):
                    excess -= size

    def remove(self, key: str) -> bool:
        """Remove a repository's mirror and cache. Return False if they are in use."""
        with _locked(self._repositories, fcntl.LOCK_EX):
            home = self._home(key)
            return not home.is_dir() or self._remove_if_idle(home)

    def _remove_if_idle(self, home: Path) -> bool:
        with suppress(BlockingIOError), _locked(_lock_file(home), _IF_FREE), self.job() as to:
            home.rename(to / home.name)  # At once: half a mirror would be a corrupt one.
            return True
        return False

    def _home(self, key: str) -> Path:
        return self._repositories / hashlib.sha256(key.encode(errors="replace")).hexdigest()[:24]

    def _homes(self) -> list[Path]:
        homes = (lock.with_suffix("") for lock in self._repositories.glob("*.lock"))
        return [home for home in homes if home.is_dir()]


def _lock_file(home: Path) -> Path:
    """Beside the folder and never removed, so that all processes lock the same file."""
    return home.with_suffix(".lock")


def _mark_used(home: Path) -> None:
    _lock_file(home).touch()
    (home / _SIZE).unlink(missing_ok=True)


def _size(home: Path) -> int:
    with suppress(OSError, ValueError):
        return int((home / _SIZE).read_text())
    size = disk_usage([home])
    with suppress(OSError):  # A full disk is when trimming matters most.
        (home / _SIZE).write_text(str(size))
    return size


@contextmanager
def _locked(path: Path, mode: int) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
