"""Reads test results from JUnit XML, which says little of a failure beyond its text."""

import re
from xml.etree import ElementTree

from junitparser import Error, Skipped, TestCase

from bot.workspace.languages.language import first_match
from bot.workspace.languages.paths import Locator
from bot.workspace.languages.registry import trace_format
from bot.workspace.results import CaseResult, Failure, Frame

_COLOUR = re.compile(r"(\x1b|\ufffd|#x1B)\[[\d;]*m")
_PLACE = re.compile(r"(?<![\w./@+-])([\w./@+-]+\.[A-Za-z]\w*):(\d{1,7})")
_CLASS = re.compile(r"\w*(Error|Exception)$")
_ASSERTION_CLASS = re.compile("assert|expectation|comparisonfailure", re.IGNORECASE)
_PANIC = re.compile(r"^panic: |^thread .* panicked at (?!.*\s*assertion)", re.MULTILINE)
# What Go and Rust print around a message. Times, ids and addresses differ from run to run.
_PREAMBLE = re.compile(
    r"^\s*(=== [A-Z]+ .*|--- FAIL.*|thread .* panicked at \S+:$|panic: |\w+\.go:\d+: )"
    r"| \[recovered.*(\n\s+panic: .*)?",
    re.MULTILINE,
)
_STACK = re.compile(r"^(goroutine \d+ |\[signal |stack backtrace:|note: run with|\s+at )", re.M)
_NOT_RUN = re.compile(r"not.?run|disabled|skip|suppressed|ignored|pending", re.IGNORECASE)
_EMPTY_MESSAGES = ("", "failed", "failure")
_MAX_MESSAGE = 10_000


def read_cases(xml: str, locator: Locator) -> list[CaseResult] | None:
    """None if the text is no JUnit XML. The test could have written any of it."""
    if "<!DOCTYPE" in xml.partition("<testsuite")[0]:  # Entities can expand without bound.
        return None
    try:
        root = ElementTree.fromstring(xml.strip().encode())
    except (SyntaxError, ValueError, LookupError):  # The last two are for an unknown encoding.
        return None
    if root.tag not in ("testsuites", "testsuite"):
        return None
    # A case may stand at any depth, even outside every suite.
    return [_result(element, locator) for element in root.iter("testcase")]


def _result(element: ElementTree.Element, locator: Locator) -> CaseResult:
    case = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    # Rust puts a test's modules before its name, and Java puts brackets after it.
    name = (case.name or "").rpartition("::")[2].removesuffix("()")
    if not case.result:
        said = f"{element.get('status')} {element.get('result')}"
        return CaseResult(name, "skipped" if _NOT_RUN.search(said) else "passed")
    result = case.result[0]
    if isinstance(result, Skipped):
        return CaseResult(name, "skipped")
    text = _COLOUR.sub("", result.text or case.system_out or case.system_err or "")
    stated = _COLOUR.sub("", result.message or "")
    if stated.lower() in _EMPTY_MESSAGES:
        stated = _STACK.split(_PREAMBLE.sub("", text))[0]
    kind = _kind(result.type or "", text, is_error=isinstance(result, Error))
    failure = Failure(kind, stated.strip()[:_MAX_MESSAGE], _frames(text, locator))
    return CaseResult(name, "error" if isinstance(result, Error) else "failed", failure)


def _kind(stated: str, text: str, *, is_error: bool) -> str:
    named = _CLASS.search(stated)
    if named and not _ASSERTION_CLASS.search(stated):
        return named[0]
    if _PANIC.search(text):
        return "panic"
    return "Error" if is_error else "AssertionError"


def _frames(text: str, locator: Locator) -> tuple[Frame, ...]:
    above = (first_match(trace_format().frames_above, line[:1000]) for line in text.split("\n"))
    places = [(m["path"], m["line"] or 0, m["function"] or "") for m in above if m]
    # Any other language is taken to print the innermost frame first.
    others = reversed(dict.fromkeys((path, line, "") for path, line in _PLACE.findall(text)))
    found = ((locator.find(path), line, function) for path, line, function in places or others)
    return tuple(Frame(path, int(line), function) for path, line, function in found if path)
