"""Reads what `sandboxed/verdict_record.py` wrote. The test could have written any of it."""

from collections import defaultdict

from pydantic import BaseModel, ValidationError

from bot.workspace.layout import is_production
from bot.workspace.results import CaseResult, Failure, Frame, Outcome


class _Failure(BaseModel):
    kind: str
    message: str
    frames: list[tuple[str, int, str]]

    def result(self) -> Failure:
        return Failure(self.kind, self.message, tuple(Frame(*frame) for frame in self.frames))


class _Record(BaseModel):
    """A result, a problem, or lines that belong to the next result."""

    id: str = ""
    name: str = ""
    outcome: Outcome | None = None
    failure: _Failure | None = None
    lines: dict[str, list[int]] = {}
    replaced: list[str] = []
    problem: str | None = None


def read_records(text: str, added: frozenset[str]) -> tuple[tuple[CaseResult, ...], str | None]:
    """Return the results and any problem. Lines of the `added` files are not the project's."""
    cases: dict[str, CaseResult] = {}
    lines: defaultdict[str, frozenset[int]] = defaultdict(frozenset)
    replaced: list[str] = []
    for line in text.splitlines():
        try:
            record = _Record.model_validate_json(line)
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
            result = CaseResult(record.name, record.outcome, failure, dict(lines), tuple(replaced))
            cases[record.id] = result
            lines.clear()
            replaced.clear()
    return tuple(cases.values()), None
