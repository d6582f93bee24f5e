"""Write and remove files in a folder that is the user's: follow no link, and lose no edit."""

import hashlib
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from bot.support.errors import VerdictError


def save(folder: Path, name: str, content: str | bytes) -> str:
    """Return the digest of what was saved. Renaming leaves no half file and follows no link."""
    path = _inside(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".verdict-{os.getpid()}.partial")
    try:
        partial.write_bytes(_encoded(content))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return digest(content)


def remove(folder: Path, name: str, digests: Collection[str]) -> bool:
    """Remove a file, and the folders that this empties. False if it was edited, and so stays."""
    try:
        present = digest_of(folder, name)
    except (ValueError, IsADirectoryError, NotADirectoryError):
        return True  # Nothing that was saved here can be at such a path.
    if present is not None and present not in digests:
        return False
    (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        for parent in PurePosixPath(name).parents[:-1]:
            (folder / parent).rmdir()
    return True


def digest(content: str | bytes) -> str:
    return hashlib.sha256(_encoded(content)).hexdigest()


def digest_of(folder: Path, name: str) -> str | None:
    """None if there is no such file."""
    try:
        return hashlib.sha256(_inside(folder, name).read_bytes()).hexdigest()
    except FileNotFoundError:
        return None


def unwritable(folder: Path, error: OSError, remedy: str) -> VerdictError:
    reason = "It is a file" if isinstance(error, FileExistsError) else error.strerror
    return VerdictError(f"Can't write to the folder {folder}: {reason}. {remedy}")


def _encoded(content: str | bytes) -> bytes:
    return content.encode(errors="replace") if isinstance(content, str) else content


def _inside(folder: Path, name: str) -> Path:
    """Where `name` is below `folder`, unless the way there leaves it or follows a link."""
    relative = PurePosixPath(name)
    if relative.is_absolute() or ".." in relative.parts:
        raise ValueError("the path leads out of its folder")
    if any((folder / parent).is_symlink() for parent in relative.parents[:-1]):
        raise ValueError("the path leads through a link")
    return folder / relative
