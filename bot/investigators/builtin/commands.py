"""Rebuilds quoted calls to the project's own programs as argument lists. There is no shell."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from bot.investigators.builtin import shell
from bot.investigators.builtin.plan import Ending
from bot.issue.reading import Block, Exchange, Reading, Role

_LAUNCHER = re.compile(r"(?:(?:python[\d.]*|py) -m|(?:uv|poetry|pipx) run|npx|yarn|pnpm|node) ")
_OUTSIDE = re.compile(
    r"(?:^|[=:,]|^-\w)(?:[/~]|[A-Za-z]:\\)|(?:^|[/\\=])\.\.(?:$|[/\\])|\$[\w({]|`"
)
_FILE_ARGUMENT = re.compile(r"(?:\w[\w-]*/)*\w[\w-]*\.[A-Za-z]\w{0,7}")
_VERSION = re.compile(r"(?i:version):?|:|v?\d+\.\d+(?:\.\d\S*)?")
_RUNS = re.compile(r"\b(?:r[au]n|running|execut|invok|call|pip(?:e|ing)|pass|feed)", re.IGNORECASE)
_EXTENSIONS = {"python": "py", "javascript": "js", "typescript": "ts", "markdown": "md"}


@dataclass(frozen=True)
class Invocation:
    program: str  # A key of `Project.programs`.
    arguments: tuple[str, ...] = ()
    stdin: str | None = None
    files: Mapping[str, str] = field(default_factory=dict)  # In the folder that it runs in.

    @property
    def text(self) -> str:
        return shlex.join([self.program, *self.arguments])


@dataclass(frozen=True)
class InvocationOutcome(Ending):
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""
    files: Mapping[str, str] = field(default_factory=dict)  # The fixtures that it changed.


@dataclass(frozen=True)
class QuotedCommand:
    invocation: Invocation
    works: bool  # The report gives it for comparison.
    output: str  # What the transcript shows below it.
    guessed: bool = False  # The report does not say that this is how its input was passed.


def read_commands(reading: Reading, programs: Collection[str]) -> list[QuotedCommand]:
    """Each quoted call, in each way that it may have been given its input."""
    blocks, files = shell.evidence(reading), shell.quoted_files(reading)
    exchanges = [(block, exchange) for block in blocks for exchange in shell.exchanges(block)]
    calls = [(b, e, call) for b, e in exchanges if (call := _call(e, programs, files))]
    calls = [(b, e, call) for b, e, call in calls if not _is_mention(b, call)]
    spent = {block for block, _, _ in calls}
    unnamed = [b for b in blocks if shell.is_input(b) and not b.filename and b not in spent]
    found: dict[tuple[str, str | None, bool], QuotedCommand] = {}
    for block, exchange, call in calls:
        works = block.role is Role.WORKING
        for way in _with_input(call, exchange, unnamed[0] if unnamed else None):
            quoted = QuotedCommand(way, works, exchange.output, guessed=way != call)
            found.setdefault((way.text, way.stdin, works), quoted)
    return list(found.values())


def _is_mention(block: Block, call: Invocation) -> bool:
    """A program's name, with its version or in a sentence that does not speak of running it."""
    if block.prompt or call.stdin is not None:
        return False
    if call.arguments:
        return bool(_VERSION.fullmatch(call.arguments[0]))
    return block.form == "inline" and not _RUNS.search(block.lead)


def _call(
    exchange: Exchange, programs: Collection[str], files: Mapping[str, str]
) -> Invocation | None:
    words = shell.split(_LAUNCHER.sub("", exchange.source, count=1))
    stdin = None
    if "|" in words:
        pipe = words.index("|")
        if (stdin := shell.printed_by(words[:pipe], files)) is None:
            return None
        words = words[pipe + 1 :]
    if words[-2:-1] == ["<"] and words[-1] in files:
        words, stdin = words[:-2], files[words[-1]]
    if not words or (program := words[0].rpartition("/")[2]) not in programs:
        return None
    arguments = tuple(words[1:])
    if any(_OUTSIDE.search(word) or (word and not word.strip("();<>|&")) for word in arguments):
        return None
    return Invocation(program, arguments, stdin, files)


def _with_input(call: Invocation, exchange: Exchange, block: Block | None) -> Iterator[Invocation]:
    """The call as quoted, and with what else the report may mean as its input."""
    arguments, files = call.arguments, call.files
    absent = [word for word in arguments if _FILE_ARGUMENT.fullmatch(word)]
    if call.stdin is not None or any(word in files for word in arguments):
        yield call
    elif block is None:
        yield call
        if exchange.output and not absent:  # A terminal shows what was typed among the output.
            yield replace(call, stdin=exchange.output.partition("\n")[0] + "\n")
    elif absent:
        yield replace(call, files={**files, absent[-1]: f"{block.text}\n"})
    else:
        text, fence = f"{block.text}\n", block.language
        ending = _EXTENSIONS.get(fence, fence[:8]) if fence.isalnum() and fence.isascii() else "txt"
        name = f"example.{ending}"
        yield call
        yield replace(call, arguments=(*arguments, name), files={**files, name: text})
        yield replace(call, arguments=(*arguments, *["-"] * ("-" not in arguments)), stdin=text)
