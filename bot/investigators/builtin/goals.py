"""Works out from a run of the whole session what there is to check, and whether the bug showed.

Which values count as wrong is settled by the report's words, never by what happens to match.
Otherwise code that has been fixed would be convicted on the outputs that were right all along.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Generic

from bot.investigators.builtin import matching
from bot.investigators.builtin.language import STEP_SECONDS, Language
from bot.investigators.builtin.plan import (
    PLAN,
    STDOUT,
    Differs,
    Equals,
    Finding,
    Goal,
    Hangs,
    Holds,
    N,
    Outcome,
    Raises,
    Step,
    Trial,
    needed,
)
from bot.issue.reading import Reading, ReportedError, Role, tells_of_crash

MAX_FINDINGS = 3
_MAX_SHOWN = 8
_QUOTES = ("'", '"')
_ROUNDED = re.compile(r"\.\d{4}")  # No fix can be held to the last digit of such a number.
_NOT_ABOUT_VALUES = re.compile(
    r"\b(?:slow|performance|memory|leak|doc(?:s|umentation)\b|typo|warn)"
)


def find(trial: Trial[N], reading: Reading, language: Language[N]) -> list[Finding[N]]:
    """One finding for each claim that the session can test, those that show the bug first."""
    judge = _Judge(trial, reading, language)
    found = [*judge.errors(), *judge.stated_values(), *judge.assertion()]
    found += [finding for finding in judge.hang() if finding.shows or not found]
    if not found and not reading.errors:
        found = [*judge.shown_values()] or [*judge.unnamed_crash()]
    return sorted(found, key=lambda finding: not finding.shows)[:MAX_FINDINGS]


class _Judge(Generic[N]):
    def __init__(self, trial: Trial[N], reading: Reading, language: Language[N]) -> None:
        self._trial = trial
        self._steps = trial.plan.steps
        self._outcomes = trial.outcomes
        self._reading = reading
        self._language = language
        self._suspects = [
            index
            for index, step in enumerate(self._steps)
            if step.block is not None and step.role is not Role.WORKING
        ]
        self._errors = [
            error
            for error in reading.errors
            if not (error.kind.endswith("Warning") or error.kind == "KeyboardInterrupt")
        ]

    def errors(self) -> Iterator[Finding[N]]:
        showing: dict[int, Finding[N]] = {}
        # Beside an error that is quoted, one that is only named is mostly a remark in passing.
        for error in [error for error in self._errors if error.message] or self._errors:
            for index in self._suspects:
                failure = self._outcomes[index].failure
                if failure and matching.is_reported(error, failure):
                    goal = matching.raises(failure.kind, failure.message)
                    showing[index] = self._finding(index, goal, shows=True)
                    break
        yield from showing.values()
        claimed = {
            self._steps[i].error: i for i in reversed(self._suspects) if self._steps[i].error
        }
        if not claimed and not showing and self._errors and (last := self._last()):
            claimed = {self._errors[0]: last[0]}
        kinds = {f.goal.kind for f in showing.values() if isinstance(f.goal, Raises)}
        for shown, index in claimed.items():
            if shown and shown.kind not in kinds and self._is_free_of(shown, index):
                yield self._finding(index, matching.raises(shown.kind, shown.message), shows=False)

    def hang(self) -> Iterator[Finding[N]]:
        if not self._reading.says_hang:
            return
        slow = [index for index in self._suspects if self._outcomes[index].timed_out]
        for index in slow[:1] or ([] if self._errors else self._last()):
            finding = self._finding(index, Hangs(STEP_SECONDS), shows=bool(slow))
            own_loop = any(step.statement.loops for step in finding.trial.plan.steps)
            ended = slow or self._ends_well(index)
            if ended and self._outcomes[index].reached and not own_loop:
                yield finding

    def stated_values(self) -> Iterator[Finding[N]]:
        """Steps for which the report gives the wanted value."""
        for index in self._suspects:
            step, outcome = self._steps[index], self._outcomes[index]
            if step.expected is None or step.error or not (outcome.views and self._is_whole(index)):
                continue
            wanted = self._language.literal(step.expected)
            wrong_view = None if step.shared else self._view_of(step.actual, outcome)
            right_view = self._view_of(step.expected, outcome)
            if step.expected == step.actual or (wrong_view and right_view):
                continue
            if wanted is not None and self._compares(wanted, step, outcome):
                if right_view or wrong_view or step.actual is None:
                    yield self._finding(index, Equals(), shows=not right_view)
            elif step.actual is not None and not step.shared:
                yield from self._differs([index])

    def assertion(self) -> Iterator[Finding[N]]:
        made = [i for i in self._suspects if self._steps[i].statement.kind == "assertion"]
        made = [index for index in made if self._is_whole(index)]
        failed = [index for index in made if _is_own_assertion(self._outcomes[index])]
        kinds = {error.kind for error in self._errors}
        if kinds and "AssertionError" not in kinds:
            return
        if failed:
            yield self._finding(failed[0], Holds(), shows=True)
        elif made and all(self._outcomes[index].ok for index in made):
            yield self._finding(made[-1], Holds(), shows=False)

    def shown_values(self) -> Iterator[Finding[N]]:
        """Outputs that the report shows as wrong, without saying what would be right."""
        shown = [index for index in self._suspects if self._shows_result(index)]
        marked = [index for index in shown if self._steps[index].marked]
        title = self._reading.title.lower()
        named = [i for i in self._suspects if _is_named_in(title, self._steps[i])]
        is_unclear = all(self._steps[index].role is Role.UNCLEAR for index in shown)
        if is_unclear or _NOT_ABOUT_VALUES.search(title):
            return
        if marked and not any(self._steps[index].shared for index in marked):
            yield from self._differs(marked)
        elif shown and named and named[0] <= shown[-1] and self._ends_in_wrong_output(shown[-1]):
            start = 0 if self._steps[shown[0]].shared else named[0]
            yield from self._differs([index for index in shown if index >= start])

    def unnamed_crash(self) -> Iterator[Finding[N]]:
        """The report says that the code fails, and not how."""
        if not self._reading.says_crash or any(s.actual or s.expected for s in self._steps):
            return
        for index in self._suspects:
            step, outcome = self._steps[index], self._outcomes[index]
            failure = outcome.failure
            if not failure or not matching.is_projects(failure) or not self._is_whole(index):
                continue
            functions = {frame.function.lower() for frame in matching.project_frames(failure)}
            is_named = functions & matching.words(self._reading.title)
            lead = self._reading.blocks[step.block or 0].lead
            about_it = lead if step.inline else f"{self._reading.title}\n{lead}"
            is_blamed = (step.marked and not step.inline) or tells_of_crash(about_it)
            is_accident = not outcome.explicit and not matching.is_circumstantial(failure.kind)
            if (is_named or is_blamed) and is_accident:
                yield self._finding(index, matching.raises(failure.kind, failure.message), True)
            return

    def _differs(self, indexes: list[int]) -> Iterator[Finding[N]]:
        if not 0 < len(indexes) <= _MAX_SHOWN or not all(map(self._is_whole, indexes)):
            return
        if not all(self._outcomes[index].views for index in indexes):
            return
        steps = list(self._steps)
        views = [self._view_of(steps[index].actual, self._outcomes[index]) for index in indexes]
        if any(steps[index].shared for index in indexes):
            views = [next(iter(self._outcomes[index].views)) for index in indexes]
            seen = (self._outcomes[i].views[v or ""] for i, v in zip(indexes, views, strict=True))
            if not matching.same_text(
                steps[indexes[0]].actual or "", "\n".join(seen), self._reading
            ):
                return
        for index, view in zip(indexes, views, strict=True):
            rendered, said = self._outcomes[index].views, steps[index].actual or ""
            actual = rendered[view] if view else said
            steps[index] = replace(steps[index], view=view or next(iter(rendered)), actual=actual)
        trial = Trial(self._trial.plan.with_steps(steps), self._outcomes)
        yield Finding(_up_to(trial, indexes[-1]), Differs(), shows=all(views))

    def _finding(self, index: int, goal: Goal, shows: bool) -> Finding[N]:
        return Finding(_up_to(self._trial, index), goal, shows)

    def _view_of(self, text: str | None, outcome: Outcome) -> str | None:
        if text is None:
            return None
        literal = self._language.literal(text)
        for view, seen in outcome.views.items():
            if seen == literal or matching.same_text(text, seen, self._reading):
                return view
        return None

    def _compares(self, wanted: str, step: Step[N], outcome: Outcome) -> bool:
        """Whether equality means what the reporter meant: an array only looks like a list."""
        literals = (self._language.literal(view) or "" for view in outcome.views.values())
        is_printed_text = step.statement.prints and any(t.startswith(_QUOTES) for t in literals)
        if wanted.startswith(_QUOTES):
            return outcome.plain
        if is_printed_text or STDOUT in outcome.views or _ROUNDED.search(wanted):
            return False
        return outcome.plain or wanted.lstrip("-").isalnum()

    def _shows_result(self, index: int) -> bool:
        step = self._steps[index]
        if step.actual is None or matching.has_address(step.actual) or _is_version(step):
            return False
        # A sentence may tell what a call returns as mere background to some other call.
        is_alone = [i for i in self._suspects if self._outcomes[i].reached] == [index]
        return step.marked or not step.inline or is_alone

    def _ends_in_wrong_output(self, index: int) -> bool:
        """If a later call fails, or does something unseen, the outputs may only lead up to it."""
        later = [self._trial.pairs[i] for i in self._suspects if i > index]
        return self._reading.says_wrong and not any(
            outcome.reached
            and not step.inline
            and (outcome.failure or step.statement.kind == "expression")
            for step, outcome in later
            if not _is_version(step)
        )

    def _last(self) -> list[int]:
        """The step that the report is most likely about, if there is one."""
        ran = [i for i in self._suspects if self._steps[i].statement.kind != "import"]
        ran = [i for i in ran if self._outcomes[i].reached or not self._steps[i].inline]

        def likelihood(index: int) -> tuple[bool, bool, bool, int]:
            step = self._steps[index]
            return step.marked, not step.inline, step.role is Role.FAILING, index

        return [max(ran, key=likelihood)] if ran else []

    def _is_free_of(self, error: ReportedError, index: int) -> bool:
        own = error.kind == "AssertionError" and self._steps[index].statement.kind == "assertion"
        return not own and error in self._errors and self._ends_well(index)

    def _ends_well(self, index: int) -> bool:
        """It ran to its end, or the project turned the input down with an error of its own."""
        outcome = self._outcomes[index]
        rejected = outcome.explicit and outcome.failure and matching.is_projects(outcome.failure)
        return bool(outcome.ok or rejected) and self._is_whole(index)

    def _is_whole(self, index: int) -> bool:
        """Whether the step is about the project, and nothing that may lead up to it is missing."""
        step = self._steps[index]
        sources = needed(self._steps[:index], step.statement.uses)
        reached = self._outcomes[index].reached
        for (other, outcome), is_source in zip(self._trial.pairs, sources, strict=False):
            harmless = other.statement.kind in ("import", "assertion") or other.displayed
            leads_up = other.block == step.block and not (harmless or other.error)
            if not outcome.ok and (is_source or leads_up):
                return False
            reached |= is_source and outcome.reached
        return reached


def _up_to(trial: Trial[N], index: int) -> Trial[N]:
    """The steps before `index` that ran well, and that step."""
    *before, (step, outcome) = trial.pairs[: index + 1]
    target = replace(step, view=step.view or outcome.failed_view)
    return trial.keeping([*(pair for pair in before if pair[1].ok), (target, outcome)])


def _is_own_assertion(outcome: Outcome) -> bool:
    failure = outcome.failure
    if failure is None or failure.kind != "AssertionError":
        return False
    return not matching.project_frames(failure) and any(f.path == PLAN for f in failure.frames)


def _is_version(step: Step[N]) -> bool:
    return any("version" in name.lower() for name in step.statement.calls[:1])


def _is_named_in(title: str, step: Step[N]) -> bool:
    names = (name.lower() for name in step.statement.calls if len(name) > 2)
    return step.statement.kind != "import" and any(name in title for name in names)
