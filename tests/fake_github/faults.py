"""The ways in which the fake GitHub misbehaves when a test asks it to."""

import random
import re
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field

SECONDARY_LIMIT = "You have exceeded a secondary rate limit. Please wait a few minutes."


@dataclass
class Fault:
    """Spoils the next `times` requests whose "METHOD /path" matches `pattern`."""

    pattern: str
    status: int | None  # None drops the connection.
    times: float = 1
    message: str = "Something went wrong"
    document: object = None  # Sent in place of an error with `message`.
    headers: dict[str, str] = field(default_factory=dict)
    after_effect: bool = False  # The request takes effect, and only its answer is spoiled.


class Faults:
    """A base of `FakeGitHub`."""

    def __init__(self):
        self.faults = []
        self.held = []
        self.spoiled = 0  # Requests that met a fault.
        self.hourly_limit = 5000  # Lower it, and it is enforced until `window_seconds` are over.
        self.window_seconds = 3600
        self._windows = defaultdict(lambda: [0, 0])  # Who and what, to its reset time and use.
        self.fail_share(0)

    def fail(self, pattern, status, **more):
        self.faults.append(Fault(pattern, status, **more))

    def fail_share(self, share, seed=0, pattern=""):
        """Answer 5xx or drop the connection at random, half the time after taking effect."""
        self._share, self._random, self._share_pattern = share, random.Random(seed), pattern

    def limit_primary(self, pattern="", seconds=60, times=1):
        headers = {
            "x-ratelimit-remaining": "0",
            "x-ratelimit-reset": str(int(time.time() + seconds)),
        }
        self.fail(pattern, 403, times=times, message="API rate limit exceeded", headers=headers)

    def limit_secondary(self, pattern="", seconds=None, times=1):
        headers = {} if seconds is None else {"retry-after": str(seconds)}
        self.fail(pattern, 403, times=times, message=SECONDARY_LIMIT, headers=headers)

    @contextmanager
    def holding(self, pattern):
        """Requests that match take effect, but get no answer until the block ends."""
        self.held.append(pattern)
        try:
            yield
        finally:
            self.held.remove(pattern)

    def _fault_for(self, call):
        fault = next((f for f in self.faults if f.times and re.search(f.pattern, call)), None)
        dice = self._random
        if not fault and re.search(self._share_pattern, call) and dice.random() < self._share:
            fault = Fault("", dice.choice([500, 502, 503, None]), after_effect=dice.random() < 0.5)
        if fault:
            fault.times -= 1
            self.spoiled += 1
        return fault

    def _spend(self, login, path):
        """Count a request. Return whether it is within the primary limit, and the headers."""
        first = path.split("/")[1]
        resource = first if first in ("search", "graphql") else "core"
        window = self._windows[login, resource]
        if window[0] <= time.time():
            window[:] = int(time.time() + self.window_seconds), 0
        window[1] += 1
        return window[1] <= self.hourly_limit, {
            "x-ratelimit-limit": str(self.hourly_limit),
            "x-ratelimit-remaining": str(max(self.hourly_limit - window[1], 0)),
            "x-ratelimit-reset": str(window[0]),
            "x-ratelimit-resource": resource,
        }
