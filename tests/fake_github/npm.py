"""Pinned npm packages that tests read or run, fetched on first use and kept in `.cache/`."""

import fcntl
import subprocess
import tarfile
import tempfile
from pathlib import Path

_CACHE = Path(__file__).parents[2] / ".cache" / "npm"


def fetch(package, path):
    """Return `path`, a file or folder of `package` (NAME@VERSION). No script of it is run."""
    folder = _CACHE / package.replace("/", "-")
    target = folder / path
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Several test processes may want it at once.
        if not target.exists():
            _unpack(package, path, folder)
    return target


def _unpack(package, path, folder):
    with tempfile.TemporaryDirectory(dir=folder) as name:
        scratch = Path(name)
        command = ["npm", "pack", "--loglevel=error", "--ignore-scripts", package]
        subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL, timeout=300)
        with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
            for member in archive:
                file = scratch / member.name
                wanted = file.resolve().is_relative_to(scratch.resolve() / "package" / path)
                if wanted and member.isfile():
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(archive.extractfile(member).read())
        # Moved last, so that an interrupted fetch is never taken for a whole one.
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "package" / path).rename(folder / path)
