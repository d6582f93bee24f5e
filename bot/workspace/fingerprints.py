"""Tells whether a kept folder has changed since Verdict last wrote to it, without reading it."""

import hashlib
import subprocess
from pathlib import Path

_LISTING = ("-type", "d", "-printf", r"%P\0", "-o", "-printf", r"%P %s %T@\0")


def record(folder: Path) -> None:
    _file(folder).write_text(_fingerprint(folder))


def is_intact(folder: Path) -> bool:
    """One that was never recorded is taken as it is."""
    try:
        return _file(folder).read_bytes() == _fingerprint(folder).encode()
    except FileNotFoundError:
        return True


def _file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.fingerprint")


def _fingerprint(folder: Path) -> str:
    """Of each file's name, size and time of change. `find` follows no link."""
    listing = subprocess.run(["find", folder, *_LISTING], capture_output=True).stdout
    return hashlib.sha256(b"\0".join(sorted(listing.split(b"\0")))).hexdigest()
