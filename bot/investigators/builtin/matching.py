"""Decides whether what a run showed is what the report shows."""

import re
from difflib import SequenceMatcher

from bot.investigators.builtin.plan import PLAN, Raises, StepOutcome
from bot.issue.reading import Reading, ReportedError, straighten
from bot.verify.failures import SLIPS
from bot.workspace.results import Failure, Frame

_WORD = re.compile(r"[A-Za-z_]\w{2,}")
_QUOTED = re.compile(r"'([^' ]{1,80})'")
# Parts of a message that differ between machines or runs.
_UNSTABLE = re.compile(r"0x[0-9a-fA-F]{4,}|(?<![\w/])(?:[A-Z]:\\|/)[\w.-]+[/\\]\S*|\S*<locals>\S*")
_ADDRESS = re.compile(r"\bat 0x[0-9a-fA-F]{4,}")
_ABOUT_SPACE = re.compile(r"white ?space|\bspaces?\b|indent|new ?line|blank line|padding", re.I)
_OVERFLOW = "maximum recursion depth exceeded"
_MAX_MESSAGE = 300
_ALIKE = 0.8  # Runtimes reword their messages between versions.
# These come as easily from a wrong repair or from the sandbox as from a bug.
_CIRCUMSTANTIAL = re.compile(
    r"(?:Name|Reference|Import|ModuleNotFound|FileNotFound|Permission|Connection\w*|OS|Memory)Error"
)
# Beside the usual slips, the language raises these by itself, though code often does too.
_AMBIGUOUS = re.compile(r"(?:Value|Assertion|Unicode\w*|Runtime|Syntax|URI)Error")


def words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}


def project_frames(failure: Failure) -> list[Frame]:
    return [frame for frame in failure.frames if frame.in_repository]


def is_projects(failure: Failure) -> bool:
    """Whether it was raised in or below the project's code, and not by the quoted code itself."""
    owners = [frame for frame in failure.frames if frame.in_repository or frame.path == PLAN]
    return bool(owners) and owners[-1].in_repository


def is_circumstantial(kind: str) -> bool:
    return bool(_CIRCUMSTANTIAL.fullmatch(kind))


def is_accident(failure: Failure) -> bool:
    """An error of the language's own, in the project's own code, as against one of the machine."""
    is_slip = failure.kind in SLIPS or _AMBIGUOUS.fullmatch(failure.kind)
    return bool(is_slip) and failure.frames[-1].in_repository


def is_own_assertion(outcome: StepOutcome) -> bool:
    failure = outcome.failure
    if failure is None or failure.kind != "AssertionError":
        return False
    return not project_frames(failure) and any(frame.path == PLAN for frame in failure.frames)


def file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def same_place(error: ReportedError, failure: Failure) -> bool:
    """Whether the quoted stack passes through the innermost function of the project's that ran."""
    frames = project_frames(failure)
    return bool(frames) and any(
        file_name(quoted.path) == file_name(frames[-1].path)
        and quoted.function.rpartition(".")[2] == frames[-1].function.rpartition(".")[2]
        for quoted in error.frames
    )


def is_reported(error: ReportedError, failure: Failure) -> bool:
    if error.kind != failure.kind or not is_projects(failure):
        return False
    said, seen = _first_line(straighten(error.message)), _first_line(failure.message)
    if not said:
        return same_place(error, failure) or not (error.frames or is_circumstantial(failure.kind))
    # A sentence may go on after the message, or cut it short.
    if seen and (said.startswith(seen) or seen.startswith(said.rstrip(". …"))):
        return True
    alike = SequenceMatcher(None, said, seen).ratio() >= _ALIKE
    same_names = set(_QUOTED.findall(said)) == set(_QUOTED.findall(seen))
    return alike and (same_names or same_place(error, failure))


def raises(kind: str, message: str) -> Raises:
    """The goal for an error, with the longest part of its message that is the same everywhere."""
    line = message.strip().partition("\n")[0][:_MAX_MESSAGE]
    if line.startswith(_OVERFLOW):  # The rest says where the limit happened to be met.
        line = _OVERFLOW
    longest = max(_UNSTABLE.split(line), key=len).strip()
    return Raises(kind, longest if len(longest) <= 70 else longest[:70].rpartition(" ")[0])


def has_address(text: str) -> bool:
    return bool(_ADDRESS.search(text))


def same_text(shown: str, seen: str, reading: Reading) -> bool:
    """Pasting loses space at the ends of lines, so that counts only where it is the subject."""
    if _ABOUT_SPACE.search(reading.prose):
        return shown.strip("\n") == seen.strip("\n")
    return trimmed(shown) == trimmed(seen)


def trimmed(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _first_line(message: str) -> str:
    line = message.strip().partition("\n")[0][:_MAX_MESSAGE]
    return " ".join(_UNSTABLE.sub("", line).split())
