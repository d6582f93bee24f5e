"""Reads what a language's recorder wrote from inside a run, once `forgery` has checked it.

A recorder gives a path as absolute, and then only a tracked file counts as the project's. It gives
a path as relative where it knows the file to be the project's, tracked or not.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from pydantic import BaseModel, ValidationError

from bot.workspace.checkout import REPO
from bot.workspace.languages.protocol import Recorded, TestRequest
from bot.workspace.layout import is_production
from bot.workspace.results import CaseResult, Failure, Frame, Outcome
from bot.workspace.tree import Tree

UNLOADABLE = "the test file could not be loaded"


def _relative(path: str) -> str:
    return path.removeprefix(f"{REPO}/")


class _RecordedFrame(BaseModel):
    function: str
    places: list[tuple[str, int]]  # The file that ran, then each source behind it.

    def result(self, own: Collection[str]) -> Frame:
        ours = [(_relative(path), line) for path, line in self.places if _relative(path) in own]
        path, line = [*ours[-1:], *self.places, ("<>", 0)][0]
        return Frame(path, line, self.function)


class _RecordedFailure(BaseModel):
    kind: str
    message: str
    frames: list[_RecordedFrame]

    def result(self, own: Collection[str]) -> Failure:
        return Failure(self.kind, self.message, tuple(frame.result(own) for frame in self.frames))


class _Record(BaseModel):
    """A test's result, what its body or a child process ran, or why nothing could run."""

    id: str = ""
    name: str = ""
    outcome: Outcome | None = None
    failure: _RecordedFailure | None = None
    lines: dict[str, list[int]] | None = None
    replaced: list[tuple[str, str]] = []  # A path and a name.
    unloadable: bool = False


def read_records(
    text: str, tree: Tree, request: TestRequest, mocked: Iterable[str] = ()
) -> Recorded:
    """`mocked` is what the whole test file replaces."""
    try:
        records = [_Record.model_validate_json(line) for line in text.split("\n") if line]
    except ValidationError:
        return (), "the test's results could not be read"
    tracked = {*tree.paths, *request.changed}
    own = {*tracked, *request.files}
    by_test: defaultdict[str, list[_Record]] = defaultdict(list)
    for record in records:
        if record.unloadable:
            why = f" ({record.failure.result(own).headline})" if record.failure else ""
            return (), UNLOADABLE + why
        by_test[record.id].append(record)
    cases = tuple(filter(None, (_case(group, tracked, own, mocked) for group in by_test.values())))
    return cases, "the process ended in the middle of a test" if len(cases) < len(by_test) else None


def _case(
    records: list[_Record], tracked: Collection[str], own: Collection[str], mocked: Iterable[str]
) -> CaseResult | None:
    def is_project(path: str) -> bool:
        return is_production(path) and (path in tracked or path not in own)

    # Subtests and hooks report too. An error outweighs all else, then the first failure.
    results = [record for record in reversed(records) if record.outcome]
    errors = [record for record in results if record.outcome == "error"]
    failures = [record for record in reversed(results) if record.failure]
    result = next(iter([*errors, *failures, *results]), None)
    if not result or not result.outcome:
        return None
    lines: defaultdict[str, frozenset[int]] = defaultdict(frozenset)
    replaced = set(mocked)
    for record in records:
        for path, numbers in (record.lines or {}).items():
            if is_project(source := _relative(path) if _relative(path) in tracked else path):
                lines[source] |= frozenset(numbers)
        # A built file stands for its sources here, though it is not tracked.
        replaced |= {
            f"{_relative(p)}:{name}" for p, name in record.replaced if is_project(_relative(p))
        }
    unwatched = result.outcome in ("passed", "failed") and all(r.lines is None for r in records)
    failure = result.failure.result(own) if result.failure else None
    watched = None if unwatched else dict(lines)
    return CaseResult(result.name, result.outcome, failure, watched, tuple(sorted(replaced)))
