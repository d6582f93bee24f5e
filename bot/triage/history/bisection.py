"""Finds the commit at which behaviour changed, by asking a judge about few commits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from bot.workspace.mirror import Commit, Mirror

# "skip": it won't build, or fails another way. That counts for neither side.
Side = Literal["old", "new", "skip"]
Judge = Callable[[str], Side]

_MAX_SKIPS = 12


class OutOfTimeError(Exception):
    """Raised by a judge. The search ends with what it knows."""


@dataclass(frozen=True)
class Boundary:
    """The change is in one of `suspects`, oldest first. Each side of them was seen by a run."""

    suspects: tuple[Commit, ...]
    merge: Commit | None = None  # What brought them into the default branch, if not themselves.
    out_of_time: bool = False


def bisect(mirror: Mirror, old: str, new: str, judge: Judge) -> Boundary | None:
    """`old` and `new` are known to be so. None if no change was seen along `new`'s own history.

    The default branch is searched first, since its commits are the likeliest to build, and only
    then the branch behind a merge.
    """
    found = _search(mirror.mainline(new, after=old)[::-1], judge, old)
    if not found or found.out_of_time or len(found.suspects) > 1:
        return found
    (merge,) = found.suspects
    try:
        if len(merge.parents) != 2 or judge(merge.parents[1]) != "new":
            return found
    except OutOfTimeError:
        return found
    inner = bisect(mirror, merge.parents[0], merge.parents[1], judge)
    if inner and len(inner.suspects) == 1 and not inner.out_of_time:
        return Boundary(inner.suspects, merge=merge)
    return found


def _search(line: Sequence[Commit], judge: Judge, old: str) -> Boundary | None:
    """Search a line of first parents whose last commit is new."""
    if not line:
        return None
    low, high = -1, len(line) - 1  # Old up to `low`, and new from `high` on.
    skipped: set[int] = set()
    # The line may start beside `old` and not at it, as when that is on a maintenance branch.
    start = line[0].parents[0] if line[0].parents else None
    try:
        while len(skipped) < _MAX_SKIPS and (index := _next(low, high, skipped)) is not None:
            match judge(line[index].sha):
                case "old":
                    low = index
                case "new":
                    high = index
                case "skip":
                    skipped.add(index)
        if low < 0 and start != old and (start is None or judge(start) != "old"):
            return None
    except OutOfTimeError:
        if low < 0 and start != old:
            return None
        return Boundary(tuple(line[low + 1 : high + 1]), out_of_time=True)
    return Boundary(tuple(line[low + 1 : high + 1]))


def _next(low: int, high: int, skipped: set[int]) -> int | None:
    """The middle of the widest untested gap, since broken commits come in stretches.

    Gaps that touch a known commit go first: only they can narrow the range for certain.
    """
    inside = sorted(index for index in skipped if low < index < high)
    edges = [low, *inside, high]
    gaps = [(left, right) for left, right in pairwise(edges) if right - left > 1]
    if not gaps:
        return None
    left, right = max(gaps, key=lambda gap: (gap[0] == low or gap[1] == high, gap[1] - gap[0]))
    return (left + right) // 2
