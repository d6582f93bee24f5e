"""Shares the data folder among processes, and keeps it within the disk budget.

Whatever is in use is locked. The kernel releases the locks of a killed process, so what it left
behind can be told from what another is still working on. A folder comes and goes by one rename, so
nothing is ever half there.
"""

import fcntl
import hashlib
import os
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bot.support.errors import CancelledError
from bot.support.files import disk_usage, make_data_dir, remove_tree
from bot.workspace import room

IF_FREE = fcntl.LOCK_EX | fcntl.LOCK_NB
_SIZE = "size"  # A folder's bytes, kept so that only one that has grown is measured again.
_USED = "used"  # Its time of change is that of the folder's last use.
_TURN_POLL_SECONDS = 0.05


class Storage:
    def __init__(self, data_dir: Path) -> None:
        self.runtimes = data_dir / "runtimes"
        self.environments = data_dir / "environments"  # Each name starts as its repository's.
        self._checkouts = data_dir / "checkouts"
        self._repositories = data_dir / "repositories"
        self._kept_in = (self._repositories, self.environments, self.runtimes)
        for folder in (data_dir, self._checkouts, *self._kept_in):
            make_data_dir(folder)

    @contextmanager
    def job(self) -> Iterator[Path]:
        """A new folder for unfinished work, until the block ends."""
        with ExitStack() as stack:
            with locked(self._checkouts, fcntl.LOCK_SH):  # Or it could look abandoned.
                folder = Path(tempfile.mkdtemp(dir=self._checkouts))
                stack.enter_context(locked(folder, fcntl.LOCK_EX))
            stack.callback(remove_tree, folder)
            yield folder

    @contextmanager
    def repository(self, key: str) -> Iterator[Path]:
        """The folder for a repository's mirror and cache. It is kept while the block lasts."""
        home = self._home(key)
        with ExitStack() as stack:
            while not hold(home, stack):
                home.mkdir(exist_ok=True)
            yield home

    def remove_abandoned(self) -> None:
        """Remove the unfinished work of processes that were killed."""
        with locked(self._checkouts, fcntl.LOCK_EX):
            folders = list(self._checkouts.iterdir())
        for folder in folders:
            with suppress(BlockingIOError, FileNotFoundError), locked(folder, IF_FREE):
                remove_tree(folder)

    def make_room(self) -> None:
        """Remove what was abandoned, and then what is idle for as long as the disk is full."""
        self.remove_abandoned()
        if room.free(self._checkouts) >= room.NEEDED:
            return
        for folder in sorted(self._kept(), key=_last_use):
            self.discard(folder, at_once=True)
            if room.free(self._checkouts) >= room.NEEDED:
                return

    def used(self) -> int:
        return sum(map(_size, self._kept()))

    def trim(self, budget: int, *, at_once: bool = False) -> None:
        """Remove what is idle, least recently used first, until the rest fits in `budget`."""
        with locked(self._repositories, fcntl.LOCK_EX):
            excess = self.used() - budget
            for folder in sorted(self._kept(), key=_last_use):
                if excess <= 0:
                    break
                size = _size(folder)
                if self.discard(folder, at_once=at_once):
                    excess -= size

    def remove(self, key: str) -> bool:
        """Remove all that is kept of a repository. Return False if some of it is in use."""
        kept = (self._home(key), *self.environments_of(key))
        return not [each for each in kept if not self.discard(each)]

    def environments_of(self, key: str) -> list[Path]:
        return list(self.environments.glob(f"{self._home(key).name}-*"))

    def discard(self, folder: Path, *, at_once: bool = False) -> bool:
        """Return False if it is in use. Unless `at_once`, its room is freed in the background."""
        bin_ = self._checkouts / uuid.uuid4().hex
        try:
            with locked(folder, IF_FREE):
                folder.rename(bin_)
        except BlockingIOError:
            return False
        except FileNotFoundError:
            return True
        if at_once:
            _delete(bin_)
        else:
            threading.Thread(target=_delete, args=[bin_], daemon=True).start()
        return True

    def _home(self, key: str) -> Path:
        return self._repositories / hashlib.sha256(key.encode(errors="replace")).hexdigest()[:24]

    def _kept(self) -> list[Path]:
        return [each for area in self._kept_in for each in area.iterdir() if each.is_dir()]


def hold(folder: Path, until: ExitStack) -> bool:
    """Keep a folder from being discarded. Return False if it is not there."""
    with ExitStack() as stack, suppress(FileNotFoundError):
        descriptor = stack.enter_context(locked(folder, fcntl.LOCK_SH))
        if os.path.samestat(os.fstat(descriptor), folder.stat()):
            (folder / _USED).touch()
            until.enter_context(stack.pop_all())
            return True
    return False


def keep(draft: Path, folder: Path, until: ExitStack) -> None:
    """Move finished work to where other jobs find it, and hold it there."""
    hold(draft, until)
    draft.rename(folder)


def has_grown(folder: Path) -> None:
    (folder / _SIZE).unlink(missing_ok=True)


@contextmanager
def turn(lock: Path, stop: threading.Event) -> Iterator[None]:
    """Wait until no other thread or process is in such a block. Raises `CancelledError`."""
    lock.touch()
    with ExitStack() as stack:
        while True:
            with suppress(BlockingIOError):
                stack.enter_context(locked(lock, IF_FREE))
                break
            if stop.wait(_TURN_POLL_SECONDS):
                raise CancelledError
        yield


def _delete(folder: Path) -> None:
    with suppress(BlockingIOError, FileNotFoundError), locked(folder, IF_FREE):
        remove_tree(folder)


def _last_use(folder: Path) -> int:
    with suppress(OSError):
        return (folder / _USED).stat().st_mtime_ns
    return 0


def _size(folder: Path) -> int:
    with suppress(OSError, ValueError):
        return int((folder / _SIZE).read_text())
    size = disk_usage([folder])
    with suppress(OSError):  # A full disk is when trimming matters most.
        (folder / _SIZE).write_text(str(size))
    return size


@contextmanager
def locked(path: Path, mode: int) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield descriptor
    finally:
        os.close(descriptor)
