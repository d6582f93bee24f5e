"""What the project's own words and tests say that a call should give."""

import re
from collections.abc import Iterator

from bot.verify.candidate import Check
from bot.verify.evidence import Standing
from bot.verify.grounds import inputs
from bot.verify.grounds.definitions import Definition, Passage
from bot.verify.grounds.examples import stated_results
from bot.verify.grounds.types import declared_sorts
from bot.workspace.tree import Tree
from report_formats.model import Ground, Statement

_SAME_AS = re.compile(
    r"\b(?:equivalent to|same (?:\w+ )?as|identical to|equal to|inverse of|drop-in \w+ for"
    r"|(?:behaves?|works?) (?:just |exactly )?like|agrees with|matches)\b(.*)",
    re.IGNORECASE,
)
_PROMISES = r"\b(?:[Rr]eturns?|[Gg]ives?|[Yy]ields?|or|is)(?: \w+)? [`*]*"
_NOTHING = ("None", "null", "undefined")
# A function that returns one of these has the other for its other case.
_TOO_COMMON = re.compile(r"[Tt]rue|[Ff]alse")
_EMPTY = r"\[\]|\(\)|\{\}|''|\"\""


def weigh_value(
    tree: Tree, function: Definition | None, check: Check, *, in_local_time: bool
) -> Standing:
    """`in_local_time`: the test sets a time zone, and the code that it ran goes by that zone."""
    for statement, value in stated_results(tree, check):
        if value == check.actual:
            return Standing(objection=statement)
        return Standing(Ground(kind="documentation", **dict(statement)))
    promise = next(_promises(function, check, in_local_time), None) if function else None
    return Standing(Ground(kind="documentation", **dict(promise)) if promise else None)


def _promises(function: Definition, check: Check, in_local_time: bool) -> Iterator[Statement]:
    allowed = declared_sorts(function.result_type)
    if check.actual in _NOTHING and allowed and "nothing" not in allowed:
        text = f"`{function.name}` is declared to return `{function.result_type}`."
        yield Statement(text=text, location=function.place(function.header))
    for passage in function.documentation:
        if _names_reference(passage, check) or _names_result(passage, check):
            yield inputs.quote(function, passage)
    said = " ".join(passage.text for passage in function.documentation)
    if in_local_time and not re.search(r"(?i)\blocal|\bzone|\btz", said):
        for passage in function.documentation[:1]:
            if re.search(r"\bUTC\b", passage.text):
                yield inputs.quote(function, passage, "But it goes by the machine's time zone.")


def _names_reference(passage: Passage, check: Check) -> bool:
    """The documentation defines the result by the very function that the test compares it with."""
    claim = _SAME_AS.search(passage.text)
    if not claim or re.search(r"\b(?:except|but|unlike|roughly|not)\b", passage.text):
        return False
    named = set(re.findall(r"(\w+)(?=\(|`)", claim[1]))
    return bool(named & set(re.findall(r"(\w+)\(", check.reference or "")) - {"list", "len"})


def _names_result(passage: Passage, check: Check) -> bool:
    """The documentation promises the wanted value for empty input, and the input is empty."""
    expected = check.expected or ""
    if not (expected and check.calls) or _TOO_COMMON.fullmatch(expected):
        return False
    text, wanted = (one.replace('"', "'") for one in (passage.text, expected))
    is_promised = re.search(rf"{_PROMISES}{re.escape(wanted)}(?!\w|\.\d)", text)
    is_for_empty = re.search(r"\b(?:empty|none|no \w+|nothing|blank)\b", text)
    is_empty = any(re.fullmatch(_EMPTY, one.source) for one in check.calls[-1].arguments)
    return bool(is_promised and is_for_empty and is_empty)
