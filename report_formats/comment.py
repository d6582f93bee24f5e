"""The report as a GitHub comment: the answer on the first screen, the evidence folded below."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from report_formats import markdown, tested_change
from report_formats.abridge import abridge, clip
from report_formats.document import (
    Block,
    Code,
    Document,
    Line,
    Link,
    Paragraph,
    Part,
    Strong,
    joined,
    link,
)
from report_formats.model import Report
from report_formats.outline import BEFORE, WITHHELD, outline, withheld_outline
from report_formats.screenshots import UNHOSTED, PictureAddresses

MAX_CHARACTERS = 65_536
MAX_BYTES = 262_144

# What each block of a part that does not fit is cut to, in turn, before the part is left out.
_BLOCK_SIZES = (16_000, 4_000, 1_000, 250)
_GIST_SIZE = 120
_SMALL_PRINT_SIZE = 300
_ROOM_FOR_NOTICES = 1000
_OPENING = "Summary"


def render(
    report: Report,
    *,
    limit: int | None = MAX_CHARACTERS,
    withhold: bool = False,
    page_url: str | None = None,
    hosting: PictureAddresses = UNHOSTED,
) -> str:
    """Markdown of at most `limit` characters. The verdict and the byline are always kept.

    With `withhold`, only the verdict is shown. `page_url` is where the whole report is served.
    """
    document = withheld_outline(report) if withhold else outline(_without_guesses(report), hosting)
    page = link("Full report", None if withhold else page_url)
    if isinstance(page, Link):
        document = replace(document, page=page)
    whole = _comment(document, cut=[])
    if limit is None or _fits(whole, limit):
        return whole
    return _shortened(document, limit)


def render_answers(answers: Sequence[tested_change.IssueAnswer]) -> str:
    """The comment on a pull request that was tested."""
    return _shortened(tested_change.outline(answers), MAX_CHARACTERS - _ROOM_FOR_NOTICES)


def overruled(report: Report, earlier: str) -> str:
    """The first screen under the report's ruling, above the `earlier` comment, folded."""
    document = outline(report)
    head = f"### {document.heading}\n\n{markdown.blocks(document.opening)}"
    if earlier.startswith(head):
        return earlier
    return f"{head}\n\n<details>\n<summary>{BEFORE}</summary>\n\n{earlier}\n\n</details>"


def heading_only(posted: str) -> str:
    """A posted comment with its details withheld, for when its report is no longer stored."""
    heading = posted.partition("\n")[0]
    return f"{heading}\n\n{markdown.blocks([Paragraph(WITHHELD)])}"


def _without_guesses(report: Report) -> Report:
    """Shared words are a hint for whoever opens the whole report, and too little to post."""
    cause = report.root_cause
    if not cause or cause.confidence == "low":
        return report.model_copy(update={"root_cause": None})
    kept = [place for place in cause.locations if not place.text_match_only]
    return report.model_copy(update={"root_cause": cause.model_copy(update={"locations": kept})})


def _fits(text: str, limit: int) -> bool:
    return len(text) <= limit and len(text.encode()) <= MAX_BYTES


def _shortened(document: Document, limit: int) -> str:
    """Give out the room from the top down, so that the appendix is the first to lose it."""
    # Measuring with the longest notice leaves room for whichever one is needed in the end.
    titles = [_OPENING, *(part.title for part in document.parts)]
    kept = replace(document, opening=[], parts=[])
    for opening in _shorter_and_shorter(document.opening):
        if _fits(_comment(longer := replace(kept, opening=opening), titles), limit):
            kept = longer
            break
    for part in document.parts:
        for blocks in _shorter_and_shorter(part.blocks):
            longer = replace(kept, parts=[*kept.parts, replace(part, blocks=blocks)])
            if _fits(_comment(longer, titles), limit):
                kept = longer
                break
    cut = [_OPENING] if kept.opening != document.opening else []
    return _comment(kept, cut + [part.title for part in document.parts if part not in kept.parts])


def _shorter_and_shorter(blocks: list[Block]) -> Iterator[list[Block]]:
    yield blocks
    for size in _BLOCK_SIZES:
        yield [abridge(block, size) for block in blocks]


def _comment(document: Document, cut: list[str]) -> str:
    pieces = [
        f"### {document.heading}",
        markdown.blocks(document.opening),
        markdown.line([document.page]) if document.page else "",
        *map(_folded, document.parts),
        markdown.line(_notice(cut, document.page)) if cut else "",
        _small_print([document.facts, document.byline]),
    ]
    return "\n\n".join(filter(None, pieces)) + "\n"


def _folded(part: Part) -> str:
    summary = markdown.html_line(joined([[Strong(part.title)], clip(part.gist, _GIST_SIZE)], " · "))
    tag = "<details open>" if part.is_open else "<details>"
    return f"{tag}\n<summary>{summary}</summary>\n\n{markdown.blocks(part.blocks)}\n\n</details>"


def _notice(cut: list[str], page: Link | None) -> Line:
    notice = f"This comment was shortened to fit. Cut or left out: {', '.join(cut)}. "
    if page:
        return [notice, replace(page, label="The report's page"), " has it all."]
    return [notice, Code("verdict run"), " on this issue writes a whole report."]


def _small_print(lines: list[Line]) -> str:
    written = [markdown.line(clip(line, _SMALL_PRINT_SIZE)) for line in lines if line]
    return f"<sub>{'<br>'.join(written)}</sub>"
