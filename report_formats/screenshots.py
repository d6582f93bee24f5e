"""The verifier's pictures: shown where every reader can load them, and otherwise pointed to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Self

from report_formats.document import (
    Block,
    Code,
    Figure,
    Gallery,
    Line,
    Link,
    Paragraph,
    Part,
    bullets,
    code,
    link,
    listing,
    paragraphs,
    words,
)
from report_formats.model import Report, Screenshot

OPEN_TRACE = "npx playwright show-trace"
_BEHIND_SIGN_IN = "The repository is private, so these open after you sign in:"
_ON_DISK: Line = [
    "The screenshots have no web address. They are in the folder that ",
    Code("verdict run"),
    " or ",
    Code("verdict site"),
    " writes.",
]


@dataclass(frozen=True)
class PictureAddresses:
    """Where a document's reader gets the pictures and the trace."""

    addresses: Mapping[str, str] = field(default_factory=dict)  # By their paths in the report.
    needs_sign_in: bool = False

    @classmethod
    def beside(cls, report: Report) -> Self:
        """For a document that is in one folder with them."""
        return cls({path: path for path in report.capture_paths if "://" not in path})

    def link_to(self, path: str, label: str | Code) -> Link | None:
        found = link(label, self.addresses.get(path))
        return found if isinstance(found, Link) else None


UNHOSTED = PictureAddresses()


def part(report: Report, hosting: PictureAddresses, *, is_open: bool) -> Part | None:
    if not (test := report.reproduction):
        return None
    blocks = pictures(test.screenshots, hosting)
    if test.trace and (trace := hosting.link_to(test.trace, code(PurePosixPath(test.trace).name))):
        blocks.append(Paragraph(["To step through the failing run, download ", trace, " and run:"]))
        blocks += listing(f"{OPEN_TRACE} {PurePosixPath(trace.url).name}", "sh")
    gist = f"{len(test.screenshots)} from the verifying runs"
    return Part("Screenshots", [gist], blocks, is_open=is_open and bool(hosting.addresses))


def pictures(shots: Sequence[Screenshot], hosting: PictureAddresses) -> list[Block]:
    figures = [
        Figure(found, words(shot.caption))
        for number, shot in enumerate(shots, start=1)
        if (found := hosting.link_to(shot.path, f"Screenshot {number}"))
    ]
    if not figures:
        return [Paragraph(_ON_DISK)] if shots else []
    if hosting.needs_sign_in:
        lines: list[Line] = [[it.picture, ": ", *it.caption] for it in figures]
        return [*paragraphs(_BEHIND_SIGN_IN), *bullets(lines)]
    return [Gallery(figures)]
