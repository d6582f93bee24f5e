"""Small changes to a statement: to simplify it, to vary its input, or to rename what it uses."""

import re
from collections.abc import Iterable, Iterator, Mapping

from bot.investigators.builtin.language import PlanLanguage
from bot.investigators.builtin.statement import CodePart, PlanStatement, Span

_HOST = re.compile(r"(?<=^http://)[^/]+|(?<=^https://)[^/]+")
NO_HOST = "example.invalid"  # Reserved: it never resolves.
_MAX_VARIANTS = 40
Edit = tuple[Span, str]


def spliced(text: str, edits: Iterable[Edit]) -> str:
    for (start, end), new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def edited(statement: PlanStatement, edits: list[Edit], language: PlanLanguage) -> PlanStatement:
    if not edits or statement.omission:
        return statement
    return language.statement(spliced(statement.text, edits)).in_place_of(statement)


def renaming(statement: PlanStatement, names: Mapping[str, str]) -> list[Edit]:
    """A name that maps to "" is a qualifier, and goes together with its dot."""
    found = ((p, statement.text[p.start : p.end]) for p in statement.parts if p.kind == "name")
    return [((p.start, p.end + (not names[old])), names[old]) for p, old in found if old in names]


def without_hosts(statement: PlanStatement, language: PlanLanguage) -> PlanStatement:
    """No test should call on a host that an issue names, as it would once the bug is fixed."""
    edits = [
        ((part.start, part.end), language.quoted(harmless))
        for part in statement.parts
        if part.kind == "text" and (harmless := _HOST.sub(NO_HOST, str(part.value))) != part.value
    ]
    return edited(statement, edits, language)


def simpler(statement: PlanStatement, language: PlanLanguage) -> Iterator[PlanStatement]:
    """The statement with one part taken away, such as a member of a class."""
    if (harmless := without_hosts(statement, language)) != statement:
        yield harmless
    edits: list[Edit] = []
    for part in reversed(statement.parts):
        if part.kind in ("class", "mapping") and part.items[1:]:
            edits += (_without_item(part, index) for index in range(len(part.items)))
        elif part.kind == "call" and statement.kind == "expression" and part.start > 0:
            edits.append(((0, len(statement.text)), statement.text[part.start : part.end]))
    yield from _valid(statement, edits, language)


def near(statement: PlanStatement, language: PlanLanguage) -> Iterator[PlanStatement]:
    """The statement with one input changed. Each gets its closest change before any its second."""
    ranked = [
        (rank, edit)
        for part in statement.parts
        for rank, edit in enumerate(_near(part, statement.text, language))
    ]
    return _valid(statement, [edit for _, edit in sorted(ranked, key=lambda r: r[0])], language)


def _valid(
    statement: PlanStatement, edits: list[Edit], language: PlanLanguage
) -> Iterator[PlanStatement]:
    changed = (edited(statement, [edit], language) for edit in edits[:_MAX_VARIANTS])
    return (other for other in changed if not other.omission and other.text != statement.text)


def _near(part: CodePart, text: str, language: PlanLanguage) -> Iterator[Edit]:
    whole, items = (part.start, part.end), [text[start:end] for start, end in part.items]
    others: Iterable[str] = ()
    match part.kind, part.value:
        case "truth", flag:
            others = [language.literal(str(not flag)) or str(not flag).lower()]
        case "number", int(n):
            others = (str(other) for other in (n - 1, n + 1, n // 2, 1, 0) if other >= 0)
        case "text", str(old) if not _HOST.search(old):
            shorter = old.rstrip("\n").rpartition("\n")[0] or old[:-1]
            texts = (shorter, old + old[-1:], old[1:], old[: len(old) // 2], "a")
            others = map(language.quoted, texts)
        case "nothing", _:
            others = ["1", language.quoted("a")]
        case "operation", _:
            others = items
        case "list", _:
            others = (f"[{', '.join(new)}]" for new in (items[:-1], [*items, *(items or "1")[-1:]]))
        case "mapping" | "call", _ if len(items) > (part.kind == "call"):
            yield _without_item(part, len(items) - 1)
    yield from ((whole, other) for other in dict.fromkeys(others))


def _without_item(part: CodePart, index: int) -> Edit:
    start, end = part.items[index]
    if index + 1 < len(part.items):
        return (start, part.items[index + 1][0]), ""
    return (part.items[index - 1][1] if index else start, end), ""
