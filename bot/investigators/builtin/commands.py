"""Rebuilds quoted calls to the project's own programs as argument lists. There is no shell."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from bot.investigators.builtin.plan import Differs, Hangs, Raises
from bot.issue.reading import Block, Exchange, Reading, Role, straighten
from bot.workspace.results import Failure

_MAX_LINE = 2000
_MAX_INPUT = 20_000
_LAUNCHER = re.compile(r"(?:(?:python[\d.]*|py) -m|(?:uv|poetry|pipx) run|npx|yarn|pnpm|node) ")
_OUTSIDE = re.compile(
    r"(?:^|[=:,]|^-\w)(?:[/~]|[A-Za-z]:\\)|(?:^|[/\\=])\.\.(?:$|[/\\])|\$[\w({]|`"
)
_SAFE_PATH = re.compile(r"(?:\w[\w.-]{0,60}/){0,5}\.?\w[\w.-]{0,60}")
_FILE_ARGUMENT = re.compile(r"(?:\w[\w-]*/)*\w[\w-]*\.[A-Za-z]\w{0,7}")
_HEREDOC = re.compile(r"cat (?:<<-? ?\S+ ?> ?(\S+)|> ?(\S+) <<-? ?\S+)$")
_SHELL_FENCES = ("sh", "bash", "shell", "console", "zsh", "shell-session", "cmd", "powershell")
_EXTENSIONS = {"python": "py", "javascript": "js", "typescript": "ts", "markdown": "md"}


@dataclass(frozen=True)
class Command:
    program: str  # A key of `Project.programs`.
    arguments: tuple[str, ...] = ()
    stdin: str | None = None
    files: Mapping[str, str] = field(default_factory=dict)  # In the folder that it runs in.

    @property
    def text(self) -> str:
        return shlex.join([self.program, *self.arguments])


@dataclass(frozen=True)
class CommandOutcome:
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""
    files: Mapping[str, str] = field(default_factory=dict)  # The fixtures that it changed.
    failure: Failure | None = None  # The error that ended it, if it did not catch it.
    explicit: bool = False  # As in `Outcome`, like the next three.
    timed_out: bool = False
    hazard: str | None = None
    refused: str | None = None


@dataclass(frozen=True)
class CommandFinding:
    """With `Raises`, the test looks for the error in the program's output."""

    command: Command
    goal: Raises | Hangs | Differs
    shows: bool
    wrong: str = ""  # For `Differs`: the exact text that the bug gives.
    file: str | None = None  # Where it gives it. None: on standard output.
    partial: bool = False  # Each line of `wrong` is among others there, and is a false alarm.


@dataclass(frozen=True)
class QuotedCommand:
    command: Command
    works: bool  # The report gives it for comparison.
    output: str  # What the transcript shows below it.
    guessed: bool = False  # The report does not say that this is how its input was passed.


def read_commands(reading: Reading, programs: Collection[str]) -> list[QuotedCommand]:
    """Each quoted call, in each way that it may have been given its input."""
    blocks = [b for b in reading.blocks if b.role not in (Role.PATCH, Role.ENVIRONMENT)]
    blocks = [block for block in blocks if len(block.text) <= _MAX_INPUT]
    blocks = [b for b in blocks if b.role is not Role.EXPECTED or b.form == "inline"]
    exchanges = [(block, exchange) for block in blocks for exchange in _exchanges(block)]
    files = {b.filename: f"{b.text}\n" for b in reversed(blocks) if b.filename and _is_input(b)}
    for _, exchange in exchanges:
        files |= _file_made_by(exchange)
    files = {path: text for path, text in files.items() if _SAFE_PATH.fullmatch(path)}
    calls = [(b, e, call) for b, e in exchanges if (call := _call(e, programs, files))]
    spent = {block for block, _, _ in calls}
    unnamed = [b for b in blocks if _is_input(b) and not b.filename and b not in spent]
    found: dict[tuple[str, bool], QuotedCommand] = {}
    for block, exchange, call in calls:
        output = exchange.output.partition("^D\n")[2] or exchange.output
        works = block.role is Role.WORKING
        for command in _with_input(call, unnamed[0] if unnamed else None):
            quoted = QuotedCommand(command, works, output, guessed=command != call)
            found.setdefault((f"{command.text} {command.stdin}", works), quoted)
    return list(found.values())


