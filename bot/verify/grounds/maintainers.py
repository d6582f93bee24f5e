"""What a maintainer has said of whether the report is of a bug."""

import re
from collections.abc import Sequence

from bot.issue.reading import Block, Role, read, visible_text
from bot.issue.snapshot import IssueSnapshot
from bot.verify.evidence import Standing
from handlers.commands import find_command
from handlers.requests import Action
from report_formats.model import Ground, Statement

_NOT_THEIR_WORDS = re.compile(r"```.*?```|^\s*>[^\n]*", re.DOTALL | re.MULTILINE)
_QUOTED_LINE = re.compile(r"^ {0,3}>(?!>>)[^\n]*", re.MULTILINE)
_MOST_VALUES = 3
_SENTENCE = re.compile(r"[^.!?\n]{1,300}[.!?]?")
_HEDGE = re.compile(
    r"\?|\b(?:if|whether|unless|might|may|maybe|could|not sure|unsure|perhaps|doubt|but)\b"
    r"|n't (?:think|know|believe|say)|\byou (?:say|said|think|call)",
    re.IGNORECASE,
)
_IT_IS = r"\b(?:this|that|it)(?: is|'s|’s| was| looks like| seems(?: like| to be)?)"
_SURELY = r"(?: (?:indeed|definitely|clearly|certainly|really|actually))?"
_IS_MEANT = re.compile(
    r"\b(?:not|isn't) (?:really )?a bug(?! in your| report)|\b(?:by design|on purpose)"
    r"|\bwork(?:s|ing) as (?:intended|designed|documented)"
    rf"|{_IT_IS}{_SURELY}(?: the)? (?:intended|intentional|deliberate|expected|documented)\b"
    r"(?! to\b| that\b| (?:incorrect|wrong|bad|poor)ly)",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(r"[,;:(—–]| - |\b(?:and|so|because|since|as)\b", re.IGNORECASE)
_DENIAL = re.compile(r"\b(?:not|no longer|never|stopped)\b|n['’]t\b", re.IGNORECASE)
# "It works as intended now" tells of a fix, and so of a fault.
_MENDED = re.compile(
    r"(?<!won't )(?<!won’t )(?<!to )(?<!not )\bfix(?:ed)?\b|(?<!for )\bnow\b", re.IGNORECASE
)
_IS_FAULT = re.compile(
    rf"(?:{_IT_IS}|^\W*(?:looks like|definitely|yes,?)){_SURELY} an? (?:real |genuine )?"
    r"(?:bug|regression)\b(?! (?:in|with|of|on) (?!(?:our|this|my)\b))"
    rf"|\bbug (?:is )?confirmed|\bconfirmed as a bug|{_IT_IS} not (?:intended|intentional)",
    re.IGNORECASE,
)


def maintainers_word(issue: IssueSnapshot) -> Standing | None:
    """Their last command, or else the last thing that they said outright, or what they expect."""
    said = [comment.body for comment in reversed(issue.maintainers_comments)]
    return (
        _commanded(said) or next(filter(None, map(said_outright, said)), None) or _expected(issue)
    )


def said_outright(comment: str) -> Standing | None:
    sentences = _SENTENCE.findall(_NOT_THEIR_WORDS.sub("", visible_text(comment)))
    for sentence in (one.strip() for one in reversed(sentences) if not _HEDGE.search(one)):
        text = f"A maintainer wrote: “{sentence}”"
        if _asserts(_IS_MEANT, sentence) and not _MENDED.search(sentence):
            return Standing(objection=Statement(text=text))
        if _asserts(_IS_FAULT, sentence):
            return Standing(Ground(kind="maintainer", text=text))
    return None


def _asserts(words: re.Pattern[str], sentence: str) -> bool:
    """Whether it has those words, with no denial before them in their clause."""
    leads = (_CLAUSE_BREAK.split(sentence[: it.start()])[-1] for it in words.finditer(sentence))
    return any(not _DENIAL.search(lead) for lead in leads)


def is_maintainers_example(issue: IssueSnapshot) -> bool:
    """Whether all the code that a test could be made from is a maintainer's."""
    theirs, others = _blocks(issue)
    return bool(_examples(theirs)) and not _examples(others)


def _commanded(latest_first: list[str]) -> Standing | None:
    commands = filter(None, map(find_command, latest_first))
    match next((found.action for found in commands if found.action.is_ruling), None):
        case Action.BUG:
            return Standing(
                Ground(kind="maintainer", text="A maintainer decided that it is a bug.")
            )
        case Action.INTENDED:
            return Standing(objection=Statement(text="A maintainer decided that it is intended."))
    return None


def _expected(issue: IssueSnapshot) -> Standing | None:
    """Only where no test could check anything but what a maintainer expects."""
    theirs, others = _blocks(issue)
    wanted = _expectations(theirs)
    got = {block.remark.actual for block in (*theirs, *others)}
    got |= {it.text for it in (*theirs, *others) if it.form == "value" and it.role is Role.FAILING}
    if not wanted or wanted & got or _expectations(others) - wanted:
        return None
    if not _examples((*theirs, *others)):
        return None
    # They may expect something of another call than the one that was reported.
    calls = [block.text.strip() for block in theirs if block.remark.expected]
    if not all(any(call in example for call in calls) for example in _examples(others)):
        return None
    values = " and ".join(f"`{value}`" for value in sorted(wanted)[:_MOST_VALUES])
    whose = "gave this example, and expects" if not _examples(others) else "expects"
    return Standing(Ground(kind="maintainer", text=f"A maintainer {whose} {values}."))


def _blocks(issue: IssueSnapshot) -> tuple[tuple[Block, ...], tuple[Block, ...]]:
    """What maintainers quoted in their own words, and what the reporter did."""
    if issue.author_is_maintainer:
        return read(issue).blocks, ()
    if not (comments := issue.maintainers_comments):
        return (), ()
    own = "\n\n".join(_QUOTED_LINE.sub("", comment.body) for comment in comments)
    authors = tuple(comment for comment in issue.comments if comment.role == "author")
    reporters = issue.model_copy(update={"comments": authors})
    return read(IssueSnapshot(title="", body=own)).blocks, read(reporters).blocks


def _examples(blocks: Sequence[Block]) -> list[str]:
    is_code = (Role.NEUTRAL, Role.FAILING, Role.UNCLEAR)
    return [
        it.text for it in blocks if it.form != "value" and it.role in is_code and "(" in it.text
    ]


def _expectations(blocks: Sequence[Block]) -> set[str]:
    """Those that are stated with no doubt. Here a "but" only sets the actual against them."""
    sure = [block for block in blocks if not _HEDGE.search(block.lead.replace("but", ""))]
    values = {it.text for it in sure if it.form == "value" and it.role is Role.EXPECTED}
    return values | {it.remark.expected for it in sure if it.remark.expected}
