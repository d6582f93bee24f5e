"""Lays a report's scripts out as one session."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from bot.investigators.builtin import variants
from bot.investigators.builtin.language import PlanLanguage
from bot.investigators.builtin.plan import Step
from bot.issue.reading import Block, Role

_VERSION = re.compile(r"(?<![\w.])v?(\d{1,4}(?:\.\d{1,4}){1,2})\b")
_BARE_CALL = re.compile(r"[\w$.]+\(\)")


@dataclass(frozen=True)
class QuotedScript:
    block: Block
    steps: list[Step]


def joined(scripts: Sequence[QuotedScript], language: PlanLanguage) -> list[Step]:
    # Code spans go last, since the prose often names a call before a block sets it up.
    ordered = sorted((s for s in scripts if s.steps), key=lambda script: script.steps[0].inline)
    for script in ordered:
        script.steps[-1] = replace(script.steps[-1], reported=not script.steps[-1].inline)
    kept: list[QuotedScript] = []
    for script in ordered:
        is_repeat = any(_absorbs(earlier, script) for earlier in reversed(kept))
        if not (is_repeat or _is_mention(script, kept)):
            kept.append(script)
    files = {
        PurePosixPath(script.block.filename).stem: _bound_by(script.steps)
        for script in kept
        if script.block.filename
    }
    inlined = [_without_own_imports(script.steps, files, language) for script in kept]
    return [step for steps in _set_up_first(inlined) for step in _without_echoes(steps)]


def _is_mention(script: QuotedScript, earlier: Sequence[QuotedScript]) -> bool:
    """In prose, `parse()` is a function's name, unless it is called on what the report builds."""
    first, *rest = script.steps
    if rest or not (first.inline and _BARE_CALL.fullmatch(first.statement.text)):
        return False
    own = (step for other in earlier for step in other.steps if not step.statement.imported)
    return not first.statement.uses & _bound_by(own)


def _without_echoes(steps: list[Step]) -> list[Step]:
    """In `x = f(1); print(x)`, what is said of the second statement is about the first."""
    kept: list[Step] = []
    for step in steps:
        last = kept[-1] if kept else None
        is_echo = last and step.displayed and last.statement.target == step.statement.text
        if last and is_echo and last.statement.binds and not (last.displayed or last.error):
            step = replace(step, statement=last.statement.in_place_of(step.statement))
            kept.pop()
        kept.append(step)
    return kept


def _absorbs(earlier: QuotedScript, later: QuotedScript) -> bool:
    """Whether `later` only quotes `earlier` again. If so, `earlier` takes over its claims."""
    texts = [step.statement.text for step in earlier.steps]
    places, end = [], len(texts)
    for step in reversed(later.steps):
        if not step.statement.text or step.statement.text not in texts[:end]:
            return False
        end = max(index for index in range(end) if texts[index] == step.statement.text)
        places.append((end, step))
    first, second = _behaves(earlier, later), _behaves(later, earlier)
    merged = {
        index: _merged(_as_wish(earlier.steps[index], first), _as_wish(step, second))
        for index, step in places
    }
    if None in merged.values() or (first and second):
        return False
    for index, step in enumerate(earlier.steps):
        earlier.steps[index] = merged.get(index) or _as_wish(step, first)
    return True


def _behaves(script: QuotedScript, other: QuotedScript) -> bool:
    """Of two showings of the same code, whether this is the one whose output is wanted."""
    own, others = (_VERSION.findall(one.block.lead)[-1:] for one in (script, other))
    if Role.WORKING in (script.block.role, other.block.role) or not (own and others):
        return script.block.role is Role.WORKING
    return [*map(int, own[0].split("."))] < [*map(int, others[0].split("."))]


def _as_wish(step: Step, behaves: bool) -> Step:
    if not behaves or step.error:
        return step
    wanted = step.expected or (None if step.shared else step.actual)
    return replace(step, role=Role.NEUTRAL, expected=wanted, actual=None, shared=False)


def _merged(first: Step, second: Step) -> Step | None:
    """None if the two outputs differ, since something must have happened in between."""
    if first.actual and second.actual and first.actual != second.actual:
        return None
    told = second if second.marked and not first.marked else first
    return replace(
        first,
        role=told.role,
        marked=told.marked,
        displayed=first.displayed or bool(second.actual or second.expected),
        actual=first.actual or second.actual,
        shared=first.shared or second.shared,
        expected=first.expected or second.expected,
        error=first.error or second.error,
    )


def _without_own_imports(
    steps: list[Step], files: dict[str, set[str]], language: PlanLanguage
) -> list[Step]:
    """A file that the report quotes is part of the session, so nothing needs to import it."""
    kept: list[Step] = []
    names: dict[str, str] = {}
    for step in steps:
        node = step.statement.imported
        module = re.sub(r"\.[cm]?[jt]s$", "", node.module) if node else ""
        defined = files.get(re.split(r"[./]", module)[-1])
        if node is None or defined is None:
            edits = variants.renaming(step.statement, names)
            kept.append(replace(step, statement=variants.edited(step.statement, edits, language)))
        elif node.path and node.path[-1] in defined:
            names[node.binds] = node.path[-1]
        elif node.binds not in {*defined, "*"}:
            names[node.binds] = ""
    return kept


def _set_up_first(scripts: list[list[Step]]) -> list[list[Step]]:
    """Bring forward what is explained afterwards: "`f(x)` fails, where `x = g(1)`"."""
    ordered: list[list[Step]] = []
    pending = list(scripts)
    defined: set[str] = set()
    while pending:
        script = pending.pop(0)
        defined |= _bound_by(script)
        unknown = {name for step in script for name in step.statement.uses} - defined
        for later in list(pending):
            only_defines = all(s.statement.changes and not (s.error or s.marked) for s in later)
            if only_defines and unknown & _bound_by(later):
                pending.remove(later)
                ordered.append(later)
                defined |= _bound_by(later)
                unknown -= defined
        ordered.append(script)
    return ordered


def _bound_by(steps: Iterable[Step]) -> set[str]:
    return {name for step in steps for name in step.statement.binds}