def _is_input(block: Block) -> bool:
    is_output = "Traceback (most" in block.text
    is_shell = block.prompt == "shell" or block.language in _SHELL_FENCES
    return block.form in ("fenced", "bare") and not (is_output or is_shell)


def _exchanges(block: Block) -> tuple[Exchange, ...]:
    if block.prompt == "shell":
        return block.exchanges
    if block.prompt or block.form == "value" or block.language not in ("", *_SHELL_FENCES):
        return ()
    return tuple(Exchange(line) for line in block.text.replace("\\\n", " ").split("\n")[:50])


def _words(line: str) -> list[str]:
    lexer = shlex.shlex(line[:_MAX_LINE], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # An unclosed quotation.
        return []


def _printed_by(words: list[str], files: Mapping[str, str]) -> str | None:
    match words:
        case ["echo", "-e", text] | ["printf", text]:
            return text.replace("\\n", "\n").replace("\\t", "\t") + "\n" * (words[0] == "echo")
        case ["echo", "-n", text]:
            return text
        case ["echo", *rest]:
            return " ".join(rest) + "\n"
        case ["cat", path]:
            return files.get(path)
    return None


def _file_made_by(exchange: Exchange) -> dict[str, str]:
    if here := _HEREDOC.match(exchange.source):
        return {here[1] or here[2]: exchange.output.rpartition("\n")[0] + "\n"}
    match _words(exchange.source):
        case ["cat", path] if exchange.output:
            return {path: f"{exchange.output}\n"}
        case ["touch", *paths]:
            return dict.fromkeys(paths, "")
        case [*words, ">", path] if (text := _printed_by(words, {})) is not None:
            return {path: text}
    return {}


def _call(
    exchange: Exchange, programs: Collection[str], files: Mapping[str, str]
) -> Command | None:
    line = straighten(exchange.source).replace("\\\n", " ").removesuffix(" 2>&1")
    words = _words(_LAUNCHER.sub("", line, count=1))
    typed, end_of_input, _ = exchange.output.partition("^D\n")
    stdin = typed if end_of_input else None
    if "|" in words:
        pipe = words.index("|")
        if (stdin := _printed_by(words[:pipe], files)) is None:
            return None
        words = words[pipe + 1 :]
    if words[-2:-1] == ["<"] and words[-1] in files:
        words, stdin = words[:-2], files[words[-1]]
    if not words or (program := words[0].rpartition("/")[2]) not in programs:
        return None
    arguments = tuple(words[1:])
    if any(_OUTSIDE.search(word) or (word and not word.strip("();<>|&")) for word in arguments):
        return None
    return Command(program, arguments, stdin, files)


def _with_input(command: Command, block: Block | None) -> Iterator[Command]:
    """The command as quoted, or with a block that has no name as its file or standard input."""
    arguments, files = command.arguments, command.files
    has_input = command.stdin is not None or any(word in files for word in arguments)
    if block is None or has_input:
        yield command
        return
    text = f"{block.text}\n"
    if absent := [word for word in arguments if _FILE_ARGUMENT.fullmatch(word)]:
        yield replace(command, files={**files, absent[-1]: text})
        return
    yield command
    language = block.language if block.language.isalnum() and block.language.isascii() else "txt"
    name = f"example.{_EXTENSIONS.get(language, language[:8])}"
    yield replace(command, arguments=(*arguments, name), files={**files, name: text})
    yield replace(
        command, arguments=arguments if "-" in arguments else (*arguments, "-"), stdin=text
    )
