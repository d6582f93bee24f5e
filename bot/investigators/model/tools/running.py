"""Tools that run tests and commands in the sandbox."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import BaseModel, Field

from bot.investigators.model.notebook import Notebook, NotebookEntry
from bot.investigators.model.quoting import IssueText
from bot.investigators.model.rejections import foresee
from bot.investigators.model.run_results import describe
from bot.investigators.model.tools.results import (
    ToolError,
    ToolResult,
    replace_once,
    tidy,
    with_picture,
)
from bot.investigators.protocol import Brief
from bot.verify.failures import run_tests
from bot.workspace.application.suite import is_browser_test
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import InstallError, TestRequest
from bot.workspace.layout import holds_tests, is_production, is_test

_MAX_RELEASES = 4  # Each is an installation of its own.
_NO_OBJECTION = "There is no objection to this file."


class Edit(BaseModel):
    path: str
    old: str = Field(description="Text that occurs exactly once in the file.")
    new: str


def refuse_if_quoted(issue: IssueText, command: str) -> None:
    if issue.holds_command(command) or issue.is_pasted(command):
        raise ToolError("Not run: that is the issue's own command. Write your own experiment.")


class RunningTools:
    def __init__(self, brief: Brief, notebook: Notebook, issue_text: IssueText) -> None:
        self._brief = brief
        self._bench = brief.bench
        self._notebook = notebook
        self._issue_text = issue_text
        self.tools = (self.run_test, self.try_fix, self.run_command)

    def run_test(
        self, path: str, only: Sequence[str] = (), release: str | None = None
    ) -> ToolResult:
        """Run a test file, yours or the project's, in a clean checkout.

        For a file of yours, the result lists every objection that `submit` would have to it.

        Args:
            path: The test file.
            only: Names of tests in one of the project's files. Yours are always run whole.
            release: An earlier release's tag, to run there and not at the base.
        """
        request = self._request(path, only)
        try:
            run = run_tests(self._at(release) if release else self._bench, request)
        except InstallError as error:
            if not release:
                raise
            raise ToolError(f"{release} can't be installed. {error.problem}") from None
        where = f"at {release}" if release else "at the base"
        description = f"`{request.path}` {where}: {run.tally}"
        result = self._record(NotebookEntry(description, request, run, release))
        earlier = self._brief.earlier.candidates if self._brief.earlier else ()
        is_own = request.files and all(request.files != one.files for one in earlier)
        if is_own and not (release or run.problem):
            objections = [*dict.fromkeys(foresee(request, run, self._issue_text))]
            heading = "What `submit` would object to:" if objections else _NO_OBJECTION
            result = "\n- ".join([f"{result}\n{heading}", *objections])
        return with_picture(result, next((c.screenshot for c in run.cases if c.failure), None))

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
            results.append(self._record(NotebookEntry(description, request, run, fix=fix)))
        return "\n\n".join(results)

    def run_command(self, command: str, near: str = "") -> str:
        """Run a shell command of your own at the root of a clean, installed checkout.

        There is no network, the limit is 60 seconds, and whatever it writes is gone afterwards.

        Args:
            command: The command.
            near: A source file of another project, to have that project's tools and packages.
        """
        refuse_if_quoted(self._issue_text, command)
        bench = self._bench.for_path(tidy(near))
        done = bench.run(["sh", "-c", command], self._notebook.files)
        ending = (
            f"stopped at the {done.exceeded} limit" if done.exceeded else f"exit {done.exit_code}"
        )
        number = self._notebook.record(NotebookEntry(f"a command in the sandbox: {ending}"))
        return f"Run {number}: {ending}\n{done.output}"

    def _record(self, entry: NotebookEntry) -> str:
        """Enter a test run in the notebook, and say what it showed."""
        assert entry.run
        number = self._notebook.record(replace(entry, run=entry.run.without_captures()))
        heading = f"Run {number}: {entry.description}"
        return "\n".join([heading, *describe(entry.run)])

    def _request(self, path: str, only: Sequence[str]) -> TestRequest:
        path = tidy(path)
        if path in self._notebook.files:
            # A draft that was abandoned under another name is no part of this test.
            files = {
                name: text
                for name, text in self._notebook.files.items()
                if name == path or not (holds_tests(name) or is_browser_test(name, text))
            }
            return TestRequest(path, files | self._bench.files_beside(path, files[path]))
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
        return releases[release]()

    def _apply(self, edits: list[Edit]) -> Mapping[str, str]:
        if not edits:
            raise ToolError("Give at least one edit.")
        fixed: dict[str, str] = {}
        for edit in edits:
            path = tidy(edit.path)
            text = fixed.get(path) or self._bench.tree.read(path)
            if text is None or not is_production(path):
                raise ToolError(f"`{path}` is not a production file. A fix edits only those.")
            fixed[path] = replace_once(path, text, edit.old, edit.new)
        return fixed
