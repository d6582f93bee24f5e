"""What a maintainer has said, in a comment, of whether the report is of a bug."""

import re

from bot.issue.reading import visible_text
from bot.issue.snapshot import IssueSnapshot
from bot.verify.evidence import Standing
from report_formats.model import Ground, Statement

_NOT_THEIR_WORDS = re.compile(r"```.*?```|^\s*>[^\n]*", re.DOTALL | re.MULTILINE)
_SENTENCE = re.compile(r"[^.!?\n]{1,300}[.!?]?")
_HEDGE = re.compile(
    r"\?|\b(?:if|whether|unless|might|may|maybe|could|not sure|unsure|perhaps|doubt|but)\b"
    r"|n't (?:think|know|believe|say)|\byou (?:say|said|think|call)",
    re.IGNORECASE,
)
_IT_IS = r"\b(?:this|that|it)(?: is|'s|’s| was| looks like| seems(?: like| to be)?)"
_SURELY = r"(?: (?:indeed|definitely|clearly|certainly|really|actually))?"
_IS_MEANT = re.compile(
    r"\b(?:not|isn't) (?:really )?a bug(?! in your)|(?<!not )\b(?:by design|on purpose)"
    r"|\bwork(?:s|ing) as (?:intended|designed|documented)"
    rf"|{_IT_IS}{_SURELY}(?: the)? (?:intended|intentional|deliberate|expected|documented)\b"
    r"(?! to\b| that\b)",
    re.IGNORECASE,
)
_IS_FAULT = re.compile(
    rf"(?:{_IT_IS}|^\W*(?:looks like|definitely|yes,?)){_SURELY} an? (?:real |genuine )?"
    r"(?:bug|regression)\b(?! (?:in|with|of|on) (?!(?:our|this|my)\b))"
    rf"|\bbug (?:is )?confirmed|\bconfirmed as a bug|{_IT_IS} not (?:intended|intentional)",
    re.IGNORECASE,
)


def maintainers_word(issue: IssueSnapshot) -> Standing | None:
    """The last thing that a maintainer said outright."""
    said = (visible_text(one.body) for one in issue.maintainers_comments)
    sentences = _SENTENCE.findall("\n".join(_NOT_THEIR_WORDS.sub("", text) for text in said))
    for sentence in (one.strip() for one in reversed(sentences) if not _HEDGE.search(one)):
        text = f"A maintainer wrote: “{sentence}”"
        if _IS_MEANT.search(sentence):
            return Standing(objection=Statement(text=text))
        if _IS_FAULT.search(sentence):
            return Standing(Ground(kind="maintainer", text=text))
    return None
