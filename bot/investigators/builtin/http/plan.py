"""A test of requests, in no language, and what is needed of a client that writes one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from bot.investigators.builtin.http.answers import Keys
from bot.investigators.builtin.http.request import QuotedRequest

# How a failed assertion starts, in every language. The status follows, or the value in brackets.
ANSWERED = "the application answered"
NOT_SET_UP = "an earlier request failed with"
WRONG_VALUE = "the response has the wrong value"


@dataclass(frozen=True)
class StatusBelow:
    limit: int
    but_not: int | None = None


@dataclass(frozen=True)
class StatusAmong:
    statuses: tuple[int, ...]


@dataclass(frozen=True)
class BodyHas:
    keys: Keys
    value: Any


@dataclass(frozen=True)
class TellAnswer:
    """Always fails, with the status and the `Location`, and then the body on later lines."""


Expectation = StatusBelow | StatusAmong | BodyHas | TellAnswer


@dataclass(frozen=True)
class RequestTest:
    title: str  # Verdict's own words, and letters and digits from the path.
    steps: tuple[QuotedRequest, ...]
    expectation: Expectation  # Of the last step. The others must succeed.


@dataclass(frozen=True)
class WrittenTests:
    path: str
    text: str
    names: tuple[str, ...]  # As a run gives them, in the order of the tests.


class HttpClient(Protocol):
    """One way in which a test can reach the application."""

    @property
    def is_signed_in(self) -> bool: ...

    @property
    def has_own_data(self) -> bool:
        """Whether its requests go to a database that is meant for tests."""

    def write(self, stem: str, tests: Sequence[RequestTest]) -> WrittenTests: ...
