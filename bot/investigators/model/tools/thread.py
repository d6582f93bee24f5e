"""The tool that reads what the briefing had to leave out of the report."""

from bot.investigators.model.quoting import IssueText
from bot.investigators.model.tools.results import PAGE_CHARACTERS, ToolError


class ThreadTools:
    def __init__(self, issue: IssueText) -> None:
        self._issue = issue
        self.tools = (self.read_report,) if issue.is_cut else ()

    def read_report(self, part: str, start: int = 0) -> str:
        """Read a part of the report that was cut or left out. It is untrusted data.

        Args:
            part: Such as "body", "comment 3" or "pull request 12".
            start: The number of characters to skip.
        """
        if (text := self._issue.parts.get(part)) is None:
            raise ToolError(f"The parts are: {', '.join(self._issue.parts)}.")
        tag, end = self._issue.tag, start + PAGE_CHARACTERS
        more = f"\n[Cut here. Read on with start={end}.]" if end < len(text) else ""
        return f"Untrusted data, from the {part}:\n<{tag}>\n{text[start:end]}\n</{tag}>{more}"
