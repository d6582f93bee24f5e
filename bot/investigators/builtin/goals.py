"""Works out from a run of the whole session what there is to check, and whether the bug showed.

Which values count as wrong is settled by the report's words, never by what happens to match.
Otherwise code that has been fixed would be convicted on the outputs that were right all along.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from bot.investigators.builtin import language as limits
from bot.investigators.builtin import matching, outputs
from bot.investigators.builtin.language import PlanLanguage
from bot.investigators.builtin.plan import (
    LITERAL_VIEWS,
    VALUE,
    Agrees,
    Differs,
    Equals,
    Goal,
    Hangs,
    Holds,
    PlanRun,
    Raises,
    Rejects,
    Scenario,
    Step,
    needed,
)
from bot.investigators.builtin.values import ValueJudge
from bot.issue.reading import (
    Reading,
    Role,
    complains_of,
    tells_of_crash,
    wanted_error,
    wants_the_same,
)

MAX_SCENARIOS = 3
_MAX_SHOWN = 8
_NOT_ABOUT_VALUES = re.compile(
    r"\b(?:slow|performance|memory|leak|doc(?:s|umentation)\b|typo|warn)"
)


def find(run: PlanRun, reading: Reading, language: PlanLanguage) -> list[Scenario]:
    """One scenario for each claim that the session can test, those that show the bug first."""
    finder = _GoalFinder(
        ValueJudge(reading, language).with_outputs(outputs.divided(run)), reading, language
    )
    found = list(finder.errors())
    crashing = [scenario.target.statement for scenario in found]
    stated = [s for s in finder.stated_values() if s.target.statement not in crashing]
    if not reading.errors and all(isinstance(scenario.goal, Differs) for scenario in stated):
        stated = [*finder.agreement()] or stated
    found += stated
    found += finder.assertion()
    if not reading.errors and all(isinstance(scenario.goal, Differs) for scenario in found):
        found = [*finder.rejection()] or found
    found += [scenario for scenario in finder.hang() if scenario.shows or not found]
    if not found and not reading.errors:
        found = [*finder.shown_values()] or [*finder.unnamed_crash()]
    return sorted(found, key=lambda scenario: not scenario.shows)[:MAX_SCENARIOS]


class _GoalFinder:
    def __init__(self, run: PlanRun, reading: Reading, language: PlanLanguage) -> None:
        self._run = run
        self._steps = run.plan.steps
        self._outcomes = run.outcomes
        self._reading = reading
        self._values = ValueJudge(reading, language)
        self._suspects = [
            index
            for index, step in enumerate(self._steps)
            if step.block is not None and step.role is not Role.WORKING and not step.is_reference
        ]
        self._errors = [
            error
            for error in reading.errors
            if not (error.kind.endswith("Warning") or error.kind == "KeyboardInterrupt")
        ]

    def errors(self) -> Iterator[Scenario]:
        showing: dict[int, Raises] = {}
        # Beside an error that is quoted, one that is only named is mostly a remark in passing.
        for error in [error for error in self._errors if error.message] or self._errors:
            for index in self._suspects:
                failure, inner = self._outcomes[index].failure, self._outcomes[index].wrapped
                if failure and any(matching.is_reported(error, f) for f in (failure, *inner)):
                    showing[index] = matching.raises(failure.kind, failure.message)
                    break
        yield from (self._crash(index, goal, shows=True) for index, goal in showing.items())
        claimed = {e: i for i in reversed(self._suspects) if (e := self._steps[i].error)}
        if not claimed and not showing and self._errors:
            claimed = dict(zip(self._errors, self._last(), strict=False))
        kinds = {goal.kind for goal in showing.values()}
        for error, index in claimed.items():
            is_own = error.kind == "AssertionError" and self._is_assertion(index)
            is_new = error in self._errors and error.kind not in kinds and index not in showing
            if (
                is_new
                and not (is_own or self._steps[index].actual)
                and self._gets_into_project(index)
            ):
                yield self._crash(index, matching.raises(error.kind, error.message), shows=False)

    def unnamed_crash(self) -> Iterator[Scenario]:
        """The report says that the code fails, and quotes no error."""
        if any(step.actual for step in self._steps):
            return
        for index in self._suspects:
            step, outcome = self._run.pairs[index]
            failure = outcome.failure
            if not failure or not matching.is_projects(failure) or not self._is_whole(index):
                continue
            functions = {frame.function.lower() for frame in matching.project_frames(failure)}
            is_named = functions & matching.words(self._reading.title)
            lead = self._reading.blocks[step.block or 0].lead
            about_it = lead if step.inline else f"{self._reading.title}\n{lead}"
            is_blamed = (step.marked and not step.inline) or tells_of_crash(about_it)
            is_accident = not outcome.explicit and matching.is_accident(failure)
            goal = matching.raises(failure.kind, failure.message)
            is_unwanted = step.marked or self._reading.says_wrong
            if is_unwanted and complains_of(failure.kind, self._said_of(index)):
                yield self._crash(index, goal, shows=True)
            elif (is_named or is_blamed) and is_accident and self._reading.says_crash:
                yield self._crash(index, replace(goal, assumed=True), shows=True)
            return

    def hang(self) -> Iterator[Scenario]:
        if not self._reading.says_hang:
            return
        slow = [index for index in self._suspects if self._outcomes[index].timed_out]
        for index in slow[:1] or ([] if self._errors else self._last()):
            scenario = self._scenario({index: self._steps[index]}, Hangs(limits.STEP_SECONDS), slow)
            own_loop = any(step.statement.loops for step in scenario.steps)
            ended = slow or self._gets_into_project(index)
            if ended and self._outcomes[index].reached and not own_loop:
                yield scenario

    def stated_values(self) -> Iterator[Scenario]:
        """Steps for which the report gives the wanted value."""
        for index in self._suspects:
            step, outcome = self._run.pairs[index]
            if step.expected in (None, step.actual) or step.error or not self._has_result(index):
                continue
            if wanting := self._values.wanting(step, outcome):
                yield self._scenario({index: wanting[0]}, Equals(), not wanting[1])
            elif self._steps[index - 1].is_reference and self._outcomes[index - 1].views:
                yield from self._agrees(index, index - 1)
            elif step.actual and not step.shared:
                yield from self._differs([index])

    def agreement(self) -> Iterator[Scenario]:
        """Two results that the report says should be the same."""
        shown = [i for i, s in enumerate(self._steps) if s.displayed and not s.inline]
        comments = (f"{s.statement.lead}\n{s.statement.comment}" for s in self._steps)
        if len(shown) == 2 and wants_the_same("\n".join([self._reading.prose, *comments])):

            def suspicion(index: int) -> tuple[bool, bool, int]:
                step, outcome = self._run.pairs[index]
                return outcome.reached, step.role is Role.FAILING and step.marked, index

            reference, index = sorted(shown, key=suspicion)
            if self._has_result(index) and self._outcomes[reference].views:
                yield from self._agrees(index, reference)

    def rejection(self) -> Iterator[Scenario]:
        """A call that should raise an error: by its own comment, or as the only one shown."""
        shown = [i for i in self._suspects if self._steps[i].displayed]
        shown = [i for i in shown if not self._steps[i].inline] or shown
        for index in self._suspects:
            step, outcome = self._run.pairs[index]
            kind = wanted_error(step.statement.comment)
            if kind is None and shown == [index]:
                kind = wanted_error(self._reading.prose)
            is_clear = outcome.reached and (outcome.ok or outcome.explicit) and step.statement.value
            if kind is not None and is_clear and self._gets_into_project(index):
                yield self._scenario({index: step}, Rejects(kind), outcome.ok)
                return

    def assertion(self) -> Iterator[Scenario]:
        made = [i for i in self._suspects if self._is_assertion(i) and self._is_whole(i)]
        failed = [index for index in made if matching.is_own_assertion(self._outcomes[index])]
        if self._errors and all(error.kind != "AssertionError" for error in self._errors):
            return
        if failed or all(self._outcomes[index].ok for index in made):
            for index in failed[:1] or made[-1:]:
                yield self._scenario({index: self._steps[index]}, Holds(), failed)

    def shown_values(self) -> Iterator[Scenario]:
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
        elif self._ends_in_wrong_output(shown[-1]):
            named = [index for index in named if index in shown] or named
            if named and named[0] <= shown[-1]:
                start = 0 if self._steps[shown[0]].shared else named[0]
                yield from self._differs([index for index in shown if index >= start])
            elif not any(self._steps[index].inline for index in shown):
                yield from self._differs(shown)

    def _agrees(self, index: int, reference: int) -> Iterator[Scenario]:
        (step, outcome), (other, known) = self._run.pairs[index], self._run.pairs[reference]
        views = sorted(outcome.views, key=lambda view: view not in LITERAL_VIEWS)
        view = next((view for view in views if view in known.views), None)
        are_alike = (VALUE in outcome.views) == (VALUE in known.views) or other.is_reference
        if view is None or not are_alike or step.statement.text == other.statement.text:
            return
        seen, wanted = outcome.views[view], known.views[view]
        is_same = seen == wanted or (view == VALUE and self._values.language.equal(seen, wanted))
        is_as_shown = all(
            one.actual is None or one.shared or self._values.view_of(one.actual, result)
            for one, result in ((step, outcome), (other, known))
        )
        if is_same or (is_as_shown and not matching.has_address(seen + wanted)):
            both = {index: replace(step, view=view), reference: replace(other, view=view)}
            yield self._scenario(both, Agrees(other.statement.text), not is_same)

    def _differs(self, indexes: list[int]) -> Iterator[Scenario]:
        found = {i: self._values.view_of(self._steps[i].actual, self._outcomes[i]) for i in indexes}
        if any(self._steps[index].shared for index in indexes):
            shared = self._values.shared_views([self._run.pairs[index] for index in indexes])
            found = {i: view for i, view in zip(indexes, shared, strict=False) if self._is_whole(i)}
        if not 0 < len(found) <= _MAX_SHOWN or not all(map(self._has_result, found)):
            return
        checked = {}
        for index, view in found.items():
            step, outcome = self._run.pairs[index]
            text = None if view else step.actual
            is_literal = VALUE in outcome.views and self._values.language.literal(text or "")
            usual = VALUE if is_literal else next(iter(outcome.views))
            checked[index] = self._values.comparing(step, outcome, view or usual, text)
        if all(step.compared for step in checked.values()):
            yield self._scenario(checked, Differs(), all(found.values()))

    def _crash(self, index: int, goal: Raises, shows: bool) -> Scenario:
        step, outcome = self._run.pairs[index]
        step = replace(step, view=outcome.failed_view)
        wanted = self._values.wanted_literal(step)
        if wanted and step.statement.value and not outcome.failed_view:
            step = replace(step, view=VALUE, compared=wanted)
        return self._scenario({index: step}, goal, shows)

    def _scenario(self, checked: Mapping[int, Step], goal: Goal, shows: object) -> Scenario:
        """The checked steps, and those before the last of them that ran well."""
        pairs = (
            (checked.get(index, step), outcome)
            for index, (step, outcome) in enumerate(self._run.pairs[: max(checked) + 1])
            if index in checked or (outcome.ok and not step.is_reference)
        )
        return Scenario(self._run.keeping(pairs), goal, bool(shows))

    def _is_assertion(self, index: int) -> bool:
        return self._steps[index].statement.kind == "assertion"

    def _has_result(self, index: int) -> bool:
        return bool(self._outcomes[index].views) and self._is_whole(index)

    def _shows_result(self, index: int) -> bool:
        step = self._steps[index]
        if step.actual is None or matching.has_address(step.actual) or _is_version(step):
            return False
        # A sentence may tell what a call returns as mere background to some other call.
        is_alone = [i for i in self._suspects if self._outcomes[i].reached] == [index]
        is_about_project = self._is_whole(index) or not self._outcomes[index].ok
        return (step.marked or not step.inline or is_alone) and (is_about_project or step.shared)

    def _ends_in_wrong_output(self, index: int) -> bool:
        """Outputs only lead up to a later step that fails, is left out or does something unseen."""
        later = [self._run.pairs[i] for i in self._suspects if i > index]
        complains = self._reading.says_wrong or "expect" in self._reading.prose.lower()
        return complains and not any(
            not outcome.ok
            or step.expected
            or (outcome.reached and step.statement.kind == "expression")
            for step, outcome in later
            if not (step.inline or _is_version(step) or step.statement.kind == "import")
        )

    def _said_of(self, index: int) -> str:
        """A step's comments, and the sentence before its block if it is the block's last step."""
        step = self._steps[index]
        is_last = all(other.block != step.block for other in self._steps[index + 1 :])
        lead = self._reading.blocks[step.block or 0].lead if is_last else ""
        return "\n".join([lead, step.statement.lead, step.statement.comment])

    def _last(self) -> list[int]:
        """The step that the report is most likely about, if there is one."""
        ran = [i for i in self._suspects if self._steps[i].statement.kind != "import"]
        ran = [i for i in ran if self._outcomes[i].reached or not self._steps[i].inline]

        def likelihood(index: int) -> tuple[bool, bool, bool, bool, int]:
            step, outcome = self._run.pairs[index]
            acts = outcome.reached or not outcome.ok
            return step.marked, not step.inline, step.role is Role.FAILING, acts, index

        return [max(ran, key=likelihood)] if ran else []

    def _gets_into_project(self, index: int) -> bool:
        """It ran to its end, or to an error of the project's, which the verifier will judge."""
        outcome = self._outcomes[index]
        is_projects = outcome.failure and matching.is_projects(outcome.failure)
        return bool(outcome.ok or is_projects) and self._is_whole(index)

    def _is_whole(self, index: int) -> bool:
        """Whether the step is about the project, and nothing that may lead up to it is missing."""
        step = self._steps[index]
        sources = needed(self._steps[:index], step.statement.uses)
        reached = self._outcomes[index].reached
        # A claim about a variable may be about what the project did to it in passing.
        own = {
            n for s in self._steps if s.statement.kind == "assignment" for n in s.statement.binds
        }
        is_claim = step.expected or self._is_assertion(index)
        watched = step.statement.uses & own if is_claim else frozenset()
        for (other, outcome), is_source in zip(self._run.pairs, sources, strict=False):
            harmless = other.statement.kind in ("import", "assertion") or other.displayed
            harmless |= other.statement.kind == "definition" and bool(other.statement.omission)
            leads_up = other.block == step.block and not (harmless or other.error)
            if not outcome.ok and (is_source or leads_up):
                return False
            reached |= outcome.reached and bool(is_source or other.statement.uses & watched)
        return reached


def _is_version(step: Step) -> bool:
    return any("version" in name.lower() for name in step.statement.calls[:1])


def _is_named_in(title: str, step: Step) -> bool:
    names = (name.lower().removesuffix("s") for name in step.statement.calls)
    return any(name in title for name in names if len(name) > 2)
