"""Read an issue from a Markdown file: "# title", then the body."""

import logging
import re
from contextlib import suppress
from pathlib import Path

import charset_normalizer

from bot.issue.snapshot import IssueSnapshot
from bot.support.errors import VerdictError

_MAX_BYTES = 4 * 2**20
_MAX_TITLE = 256  # GitHub's own limit.
_OTHER_ENCODINGS = [
    *("utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("cp874", "cp932", "gb18030", "cp949", "cp950"),
]
# What text turns into in the wrong code page: runs of accents, or signs inside words.
_GARBLED = re.compile(r"\0|^ÿþ|[À-ÿ]{3}|[\x80-ÿ]{5}|[a-z][¡-³¹-¿][a-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_MAX_CONTROL_SHARE = 0.05  # Pasted output may hold a few.
_FORM = 'Give a Markdown file: "# title", then the body.'

_log = logging.getLogger(__name__)


def read(path: Path) -> IssueSnapshot:
    text = re.sub(r"\r+\n|\r", "\n", _text(path)).removeprefix("\ufeff")
    if not text.strip():
        raise VerdictError(f"The issue file {path} is empty. {_FORM}")
    first, _, rest = text.lstrip().partition("\n")
    if heading := re.fullmatch(r"#\s+(\S.*)", first.rstrip()):
        return IssueSnapshot(title=heading[1], body=rest.strip("\n"))
    # With no heading, the first line may be evidence, so the body keeps it.
    lines = (line.strip("# \t") for line in text.splitlines() if not line.startswith("```"))
    return IssueSnapshot(title=next(filter(None, lines), "")[:_MAX_TITLE], body=text.strip("\n"))


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise VerdictError(f"Can't read the issue file {path}: {error.strerror}. {_FORM}") from None
    if len(content) > _MAX_BYTES:
        raise VerdictError(f"The issue file {path} is over {_MAX_BYTES >> 20} MiB. Shorten it.")
    text = _decoded(content, path)
    if text is None:
        raise VerdictError(f"The issue file {path} is not text. {_FORM}")
    return text


def _decoded(content: bytes, path: Path) -> str | None:
    # UTF-16 with no byte order mark can be valid UTF-8 too, but then it is half NULs.
    with suppress(UnicodeDecodeError):
        if _is_text(text := content.decode()):
            return text
    encoding = _likely_encoding(content)
    if not encoding or not _is_text(text := content.decode(encoding, errors="replace")):
        return None
    if not encoding.startswith("utf"):
        _log.warning("%s was read as %s. If that is wrong, save it as UTF-8.", path, encoding)
    return text


def _likely_encoding(content: bytes) -> str | None:
    # Few issues are long enough for statistics to tell the Western code page from its neighbours.
    if not _GARBLED.search(content.decode("latin_1")):
        return "cp1252"
    matches = charset_normalizer.from_bytes(content, cp_isolation=_OTHER_ENCODINGS)
    best = min(matches, key=lambda match: bool(_GARBLED.search(str(match))), default=None)
    return best.encoding if best else None


def _is_text(text: str) -> bool:
    return len(_CONTROL.findall(text)) <= len(text) * _MAX_CONTROL_SHARE
