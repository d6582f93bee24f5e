"""Tools that write the test and its fixtures."""

from bot.investigators.formatting import formatted
from bot.investigators.model.notebook import Notebook
from bot.investigators.model.quoting import IssueText
from bot.investigators.model.tools.results import ToolError, replace_once, tidy
from bot.verify.trials import misplaced
from bot.workspace.bench import Bench
from bot.workspace.layout import is_test

_MAX_FILES = 20
_MAX_FILE_CHARACTERS = 30_000


class WritingTools:
    def __init__(self, bench: Bench, notebook: Notebook, issue: IssueText) -> None:
        self._bench = bench
        self._files = notebook.files
        self._issue = issue
        self.tools = (self.write_test, self.edit_test)

    def write_test(self, path: str, content: str) -> str:
        """Write or replace a new test file, or a fixture beside it. Empty content removes it.

        The path must be new, named or placed as the project's tests are, and no `conftest.py`.
        Your fixtures are in every later run, and are published with the test.
        """
        path, files = tidy(path), self._files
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
        if self._issue.is_pasted(content):
            raise ToolError(f"Not written. {self._issue.PASTED}")
        files[path] = formatted(self._bench, {path: content})[path]
        if files[path] == content:
            return f"Wrote {path}."
        # An edit has to quote the text as it is.
        return f"Wrote {path}. In the project's format it reads:\n{files[path]}"

    def edit_test(self, path: str, old: str, new: str) -> str:
        """Change part of a file that you or the built-in investigator wrote. Then run it again.

        Args:
            path: The test file or fixture.
            old: Text that occurs exactly once in it.
            new: What takes its place.
        """
        path = tidy(path)
        if (text := self._files.get(path)) is None:
            written = ", ".join(self._files) or "none yet"
            raise ToolError(f"`{path}` is not one of your files, which are: {written}.")
        try:
            edited = replace_once(path, text, old, new)
        except ToolError as error:
            raise ToolError(f"{error} It is unchanged, and reads:\n{text}") from None
        return self.write_test(path, edited)
