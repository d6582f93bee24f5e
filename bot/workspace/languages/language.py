"""All that differs from one language to the next."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from bot.config.options import ToolchainConfig
from bot.workspace.checkout import Checkout
from bot.workspace.languages.grammar import Grammar
from bot.workspace.languages.protocol import LanguageToolchain
from bot.workspace.tree import Tree

Patterns = tuple[re.Pattern[str], ...]


def patterns(*texts: str) -> Patterns:
    return tuple(map(re.compile, texts))


def first_match(forms: Patterns, line: str) -> re.Match[str] | None:
    return next(filter(None, (form.match(line) for form in forms)), None)


@dataclass(frozen=True)
class TraceFormat:
    """How a stack trace is printed. Each pattern is matched at the start of one line."""

    # Frames have the groups `path`, `line` and `function`.
    frames_above: Patterns = ()  # Printed before the error, outermost first.
    frames_below: Patterns = ()  # Printed after the error, innermost first.
    line_markers: Patterns = ()  # Give the `line` of the frame before them.
    last_lines: Patterns = ()  # End `frames_above`, with a `kind` of any name and a `message`.
    handled: Patterns = ()  # Say that the error before them was caught.
    # Begin a panic. They may give a frame too. With an empty `message`, that is the next line.
    panics: Patterns = ()
    modernise: Callable[[str], str] = str  # Words an old runtime's message as today's would.


@dataclass(frozen=True)
class LanguageSupport:
    name: str  # As in `Project.language`.
    runtime_name: str  # As in `Conditions.runtimes`.
    manifests: tuple[str, ...]  # Any of these files marks a project.
    lockfiles: tuple[str, ...]
    inputs: re.Pattern[
        str
    ]  # Paths that decide an install, even where no install command reads them.
    programs: re.Pattern[str]  # Finds a call of its tools in a shell line.
    suffixes: tuple[str, ...]  # Of its source files.
    grammars: Mapping[str, Grammar]  # By suffix.
    test_files: str  # A pattern for the paths of files that hold tests.
    test_helpers: str  # A pattern for the paths of other files that only tests use.
    test_names: Patterns  # How a report names a test, with the groups `path` and `name`.
    traces: TraceFormat
    toolchain: Callable[[Tree, str, ToolchainConfig], LanguageToolchain]  # For a project's folder.
    # The folders that the project in a folder takes in, and that are so no projects themselves.
    members: Callable[[Tree, str], Iterable[str]]
    # Puts its tools on PATH for another language's `verdict.yml`. Raises `MissingRuntimeError`.
    lend_tools: Callable[[Checkout], object] | None = None
    inline_test: str = ""  # The text that marks a test inside a source file.
    runner_files: str = "(?!)"  # A pattern for the paths that configure or hook into its runners.
