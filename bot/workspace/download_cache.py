"""The folder in which one repository's package managers keep their downloads."""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bot.support.files import remove_tree
from bot.workspace import fingerprints
from bot.workspace.sandbox import Sandbox
from bot.workspace.storage import IF_FREE, locked

log = logging.getLogger(__name__)


class DownloadCache:
    """Installs share it. The first one in checks it, and the last one out records it.

    A manager does not check all that it takes from its cache, so a damaged file there could
    become part of an environment that seems to work.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._users = folder.with_name(f"{folder.name}.users")
        self._door = folder.with_name(f"{folder.name}.door")  # One comes or goes at a time.
        self._condemned = folder.with_name(f"{folder.name}.damaged")
        self._is_doubtful = folder.is_dir() and any(folder.iterdir())

    @contextmanager
    def in_use(self, sandbox: Sandbox) -> Iterator[None]:
        self._users.touch()
        self._door.touch()
        with ExitStack() as using:
            with locked(self._door, fcntl.LOCK_EX):
                with suppress(BlockingIOError), locked(self._users, IF_FREE):
                    self._prepare(sandbox)
                using.enter_context(locked(self._users, fcntl.LOCK_SH))
            try:
                yield
            finally:
                with locked(self._door, fcntl.LOCK_EX):
                    using.close()
                    # Unrecorded, as on a full disk or after a kill, its changes count as damage.
                    with suppress(OSError), locked(self._users, IF_FREE):
                        fingerprints.record(self.folder)

    def take_doubt(self) -> bool:
        """Whether to try a failed install without it: once, if it has what earlier jobs left."""
        is_doubtful, self._is_doubtful = self._is_doubtful, False
        return is_doubtful or self._condemned.exists()

    def condemn(self) -> None:
        """Have it emptied as soon as no install is using it."""
        self._condemned.touch()

    def _prepare(self, sandbox: Sandbox) -> None:
        if self._condemned.exists() or not fingerprints.is_intact(self.folder):
            log.warning("A repository's download cache may be damaged, so it is emptied.")
            remove_tree(self.folder)
            self._condemned.unlink(missing_ok=True)
            self._is_doubtful = False
        self.folder.mkdir(exist_ok=True)
        if not any(self.folder.iterdir()):
            sandbox.adopt(self.folder)
