"""When two failures are the same failure, and when one is the reported symptom."""

import re
from dataclasses import dataclass

from bot.verify.candidate import Symptom
from bot.workspace.layout import is_production
from bot.workspace.results import Failure, Frame

# What differs between two runs of one failure.
_VOLATILE = re.compile(
    r"0x[0-9a-f]{4,}"
    r"|/tmp/[^\s'\"]*"
    r"|\b[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b"
    r"|\b\d{4}-\d\d-\d\d[t ]\d\d:\d\d:\d\d(?:\.\d+)?"
    r"|\b\d{9,}\b"
    r"|\b\d+(?:\.\d+)? ?(?:ms|seconds)\b"
)
_STACK_OVERFLOW = re.compile(
    r"maximum (recursion depth|call stack size)|^stack overflow$", re.IGNORECASE
)


@dataclass(frozen=True)
class Signature:
    kind: str
    message: str
    place: str


def normalise(text: str) -> str:
    return " ".join(_VOLATILE.sub("_", text.lower()).split())


def production_frames(failure: Failure) -> list[Frame]:
    """The stack's frames in the project's own code, innermost first."""
    return [frame for frame in reversed(failure.frames) if is_production(frame.path)]


def signature(failure: Failure) -> Signature:
    if _STACK_OVERFLOW.search(failure.message) or failure.kind == "TimeoutError":
        # Where the stack or the time happens to run out is chance.
        return Signature(failure.kind, "", "")
    frames = production_frames(failure) or [f for f in failure.frames[::-1] if f.in_repository]
    place = f"{frames[0].path}:{frames[0].line}" if frames else ""
    return Signature(failure.kind, normalise(failure.headline), place)


def shows(failure: Failure, symptom: Symptom) -> bool:
    return failure.kind == symptom.kind and normalise(symptom.text) in normalise(failure.message)
