"""Cut blocks down before they are written out, so that what is left is still well formed."""

from dataclasses import replace

from report_formats.document import (
    Block,
    Bullets,
    Callout,
    Code,
    Gallery,
    Line,
    Listing,
    Paragraph,
    Table,
    plain,
)

# No one item of a list or cell of a table takes more than this share of its block.
_ITEM_SHARE = 4


def abridge(block: Block, size: int) -> Block:
    """`block` with about `size` characters of text at most, and a mark wherever it was cut."""
    match block:
        case Paragraph():
            return Paragraph(clip(block.line, size))
        case Listing():
            return replace(block, text=_without_middle(block.text, size))
        case Bullets() | Callout():
            rows = _first_rows([[line] for line in block.lines], size)
            return replace(block, lines=[row[0] for row in rows])
        case Table():
            return replace(block, rows=_first_rows(block.rows, size))
        case Gallery():
            room = size // _ITEM_SHARE
            return Gallery([replace(it, caption=clip(it.caption, room)) for it in block.figures])


def clip(line: Line, size: int) -> Line:
    kept: Line = []
    for inline in line:
        text = plain([inline])
        if len(text) > size:
            return [*kept, Code(text[:size]) if isinstance(inline, Code) else text[:size], "…"]
        kept.append(inline)
        size -= len(text)
    return kept


def _first_rows(rows: list[list[Line]], size: int) -> list[list[Line]]:
    kept: list[list[Line]] = []
    used = 0
    for row in rows:
        if used >= size:
            return [*kept, [[f"… and {len(rows) - len(kept):,} more"], *([] for _ in row[1:])]]
        kept.append([clip(cell, size // _ITEM_SHARE) for cell in row])
        used += sum(len(plain(cell)) for cell in kept[-1])
    return kept


def _without_middle(text: str, size: int) -> str:
    """Keep both ends: a runner prints its failure last."""
    if len(text) <= size:
        return text
    head, tail = text[: size // 2], text[-size // 2 :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out …]\n{tail}"
