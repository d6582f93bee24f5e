"""Gives each comment in quoted code to the statement that it is about."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.investigators.builtin.statement import PlanStatement
from bot.issue.reading import read_remark

_ERROR = re.compile(r"(?:Uncaught )?[\w.]{0,100}(?:Error|Exception)\b|[\[{]")
_RESULT_MARK = re.compile(r"^(?:>>|=+>|-+>|→) ", re.MULTILINE)
_MAX_LINES = 40


def with_results_as_comments(source: str, mark: str) -> str:
    """Make a comment of each line that shows a result in the middle of a script: "=> 3"."""
    return _RESULT_MARK.sub(f"{mark} => ", source)


def commented(
    statement: PlanStatement, rows: range, lines: Sequence[str], comments: Mapping[int, str]
) -> PlanStatement:
    """`statement` stands on `rows`. `lines` have no comments, and `comments` have no marks."""

    def run_from(row: int, step: int) -> list[str]:
        found: list[str] = []
        while row in comments and not lines[row].strip() and len(found) < _MAX_LINES:
            found.append(comments[row])
            row += step
        return found

    def has_code(row: int) -> bool:
        return 0 <= row < len(lines) and bool(lines[row].strip())

    above, below = run_from(rows.start - 1, -1)[::-1], run_from(rows.stop, 1)
    beside = [comments[rows.stop - 1]] if rows.stop - 1 in comments else []
    lead, after = _remarks(above), _remarks(beside + below)
    # Between two statements, a comment introduces the second unless it reads as a result.
    if has_code(rows.start - len(above) - 1):
        lead = [text for text in lead if not _is_result(text)]
    if has_code(rows.stop + len(below)):
        after = after[: len(beside)] + [text for text in after[len(beside) :] if _is_result(text)]
    return replace(statement, lead="\n".join(lead), comment="\n".join(after))


def _remarks(comments: Sequence[str]) -> list[str]:
    """A value that spans several lines, or stands below its label, is joined into one."""
    remarks: list[str] = []
    unclosed = 0
    for text in filter(None, comments):
        if unclosed > 0 or (remarks and remarks[-1].endswith(":") and not text.endswith(":")):
            remarks[-1] += f" {text}"
        else:
            remarks.append(text)
        unclosed = max(0, unclosed + sum(map(text.count, "[{")) - sum(map(text.count, "]}")))
    return remarks


def _is_result(comment: str) -> bool:
    remark = read_remark(comment)
    return bool(remark.actual or remark.expected or _ERROR.match(comment))
