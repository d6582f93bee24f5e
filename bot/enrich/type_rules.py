"""Tells a bug report from a feature request or a question."""

import re
from collections.abc import Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from bot.enrich.label_names import chosen_type
from bot.issue.reading import Reading, Role
from bot.issue.snapshot import IssueSnapshot
from report_formats.model import IssueType


def _any(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE)


def _whole(names: str) -> re.Pattern[str]:
    """`windows-support` and `feature: parser` name a topic, and must turn no bug away."""
    lead = r"(?::\w+:)?\W*(?:(?:type|kind|category|issue|t|c)\W+)?"
    return _any(rf"^{lead}(?:new\W)?(?:{names})(?:\W?(?:request|proposal))?\W*(?::\w+:)?$")


_NAMES: dict[IssueType, re.Pattern[str]] = {
    "bug": _any(r"(?<!not a )(?<!not-a-)\b(?:bug|defect|regression|crash)\b"),
    "feature": _whole(
        "feature|feat|enhancement|improvement|proposal|rfc|idea|suggestion|wishlist|fr"
    ),
    "question": _whole("question|support|usage|usage question|how-?to|q&a"),
}
_TITLE_TAG = _any(r"\A\W{0,3}(?:\[[^\]]{1,30}\]|[\w ]{1,20}:)")
_FEATURE_FORM = _any(
    r"^[#* ]{0,8}(?:is your feature request|describe the (?:solution|feature)|feature request"
    r"|desired solution|feature description|what's the problem this feature|proposed feature)"
)
_BUG_FORM = _any(
    r"^[#* ]{0,8}(?:describe the (?:bug|issue)|bug (?:description|report|summary)|what happened"
    r"|(?:steps |how )?to reproduce|(?:actual|current|observed) behaviou?r)"
)
_FEATURE_TITLE = _any(
    r"^(?:please )?(?:allow|support|implement|provide|expose|introduce|improve|enable|offer"
    r"|generate|make|option to|ability to|new option"
    # "Add" alone also begins the title of many a fix, such as a missing check.
    r"|add .{0,80}\b(?:support|option|flag|setting|parameter|argument)s?)\b"
    r"|\bcould (?:give|be|have|use)\b|feature request"
)
_WISH = _any(
    r"(?:would|might|could|'d) be (?:\w{1,12} )?(?:nice|great|good|useful|helpful|handy)"
    r",? (?:to|if|for)\b"
    r"|\b(?:I|we)(?: would|'d) (?:like|love) to (?:be able|have|see|propose|request)"
    r"|\b(?:I|we) (?:propose|suggest) |please add"
)
_TROUBLE = _any(
    r"\b(?:bug|crash|fail|error(?! message)|exception|wrong|incorrect|broken|break|regression"
    r"|raise|throw|hang|unexpected|does(?: not|n't)|not work|invalid|ignored)"
)
# "Is it possible to" and "Can I" begin as many requests as questions.
_QUESTION_TITLE = _any(
    r"^(?:how (?:do|to|can|should|would)|what(?:'s| is) the (?:best|right|recommended|difference)"
    r"|where (?:is|can|do))\b"
)
_CALL = re.compile(r"\w\(")
_WRONG_IN_COMMENT = _any(r"(?:#|//).{0,200}?\b(?:expect|should|wrong|incorrect|instead|actual|got)")

IN_DOUBT = "Its type is not clear, so it was investigated as a bug."
A_TYPE: dict[IssueType, str] = {"bug": "a bug", "feature": "a request", "question": "a question"}


class Basis(IntEnum):
    """What a type rests on, strongest first."""

    PERSON = auto()
    TEMPLATE = auto()
    ERROR = auto()
    HISTORY = auto()
    WORDING = auto()
    DOUBT = auto()


class Typing(NamedTuple):
    issue_type: IssueType
    basis: Basis
    reason: str
    # Many a question tells of an error on the form for bugs, so those signs set no type alone.
    is_sure: bool = True


UNSURE = Typing("bug", Basis.DOUBT, IN_DOUBT, is_sure=False)


