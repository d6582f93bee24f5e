"""Finds the exceptions that a report quotes or names, with their stack traces."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bot.issue.reading.model import QuotedFrame, ReportedError
from bot.workspace.languages.language import first_match
from bot.workspace.languages.registry import trace_format

_MAX_LINE = 1000
_MAX_FRAMES = 200
_KIND = (
    r"(?:[A-Z]\w{0,60}?)?(?:Error|Exception)|KeyboardInterrupt|StopIteration"
    r"|[A-Z]\w{0,60}?(?:Warning|DoesNotExist|NotFound)"
)
_NAMED = re.compile(
    rf"(?<!\w)(?P<kind>{_KIND})(?![\w(])(?: \[\w{{1,60}}\])?(?:: *+(?P<message>.*))?"
)
_LOG_PREFIX = re.compile(r"(?:> ){0,4}(?:\[[\dT:.Z -]{8,40}\] )?")
_HANDLED = re.compile(
    r"\b(?:(?:except|raise|catch|class|import|throw new)\b|raises\(|assertRaises)"
)
_WANTED = re.compile(
    r"(?:should|expect\w{0,3}|ought|instead of|rather than|makes? sense to|better to|prefer"
    r"|would be|(?:doesn't|does not|fails to) (?:raise|throw))"
    r"(?: (?!not\b|no\b|never\b|but\b|got\b)[\w']{1,12}){0,5}[ :`*]{1,4}(?:\w{1,40}\.){0,5}$",
    re.IGNORECASE,
)


def read_errors(quoted: Iterable[str], prose: str) -> tuple[ReportedError, ...]:
    """Those with a stack trace come first, then those with a message, then mere names."""
    found = [error for text in (*quoted, prose) for error in _scan(text, text is prose)]
    found.sort(key=lambda error: (not error.frames, not error.message))
    best: dict[tuple[str, str], ReportedError] = {}
    kinds = set()
    for error in found:
        if error.frames or error.message or error.kind not in kinds:
            best.setdefault((error.kind, error.message), error)
        kinds.add(error.kind)
    return tuple(best.values())


def _scan(text: str, is_prose: bool) -> Iterator[ReportedError]:
    frames: list[QuotedFrame] = []
    error: ReportedError | None = None
    below: list[QuotedFrame] = []
    traces = trace_format()
    lines = (_LOG_PREFIX.sub("", whole[:_MAX_LINE], count=1).rstrip() for whole in text.split("\n"))
    for line in lines:
        if error and (found := first_match(traces.frames_below, line)):
            below.append(_frame(found))
        elif first_match(traces.handled, line):
            error = None  # It was handled. What the reporter saw is the one that follows.
        elif found := first_match(traces.frames_above, line):
            frames.append(_frame(found))
        elif frames and (marker := first_match(traces.line_markers, line)):
            frames[-1] = replace(frames[-1], line=int(marker["line"]))
        elif panic := first_match(traces.panics, line):
            yield from [_with_stack(error, below)] if error else []
            error = ReportedError("panic", panic["message"] or next(lines, "").strip(), ())
            frames, below = [], [_frame(panic)] if panic.groupdict().get("path") else []
        elif new := _error_in(line, frames, is_prose):
            if error:
                yield _with_stack(error, below)
            *others, error = new
            yield from others
            frames, below = [], []
    if error:
        yield _with_stack(error, below)


def _error_in(line: str, frames: list[QuotedFrame], is_prose: bool) -> list[ReportedError]:
    if frames and (last := first_match(trace_format().last_lines, line)):
        return [ReportedError(last["kind"], last["message"] or "", tuple(frames[-_MAX_FRAMES:]))]
    if frames and line.startswith((" ", "\t")) and not _NAMED.match(line.lstrip()):
        return []  # A line of source inside a traceback.
    errors = []
    for found in _NAMED.finditer(line):
        before = line[max(0, found.start() - 100) : found.start()]
        message = trace_format().modernise(found["message"] or "")
        if before.count("`") % 2:
            message = message.partition("`")[0]
        elif before.endswith('"'):
            message = message.partition('"')[0]
        is_vague = found["kind"] in ("Error", "Exception") and not message
        is_source = not is_prose and _HANDLED.search(before)
        if not (is_vague or is_source or _WANTED.search(before) or "Traceback (most" in line):
            errors.append(
                ReportedError(found["kind"], message.strip(), tuple(frames[-_MAX_FRAMES:]))
            )
    return errors


def _frame(found: re.Match[str]) -> QuotedFrame:
    return QuotedFrame(found["path"], int(found["line"] or 0), found["function"] or "")


def _with_stack(error: ReportedError, below: list[QuotedFrame]) -> ReportedError:
    return replace(error, frames=tuple(reversed(below[:_MAX_FRAMES]))) if below else error
