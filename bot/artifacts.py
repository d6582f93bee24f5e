"""Write a triage's files into a folder that may also hold the user's own."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Protocol

from pydantic import TypeAdapter

from bot.errors import VerdictError
from report_formats import comment, html, json
from report_formats.model import Report

TEST_FOLDER = "test"
# Each file that the last run wrote, with its digest. Only these are ever deleted.
_MANIFEST = ".verdict-files.json"
_DIGESTS = TypeAdapter(dict[str, str])

_log = logging.getLogger(__name__)


class Outcome(Protocol):
    @property
    def report(self) -> Report: ...

    @property
    def logs(self) -> Mapping[str, str]: ...


def prepare(folder: Path) -> None:
    """Create `folder` and prove that it can be written to."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _unwritable(folder, error) from None


def write(outcome: Outcome, folder: Path) -> None:
    """Write the report in each format, its test and its logs, replacing those of the last run."""
    report = outcome.report
    reports = {
        "report.json": json.render(report),
        "report.md": comment.render(report, limit=None),
        "report.html": html.render(report),
    }
    tests = report.reproduction.files if report.reproduction else {}
    extras = {**outcome.logs, **{f"{TEST_FOLDER}/{name}": text for name, text in tests.items()}}
    prepare(folder)
    try:
        written = {name: _save(folder, name, text) for name, text in reports.items()}
        _remove_earlier(folder, keep=written)
        for name, text in extras.items():
            try:
                written[name] = _save(folder, name, text)
            except (OSError, ValueError) as error:
                # The report is worth more than any one of these, and it holds the test's text.
                _log.warning("Left out %r: %s", name, error)
        _save(folder, _MANIFEST, _DIGESTS.dump_json(written).decode())
    except OSError as error:
        raise _unwritable(folder, error) from None


def _unwritable(folder: Path, error: OSError) -> VerdictError:
    reason = "It is a file" if isinstance(error, FileExistsError) else error.strerror
    return VerdictError(f"Can't write to the folder {folder}: {reason}. Choose another --out.")


def _inside(folder: Path, name: str) -> Path:
    """Where `name` is below `folder`, unless the way there leaves it or follows a link."""
    relative = PurePosixPath(name)
    if relative.is_absolute() or ".." in relative.parts:
        raise ValueError("the path leads out of its folder")
    if any((folder / parent).is_symlink() for parent in relative.parents[:-1]):
        raise ValueError("the path leads through a link")
    return folder / relative


def _save(folder: Path, name: str, text: str) -> str:
    """Return the digest of what was saved. Renaming leaves no half file and follows no link."""
    path, content = _inside(folder, name), text.encode(errors="replace")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".verdict-{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return _digest(content)


def _remove_earlier(folder: Path, *, keep: Mapping[str, str]) -> None:
    try:
        earlier = _DIGESTS.validate_json((folder / _MANIFEST).read_bytes())
    except (OSError, ValueError):
        return
    for name in earlier.keys() - keep.keys():
        # A file that is gone, or a folder that holds more, is left as it is.
        with suppress(OSError, ValueError):
            path = _inside(folder, name)
            if _digest(path.read_bytes()) == earlier[name]:  # An edited file is the user's.
                path.unlink()
                for parent in PurePosixPath(name).parents[:-1]:
                    (folder / parent).rmdir()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
