"""The text that a person sees when GitHub shows an issue."""

import re

# Controls, zero-width and direction marks, fillers, tags, and halves of surrogate pairs.
INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f"
    "\u2028-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb"
    "\U000e0000-\U000e0fff]"
)
_OPENING = re.compile(
    r"(?P<margin>(?>(?:[ \t>]|[-*+] |\d{1,3}[.)] ){0,40}))(?P<mark>`{3,}+|~{3,}+)(?P<info>[^`]*+)$"
)
_SPAN_OR_COMMENT = re.compile(r"`[^`]{1,2000}+`|<!--")
_LINK_DEFINITION = re.compile(r" {0,3}\[[^\]]{1,200}+\]: *+(?:#|<>)")
# A terminal's colours. Pasting may drop the escape character, or put a sign in its place.
_COLOUR = re.compile(r"(?:[\x1b␛\ufffd]|\^\[)\[[\d;]{0,20}[mK]")
_BARE_COLOUR = re.compile(r"\[\d[\d;]{0,20}m")
_BARE_RESET = re.compile(r"(?<!\\x1b)(?<!\\033)(?<!\\u001b)(?<!\\e)\[(?:0{1,2}|39)m", re.IGNORECASE)
_STRING = re.compile(r"'[^']{0,500}+'|\"[^\"]{0,500}+\"")
_SPACES = str.maketrans("\xa0\u2007\u202f", "   ")
_STRAIGHT = str.maketrans("“”„‘’\xa0", '"""\'\' ')


class Fence:
    """An open code fence."""

    def __init__(self, opening: re.Match[str]) -> None:
        self._mark = opening["mark"]
        self._margin = len(opening["margin"])
        self._filler = " \t>" if ">" in opening["margin"] else " \t"
        self.info = opening["info"].strip()

    @classmethod
    def opened_by(cls, line: str) -> "Fence | None":
        opening = _OPENING.match(line)
        return cls(opening) if opening else None

    def is_closed_by(self, line: str) -> bool:
        mark = line.lstrip(self._filler).rstrip()
        return mark.startswith(self._mark) and not mark.strip(self._mark[0])

    def content(self, line: str) -> str:
        """The line without the indentation or the quotation marks that the fence has."""
        return line[: self._margin].lstrip(self._filler) + line[self._margin :]


def visible_text(text: str) -> str:
    """Remove colours, invisible characters, and HTML comments that are outside code."""
    text = _COLOUR.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    lines = map(_plain, INVISIBLE.sub("", text).split("\n"))
    kept = []
    fence: Fence | None = None
    hidden = False
    for line in lines:
        if fence:
            fence = None if fence.is_closed_by(line) else fence
        elif hidden or not (fence := Fence.opened_by(line)):
            line, hidden = _without_comments(line, hidden)
            if (hidden and not line) or _LINK_DEFINITION.match(line):
                continue
        kept.append(line)
    return "\n".join(kept)


def straighten(text: str) -> str:
    """Undo what a word processor does to quotation marks and spaces."""
    return text.translate(_STRAIGHT)


def _plain(line: str) -> str:
    """A no-break space that stands only inside a string may be the very input, so it stays."""
    if _BARE_RESET.search(line):
        line = _BARE_COLOUR.sub("", line)
    spaced = line.translate(_SPACES)
    return line if spaced == line or _STRING.sub("", line) == _STRING.sub("", spaced) else spaced


def _without_comments(line: str, hidden: bool) -> tuple[str, bool]:
    """What shows of a line, and whether a comment is still open at its end."""
    parts: list[str] = []
    position = 0
    while True:
        if hidden:
            end = line.find("-->", position)
            if end < 0:
                return "".join(parts), True
            position = end + len("-->")
        found = _SPAN_OR_COMMENT.search(line, position)
        if not found:
            return "".join(parts) + line[position:], False
        hidden = found[0] == "<!--"
        parts.append(line[position : found.start() if hidden else found.end()])
        position = found.end()
