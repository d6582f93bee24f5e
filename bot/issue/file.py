"""Read an issue from a Markdown file: "# title", then the body."""

import logging
import re
from pathlib import Path

from bot.issue.snapshot import IssueSnapshot
from bot.support.errors import VerdictError
from bot.support.text import decode
from report_formats.document import TERMINAL_ESCAPE

_MAX_BYTES = 4 * 2**20
_MAX_TITLE = 256  # GitHub's own limit.
_FORM = 'Give a Markdown file: "# title", then the body.'

_log = logging.getLogger(__name__)


def read(path: Path) -> IssueSnapshot:
    text = re.sub(r"\r+\n|\r", "\n", _text(path)).removeprefix("\ufeff")
    if not text.strip():
        raise VerdictError(f"The issue file {path} is empty. {_FORM}")
    first, _, rest = text.lstrip().partition("\n")
    if heading := re.fullmatch(r"#\s+(\S.*)", TERMINAL_ESCAPE.sub("", first).rstrip()):
        return IssueSnapshot(title=heading[1], body=rest.strip("\n"))
    # With no heading, the first line may be evidence, so the body keeps it.
    lines = (line.strip("# \t") for line in text.splitlines() if not line.startswith("```"))
    # An issue that was pasted from its page begins with its number, which is no title.
    title = next((line for line in lines if any(map(str.isalpha, line))), "")
    return IssueSnapshot(title=title[:_MAX_TITLE], body=text.strip("\n"))


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise VerdictError(f"Can't read the issue file {path}: {error.strerror}. {_FORM}") from None
    if len(content) > _MAX_BYTES:
        raise VerdictError(f"The issue file {path} is over {_MAX_BYTES >> 20} MiB. Shorten it.")
    if not (decoded := decode(content)):
        raise VerdictError(f"The issue file {path} is not text. {_FORM}")
    text, encoding = decoded
    if not encoding.startswith("utf"):
        _log.warning("%s was read as %s. If that is wrong, save it as UTF-8.", path, encoding)
    return text
