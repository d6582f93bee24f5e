"""Reads what `sandboxed/verdict_record.py` wrote. The test could have written any of it."""

from collections import defaultdict
from dataclasses import replace

from pydantic import BaseModel, ValidationError

from bot.workspace.languages.protocol import Recorded, Recorder, TestRequest
from bot.workspace.layout import is_production
from bot.workspace.results import CaseResult, Failure, Frame, Lines, Outcome
from bot.workspace.tree import Tree


class _PythonFailure(BaseModel):
    kind: str
    message: str
    frames: list[tuple[str, int, str]]

    def result(self) -> Failure:
        return Failure(self.kind, self.message, tuple(Frame(*frame) for frame in self.frames))


class _PythonRecord(BaseModel):
    """A result, a problem, or lines. Those of a child process belong to the next `id`."""

    id: str = ""
    name: str = ""
    outcome: Outcome | None = None
    failure: _PythonFailure | None = None
    lines: dict[str, list[int]] = {}
    replaced: list[str] = []
    problem: str | None = None


def recorder(tree: Tree, request: TestRequest, runner: str) -> Recorder:
    """Any runner but unittest and Django's is taken for pytest."""
    is_unittest = runner in ("unittest", "django")
    env = {"VERDICT_RECORD_UNITTEST": "1"} if is_unittest else {"PYTEST_PLUGINS": "verdict_pytest"}
    env |= {"UV_NO_SYNC": "1"}  # A test command's `uv run` has no network to sync with.
    env |= {} if request.needs_lines else {"VERDICT_NO_LINES": "1"}

    def read(text: str) -> Recorded:
        cases, problem = _read(text, {path for path in request.files if path not in tree})
        return tuple(c if request.needs_lines else replace(c, lines=None) for c in cases), problem

    return Recorder(read, env)


def _read(text: str, added: set[str]) -> Recorded:
    """Lines of the `added` files are not the project's."""
    cases: dict[str, CaseResult] = {}
    lines: defaultdict[str, frozenset[int]] = defaultdict(frozenset)
    replaced: list[str] = []
    for line in text.splitlines():
        try:
            record = _PythonRecord.model_validate_json(line)
        except ValidationError:
            return (), "the test's results could not be read"
        if record.problem:
            return (), record.problem
        for path, numbers in record.lines.items():
            if is_production(path) and path not in added:
                lines[path] |= frozenset(numbers)
        replaced += [name for name in record.replaced if is_production(name.rpartition(":")[0])]
        if record.outcome:
            failure = record.failure.result() if record.failure else None
            latest = CaseResult(record.name, record.outcome, failure, {})
            cases[record.id] = _after(cases.get(record.id), latest)
        if record.id in cases:
            cases[record.id] = _with(cases[record.id], lines, replaced)
            lines.clear()
            replaced.clear()
    return tuple(cases.values()), None


def _after(earlier: CaseResult | None, latest: CaseResult) -> CaseResult:
    """Subtests and tear-down report too. An error outweighs all else, then the first failure."""
    if earlier is None:
        return latest
    kept = earlier if earlier.failure and latest.outcome != "error" else latest
    return replace(kept, lines=earlier.lines, replaced=earlier.replaced)


def _with(case: CaseResult, lines: Lines, replaced: list[str]) -> CaseResult:
    known = case.lines or {}
    merged = {**known, **{p: found | known.get(p, frozenset()) for p, found in lines.items()}}
    return replace(case, lines=merged, replaced=(*case.replaced, *replaced))
