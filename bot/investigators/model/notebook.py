"""The record of what the model wrote and ran. Its findings are checked against this alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.workspace.languages.protocol import TestRequest
from bot.workspace.results import TestRun


@dataclass(frozen=True)
class NotebookEntry:
    description: str  # What was run and how it ended, in our words.
    request: TestRequest | None = None  # None for a plain command.
    run: TestRun | None = None
    release: str | None = None  # None: the base commit.
    fix: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Notebook:
    files: dict[str, str] = field(default_factory=dict)  # New files, there in every later run.
    entries: dict[int, NotebookEntry] = field(default_factory=dict)

    def record(self, entry: NotebookEntry) -> int:
        number = len(self.entries) + 1
        self.entries[number] = entry
        return number
