"""The model's tools for running things. The docstrings are what the model is told."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from textwrap import indent

from pydantic import BaseModel, Field

from bot.investigators.formatting import formatted
from bot.investigators.model.browsing import ToolError, tidy
from bot.investigators.model.notebook import Notebook, NotebookEntry
from bot.investigators.model.quoting import IssueText
from bot.investigators.protocol import Brief
from bot.verify.failures import run_tests
from bot.verify.trials import misplaced
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import InstallError, TestRequest
from bot.workspace.layout import holds_tests, is_production, is_test
from bot.workspace.results import CaseResult, TestRun

_MAX_FILES = 20
_MAX_FILE_CHARACTERS = 30_000
_MAX_CASES_SHOWN = 12
_MAX_RELEASES = 4  # Each is an installation of its own.


class Edit(BaseModel):
    path: str
    old: str = Field(description="Text that occurs exactly once in the file.")
    new: str


class Experiments:
    def __init__(self, brief: Brief, notebook: Notebook, issue_text: IssueText) -> None:
        self._brief = brief
        self._bench = brief.bench
        self._notebook = notebook
        self._issue_text = issue_text

    def write_test(self, path: str, content: str) -> str:
        """Write or replace a new test file, or a fixture beside it. Empty content removes it.

        Every file that you have written is in every later run, and is published with the test.
        """
        path, files = tidy(path), self._notebook.files
        if not content and files.pop(path, None) is not None:
            return f"Removed {path}."
        if problem := misplaced(path, self._bench.tree):
            raise ToolError(f"{problem}. A test may only add files, so choose a new path.")
        if not is_test(path) or path.rpartition("/")[2] == "conftest.py":
            raise ToolError(
                f"`{path}` would be production code or change how all tests run. Name it as a "
                "test, and have the test create any other input in a temporary folder."
            )
        if any(path.startswith(f"{other}/") or other.startswith(f"{path}/") for other in files):
            raise ToolError(f"`{path}` can't be both a file and a folder.")
        if len(content) > _MAX_FILE_CHARACTERS or len(files | {path: content}) > _MAX_FILES:
            raise ToolError("That is too much for a minimal test. Cut it down.")
        if self._issue_text.is_pasted(content):
            raise ToolError(f"Not written. {self._issue_text.PASTED}")
        files[path] = formatted(self._bench, {path: content})[path]
        return f"Wrote {path}" + ("." if files[path] == content else ", in the project's format.")

    def run_test(self, path: str, only: Sequence[str] = (), release: str | None = None) -> str:
        """Run a test file, yours or the project's, in a clean checkout.

        Args:
            path: The test file.
            only: Names of tests in it. Use this for the project's own, larger files.
            release: An earlier release's tag, to run there and not at the base.
        """
        request = self._request(path, only)
        run = run_tests(self._at(release) if release else self._bench, request)
        where = f"at {release}" if release else "at the base"
        return self.record(
            NotebookEntry(f"`{request.path}` {where}: {run.tally}", request, run, release)
        )

    def try_fix(
        self, edits: list[Edit], path: str, only: Sequence[str] = (), also: Sequence[str] = ()
    ) -> str:
        """Apply a throwaway fix to a copy of the base, and run a test file there.

        Args:
            edits: The fix.
            path: The test file that it should turn green.
            only: Names of tests in it, if it is one of the project's own.
            also: Up to two of the project's test files, to see what the fix breaks.
        """
        requests = [self._request(path, only), *(self._request(other, ()) for other in also[:2])]
        fix, results = self._apply(edits), []
        for request in requests:
            run = run_tests(self._bench, replace(request, files={**request.files, **fix}))
            description = f"`{request.path}` with a throwaway fix: {run.tally}"
            results.append(self.record(NotebookEntry(description, request, run, fix=fix)))
        return "\n\n".join(results)

    def run_command(self, command: str) -> str:
        """Run a shell command of your own at the root of a clean, installed checkout.

        There is no network, the limit is 60 seconds, and whatever it writes is gone afterwards.
        """
        if self._issue_text.holds_command(command) or self._issue_text.is_pasted(command):
            raise ToolError("Not run: that is the issue's own command. Write your own experiment.")
        done = self._bench.run(["sh", "-c", command], self._notebook.files)
        ending = (
            f"stopped at the {done.exceeded} limit" if done.exceeded else f"exit {done.exit_code}"
        )
        number = self._notebook.record(NotebookEntry(f"a command in the sandbox: {ending}"))
        return f"Run {number}: {ending}\n{done.output}"

    def record(self, entry: NotebookEntry) -> str:
        """Enter a test run in the notebook, and say what it showed."""
        assert entry.run
        heading = f"Run {self._notebook.record(entry)}: {entry.description}"
        return "\n".join([heading, *_describe(entry.run)])

    def _request(self, path: str, only: Sequence[str]) -> TestRequest:
        path = tidy(path)
        if path in self._notebook.files:
            # A draft that was abandoned under another name is no part of this test.
            files = {
                name: text
                for name, text in self._notebook.files.items()
                if name == path or not holds_tests(name)
            }
            return TestRequest(path, files, tuple(only))
        if path not in self._bench.tree or not is_test(path):
            raise ToolError(f"`{path}` is not a test file. Write it with `write_test` first.")
        return TestRequest(path, {}, tuple(only))

    def _at(self, release: str) -> Bench:
        releases = self._brief.releases
        if release not in releases:
            known = ", ".join([*releases][:20]) or "none"
            raise ToolError(f"`{release}` is not an earlier release. The newest are: {known}.")
        used = {entry.release for entry in self._notebook.entries.values() if entry.release}
        if len(used | {release}) > _MAX_RELEASES:
            raise ToolError(f"No more releases can be installed. Use {', '.join(sorted(used))}.")
        try:
            return releases[release]()
        except InstallError as error:
            raise ToolError(f"{release} can't be installed. {error.problem}") from None

    def _apply(self, edits: list[Edit]) -> Mapping[str, str]:
        if not edits:
            raise ToolError("Give at least one edit.")
        fixed: dict[str, str] = {}
        for edit in edits:
            path = tidy(edit.path)
            text = fixed.get(path) or self._bench.tree.read(path)
            if text is None or not is_production(path):
                raise ToolError(f"`{path}` is not a production file. A fix edits only those.")
            newline = "\r\n" if "\r\n" in text and "\r" not in edit.old else "\n"
            old, new = (part.replace("\n", newline) for part in (edit.old, edit.new))
            if (count := text.count(old)) != 1:
                raise ToolError(f"`old` occurs {count} times in `{path}`, and must occur once.")
            fixed[path] = text.replace(old, new)
        return fixed


def _describe(run: TestRun) -> Iterator[str]:
    # In a large file, only the tests that did not pass are news.
    notable = [c for c in run.cases if c.outcome != "passed" or len(run.cases) <= _MAX_CASES_SHOWN]
    for case in notable[:_MAX_CASES_SHOWN]:
        yield from _describe_case(case)
    if run.changed:
        yield f"The run changed tracked files: {', '.join(run.changed[:5])}"
    if run.problem:
        yield "Output:"
        yield from [line[:300] for line in run.output.splitlines() if "/verdict/" not in line][-30:]


def _describe_case(case: CaseResult) -> Iterator[str]:
    reach = ""
    if case.lines is not None:
        busiest = sorted(case.lines.items(), key=lambda item: -len(item[1]))
        files = ", ".join(path for path, _ in busiest[:3])
        reach = (
            f" (ran {len(busiest)} project files: {files})" if files else " (ran NO project code)"
        )
    yield f"{case.outcome.upper()} {case.name}{reach}"
    if case.failure:
        yield indent(f"{case.failure.kind}: {case.failure.message[:1500]}", "  ")
        frames = [frame for frame in reversed(case.failure.frames) if frame.in_repository]
        # The innermost few, and the line of the test that led there.
        for frame in dict.fromkeys([*frames[:5], *frames[-1:]]):
            yield f"  at {frame.path}:{frame.line} in {frame.function}"
