"""Reads quoted shell lines as data: the files that they show, and the scripts that they start."""

import re
import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath

from bot.issue.reading import Block, Exchange, Reading, Role, straighten

_MAX_LINE = 5000
_MAX_INPUT = 20_000
SAFE_PATH = re.compile(r"(?:\w[\w.-]{0,60}/){0,5}\.?\w[\w.-]{0,60}")
_HEREDOC = re.compile(r"cat (?:<<-? ?\S+ ?> ?(\S+)|> ?(\S+) <<-? ?\S+)$")
_INTERPRETER = re.compile(r"python[\d.]*|py|node|ts-node|tsx")
_SHELL_FENCES = ("sh", "bash", "shell", "console", "zsh", "shell-session", "cmd", "powershell")


def evidence(reading: Reading) -> list[Block]:
    """The blocks that may hold a command or its input."""
    blocks = (b for b in reading.blocks if b.role not in (Role.PATCH, Role.ENVIRONMENT))
    blocks = (b for b in blocks if b.role is not Role.EXPECTED or b.form == "inline")
    return [block for block in blocks if len(block.text) <= _MAX_INPUT]


def is_input(block: Block) -> bool:
    is_output = "Traceback (most" in block.text
    is_shell = block.prompt == "shell" or block.language in _SHELL_FENCES
    return block.form in ("fenced", "bare") and not (is_output or is_shell)


def exchanges(block: Block) -> tuple[Exchange, ...]:
    if block.prompt == "shell":
        return block.exchanges
    if block.prompt or block.form == "value" or block.language not in ("", *_SHELL_FENCES):
        return ()
    return tuple(Exchange(line) for line in block.text.replace("\\\n", " ").split("\n")[:50])


def quoted_files(reading: Reading) -> dict[str, str]:
    blocks = evidence(reading)
    files = {b.filename: f"{b.text}\n" for b in reversed(blocks) if b.filename and is_input(b)}
    for block in blocks:
        for exchange in exchanges(block):
            files |= _files_made_by(exchange)
    return {path: text for path, text in files.items() if SAFE_PATH.fullmatch(path)}


def split(line: str) -> list[str]:
    line = line[:_MAX_LINE].replace("\\\n", " ").removesuffix(" 2>&1")
    lexer = shlex.shlex(straighten(line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # An unclosed quotation.
        return []


def printed_by(words: list[str], files: Mapping[str, str]) -> str | None:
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


def listed_file(exchange: Exchange) -> str | None:
    """The name of the script that the exchange prints."""
    found = re.fullmatch(r"cat (\S{1,200}\.(?:py|[cm]?[jt]s))", exchange.source)
    return found[1] if found else None


def script_run(exchange: Exchange) -> tuple[str, list[str]] | None:
    """The code that is given on the command line, if any, and the script's own arguments."""
    match split(exchange.source):
        case [program, "-c" | "-e" | "-p", code, *rest] if _INTERPRETER.fullmatch(program):
            return code, ["script", *rest]
        case [program, script, *rest] if _INTERPRETER.fullmatch(program) and script[:1] != "-":
            return "", [PurePosixPath(script).name, *rest]
        case [script, *rest] if script.startswith("./"):
            return "", [PurePosixPath(script).name, *rest]
    return None


def _files_made_by(exchange: Exchange) -> dict[str, str]:
    if here := _HEREDOC.match(exchange.source):
        return {here[1] or here[2]: exchange.output.rpartition("\n")[0] + "\n"}
    match split(exchange.source):
        case ["cat", path] if exchange.output:
            return {path: f"{exchange.output}\n"}
        case ["touch", *paths]:
            return dict.fromkeys(paths, "")
        case [*words, ">", path] if (text := printed_by(words, {})) is not None:
            return {path: text}
    return {}
