"""The places that a report points to outright: by a frame, a path, a message or a name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from bot.issue.reading import QuotedFrame, Reading, Role
from bot.search.likely.clues import Clue, ClueSource
from bot.search.likely.sections import Section, sections
from bot.search.locations import resolve
from bot.workspace.tree import Tree

_MAX_MENTIONS = 50
_MAX_FRAMES = 10
_MAX_MESSAGES = 10
_MAX_HOLDERS = 3  # A message in more files than this is a common phrase.
_PATH = re.compile(r"(?<![\w./\\-])[\w./\\-]{4,300}+(?:(?:#L|:)(?P<line>\d{1,7}))?")
_FRAME_LINE = re.compile(r"^[^\w\n]*+(?:File |at ).*+|^.*\.pyc?(?::\d++:)? in .*+", re.MULTILINE)
_QUOTED = re.compile(r"[\"“`]([^\"”`\n]{15,200}+)[\"”`]")
_VARIABLE_PART = re.compile(r"'[^']*+'|\"[^\"]*+\"|`[^`]*+`|\S*[\d/\\_<>()\[\]]\S*+|[:.,] ")
_IDENTIFIER = re.compile(r"[A-Za-z_$][\w$]{2,80}+")
_LOOKS_LIKE_CODE = re.compile(r"(?<![\w$])(?:(?<=\.)\w++|\w++(?=\()|\w*?(?:_|[a-z][A-Z])\w*+)")


def quoted_places(tree: Tree, reading: Reading, texts: Mapping[str, str]) -> list[Clue]:
    return [
        *_traceback(tree, reading, texts),
        *_paths(tree, reading, texts),
        *_messages(reading, texts),
    ]


def named_definitions(reading: Reading, candidates: Iterable[Section]) -> Iterator[Clue]:
    """A name in the title counts most. One that many files define is shared between them."""
    code = " ".join(b.text for b in reading.blocks if b.role is not Role.ENVIRONMENT)
    inline = " ".join(block.text for block in reading.blocks if block.form == "inline")
    in_prose = {*_LOOKS_LIKE_CODE.findall(reading.prose), *_IDENTIFIER.findall(inline)}
    # A traceback's functions have their clues already.
    in_frames = {f.function.rpartition(".")[2] for error in reading.errors for f in error.frames}
    in_code = [name for name in _LOOKS_LIKE_CODE.findall(code) if name not in in_frames]
    weights = dict.fromkeys(in_code, 0.25) | dict.fromkeys(in_prose, 0.5)
    weights |= {name: 1.0 for name in _IDENTIFIER.findall(reading.title) if name in weights}
    defined = defaultdict(list)
    for section in candidates:
        if section.defines and section.name in weights:
            defined[section.name].append(section)
    for name, places in defined.items():
        weight = weights[name] / len({place.path for place in places})
        for place in places:
            reason = f"The report names `{name}`."
            yield Clue(ClueSource.NAME, place.path, {place.start_line}, weight, reason)


def _traceback(tree: Tree, reading: Reading, texts: Mapping[str, str]) -> Iterator[Clue]:
    for error in reading.errors[:3]:
        frames = dict.fromkeys(reversed(error.frames))
        paths = {quoted: resolve(tree, quoted) for quoted in {frame.path for frame in frames}}
        own = ((frame, path) for frame in frames if (path := paths[frame.path]) and path in texts)
        for depth, (frame, path) in enumerate(islice(own, _MAX_FRAMES)):
            lines = _lines_today(frame, sections(path, texts[path]))
            reason = "In the quoted traceback." if depth else "The quoted traceback ends here."
            yield Clue(ClueSource.TRACEBACK, path, lines, 1 / (depth + 1) ** 0.5, reason)


def _lines_today(frame: QuotedFrame, parts: list[Section]) -> set[int]:
    """The reporter's version may differ, so the function's name is trusted over the line."""
    named = [part for part in parts if part.name == frame.function.rpartition(".")[2]]
    if any(frame.line in part.span for part in named or parts):
        return {frame.line}
    return set(sorted((p.start_line for p in named), key=lambda n: abs(n - frame.line))[:1])


def _paths(tree: Tree, reading: Reading, texts: Mapping[str, str]) -> Iterator[Clue]:
    names = {path.rpartition("/")[2] for path in texts}
    modules = {_module(path): path for path in texts if path.endswith(".py")}
    quoted: dict[str, int | None] = {}
    for found in _PATH.finditer(_FRAME_LINE.sub("", reading.text)):
        word = found[0].partition("#")[0].partition(":")[0].replace("\\", "/").rstrip(".")
        if word.rpartition("/")[2] in names:
            quoted[word] = quoted.get(word) or (int(found["line"]) if found["line"] else None)
    paths = {resolve(tree, word): line for word, line in islice(quoted.items(), _MAX_MENTIONS)}
    own = {path: line for path, line in paths.items() if path and path in texts}
    for path, line in own.items():
        lines = {line} if line and line <= texts[path].count("\n") else set()
        weight = (2 if lines else 1) / len(own) ** 0.5
        yield Clue(ClueSource.PATH, path, lines, weight, "The report points to this file.")
    for word in dict.fromkeys(found[0].rstrip(".") for found in _PATH.finditer(reading.prose)):
        module = word if word in modules else word.rpartition(".")[0]
        if "." in module and module in modules:
            yield Clue(
                ClueSource.PATH, modules[module], set(), 0.5, f"The report names `{module}`."
            )


def _module(path: str) -> str:
    path = f"/{path}".rpartition("/src/")[2].lstrip("/")
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _messages(reading: Reading, texts: Mapping[str, str]) -> Iterator[Clue]:
    quoted = [*(error.message for error in reading.errors), *_QUOTED.findall(reading.prose)]
    pieces = (piece.strip(" .") for text in quoted for piece in _VARIABLE_PART.split(text[:300]))
    phrases = dict.fromkeys(piece for piece in pieces if piece.count(" ") >= 2 and piece[14:])
    for phrase in islice(phrases, _MAX_MESSAGES):
        holders = [path for path, text in texts.items() if phrase in text]
        for path in holders if len(holders) <= _MAX_HOLDERS else ():
            line = texts[path].partition(phrase)[0].count("\n") + 1
            reason = f"The quoted text `{phrase}` is here."
            yield Clue(ClueSource.MESSAGE, path, {line}, 0.5 / len(holders), reason)
