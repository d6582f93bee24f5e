"""The report in brief, as plain text: its first screen, a line for each part, and the ratings."""

import textwrap

from report_formats import placing
from report_formats.document import Block, Bullets, Callout, Code, Line, Paragraph, plain, words
from report_formats.model import Report
from report_formats.outline import outline, withheld_outline

_WIDTH = 80


def render(report: Report, *, withhold: bool = False) -> str:
    """With `withhold`, only the verdict is shown."""
    if withhold:
        document = withheld_outline(report)
        return "\n\n".join([document.heading, *map(_block, document.opening)]) + "\n"
    document = outline(report)
    whole = [placing.classification(report), placing.related(report)]
    gists = {it.title: plain(it.gist) for it in document.parts if it.gist and it not in whole}
    column = max(map(len, gists), default=0)
    pieces = [
        f"{document.heading}\n{_wrap(words(report.issue.title))}",
        *map(_block, document.opening),
        "\n".join(f"  {title:{column}}  {gist}" for title, gist in gists.items()),
        *("\n".join([it.title, *map(_block, it.blocks)]) for it in whole if it.blocks),
        f"{plain(document.facts)}\n{_wrap(document.byline)}",
    ]
    return "\n\n".join(filter(None, pieces)) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _wrap(block.line)
    assert isinstance(block, Bullets | Callout), "No table or listing is printed."
    bullet = "- " if isinstance(block, Bullets) else "! "
    return "\n".join(_wrap(line, bullet) for line in block.lines)


def _wrap(line: Line, bullet: str = "") -> str:
    return textwrap.fill(
        plain([f"`{it.text}`" if isinstance(it, Code) else it for it in line]),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )
