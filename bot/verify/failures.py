"""Reads the source behind a failure, to tell a refusal or a gap in the sandbox from a slip."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from bot.search.locations import source_lines
from bot.verify.server_errors import with_server_errors
from bot.verify.signature import production_frames
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.layout import is_production, is_test
from bot.workspace.results import CaseResult, Failure, TestRun
from bot.workspace.tree import Tree

# What a language raises by itself when code meets a case that its author did not foresee.
SLIPS = frozenset(
    f"{name}Error"
    for name in [
        "Attribute",
        "Index",
        "Key",
        "Name",
        "Overflow",
        "Range",
        "Recursion",
        "Reference",
        "Type",
        "UnboundLocal",
        "ZeroDivision",
    ]
) | {"StopIteration"}
# The same for Go and Rust, where only the message tells one panic from another.
_SLIP_PANIC = re.compile(
    r"runtime error: |interface conversion: |assignment to entry in nil map|concurrent map "
    r"|(?:close of|send on) (?:closed|nil) channel|attempt to \w+ .*(?:zero|overflow)"
    r"|index out of bounds: the len|(?:range \w+|(?:\w+ )?byte|slice) index "
    r"|internal error: entered unreachable|(?:RefCell )?already (?:mutably )?borrowed"
    r"|(?:stack|capacity) overflow|called `\w+::unwrap\(\)`"
)
_ERRORS_ARE_VALUES = (".go", ".rs")  # So a test reports any error with a failed assertion.
_ABSENT = re.compile(
    r"^(?:ModuleNotFound|FileNotFound|Permission|Connection\w*|URL|gai|Tcl)(?:Error|error)\b"
    r"|^ImportError(?!: cannot import name)|cannot find (?:module|package)"
    r"|\bE(?:NOENT|ACCES|ROFS|CONNREFUSED|NOTFOUND|NETUNREACH|AI_AGAIN)\b|no such file or directory"
    r"|no such table|unable to open database|relation \S+ does not exist|read-only file system"
    r"|network is unreachable|name resolution|connection refused|fetch failed"
    r"|(?:cannot|can't|couldn't|could not) (?:open|connect to) (?:X )?display|no display name"
    r"|unsupported locale setting|\b(?:pip|npm) install\b|dial (?:tcp|udp)|failed to lookup address"
    r"|executable file not found|is not installed|missing staticfiles manifest"
    r"|(?:database|role|table) \S+ does(?:n't| not) exist|unknown database|could not translate host"
    r"|(?:can't|could not) (?:connect to|reach) (?:local )?(?:\w+ )?server|connection to server"
    r"|server closed the connection|server has gone away|error \S+ connecting to"
    r"|password authentication failed|access denied for user|while fetching server API version"
    r"|validation errors? for \w*Settings\b|^UndefinedValueError|settings are not configured"
    r"|\bset the \w+ environment variable|\b(?:missing|required|invalid) env(?:ironment)? var"
    r"|\benv(?:ironment)? var.{0,60}\b(?:not (?:set|found|defined)|missing|required|must be set)",
    re.IGNORECASE,
)
_ENVIRONMENT = re.compile(r"<frozen os>|.*/python[\d.]+/os\.py")
_RAISING = re.compile(r"\b(?:raise|throw|panic)\b|\bnew \w*(?:Error|Exception)\b|\bassert\w*!")
_ENGINE_WORDS = re.compile(
    r"Cannot (?:read|set|destructure|convert undefined)|is not (?:a function|iterable|defined)$"
    r"|[Mm]aximum (?:call stack|recursion)"
)
_EMPTY_VALUE = re.compile(r"NoneType|\bundefined\b|\bnull\b|is not defined|is not a function")
_OPTIONAL_IMPORT = re.compile(
    r"\btry\s*[:{]\s*(?:import (?:[\w.]+ as )?(\w+)|from [\w.]+ import (?:\w+ as )?(\w+)"
    r"|(\w+) = (?:await import|require)\()"
)


def run_tests(bench: Bench, request: TestRequest) -> TestRun:
    """Run the tests, set each failure's `origin`, and void a run that needs what is missing."""

    placed = replace(request, overlay=bench.overlay).placed

    def read(path: str) -> str:
        return placed.get(path) or bench.tree.read(path) or ""

    def traced(case: CaseResult) -> CaseResult:
        if not (failure := case.failure):
            return case
        found = failure.origin or origin(failure, read)
        # Compiled JavaScript can lose the stack of an error class of its own.
        if not (found or production_frames(failure)) and _is_defined_in(bench.tree, failure.kind):
            found = "refusal"
        return replace(case, failure=replace(failure, origin=found))

    run = with_server_errors(bench.run_tests(request), bench.tree)
    return replace(run, cases=tuple(map(traced, run.cases)))


def _is_defined_in(tree: Tree, kind: str) -> bool:
    if kind in SLIPS or kind == "AssertionError" or not kind.isidentifier():
        return False
    definitions = tree.search(rf"\b(class|function) {kind}\b", regex=True)
    return any(is_production(match.path) for match in definitions)


def origin(failure: Failure, read: Callable[[str], str]) -> Literal["refusal", "setting"] | None:
    frames = production_frames(failure)
    passes_errors_on = any(frame.path.endswith(_ERRORS_ARE_VALUES) for frame in failure.frames)
    # Any other assertion's message quotes values, which may be any text at all.
    if (failure.kind != "AssertionError" or passes_errors_on) and _ABSENT.search(failure.headline):
        return "setting"
    if _lacks_variable(failure, read):
        return "setting"
    if not frames or frames[0] != failure.frames[-1]:
        return None
    text = read(frames[0].path)
    line = "".join(source_lines(text)[frames[0].line - 1 : frames[0].line])
    optional = {name for names in _OPTIONAL_IMPORT.findall(text) for name in names if name}
    if _EMPTY_VALUE.search(failure.message) and any(
        re.search(rf"(?<![\w.]){name}[.(]", line) and _uses(failure, name, line)
        for name in optional
    ):
        return "setting"
    # The line that raises one error can slip into another, as it builds the message.
    is_slip = failure.kind in SLIPS and (
        failure.kind not in line or _ENGINE_WORDS.search(failure.message)
    )
    return "refusal" if _RAISING.search(line) and not (is_slip or is_slip_panic(failure)) else None


def is_slip_panic(failure: Failure) -> bool:
    return failure.kind == "panic" and bool(_SLIP_PANIC.match(failure.message))


def _lacks_variable(failure: Failure, read: Callable[[str], str]) -> bool:
    """Whether `os.environ` lacks a name, and the test did not remove it on purpose."""
    if failure.kind != "KeyError" or not any(
        _ENVIRONMENT.match(f.path) for f in failure.frames[-1:]
    ):
        return False
    tests = (read(frame.path) for frame in failure.frames if is_test(frame.path))
    return not any(failure.message.strip("'") in text for text in tests)


def _uses(failure: Failure, module: str, line: str) -> bool:
    """Whether the message is about the module itself, and not about something that it returned."""
    members = re.findall(rf"\b{module}\.(\w+)", line)
    return "not callable" in failure.message or any(
        re.search(rf"\b{name}\b", failure.message) for name in (module, *members)
    )
