"""Reads what a comment or a sentence claims about the code beside it."""

import re
from collections.abc import Iterator

from bot.issue.reading.cues import role_of, wanted_error
from bot.issue.reading.model import Block, Remark, Role
from bot.issue.reading.releases import is_older

_MAX_REMARK = 2000
_LINK = r"(?: (?:output|result|value|behaviou?r))?(?: (?:is|was|be|to be|return|give|print|equal))?"
_LABEL = re.compile(
    r"(?<![\w'\"])(?:"
    rf"(?P<expected>(?:expected|expecting|expect|wanted|want|should|correct|instead of){_LINK})"
    r"|(?P<actual>(?:actually |currently )?(?:got|gets?|gives|returns|prints|outputs)"
    r"|but (?:it )?(?:is|was)"
    rf"|(?:actual|observed|result|output){_LINK})"
    r")(?![\w'\"])[ :=]*+|(?P<arrow>^(?:=>|->|→|==>) *+)",
    re.IGNORECASE,
)
_JOINER = re.compile(r"(?:[ ,;]| (?:#|//|<-+|←|!+)|\b(?:but|and|instead|however)\b){1,12}$")
_ASIDE = re.compile(
    r"(?:[ ,(<←-]{1,8}(?:wrong|incorrect|bug|ok|correct|as expected)\W{0,3}| {0,3}[❌✗✘✅✓✔])$",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z`])|\n")
_SPAN = re.compile(r"```([^`\n]{1,2000}+)```|``([^`\n]{1,2000}+)``|`([^`\n]{1,2000}+)`")
_CALL = re.compile(r"[\w$\])]\(")
_PLAIN_VALUE = re.compile(
    r"-?\d[\w.:+-]{0,40}|[Tt]rue|[Ff]alse|None|null|undefined|NaN|b?[\[{'\"].{0,500}[\]}'\"]"
)
_VERSION = re.compile(r"v?\d+\.\d+\.\d+\S*")
_LABELLED_LINE = re.compile(
    r"(?:[-*] )?(?:expected|actual|observed|got|output|result)(?: \w{1,9})? ?:", re.IGNORECASE
)
# "Should return `None`" states a result. "Should accept `None`" does not.
_WANTS = re.compile(
    r"(?:should|(?<!as )(?<!un)expect\w{0,3}|supposed|ought|correct(?= \w{1,9} (?:is|would)))"
    r"(?: (?:to|be|is|was|would|have|been|it|this|that|the|just|instead|really|in|of|get|see|equal"
    r"|same|as|match"
    r"|(?:return|give|print|output|yield|produce|evaluate|result|value|answer|behaviou?r)s?)){0,5}"
    r"[ :*]*+$",
    re.IGNORECASE,
)
_EMPTY_IN_WORDS = re.compile(
    r"(?i)\ban empty (string|list|array|dict|object)(?:ionary)?(?=[.,;]|$)"
)
_EMPTY = {"string": '""', "list": "[]", "array": "[]", "dict": "{}", "object": "{}"}
_TO_BE = re.compile(r" (?:to|would) (?:be|equal|return|give|print|output) ")
_CLAUSE_END = re.compile(r"[.;] |,? (?:but|whereas|while|and) ")
_MAX_CLAUSE = 200
_CONTRAST = re.compile(r"(?:instead of|rather than|, not|and not)(?: the expected)? $")
_UNMARKED_CALL = re.compile(
    r"(?<![\w./-])(?:\.?[A-Za-z_][\w.]{0,80}+\((?>(?:[^()]|\([^()]{0,100}+\)){0,200})\)){1,5}"
)
_UNMARKED_VALUE = re.compile(
    r"(?<=\w )(?:-?\d{1,20}+(?:\.\d{1,20}+)?|True|False|None|true|false|null|'[^']{0,200}+'"
    r"|\"[^\"]{0,200}+\"|\[[^\]]{0,200}+\])(?=$|[.,;](?: |$)| (?:but|and|instead|rather)\b)"
)
_GIVES = re.compile(
    r"(?:giv(?:es|ing)|return(?:s|ing|ed)|prints|logs|outputs|produces|yields"
    r"|gave|printed|used to (?:give|return|print)|results in|evaluates to"
    r"|comes back as|becomes|got|get|=>|->|→"
    r"|actual(?: (?:result|output|value)|(?=:)))"
    r"(?: (?:me|back|only|just|is))?"
    r"[ :*]*+$",
    re.IGNORECASE,
)


def read_remark(comment: str) -> Remark:
    """Read a code comment, without its `#` or `//`: "expected 3, got 2", "=> 2", "works"."""
    text = comment.strip()[:_MAX_REMARK]
    labels = list(_LABEL.finditer(text))
    values: dict[str, str] = {}
    for end in (*(label.start() for label in labels), len(text)):
        unlabelled = _ASIDE.sub("", _without_joiner(text[:end].rstrip(" (<←-")))
        if _PLAIN_VALUE.fullmatch(unlabelled):
            values["actual"] = unlabelled
            labels = [label for label in labels if label.start() >= end]
        if values or not unlabelled:
            break
    for label, end in zip(labels, [*(m.start() for m in labels[1:]), len(text)], strict=False):
        value = _ASIDE.sub("", _without_joiner(text[label.end() : end])).strip("` ")
        if value.count("(") != value.count(")"):  # As in "gives 2 (expected 3)".
            value = value.removesuffix(")").removesuffix(" (")
        if value and not value.startswith(("not ", "n't ")):
            values.setdefault("expected" if label["expected"] else "actual", value)
    role = role_of(text)
    if (role is Role.EXPECTED and "expected" in values) or wanted_error(text) is not None:
        role = Role.FAILING
    return Remark(role, values.get("actual"), values.get("expected"))


def inline_blocks(line: str, section: Role, lead: str = "") -> Iterator[Block]:
    """The code spans and stated values in a line of prose, under a heading of role `section`.

    `lead` is the line before, whose sentence may end in a value that stands on this one.
    """
    line = line.replace("**", "", 2) if line.lstrip("- ").startswith("**") else line
    line = _EMPTY_IN_WORDS.sub(_as_literal, line)
    alone = _SPAN.fullmatch(line.rstrip("."))
    if section in (Role.EXPECTED, Role.FAILING) and (alone or _PLAIN_VALUE.fullmatch(line)):
        value = _code(alone) if alone else line
        yield Block(value, "inline" if _CALL.search(value) else "value", section)
    elif (said := _said_of_value(lead[-80:], None)) and (stated := _leading_value(line)):
        yield Block(stated, "value", said, lead=lead)
    elif "`" not in line and _LABELLED_LINE.match(line):
        remark = read_remark(line)
        for role, text in ((Role.FAILING, remark.actual), (Role.EXPECTED, remark.expected)):
            if text:
                yield Block(text, "value", role, lead=line[:_MAX_REMARK])
    else:
        results = _clauses_with_results(line)
        for sentence in _SENTENCE_END.split(line):
            for start in range(0, len(sentence), _MAX_REMARK):
                piece = _marked_up(sentence[start : start + _MAX_REMARK])
                yield from _read_sentence(piece, results)


def _as_literal(words: re.Match[str]) -> str:
    """For "it should return an empty list", or those words alone under a heading."""
    before = words.string[max(0, words.start() - 80) : words.start()]
    return f"`{_EMPTY[words[1].lower()]}`" if not before or _WANTS.search(before) else words[0]


def _leading_value(line: str) -> str | None:
    span = _SPAN.match(line)
    is_only = span and "`" not in line[span.end() :]
    return _code(span) if span and is_only and _PLAIN_VALUE.fullmatch(_code(span)) else None


def _clauses_with_results(line: str) -> list[str]:
    """The two clauses of a line that gives two results, and quotes no second call."""
    line = _marked_up(line) if len(line) <= _MAX_REMARK else ""
    spans = list(_SPAN.finditer(line))
    given = [s for s in spans if _GIVES.search(line[max(0, s.start() - 40) : s.start()])]
    calls = {span[0] for span in spans if _CALL.search(span[0]) and span not in given}
    return [_clause(line, span) for span in given] if len(given) == 2 > len(calls) else []


def _clause(text: str, span: re.Match[str]) -> str:
    """The words round a code span."""
    before = _CLAUSE_END.split(text[max(0, span.start() - _MAX_CLAUSE) : span.start()])[-1]
    return before + _CLAUSE_END.split(text[span.end() : span.end() + _MAX_CLAUSE])[0]


def _read_sentence(sentence: str, results: list[str]) -> Iterator[Block]:
    subjects: list[tuple[re.Match[str], dict[Role, str]]] = []
    position, said, wish_ends = 0, None, -1
    for span in _SPAN.finditer(sentence):
        said = _said_of_value(sentence[max(position, span.start() - 80) : span.start()], said)
        if span.start() == wish_ends:
            said = Role.EXPECTED
        elif said is Role.EXPECTED and (link := _TO_BE.match(sentence, span.end())):
            # In "I expect `2` to be `3`", the first is what there is.
            said = Role.FAILING if _PLAIN_VALUE.fullmatch(_code(span)) else None
            wish_ends = link.end() if said or _CALL.search(span[0]) else -1
        elif said is Role.FAILING and any(is_older(_clause(sentence, span), c) for c in results):
            said = Role.EXPECTED
        position = span.end()
        calls = [values for subject, values in subjects[-3:] if _CALL.search(subject[0])]
        if said and calls and said not in calls[-1]:
            calls[-1][said] = _code(span)
        elif said and not (_CALL.search(span[0]) or _VERSION.fullmatch(_code(span))):
            yield Block(_code(span), "value", said, lead=sentence)
        else:
            subjects.append((span, {}))
    is_patch = bool(subjects) and role_of(sentence) is Role.PATCH
    for index, (span, values) in enumerate(subjects):
        end = subjects[index + 1][0].start() if subjects[index + 1 : index + 2] else len(sentence)
        # A "but" at the end of this clause belongs to the next one.
        role = role_of(_without_joiner(sentence[span.end() : end]))
        if role is Role.NEUTRAL and index == 0:
            role = role_of(sentence[: span.start()])
        if Role.EXPECTED in values:
            role = Role.FAILING
        role = Role.PATCH if is_patch and not values else role
        remark = Remark(role, values.get(Role.FAILING), values.get(Role.EXPECTED))
        yield Block(_code(span), "inline", role, lead=sentence, remark=remark)


def _said_of_value(before: str, previous: Role | None) -> Role | None:
    """Whether the words before a code span make it a wanted result or an observed one."""
    if _WANTS.search(before):
        return Role.EXPECTED
    if previous and _CONTRAST.search(before):
        return Role.EXPECTED if previous is Role.FAILING else Role.FAILING
    return Role.FAILING if _GIVES.search(before) else None


def _marked_up(sentence: str) -> str:
    """Put backticks round the calls and values that the writer of a sentence left bare."""
    if "``" in sentence or sentence.count("`") % 2:
        return sentence

    def call(found: re.Match[str]) -> str:
        has_literal = any(c.isdigit() or c in "'\"[{" for c in found[0].partition("(")[2])
        return f"`{found[0]}`" if has_literal else found[0]

    parts = (sentence if "`" in sentence else _UNMARKED_CALL.sub(call, sentence)).split("`")
    parts[::2] = [_UNMARKED_VALUE.sub(r"`\g<0>`", part) for part in parts[::2]]
    return "`".join(parts)


def _without_joiner(text: str) -> str:
    return text[:-40] + _JOINER.sub("", text[-40:])


def _code(span: re.Match[str]) -> str:
    return (span[1] or span[2] or span[3]).strip()
