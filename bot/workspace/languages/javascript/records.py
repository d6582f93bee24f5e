"""Reads what `sandboxed/record.cjs` wrote. The test could have written any of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from pydantic import BaseModel, ValidationError

from bot.workspace.checkout import REPO
from bot.workspace.languages.protocol import Recorded
from bot.workspace.layout import is_production
from bot.workspace.results import CaseResult, Failure, Frame, Outcome
from bot.workspace.tree import Tree

UNLOADABLE = "the test file could not be loaded"


def _relative(path: str) -> str:
    return path.removeprefix(f"{REPO}/")


class _Frame(BaseModel):
    function: str
    places: list[tuple[str, int]]  # The file that ran, then each source behind it.

    def result(self, own: Collection[str]) -> Frame:
        for path, line in reversed(self.places):
            if _relative(path) in own:
                return Frame(_relative(path), line, self.function)
        path, line = self.places[0] if self.places else ("", 0)
        # Dependencies and untracked built files keep their absolute paths.
        return Frame(path if path.startswith("/") else f"<{path}>", line, self.function)


class _NodeFailure(BaseModel):
    kind: str
    message: str
    frames: list[_Frame]

    def result(self, own: Collection[str]) -> Failure:
        return Failure(self.kind, self.message, tuple(frame.result(own) for frame in self.frames))


class _NodeRecord(BaseModel):
    """A test's result, what its body or a child process ran, or why nothing could run."""

    id: str = ""
    name: str = ""
    outcome: Outcome | None = None
    failure: _NodeFailure | None = None
    lines: dict[str, list[int]] | None = None
    replaced: list[tuple[str, str]] = []
    unloadable: _NodeFailure | None = None


def read_records(text: str, tree: Tree, added: Iterable[str], mocked: Iterable[str]) -> Recorded:
    """Return the results and any problem. `mocked` is what the whole file replaces."""
    try:
        records = [_NodeRecord.model_validate_json(line) for line in text.split("\n") if line]
    except ValidationError:
        return (), "the test's results could not be read"
    own = {*tree.paths, *added}
    by_test: defaultdict[str, list[_NodeRecord]] = defaultdict(list)
    for record in records:
        if record.unloadable:
            return (), f"{UNLOADABLE} ({record.unloadable.result(own).headline})"
        by_test[record.id].append(record)
    cases = tuple(filter(None, (_case(group, tree, own, mocked) for group in by_test.values())))
    return cases, "the process ended in the middle of a test" if len(cases) < len(by_test) else None


def _case(
    records: list[_NodeRecord], tree: Tree, own: Collection[str], mocked: Iterable[str]
) -> CaseResult | None:
    def is_project(path: str) -> bool:
        return _relative(path) in tree and is_production(_relative(path))

    # A hook that fails after the test has ended overrules its result.
    last = next((record for record in reversed(records) if record.outcome), None)
    if not last or not last.outcome:
        return None
    lines: defaultdict[str, frozenset[int]] = defaultdict(frozenset)
    replaced = set(mocked)
    for record in records:
        for path, numbers in (record.lines or {}).items():
            if is_project(path):
                lines[_relative(path)] |= frozenset(numbers)
        # A built file stands for its sources here, though it is not tracked.
        replaced |= {
            f"{_relative(path)}:{name}"
            for path, name in record.replaced
            if is_production(_relative(path)) and (is_project(path) or _relative(path) not in own)
        }
    ran_unwatched = last.outcome in ("passed", "failed") and all(r.lines is None for r in records)
    failure = last.failure.result(own) if last.failure else None
    watched = None if ran_unwatched else dict(lines)
    return CaseResult(last.name, last.outcome, failure, watched, tuple(sorted(replaced)))
