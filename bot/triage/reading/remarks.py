"""Reads what a comment or a sentence claims about the code beside it."""

import re
from collections.abc import Iterator

from bot.triage.reading.cues import role_of
from bot.triage.reading.model import Block, Remark, Role

_MAX_REMARK = 2000
_LINK = r"(?: (?:output|result|value))?(?: (?:is|was|be|to be|return|give|print|equal))?"
_LABEL = re.compile(
    r"(?<![\w'\"])(?:"
    rf"(?P<expected>(?:expected|expecting|expect|wanted|want|should|correct|instead of){_LINK})"
    r"|(?P<actual>(?:actually |currently )?(?:got|gets?|gives|returns|prints|outputs)"
    rf"|(?:actual|observed|result|output){_LINK})"
    r")(?![\w'\"])[ :=]*+|(?P<arrow>^(?:=>|->|→|==>) *+)",
    re.IGNORECASE,
)
_JOINER = re.compile(r"(?:[ ,;]|\b(?:but|and|instead|however)\b){1,12}$")
_ASIDE = re.compile(r" {1,3}\((?:wrong|incorrect|bug|ok|correct)\W{0,3}$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z`])|\n")
_SPAN = re.compile(r"```([^`\n]{1,2000}+)```|``([^`\n]{1,2000}+)``|`([^`\n]{1,2000}+)`")
_CALL = re.compile(r"[\w$\])]\(")
_WANTS = re.compile(
    r"(?:instead of|rather than|, not|should|expect\w{0,3}|supposed to|ought to)"
    r"(?: (?!not\b|never\b)\w{1,10}){0,4}[ :]*+$",
    re.IGNORECASE,
)
_GIVES = re.compile(
    r"(?:giv(?:es|ing)|return(?:s|ing|ed)|prints|outputs|produces|yields|results in|evaluates to"
    r"|comes back as|becomes|got|get|=>|->|→)(?: (?:me|back|only|just))?[ :]*+$",
    re.IGNORECASE,
)


def read_remark(comment: str) -> Remark:
    """Read a code comment, without its `#` or `//`: "expected 3, got 2", "=> 2", "works"."""
    text = comment.strip()[:_MAX_REMARK]
    labels = list(_LABEL.finditer(text))
    values: dict[str, str] = {}
    for label, end in zip(labels, [*(m.start() for m in labels[1:]), len(text)], strict=False):
        value = _ASIDE.sub("", _JOINER.sub("", text[label.end() : end])).strip("` ")
        if value and not value.startswith(("not ", "n't ")):
            values.setdefault("expected" if label["expected"] else "actual", value)
    role = role_of(text)
    if role is Role.EXPECTED and "expected" in values:
        role = Role.FAILING
    return Remark(role, values.get("actual"), values.get("expected"))


def inline_blocks(prose: str) -> Iterator[Block]:
    """Each code span, with what the rest of its sentence says that it gives and should give."""
    for sentence in _SENTENCE_END.split(prose):
        for start in range(0, len(sentence), _MAX_REMARK):
            yield from _read_sentence(sentence[start : start + _MAX_REMARK])


def _read_sentence(sentence: str) -> Iterator[Block]:
    subjects: list[tuple[re.Match[str], dict[str, str]]] = []
    position = 0
    for span in _SPAN.finditer(sentence):
        before, position = sentence[max(position, span.start() - 80) : span.start()], span.end()
        key = "expected" if _WANTS.search(before) else "actual" if _GIVES.search(before) else None
        calls = [values for subject, values in subjects[-3:] if _CALL.search(subject[0])]
        if key and calls and key not in calls[-1]:
            calls[-1][key] = _code(span)
        else:
            subjects.append((span, {}))
    is_patch = bool(subjects) and role_of(sentence) is Role.PATCH
    starts = [span.start() for span, _ in subjects]
    previous = 0
    for (span, values), end in zip(subjects, [*starts[1:], len(sentence)], strict=False):
        # "But" at the end of this clause belongs to the next one.
        role = role_of(_JOINER.sub("", sentence[span.end() : end]))
        if role is Role.NEUTRAL and not previous:
            role = role_of(sentence[: span.start()])
        if "expected" in values and role is not Role.WORKING:
            role = Role.FAILING
        role, previous = Role.PATCH if is_patch else role, span.end()
        remark = Remark(role, values.get("actual"), values.get("expected"))
        yield Block(_code(span), "inline", role, lead=sentence, remark=remark)


def _code(span: re.Match[str]) -> str:
    return (span[1] or span[2] or span[3]).strip()