def classify(issue: IssueSnapshot, reading: Reading) -> IssueType:
    return by_rules(issue, reading).issue_type


def type_named(names: Sequence[str]) -> tuple[IssueType, str] | None:
    """The type that one of these labels, tags or GitHub types names, and which one does."""
    named = ((kind, name) for kind, form in _NAMES.items() for name in names if form.search(name))
    return next(named, None)


def quotes_error(reading: Reading) -> bool:
    # A stack that never leaves the reporter's own prompt shows what the project does not offer.
    stacks = ([frame.path for frame in error.frames] or [""] for error in reading.errors)
    return any(not path.startswith("<") for stack in stacks for path in stack)


def shows_failure(reading: Reading) -> bool:
    """Whether it quotes an error, or code with a result that it calls wrong."""
    apart = [block for block in reading.blocks if block.form != "inline"]
    is_wrong = any(block.remark.actual or block.remark.expected for block in reading.blocks) or any(
        block.role in (Role.FAILING, Role.EXPECTED) or _WRONG_IN_COMMENT.search(block.text)
        for block in apart
    )
    return quotes_error(reading) or (_quotes_code(reading) and is_wrong)


def may_show_failure(reading: Reading) -> bool:
    """Whether it quotes code or output, and has any word of something going wrong."""
    quotes = any(block.role is not Role.ENVIRONMENT for block in reading.blocks)
    says = reading.says_crash or reading.says_wrong or reading.says_hang
    return quotes and bool(says or _TROUBLE.search(reading.text))


def _quotes_code(reading: Reading) -> bool:
    return any(block.prompt or _CALL.search(block.text) for block in reading.blocks)


def wishes(reading: Reading) -> bool:
    return bool(_WISH.search(reading.prose))


def by_people(
    type_name: str | None, labels: Sequence[str], names: Mapping[str, str]
) -> Typing | None:
    """`names` holds the labels that verdict.yml gives for the types."""
    if named := type_named([type_name or ""]):
        return Typing(named[0], Basis.PERSON, f"Its issue type is `{named[1]}`.")
    if named := chosen_type(labels, names) or type_named(labels):
        return Typing(named[0], Basis.PERSON, f"It is labelled `{named[1]}`.")
    return None


def by_rules(issue: IssueSnapshot, reading: Reading, names: Mapping[str, str] = {}) -> Typing:
    """What maintainers said comes first, then the template, then the wording. In doubt, a bug."""
    if typing := by_people(issue.type_name, issue.labels, names):
        return typing
    named = type_named(_TITLE_TAG.findall(reading.title))
    if named and (named[0] == "bug" or not quotes_error(reading)):
        kind, tag = named
        is_sure = kind != "bug" or tag.endswith("]")  # "Bug:" heads many a question.
        return Typing(kind, Basis.TEMPLATE, f"Its title marks it as {A_TYPE[kind]}.", is_sure)
    if _BUG_FORM.search(reading.prose):
        return Typing("bug", Basis.TEMPLATE, "It follows a template for bug reports.", False)
    if _FEATURE_FORM.search(reading.prose):
        return Typing("feature", Basis.TEMPLATE, "It follows a template for feature requests.")
    if shows_failure(reading):
        return Typing("bug", Basis.ERROR, "It quotes an error or a wrong result.", False)
    return _by_wording(reading)


def _by_wording(reading: Reading) -> Typing:
    """Signs that disagree leave it unsure."""
    title = reading.title
    if _TROUBLE.search(title):
        return Typing("bug", Basis.WORDING, "Its title says that something goes wrong.", False)
    doubtful = _quotes_code(reading) and (reading.says_crash or reading.says_wrong)
    if _QUESTION_TITLE.search(title):
        reason = "Its title asks a question, and it quotes no error."
        return UNSURE if doubtful or wishes(reading) else Typing("question", Basis.WORDING, reason)
    if "?" not in title and (_FEATURE_TITLE.search(title) or (wishes(reading) and not doubtful)):
        return Typing("feature", Basis.WORDING, "It asks for something new, and quotes no error.")
    return UNSURE
