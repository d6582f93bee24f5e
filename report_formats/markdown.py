"""Write a document's pieces as GitHub Markdown in which text can only ever be text."""

import html
import re
from collections.abc import Iterator
from itertools import count, groupby

from report_formats.document import (
    Block,
    Bullets,
    Callout,
    Code,
    Figure,
    Gallery,
    Inline,
    Line,
    Link,
    Listing,
    Paragraph,
    Strong,
    Table,
    plain,
)

# GitHub finds mentions, references, addresses and emoji after it has parsed the Markdown, so no
# escape hides them. It does leave code alone.
_LIVE = re.compile(
    r"@\S|#\d|gh-\d|://|www\.|/(?:issues|pull|discussions)/\d|:[\w+-]++:", re.IGNORECASE
)
_MARKUP = re.compile(r"[\\`*\[\]~$]|&(?=[#\w])|(?<![^\W_])_|_(?![^\W_])|!$")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#>+=-]))")
_ISSUE_ON_GITHUB = re.compile(r"^https://(?=github\.com/[^/]+/[^/]+/(?:issues|pull)/)")
# Code is quoted exactly, but for two things that get a zero-width space: a copy of Verdict's
# marker, and a run of backticks too long for GitHub's parser to fence.
_UNQUOTABLE = re.compile(r"<!(?=--\s*+verdict)|`{64}(?=`)", re.IGNORECASE)


def blocks(items: list[Block]) -> str:
    return "\n\n".join(map(_block, items))


def line(inlines: Line) -> str:
    text = "".join(map(_inline, _inert(inlines))).strip()
    return _BLOCK_START.sub(r"\1\\", text)


def html_line(inlines: Line) -> str:
    """A line for the inside of an HTML tag, where Markdown is not read."""
    tags = {Code: "<code>{}</code>", Strong: "<b>{}</b>"}
    return "".join(
        tags.get(type(inline), "{}").format(html.escape(plain([inline]), quote=False))
        for inline in _inert(inlines)
    )


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            return line(block.line)
        case Bullets():
            return "\n".join(f"- {line(item)}" for item in block.lines)
        case Callout():
            return "\n>\n".join(f"> {line(item)}" for item in block.lines)
        case Table():
            return _table(block.columns, *([*map(_cell, row)] for row in block.rows))
        case Gallery():
            figures = block.figures
            return "\n\n".join(_abreast(figures[at : at + 2]) for at in range(0, len(figures), 2))
        case Listing():
            text = _quotable(block.text)
            fence = "`" * (max(_backtick_runs(text) | {2}) + 1)
            return f"{fence}{block.language}\n{text}\n{fence}"


def _table(head: list[str], *body: list[str]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def _cell(inlines: Line) -> str:
    return line(inlines).replace("|", "\\|")


def _abreast(figures: list[Figure]) -> str:
    pictures = [f"[!{_inline(it.picture)}]({it.picture.url})" for it in figures]
    return _table(pictures, [_cell(it.caption) for it in figures])


def _inert(inlines: Line) -> Line:
    """The same words, with those that GitHub would act on made into code."""
    # Logs are not beside a comment, so links to them are dropped.
    unlinked = [it.label if isinstance(it, Link) and "://" not in it.url else it for it in inlines]
    pieces: Line = []
    for inline in _merged(unlinked):
        pieces += _quote_live_words(inline) if isinstance(inline, str) else [inline]
    return _merged(pieces)


def _merged(inlines: Line) -> Line:
    """Join neighbours of a kind: two texts can spell a mention, and two code spans run together."""
    merged: Line = []
    for kind, group in groupby((it for it in inlines if plain([it])), type):
        if kind is str:
            merged.append(plain(list(group)))
        elif kind is Code:
            merged.append(Code(plain(list(group))))
        else:
            merged += group
    return merged


def _quote_live_words(text: str) -> Iterator[Inline]:
    for word in re.split(r"( )", text):
        if _LIVE.search(word):
            core = word.lstrip("(\"'").rstrip(".,:;!?)\"'")
            before, _, after = word.partition(core)
            yield from (before, Code(core), after)
        else:
            yield word


def _inline(inline: Inline) -> str:
    match inline:
        case str():
            return _MARKUP.sub(r"\\\g<0>", inline).replace("<", "&lt;")
        case Strong():
            return f"**{inline.text}**"
        case Link():
            # A link through redirect.github.com puts no backlink on its target.
            url = _ISSUE_ON_GITHUB.sub("https://redirect.", inline.url)
            return f"[{_inline(inline.label)}]({url})"
        case Code():
            text = _quotable(inline.text)
            taken = _backtick_runs(text)
            ticks = "`" * next(length for length in count(1) if length not in taken)
            padding = " " if text.strip(" ") and text.strip("` ") != text else ""
            return f"{ticks}{padding}{text}{padding}{ticks}"


def _quotable(text: str) -> str:
    return _UNQUOTABLE.sub("\\g<0>\u200b", text)


def _backtick_runs(text: str) -> set[int]:
    return set(map(len, re.findall("`+", text)))
