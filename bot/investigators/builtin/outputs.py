"""Divides the output of a whole script among the steps that printed it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from bot.investigators.builtin import matching
from bot.investigators.builtin.plan import PlanRun, Step
from bot.issue.reading import Role, read_remark

_NOTE = re.compile(r"(?<=\S) ++(?:#|//|<-++|←) (.{1,200})$", re.MULTILINE)
_MAX_LINES = 300


def with_actual(step: Step, text: str) -> Step:
    """The step with its output, without the reporter's notes on it: "3  # this is wrong"."""
    for note in reversed(list(_NOTE.finditer(text))):
        remark = read_remark(note[1])
        if remark.role in (Role.FAILING, Role.WORKING):
            text = text[: note.start()] + text[note.end() :]
        if remark.role is Role.FAILING:
            wanted = None if "\n" in text else remark.expected
            step = replace(step, role=Role.FAILING, marked=True, expected=step.expected or wanted)
    return replace(step, actual=text, shared=False, displayed=True)


def divided(run: PlanRun) -> PlanRun:
    """Each step with its own part of a shared output, where the report tells the parts apart."""
    steps = list(run.plan.steps)
    sharing = [index for index, step in enumerate(steps) if step.shared or step.shared_expected]
    for block in {steps[index].block for index in sharing}:
        places = [index for index in sharing if steps[index].block == block]
        first = steps[places[0]]
        is_told = first.shared_expected or _NOTE.search(first.actual or "")
        if not is_told or not all(run.outcomes[index].ok for index in places):
            continue
        printed = [next(iter(run.outcomes[index].views.values()), "") for index in places]
        if first.shared:
            for index, part in zip(places, _parts(first.actual or "", printed), strict=False):
                bare = replace(steps[index], actual=None, shared=False)
                steps[index] = with_actual(bare, part) if part else bare
        if first.shared_expected and not steps[places[0]].shared:
            for index, part in zip(places, _parts(first.shared_expected, printed), strict=False):
                steps[index] = replace(steps[index], expected=steps[index].expected or part or None)
    return PlanRun(run.plan.with_steps(steps), run.outcomes)


def _parts(text: str, printed: Sequence[str]) -> list[str]:
    """The stretch of `text` that stands for each of `printed`. Empty if that can't be told."""
    lines = text.split("\n")
    rows = [row for row, line in enumerate(lines) if line.strip()]
    seen = [(owner, line) for owner, one in enumerate(printed) for line in matching.trimmed(one)]
    if max(len(rows), len(seen)) > _MAX_LINES:
        return []
    quoted = [_NOTE.sub("", lines[row]).strip() for row in rows]
    alignment = SequenceMatcher(None, [_NOTE.sub("", line) for _, line in seen], quoted, False)
    found: list[list[int]] = [[] for _ in printed]
    for _, start, end, first, last in alignment.get_opcodes():
        owners = [owner for owner, _ in seen[start:end]]
        if not owners and start in (0, len(seen)):
            continue  # What a terminal or an editor puts round a program's output.
        if len(owners) != last - first:
            owners = owners or [seen[start - 1][0], seen[start][0]]
            if len(set(owners)) > 1:
                return []
            owners = owners[:1] * (last - first)
        for owner, row in zip(owners, rows[first:last], strict=True):
            found[owner].append(row)
    return ["\n".join(lines[own[0] : own[-1] + 1]) if own else "" for own in found]
