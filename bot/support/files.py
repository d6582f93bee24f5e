"""The host's access to folders that untrusted code has written to. No link is ever followed."""

import errno
import os
import stat
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bot.support.errors import VerdictError

_MAX_READ_BYTES = 32 << 20
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def make_data_dir(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise
        problem = error.strerror
    else:
        problem = None if os.access(folder, os.W_OK) else "Permission denied"
    if problem:
        raise VerdictError(
            f"Can't use {folder} as the data folder: {problem}. "
            "Set VERDICT_DATA_DIR to a folder that you can write to."
        )


def is_plain_path(path: str) -> bool:
    """Whether `path` is relative, normalised, and stays clear of git's own files."""
    parts = path.split("/")
    return (
        path.isprintable()
        and len(path.encode()) < 255
        and not any(part.lower() in ("", ".", "..", ".git") for part in parts)
    )


@contextmanager
def _parent(root: Path, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
    """Open the folder that holds `path`, one component at a time."""
    if not is_plain_path(path):
        raise OSError(f"not a plain relative path: {path!r}")
    *folders, name = path.split("/")
    current = os.open(root, _FOLDER)
    try:
        for folder in folders:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(folder, dir_fd=current)
            above, current = current, os.open(folder, _FOLDER, dir_fd=current)
            os.close(above)
        yield current, name
    finally:
        os.close(current)


def read_inside(root: Path, path: str) -> str | None:
    data = read_bytes_inside(root, path)
    return None if data is None else data.decode(errors="replace")


def read_bytes_inside(root: Path, path: str) -> bytes | None:
    """Read a regular file of bounded size, or return None."""
    try:
        with _parent(root, path) as (folder, name):
            # Non-blocking, since opening a named pipe would otherwise wait for ever.
            found = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except OSError:
        return None
    try:
        status = os.fstat(found)
        if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_READ_BYTES:
            return None
        return os.read(found, status.st_size)
    finally:
        os.close(found)


def write_inside(root: Path, path: str, text: str) -> None:
    """Create or replace a file. Raises `OSError` if a link or a file is in the way."""
    with _parent(root, path, create=True) as (folder, name):
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=folder)
        created = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder)
    with os.fdopen(created, "wb") as file:
        file.write(text.encode(errors="replace"))


def entries(root: Path, folders: frozenset[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All but folders, with their paths from `root`.

    Only `root` and the named folders below it are listed, so the cost is bounded by what the host
    knows to be there.
    """
    pending = [""]
    while pending:
        prefix = pending.pop()
        if (root / prefix).is_symlink():
            continue
        with suppress(OSError), os.scandir(root / prefix) as listed:
            for entry in listed:
                path = prefix + entry.name
                if not entry.is_dir(follow_symlinks=False):
                    yield path, entry
                elif path in folders:
                    pending.append(f"{path}/")


def stamps(root: Path, folders: frozenset[str]) -> dict[str, tuple[int, int]]:
    """The inode and the change time of `entries`, which no program can set."""
    found = ((path, entry.stat(follow_symlinks=False)) for path, entry in entries(root, folders))
    return {path: (status.st_ino, status.st_ctime_ns) for path, status in found}


# The system's own tools below cope with any depth, where Python's recursive ones do not.


def disk_usage(folders: Sequence[Path]) -> int:
    if not folders:
        return 0
    listing = subprocess.run(["du", "-sck", *folders], capture_output=True).stdout
    return int(listing.splitlines()[-1].split()[0]) * 1024


def copy_tree(source: Path, target: Path) -> None:
    subprocess.run(["cp", "-a", "--reflink=auto", source, target], check=True, capture_output=True)


def remove_tree(folder: Path) -> None:
    if subprocess.run(["rm", "-rf", folder], capture_output=True).returncode:
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
        subprocess.run(["rm", "-rf", folder], capture_output=True)
