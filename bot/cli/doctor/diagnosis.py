"""One line of the doctor's output."""

import textwrap
from dataclasses import dataclass
from typing import Literal

_LOG_LINES = 20
_LOG_WIDTH = 160


@dataclass(frozen=True)
class Diagnosis:
    status: Literal["ok", "note", "FAIL"]
    topic: str
    text: str
    log: str = ""

    def __str__(self) -> str:
        tail = "\n".join(
            line if len(line) <= _LOG_WIDTH else f"{line[:_LOG_WIDTH]}..."
            for line in self.log.strip().splitlines()[-_LOG_LINES:]
        )
        shown = f"{self.status:5} {self.topic:13} {self.text}\n{textwrap.indent(tail, '      | ')}"
        # A log comes from code under test, which must not drive the terminal.
        return "".join(c for c in shown.rstrip() if c.isprintable() or c in "\n\t")
