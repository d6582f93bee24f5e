"""The function that a test calls, with what its header and its documentation say of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from bot.search.locations import locate, source_lines
from bot.search.symbols import Symbol, enclosing, outline
from bot.verify.candidate import Check
from bot.verify.signature import production_frames
from bot.workspace.results import CaseResult
from bot.workspace.tree import Tree
from report_formats.model import Location

_MAX_HEADER_LINES = 40
_COMMENT = re.compile(r"\s*(?:/\*+|\*+/?|//+|#+) ?")
_DOCSTRING = re.compile(r"\s*[ru]?(\"\"\"|'''|\"|')")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>")
# A line that begins a new thought, even where the one before it has no full stop.
_NEW_ITEM = re.compile(r"[@:>*-]|\w+ ?(?:\(.*\))? ?: ")
_TYPES_FILE = re.compile(r"\.(?:d\.[cm]?ts|pyi)$")
_CONSTRUCTORS = ("__init__", "__new__", "constructor")


@dataclass(frozen=True)
class Passage:
    """A sentence of documentation or a header, and its lines."""

    text: str
    start_line: int
    end_line: int


@dataclass(frozen=True)
class Definition:
    tree: Tree
    path: str
    name: str
    header: Passage
    documentation: tuple[Passage, ...]

    @property
    def parameters(self) -> dict[str, str]:
        """Each parameter's name, to what follows it: an annotation, a default, or nothing."""
        inside = self._signature()[0]
        masked, count = inside, 1
        while count:
            masked, count = _BRACKETED.subn(lambda found: "_" * len(found[0]), masked)
        parts = (inside[slice(*part.span())] for part in re.finditer("[^,]+", masked))
        named = (re.match(r"\s*([\w$]*)(.*)", part, re.DOTALL) for part in parts)
        pairs = ((found[1] or found[2], found[2].strip()) for found in named if found)
        return {name: rest for name, rest in pairs if name.strip() not in ("self", "cls", "")}

    @property
    def result_type(self) -> str:
        found = re.match(r"\s*(?:->|:)\s*(.+?)\s*(?::|\{|=>|;)\s*$", self._signature()[1])
        return found[1] if found else ""

    def place(self, passage: Passage) -> Location | None:
        return locate(self.tree, self.path, passage.start_line, passage.end_line, "")

    def _signature(self) -> tuple[str, str]:
        """What is between the header's parentheses, and what comes after them."""
        rest, depth = self.header.text.partition("(")[2], 1
        for index, letter in enumerate(rest):
            depth += (letter == "(") - (letter == ")")
            if not depth:
                return rest[:index], rest[index + 1 :]
        return "", ""


def called_definition(tree: Tree, check: Check, case: CaseResult, test: str) -> Definition | None:
    """The project's function in which the misbehaviour shows. `test` is the test's source."""
    found = (definition_at(tree, path, line) for path, line in _entries(tree, check, case, test))
    return next(filter(None, found), None)


def definition_at(tree: Tree, path: str, line: int) -> Definition | None:
    text = tree.read(path) or ""
    lines, symbols = source_lines(text), outline(path, text)
    while lines[line:] and lines[line - 1].lstrip().startswith("@"):
        line += 1
    if not (symbol := enclosing(symbols, line)):
        return None
    owner, _, name = symbol.name.rpartition(".")
    owners = [one for one in symbols if one.name == owner and name in _CONSTRUCTORS]
    passages = tuple(one for it in (symbol, *owners) for one in _documentation(lines, it))
    found = Definition(
        tree, path, owner if owners else symbol.name, _header(lines, symbol), passages
    )
    return found if passages else _declared_apart(found) or found


def _declared_apart(function: Definition) -> Definition | None:
    """Its one declaration in a file of types, such as `index.d.ts` or a `.pyi`."""
    tree, name = function.tree, function.name.rpartition(".")[2]
    form = re.compile(
        rf"\s*(?:(?:export|declare|default|async|function|def) )*{re.escape(name)}[(<]"
    )
    found = [
        (path, lines, number)
        for path, text in tree.read_many(filter(_TYPES_FILE.search, tree.paths)).items()
        for lines in [source_lines(text)]
        for number, line in enumerate(lines, start=1)
        if form.match(line)
    ]
    if len(found) != 1:  # Overloads allow more than any one of them says.
        return None
    path, lines, number = found[0]
    header = _header(lines, Symbol(name, number, len(lines)))
    passages = tuple(_documentation(lines, Symbol(name, number, header.end_line)))
    return Definition(tree, path, function.name, header, passages)


def _entries(tree: Tree, check: Check, case: CaseResult, test: str) -> Iterator[tuple[str, int]]:
    """Lines in that function, the surest first."""
    call = check.calls[-1] if check.calls else None
    if call and call.path and call.line:
        yield call.path, call.line
    if case.failure:
        yield from ((frame.path, frame.line) for frame in production_frames(case.failure)[-1:])
    ran = case.lines or {}
    defined = [
        (symbol.name.rpartition(".")[2], path, symbol.start_line)
        for path, text in tree.read_many(ran).items()
        for symbol in outline(path, text)
        if any(symbol.start_line <= line <= symbol.end_line for line in ran[path])
    ]
    names = [call.name.rpartition(".")[2]] if call else re.findall(r"([\w$]+)\(", test)[::-1]
    yield from ((path, line) for name in names for own, path, line in defined if own == name)


def _header(lines: list[str], symbol: Symbol) -> Passage:
    kept: list[str] = []
    for line in lines[symbol.start_line - 1 : symbol.end_line][:_MAX_HEADER_LINES]:
        kept.append(re.sub(r"\s+(?:#|//).*", "", line).strip())
        if (text := " ".join(kept)).count("(") <= text.count(")"):
            break
    return Passage(" ".join(kept), symbol.start_line, symbol.start_line + len(kept) - 1)


def _documentation(lines: list[str], symbol: Symbol) -> Iterator[Passage]:
    """The comment above the definition and the string that opens its body, by sentence."""
    numbered = list(enumerate(lines, start=1))
    above = takewhile(
        lambda pair: _COMMENT.match(pair[1]), reversed(numbered[: symbol.start_line - 1])
    )
    found = [(n, _COMMENT.sub("", line, 1).removesuffix("*/")) for n, line in reversed([*above])]
    body = numbered[_header(lines, symbol).end_line : symbol.end_line]
    if body and (opening := _DOCSTRING.match(body[0][1])) and "use strict" not in body[0][1]:
        for number, line in [(body[0][0], body[0][1][opening.end() :]), *body[1:]]:
            found.append((number, line.partition(opening[1])[0]))
            if opening[1] in line:
                break
    return _sentences([(number, line.strip()) for number, line in found])


def _sentences(lines: list[tuple[int, str]]) -> Iterator[Passage]:
    text, start, end = "", 0, 0
    for number, line in lines:
        if text and (not line or _NEW_ITEM.match(line) or text.endswith((".", ":"))):
            yield Passage(text, start, end)
            text = ""
        if line:
            text, start, end = f"{text} {line}".strip(), start if text else number, number
    if text:
        yield Passage(text, start, end)
