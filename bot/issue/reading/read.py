"""Puts the readers together, within limits of size."""

import re

from bot.issue.reading import cues
from bot.issue.reading.blocks import read_blocks
from bot.issue.reading.errors import read_errors
from bot.issue.reading.model import Block, Reading, Role
from bot.issue.reading.named_tests import read_named_tests
from bot.issue.reading.pictures import count_pictures
from bot.issue.reading.remarks import inline_blocks
from bot.issue.reading.text import INVISIBLE, visible_text
from bot.issue.snapshot import IssueSnapshot

MAX_TITLE = 1000
MAX_TEXT = 262_144  # Characters in the body, and in any one comment.
MAX_COMMENTS = 500
MAX_TOTAL = 4 * MAX_TEXT
MAX_BLOCKS = 500
MAX_ERRORS = 20
_QUOTED = re.compile(r"'[^'\n]{1,500}+'|\"[^\"\n]{1,500}+\"")


def read(issue: IssueSnapshot) -> Reading:
    """Read the author's and the maintainers' words. Anyone else's are left out."""
    raw, cut = _texts(issue)
    title = " ".join(visible_text(issue.title[:MAX_TITLE]).split())
    texts = [visible_text(text) for text in raw]
    blocks: list[Block] = []
    paragraphs, complaints = [title], [title]
    for text in texts:
        found, lines = read_blocks(text)
        blocks += found
        paragraphs.append("\n".join(line for line, _ in lines))
        complaints += (line for line, section in lines if section is not Role.EXPECTED)
    blocks += inline_blocks(title, Role.NEUTRAL)
    if len(blocks) > MAX_BLOCKS:
        cut.append(f"Only the first {MAX_BLOCKS} pieces of quoted code were read.")
        del blocks[MAX_BLOCKS:]
    prose, whole = "\n".join(paragraphs), "\n".join([title, *texts])
    aside = (Role.EXPECTED, Role.ENVIRONMENT)
    quoted = (b.text for b in blocks if b.form in ("fenced", "bare") and b.role not in aside)
    errors = read_errors(quoted, cues.WISHED_ERROR.sub("", "\n".join(complaints)))
    if len(errors) > MAX_ERRORS:
        cut.append(f"Only {MAX_ERRORS} of the quoted errors were read.")
    return Reading(
        title=title,
        text=whole,
        prose=prose,
        blocks=tuple(blocks),
        errors=errors[:MAX_ERRORS],
        tests=read_named_tests(whole),
        says_crash=bool(errors) or cues.tells_of_crash(prose),
        says_hang=bool(cues.HANG.search(prose)),
        says_wrong=bool(cues.WRONG.search(prose)),
        says_intermittent=bool(cues.INTERMITTENT.search(prose)),
        lost_characters=any(INVISIBLE.search(s) for text in raw for s in _QUOTED.findall(text)),
        pictures=count_pictures(prose),
        cut=tuple(cut),
    )


def _texts(issue: IssueSnapshot) -> tuple[list[str], list[str]]:
    """The body and the comments to read, and a sentence for each thing that was cut."""
    comments = [comment.body for comment in issue.comments if comment.role != "other"]
    cut = []
    if len(issue.title) > MAX_TITLE:
        cut.append(f"Only the first {MAX_TITLE:,} characters of the title were read.")
    if len(issue.body) > MAX_TEXT:
        cut.append(f"Only the first {MAX_TEXT:,} characters of the body were read.")
    texts = [issue.body[:MAX_TEXT]]
    room = MAX_TOTAL - len(texts[0])
    for comment in comments[:MAX_COMMENTS]:
        room -= min(len(comment), MAX_TEXT)
        if room < 0:
            break
        texts.append(comment[:MAX_TEXT])
    kept = len(texts) - 1
    if any(len(comment) > MAX_TEXT for comment in comments[:kept]):
        cut.append(f"Only the first {MAX_TEXT:,} characters of a long comment were read.")
    if kept < len(comments):
        cut.append(
            f"Only the first {kept} of {len(comments)} comments by the author and maintainers "
            "were read."
        )
    return texts, cut
