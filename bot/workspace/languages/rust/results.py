"""Reads what the process of one Rust test printed."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

from bot.workspace import layout
from bot.workspace.checkout import REPO, inside
from bot.workspace.languages.compiled import LONGEST_MESSAGE, EndedTest
from bot.workspace.languages.coverage import read_lines
from bot.workspace.languages.paths import Locator
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.languages.rust.grammar import GRAMMAR
from bot.workspace.results import CaseResult, Failure, Frame, Lines
from bot.workspace.tree import Tree

_TALLY = re.compile(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", re.MULTILINE)
_THREAD = re.compile(r"^thread '([^'\n]*)'(?: \(\d+\))? panicked at ", re.MULTILINE)
_PLACE = r"(?P<path>[^\n']+?):(?P<line>\d{1,7}):(?P<column>\d{1,7})"
_PANICS = (
    re.compile(rf"{_PLACE}:\n(?P<message>.*)", re.DOTALL),
    re.compile(rf"'(?P<message>.*)', {_PLACE}$", re.DOTALL | re.MULTILINE),  # Before Rust 1.73.
)
_AFTER_MESSAGE = re.compile(r"^(?:stack backtrace:|note: run with|failures:)", re.MULTILINE)
_CALL = re.compile(r"^ +\d+: (.+)\n +at (.+?):(\d{1,7})(?::\d+)?$", re.MULTILINE)
_STANDARD_LIBRARY = re.compile(r"/library/(?:std|core|alloc|test)/")
_CHECK = re.compile(r"(?:\w+::)*(?:\w*assert\w*!|panic!|unreachable!|unwrap|expect)")
_CAPTURED = re.compile(r"^---- .* stdout ----\n(.*(?:\n(?!failures:).*)*)", re.MULTILINE)


class RustResults:
    def __init__(self, tree: Tree, request: TestRequest, crate_folder: str) -> None:
        self._tree = tree
        self._files: Mapping[str, str] = request.placed
        self._crate_folder = crate_folder
        self._locator = Locator(tree, request.placed, request.path)
        self._test_lines = cache(lambda path: GRAMMAR.test_lines(self._text(path)))

    def case(self, ended: EndedTest, name: str) -> CaseResult | None:
        """None if the process left with success before the test had a result."""
        lines = self._lines(ended.coverage)
        if ended.status:
            has_started = "running 1 test" in ended.log
            failure = self._panic(ended) or _without_panic(ended.log)
            return CaseResult(name, "failed" if has_started else "error", failure, lines)
        match _TALLY.findall(ended.log)[-1:]:
            case [("1", "0", "0")]:
                return CaseResult(name, "passed", lines=lines)
            case [("0", "0", "1")]:
                return CaseResult(name, "skipped")
        return None

    def _lines(self, coverage: str) -> Lines | None:
        if (lines := read_lines(coverage, self._locator)) is None:
            return None
        return {path: own for path in lines if (own := lines[path] - self._test_lines(path))}

    def _panic(self, ended: EndedTest) -> Failure | None:
        _, *parts = _THREAD.split(ended.log)
        panics = [
            (thread, failure)
            for thread, text in zip(parts[::2], parts[1::2], strict=True)
            if (failure := self._failure(text))
        ]
        if not panics:
            return None
        # Earlier ones were caught, unless the last only passes on that of a thread that it joined.
        last = ([each for each in panics if each[0] == ended.name] or panics)[-1][1]
        return panics[0][1] if last.message.endswith("Any { .. }") else last

    def _failure(self, text: str) -> Failure | None:
        heading = _AFTER_MESSAGE.split(text)[0]
        if not (found := next(filter(None, (form.match(heading) for form in _PANICS)), None)):
            return None
        place = Frame(self._locator.find(found["path"]) or "<>", int(found["line"]), "")
        frames = _without_harness([*self._frames(text)][::-1]) or (place,)
        failure = Failure("panic", found["message"].strip()[:LONGEST_MESSAGE], frames)
        if any(map(self._is_production, frames)):
            return failure
        source = "".join(self._text(place.path).split("\n")[place.line - 1 : place.line])
        is_check = _CHECK.match(source, int(found["column"]) - 1) or "assertion" in failure.headline
        return replace(failure, kind="AssertionError") if is_check else failure

    def _frames(self, text: str) -> Iterator[Frame]:
        """The standard library's are left out, since it panics on its caller's behalf."""
        for function, printed, line in _CALL.findall(text):
            if not _STANDARD_LIBRARY.search(printed):
                whole = posixpath.normpath(posixpath.join(inside(self._crate_folder), printed))
                path = whole.removeprefix(f"{REPO}/")
                is_own = (path in self._tree or path in self._files) and not layout.is_vendored(
                    path
                )
                yield Frame(path if is_own else whole, int(line), function)

    def _is_production(self, frame: Frame) -> bool:
        return layout.is_production(frame.path) and frame.line not in self._test_lines(frame.path)

    def _text(self, path: str) -> str:
        return self._files.get(path) or self._tree.read(path) or ""


def _without_harness(frames: list[Frame]) -> tuple[Frame, ...]:
    """The harness calls a test through a closure, which it places on the test's first line."""
    is_wrapped = frames[1:] and frames[0].function.startswith(f"{frames[1].function}::{{")
    return tuple(frames[1:] if is_wrapped else frames)


def _without_panic(log: str) -> Failure:
    if "has overflowed its stack" in log:
        return Failure("panic", "stack overflow")
    if captured := _CAPTURED.search(log):  # It returned an error, or it should have panicked.
        last = re.split(r"(?m)^(?=Error: |note: )", captured[1])[-1]
        return Failure("AssertionError", last.strip()[:LONGEST_MESSAGE])
    return Failure("exit", log.strip().rpartition("\n")[2][:LONGEST_MESSAGE])
