"""Tells a bug report from a feature request or a question."""

import re

from bot.triage.reading import Reading
from bot.triage.snapshot import IssueSnapshot
from report_formats.model import IssueType


def _any(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE)


_NAMES: dict[IssueType, re.Pattern[str]] = {
    "bug": _any(r"(?<!not a )(?<!not-a-)\b(?:bug|defect|regression|crash)\b"),
    "feature": _any(r"\b(?:feature|feat|enhancement|proposal|rfc|idea|suggestion|wishlist|fr)\b"),
    "question": _any(r"\b(?:question|support|usage|how-?to|q&a)\b"),
}
_TITLE_TAG = _any(r"^\W{0,3}(?:\[([^\]]{1,30})\]|([\w ]{1,20}):)")
_FEATURE_FORM = _any(
    r"^[#* ]{0,8}(?:is your feature request|describe the (?:solution|feature)|feature request"
    r"|desired solution|feature description|what's the problem this feature|proposed feature)"
)
_BUG_FORM = _any(
    r"^[#* ]{0,8}(?:describe the (?:bug|issue)|bug (?:description|report|summary)|what happened"
    r"|(?:steps |how )?to reproduce|(?:actual|current|observed) behaviou?r)"
)
_FEATURE_TITLE = _any(
    r"^(?:please )?(?:add|allow|support|implement|provide|expose|introduce|improve|enable|offer"
    r"|generate|make|option to|ability to|new option)\b"
    r"|\bcould (?:give|be|have|use)\b|feature request"
)
_WISH = _any(
    r"(?:would|might|will|could|'d) be (?:\w{1,12} )?(?:nice|great|good|useful|helpful|handy)"
    r"|\b(?:I|we)(?: would|'d) (?:like|love) to (?:be able|have|see|propose|request)"
    r"|\b(?:I|we) (?:propose|suggest) |not a bug|please add|new feature"
)
_BUG_TITLE = _any(
    r"\b(?:bug|crash|fail|error|exception|wrong|incorrect|broken|break|regression|raise|throw"
    r"|hang|unexpected|does(?: not|n't)|not work|invalid|ignored)"
)
_QUESTION_TITLE = _any(
    r"^(?:how (?:do|to|can|should|would)|is (?:it possible|there an?y? )|what(?:'s| is) the "
    r"(?:best|right|recommended|difference)|can (?:I|we)|where (?:is|can|do))\b"
)


def classify(issue: IssueSnapshot, reading: Reading) -> IssueType:
    """What maintainers said comes first, then the template, then the wording. In doubt, a bug."""
    tag = _TITLE_TAG.match(reading.title)
    for names in ([issue.type_name or ""], issue.labels, [tag[0] if tag else ""]):
        for kind, pattern in _NAMES.items():
            if any(pattern.search(name) for name in names):
                return kind
    is_bug_form = _BUG_FORM.search(reading.prose)
    if _FEATURE_FORM.search(reading.prose) and not is_bug_form:
        return "feature"
    # A stack that never leaves the reporter's own prompt shows what the project does not offer.
    stacks = ([frame.path for frame in error.frames] or [""] for error in reading.errors)
    crashes = any(not path.startswith("<") for stack in stacks for path in stack)
    if is_bug_form or crashes or _BUG_TITLE.search(reading.title):
        return "bug"
    if _QUESTION_TITLE.search(reading.title):
        return "question"
    if _FEATURE_TITLE.search(reading.title) or _WISH.search(reading.prose):
        return "feature"
    return "bug"
