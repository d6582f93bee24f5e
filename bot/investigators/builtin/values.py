"""Holds the values that a report gives against a step's result, and says how to test for them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from bot.investigators.builtin import matching
from bot.investigators.builtin.language import PlanLanguage
from bot.investigators.builtin.plan import LITERAL_VIEWS, VALUE, PlanRun, Step, StepOutcome
from bot.issue.reading import Reading

_ROUNDED = re.compile(r"^[^'\"]*\.\d{4}")  # No fix can be held to the last digit of such a number.
_QUOTES = ("'", '"')
_ALIKE = 0.6
_MAX_COMPARED = 2000


def is_verbatim(wanted: str, seen: str) -> bool:
    """Whether a wanted text is output. One that is nothing like the real output describes it."""
    pieces = [text.split() if len(text) > 200 else text for text in (wanted, seen)]
    first, second = (piece[:_MAX_COMPARED] for piece in pieces)
    is_cut = ("..." in wanted and "..." not in seen) or matching.has_address(wanted)
    return not is_cut and SequenceMatcher(None, first, second).ratio() >= _ALIKE


def _is_bare_text(outcome: StepOutcome, view: str) -> bool:
    is_text = outcome.views.get(VALUE, "").startswith(_QUOTES)
    return is_text and not outcome.views[view].startswith(_QUOTES)


@dataclass(frozen=True)
class ValueJudge:
    reading: Reading
    language: PlanLanguage

    def view_of(self, text: str | None, outcome: StepOutcome) -> str | None:
        """The view in which the result looks like `text`. Literal views go first."""
        if text is None:
            return None
        literal = self.language.literal(text)
        for view in LITERAL_VIEWS:
            if literal and outcome.views.get(view) == literal:
                return view
        texts = ((view, seen) for view, seen in outcome.views.items() if view not in LITERAL_VIEWS)
        return next((v for v, seen in texts if matching.same_text(text, seen, self.reading)), None)

    def shared_views(self, pairs: Sequence[tuple[Step, StepOutcome]]) -> list[str]:
        """The views in which the first steps make up their shared output. Empty if they do not."""
        rest, found = matching.trimmed(pairs[0][0].actual or ""), []
        for _, outcome in pairs:
            texts = {view: matching.trimmed(text) for view, text in outcome.views.items()}
            view = next((view for view, own in texts.items() if rest[: len(own)] == own), None)
            if view is None:
                break
            rest = rest[len(texts[view]) :]
            found.append(view)
        return [] if rest else found

    def with_outputs(self, run: PlanRun) -> PlanRun:
        """A comment that is just what its step gives is its output, where that step is blamed."""
        is_alone = sum(step.displayed for step in run.plan.steps) == 1

        def told(step: Step, outcome: StepOutcome) -> Step:
            comment = step.statement.comment.partition("\n")[0]
            is_blamed = step.expected or is_alone
            is_output = comment and is_blamed and not step.actual and self.view_of(comment, outcome)
            return replace(step, actual=comment) if is_output else step

        return run.keeping((told(step, outcome), outcome) for step, outcome in run.pairs)

    def wanted_literal(self, step: Step) -> str | None:
        literal = self.language.literal(step.expected or "")
        return literal if literal and not _ROUNDED.search(literal) else None

    def wanting(self, step: Step, outcome: StepOutcome) -> tuple[Step, bool] | None:
        """The step with its wanted value to compare, and whether the result is that value.

        None if the report's words are no safe thing to assert.
        """
        expected, actual = step.expected or "", None if step.shared else step.actual
        right, wrong = self.view_of(expected, outcome), self.view_of(actual, outcome)
        if right:
            return None if wrong else (self.comparing(step, outcome, right), True)
        view = wrong or (None if actual else self._likely_view(step, outcome))
        literal = self.wanted_literal(step)
        if wrong and literal and _is_bare_text(outcome, wrong) and literal.startswith(_QUOTES):
            view = VALUE  # The wanted text is in quotation marks that the printed one lacks.
        if view is None or (view in LITERAL_VIEWS and not literal):
            return None
        seen = outcome.views[view]
        if view not in LITERAL_VIEWS:
            are_literals = literal and self.language.literal(seen)
            is_exact = wrong and seen.strip("\n") == actual and not _ROUNDED.search(expected)
            if not (are_literals or (is_exact and is_verbatim(expected, seen))):
                return None
            ending = seen[len(seen.rstrip("\n")) :]
            return self.comparing(step, outcome, view, expected + ending), False
        if literal and self.language.equal(literal, seen):
            # Only their looks tell `2.0` from `2`, which counts if the report complains of those.
            looks = next((other for other in outcome.views if other not in LITERAL_VIEWS), view)
            if wrong:
                return self.comparing(step, outcome, looks, literal), False
            return replace(step, view=view, compared=literal), True
        return replace(step, view=view, compared=literal), False

    def comparing(
        self, step: Step, outcome: StepOutcome, view: str, text: str | None = None
    ) -> Step:
        """The step, to be compared in `view` with `text`, or else with what the run showed."""
        seen = outcome.views[view]
        text = seen if text is None else text
        if view in LITERAL_VIEWS:
            return replace(step, view=view, compared=self.language.literal(text))
        is_text_itself = self.language.literal(self.language.quoted(seen)) == outcome.views.get(
            VALUE
        )
        view = VALUE if is_text_itself and VALUE in outcome.views else view
        return replace(step, view=view, compared=self.language.quoted(text))

    def _likely_view(self, step: Step, outcome: StepOutcome) -> str:
        """With no wrong value to go by: `3` may be how the text "3" printed."""
        usual = next(iter(outcome.views))
        is_text = outcome.views.get(VALUE, "").startswith(_QUOTES)
        wants_text = (self.wanted_literal(step) or "").startswith(_QUOTES)
        if step.statement.prints and is_text and not wants_text:
            return usual
        return next((view for view in LITERAL_VIEWS if view in outcome.views), usual)
