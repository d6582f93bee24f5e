"""A report laid out as paragraphs, lists and tables, in no particular format.

Nothing here is markup. A `str` is plain text, and each renderer escapes it in its own way.
"""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Strong:
    """A label in Verdict's own words."""

    text: str
    tone: Literal["plain", "verified", "refuted", "unverified"] = "plain"


@dataclass(frozen=True)
class Link:
    label: str | Code
    url: str  # A web address, or the path of a file beside the report.


Inline = str | Code | Strong | Link
Line = list[Inline]


@dataclass(frozen=True)
class Paragraph:
    line: Line


@dataclass(frozen=True)
class Bullets:
    lines: list[Line]


@dataclass(frozen=True)
class Callout:
    """Paragraphs that a reader must not miss."""

    lines: list[Line]


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[Line]]


@dataclass(frozen=True)
class Listing:
    text: str
    language: str = "text"  # Chosen by Verdict: GitHub draws or applies some kinds of fence.
    first_line: int | None = None


@dataclass(frozen=True)
class Figure:
    picture: Link  # Its label is in Verdict's own words.
    caption: Line


@dataclass(frozen=True)
class Gallery:
    """Pictures, two abreast."""

    figures: list[Figure]


Block = Paragraph | Bullets | Callout | Table | Listing | Gallery


@dataclass(frozen=True)
class Part:
    title: str
    gist: Line  # A few words that stand for the part where it is folded or left out.
    blocks: list[Block]
    is_open: bool = False  # It starts unfolded.


@dataclass(frozen=True)
class Document:
    heading: str
    facts: Line
    opening: list[Block]  # The first screen.
    parts: list[Part]  # Most needed first.
    byline: Line
    page: Link | None = None  # Where the whole report is served.


TERMINAL_ESCAPE = re.compile(r"\x1b\[[0-?]*+[ -/]*+[@-~]")
# Controls, lone surrogates, and the marks that make text read in another order than it runs.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)(.+?)(?<!`)\1(?!`)")
_WEB_ADDRESS = re.compile(r"https?://[\w-]")
_FILE_BESIDE_REPORT = re.compile(r"[\w-]+(?:/[\w.-]+)+")


def printable(text: str) -> str:
    """`text` without anything that a screen would obey instead of showing."""
    text = TERMINAL_ESCAPE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _UNPRINTABLE.sub("\ufffd", text)


def code(text: str) -> Code:
    return Code(" ".join(printable(text).splitlines()))


def listing(text: str, language: str = "text", first_line: int | None = None) -> list[Block]:
    if not text.strip():
        return []
    return [Listing(printable(text).removesuffix("\n"), language, first_line)]


def link(label: str | Code, url: str | None) -> Inline:
    """A link, or the bare label if `url` is missing or is nothing a browser should follow."""
    if not url or "/../" in url:
        return label
    url = quote(printable(url), safe="/:#%")
    followable = _WEB_ADDRESS.match(url) or _FILE_BESIDE_REPORT.fullmatch(url)
    return Link(label, url) if followable else label


def words(prose: str) -> Line:
    """Read `prose` as one line in which backticks mark code."""
    line: Line = []
    pieces = _CODE_SPAN.split(" ".join(printable(prose).splitlines()).strip())
    for outside, inside in zip(pieces[::3], [*pieces[2::3], ""], strict=True):
        if outside:
            line.append(re.sub(r"\s+", " ", outside))
        if inside:
            line.append(Code(inside.strip() or inside))
    return line


def paragraphs(prose: str, label: str = "") -> list[Block]:
    """Split `prose` at blank lines. `label` opens the first paragraph."""
    lines = lines_of(re.split(r"\n[^\S\n]*\n", prose))
    if label and lines:
        lines[0] = [Strong(label), " ", *lines[0]]
    return [Paragraph(line) for line in lines]


def lines_of(texts: list[str]) -> list[Line]:
    return [line for line in map(words, texts) if line]


def bullets(lines: list[Line], label: str = "") -> list[Block]:
    if not lines:
        return []
    return [Paragraph([Strong(label)]), Bullets(lines)] if label else [Bullets(lines)]


def joined(lines: list[Line], separator: str) -> Line:
    """The lines that are not empty, as one."""
    return [inline for line in lines if line for inline in (separator, *line)][1:]


def plain(line: Line) -> str:
    return "".join(map(_plain, line))


def _plain(inline: Inline) -> str:
    if isinstance(inline, Link):
        return _plain(inline.label)
    return inline if isinstance(inline, str) else inline.text
