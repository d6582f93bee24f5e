"""Announces each stage of a triage as it begins, and times it."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Stages:
    def __init__(self, progress: Callable[[str], None]) -> None:
        self._progress = progress
        self._starts: list[tuple[str, float]] = []
        self._thread = threading.current_thread()

    def begin(self, name: str) -> None:
        """End the stage before, and start this one."""
        if self._starts and self._starts[-1][0] == name:
            return
        self._starts.append((name, time.monotonic()))
        self._progress(name)

    @contextmanager
    def during(self, name: str) -> Iterator[None]:
        """Interrupt the current stage. What other threads do meanwhile holds nothing up."""
        if threading.current_thread() is not self._thread or not self._starts:
            yield
            return
        interrupted = self._starts[-1][0]
        self.begin(name)
        yield
        self.begin(interrupted)

    def seconds(self) -> dict[str, float]:
        ends = [*(start for _, start in self._starts[1:]), time.monotonic()]
        spent: defaultdict[str, float] = defaultdict(float)
        for (name, start), end in zip(self._starts, ends, strict=True):
            spent[name] += end - start
        return dict(spent)
