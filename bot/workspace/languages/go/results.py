"""Reads what the process of one Go test printed."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection

from bot.workspace import layout
from bot.workspace.checkout import REPO
from bot.workspace.languages.compiled import LONGEST_MESSAGE, EndedTest
from bot.workspace.results import CaseResult, Failure, Frame

_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(")
_NOW_RUNNING = re.compile(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S*)")
_LOGGED = re.compile(r" +([^\s:]+\.go):(\d{1,7}):(?: |$)")
_SUMMARY = re.compile(r"\s*--- [A-Z]{4}: |(?:PASS|FAIL)$|coverage: ")
_TESTIFY_HEADING = re.compile(r"\AError Trace:.*?^Error:\s*", re.DOTALL | re.MULTILINE)
_PANIC = re.compile(r"^(?:panic|fatal error): (.*)", re.MULTILINE)
_GOROUTINE = re.compile(r"^goroutine \d+ .*:\n((?:.+\n?)+)", re.MULTILINE)
_CALL = re.compile(r"^(\S+)\(.*\)\n\t(.+):(\d{1,7})\b", re.MULTILINE)


def read_case(ended: EndedTest, folder: str, own: Collection[str]) -> CaseResult | None:
    """None if it did not run. `folder` is its package's, and `own` are the repository's files."""
    name, log = ended.name, ended.log
    verdicts = {test: verdict for verdict, test in _VERDICT.findall(log)}
    if not ended.status:
        if name not in verdicts or verdicts[name] == "FAIL":  # A `TestMain` can drop the status.
            failure = _complaint(log, verdicts, folder, own)
            return CaseResult(name, "failed", failure) if name in verdicts else None
        return CaseResult(name, "passed" if _has_passed(verdicts) else "skipped")
    failure = _panic(log, own) or _complaint(log, verdicts, folder, own)
    # Otherwise it went wrong in an `init` or in `TestMain`.
    in_test = name in _NOW_RUNNING.findall(log) and verdicts.get(name, "FAIL") == "FAIL"
    return CaseResult(name, "failed" if in_test else "error", failure)


def _has_passed(verdicts: dict[str, str]) -> bool:
    """Go calls a test passed even if all its subtests were skipped."""
    parents = {test.rpartition("/")[0] for test in verdicts}
    return any(verdict == "PASS" for test, verdict in verdicts.items() if test not in parents)


def _panic(log: str, own: Collection[str]) -> Failure | None:
    panic = _PANIC.search(log)
    if not panic or not (stack := _GOROUTINE.search(log, panic.end())):
        return None
    frames: list[Frame] = []
    for function, path, line in _CALL.findall(stack[1]):
        if function == "panic":  # The calls so far were deferred ones, which came after it.
            frames.clear()
        elif not function.startswith(("runtime.", "internal/runtime/")):
            relative = path.removeprefix(f"{REPO}/")
            is_own = relative in own and not layout.is_vendored(relative)
            name = re.sub(r"[(*)]|\[\.\.\.\]", "", function.rpartition("/")[2].partition(".")[2])
            frames.append(Frame(relative if is_own else path, int(line), name))
    message = re.sub(r" \[recovered.*", "", panic[1])
    return Failure("panic", message[:LONGEST_MESSAGE], tuple(reversed(frames)))


def _complaint(log: str, verdicts: dict[str, str], folder: str, own: Collection[str]) -> Failure:
    """What the first test or subtest that failed by itself has logged."""
    failed = [test for test, verdict in verdicts.items() if verdict == "FAIL"]
    printed: defaultdict[str, list[str]] = defaultdict(list)
    running = ""
    for line in log.splitlines():
        if heading := _NOW_RUNNING.match(line):
            running = heading[1]
        elif not _SUMMARY.match(line):
            printed[running].append(line)
    if not failed:
        return Failure("exit", "\n".join(printed[running][-1:])[:LONGEST_MESSAGE])
    parents = {test.rpartition("/")[0] for test in failed}
    test = next((test for test in failed if test not in parents), failed[0])
    lines = printed[test]
    places = [(index, found) for index, line in enumerate(lines) if (found := _LOGGED.match(line))]
    # The code under test may print too, but only what goes through `t` is indented.
    said = [line for line in lines[places[0][0] :] if line.startswith(" ")] if places else lines
    message = "\n".join(_LOGGED.sub("", line, count=1).strip() for line in said).strip()
    frames = (
        Frame(path, int(found[2]), test.partition("/")[0])
        for _, found in places[-1:]
        if (path := posixpath.join(folder, found[1])) in own and layout.is_test(path)
    )
    message = _TESTIFY_HEADING.sub("", message)
    return Failure("AssertionError", message[:LONGEST_MESSAGE], tuple(frames))
