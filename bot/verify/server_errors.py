"""Finds the error behind a 500, so that a test of a request fails with the server's traceback."""

import html
import re
from dataclasses import replace

from bot.issue.reading.errors import read_errors
from bot.verify.signature import production_frames
from bot.workspace.checkout import REPO
from bot.workspace.layout import is_test
from bot.workspace.results import CaseResult, Failure, Frame, TestRun
from bot.workspace.tree import Tree

# These run the application in the test's process, and raise what it does not catch.
_TEST_CLIENT = re.compile(
    r"/.*/(?:django/test/client|starlette/testclient|werkzeug/test|httpx/_transports/asgi)\.py"
)
_SERVER_STATUS = re.compile(r"(?<![\w.:/-])500(?![\w:]|\.\d)")
_ABOUT_A_RESPONSE = re.compile(r"(?i)answered|status|response|server error")
_BROWSERS_PART = re.compile(r"(?m)^\[(?:page|console)\] ")
_LINE_BREAK = re.compile(r"<br ?/?>|</?pre>|\\n")
_MARGIN = re.compile(r"(?m)^(?:\[[\w:@/ -]{1,40}\] | +\| )")  # A program's name, or a group's bar.
_MAX_OUTPUT = 100_000


def is_raised_by_client(failure: Failure) -> bool:
    """Whether a test client passed it on from the application, which the test did not write."""
    clients = [at for at, frame in enumerate(failure.frames) if _TEST_CLIENT.fullmatch(frame.path)]
    inside = failure.frames[clients[0] :] if clients else ()
    return bool(inside) and not any(f.in_repository and is_test(f.path) for f in inside)


def with_server_errors(run: TestRun, tree: Tree) -> TestRun:
    """Each failure on a 500 becomes the error behind it, where that can be told for certain."""
    suspects = [case for case in run.cases if _met_a_500(case)]

    def traced(case: CaseResult) -> CaseResult:
        if case.failure and is_raised_by_client(case.failure):
            return replace(case, failure=replace(case.failure, in_request=True))
        if not case.failure or case not in suspects:
            return case
        # The run's output does not say which test a traceback belongs to.
        shared = run.output[-_MAX_OUTPUT:] if len(suspects) == 1 and not case.app_log else ""
        response = html.unescape(_LINE_BREAK.sub("\n", case.failure.message)).replace("\xa0", " ")
        logs = (_BROWSERS_PART.split(case.app_log)[0], response, shared)
        found = next(filter(None, (_only_error(log, tree) for log in logs)), None)
        return replace(case, failure=found or case.failure)

    return replace(run, cases=tuple(map(traced, run.cases)))


def _met_a_500(case: CaseResult) -> bool:
    failure = case.failure
    if case.outcome != "failed" or not failure or production_frames(failure):
        return False
    is_response = case.app_log or _ABOUT_A_RESPONSE.search(failure.message)
    return bool(is_response and _SERVER_STATUS.search(failure.message))


def _only_error(log: str, tree: Tree) -> Failure | None:
    """The one whose stack reaches the project's code. None if there are several."""

    def own(path: str) -> str:
        relative = path.removeprefix(f"{REPO}/")
        return relative if relative in tree else path if path.startswith("/") else f"<{path}>"

    failures = [
        Failure(
            error.kind,
            error.message,
            tuple(Frame(own(frame.path), frame.line, frame.function) for frame in error.frames),
            in_request=True,
        )
        for error in read_errors([_MARGIN.sub("", log)], "")
    ]
    reaching = [failure for failure in failures if production_frames(failure)]
    return reaching[0] if len(reaching) == 1 else None
