"""Announces each stage of a triage as it begins, and times it."""

import time
from collections import defaultdict
from collections.abc import Callable


class Stages:
    def __init__(self, progress: Callable[[str], None]) -> None:
        self._progress = progress
        self._starts: list[tuple[str, float]] = []

    def begin(self, name: str) -> None:
        """End the stage before, and start this one."""
        if self._starts and self._starts[-1][0] == name:
            return
        self._starts.append((name, time.monotonic()))
        self._progress(name)

    def seconds(self) -> dict[str, float]:
        ends = [*(start for _, start in self._starts[1:]), time.monotonic()]
        spent: defaultdict[str, float] = defaultdict(float)
        for (name, start), end in zip(self._starts, ends, strict=True):
            spent[name] += end - start
        return dict(spent)
