"""What was read from an issue. Every string in here is untrusted."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from bot.issue.reading.versions import reported_versions

Prompt = Literal["python", "node", "shell"]


class Role(StrEnum):
    """What the words around a piece of code or output say that it is."""

    NEUTRAL = "neutral"
    FAILING = "failing"  # Code that shows the bug, or the output that it gave.
    WORKING = "working"  # Code that behaves, for comparison.
    EXPECTED = "expected"  # What the reporter wanted to see.
    UNCLEAR = "unclear"  # "This should give 3:" may lead to the wanted output or the wrong one.
    PATCH = "patch"  # A proposed fix, a workaround, or the project's own source.
    ENVIRONMENT = "environment"


@dataclass(frozen=True)
class QuotedFrame:
    path: str  # As on the reporter's machine.
    line: int
    function: str


@dataclass(frozen=True)
class ReportedError:
    kind: str  # Without its module.
    message: str = ""  # The first line. Empty if only the kind was given.
    frames: tuple[QuotedFrame, ...] = ()  # Outermost first.


@dataclass(frozen=True)
class Remark:
    """What a comment or a sentence says of the code beside it. Values are text, as quoted."""

    role: Role = Role.NEUTRAL
    actual: str | None = None
    expected: str | None = None


@dataclass(frozen=True)
class Exchange:
    """One input of a transcript, without its prompt, and what came back."""

    source: str
    output: str = ""


@dataclass(frozen=True)
class Block:
    """A stretch of code, input or output."""

    text: str
    # A "value" is a result that the prose gives for earlier code: "I expected `3`", "Actual: 2".
    form: Literal["fenced", "bare", "inline", "value"]
    role: Role = Role.NEUTRAL
    language: str = ""  # The fence's own word, in lower case. Reporters often get it wrong.
    lead: str = ""  # The prose just before it. For inline code, its whole sentence.
    filename: str | None = None  # A safe relative path, if the block is given as a file.
    prompt: Prompt | None = None
    exchanges: tuple[Exchange, ...] = ()  # Empty unless it has a prompt.
    remark: Remark = Remark()  # For inline code: "`f(1)` gives `2` instead of `3`".


@dataclass(frozen=True)
class NamedTest:
    path: str  # As quoted: a file, or a dotted module. Empty if only a name was given.
    name: str


@dataclass(frozen=True)
class Reading:
    """The title, the body, and the comments of the author and of maintainers."""

    title: str = ""
    text: str = ""  # All that was read, in order.
    prose: str = ""  # The same without its blocks.
    blocks: tuple[Block, ...] = ()
    errors: tuple[ReportedError, ...] = ()  # Best attested first. None that the reporter wants.
    tests: tuple[NamedTest, ...] = ()
    says_crash: bool = False  # It says that something raises, perhaps without saying what.
    says_hang: bool = False
    says_wrong: bool = False  # It says that a result is not what it should be.
    says_intermittent: bool = False
    lost_characters: bool = False  # Quoted code held invisible characters, which were removed.
    pictures: int = 0  # Pictures and videos, none of which is seen.
    cut: tuple[str, ...] = ()  # A sentence for each thing cut at a size limit.

    def versions(self, names: Iterable[str]) -> list[str]:
        """Versions of the project called `names` on which the bug was seen, best first."""
        return reported_versions(self.text, names)
