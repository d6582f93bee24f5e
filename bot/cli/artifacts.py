"""Write a triage's files into a folder that may also hold the user's own."""

import logging
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from bot.support import folders
from report_formats import comment, html, json
from report_formats.model import Report
from report_formats.screenshots import PictureAddresses

TEST_FOLDER = "test"
# Each file that the last run wrote, with its digest. Only these are ever deleted.
_MANIFEST = ".verdict-files.json"
_DIGESTS = TypeAdapter(dict[str, str])
_REMEDY = "Choose another --out."

_log = logging.getLogger(__name__)


def prepare(folder: Path) -> None:
    """Create `folder` and prove that it can be written to."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise folders.unwritable(folder, error, _REMEDY) from None


def write(report: Report, files: Mapping[str, str | bytes], folder: Path) -> None:
    """Write the report in each format, its test and `files`, replacing those of the last run."""
    tests = report.reproduction.files if report.reproduction else {}
    copies = {name: f"{TEST_FOLDER}/{name}" for name in tests}
    reports = {
        "report.json": json.render(report),
        "report.md": comment.render(report, limit=None, hosting=PictureAddresses.beside(report)),
        "report.html": html.render(report, tests=copies),
    }
    extras = {**files, **{copies[name]: text for name, text in tests.items()}}
    prepare(folder)
    try:
        written = {name: folders.save(folder, name, text) for name, text in reports.items()}
        _remove_earlier(folder, keep=written)
        for name, content in extras.items():
            try:
                written[name] = folders.save(folder, name, content)
            except (OSError, ValueError) as error:
                # The report is worth more than any one of these, and it holds the test's text.
                _log.warning("Left out %r: %s", name, error)
        folders.save(folder, _MANIFEST, _DIGESTS.dump_json(written).decode())
    except OSError as error:
        raise folders.unwritable(folder, error, _REMEDY) from None


def _remove_earlier(folder: Path, *, keep: Mapping[str, str]) -> None:
    try:
        earlier = _DIGESTS.validate_json((folder / _MANIFEST).read_bytes())
    except (OSError, ValueError):
        return
    for name in earlier.keys() - keep.keys():
        with suppress(OSError):
            folders.remove(folder, name, [earlier[name]])
