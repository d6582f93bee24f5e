"""Tries each kind of evidence that a report can hold."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from bot.config.options import PATH
from bot.investigators.builtin.existing_tests import investigate_named_test
from bot.investigators.builtin.javascript import JavaScriptLanguage
from bot.investigators.builtin.language import Language
from bot.investigators.builtin.python import PythonLanguage
from bot.investigators.builtin.quoted_calls import investigate_calls
from bot.investigators.builtin.quoted_commands import investigate_commands
from bot.investigators.builtin.trials import Trials
from bot.investigators.protocol import Brief, Investigation
from bot.workspace.bench import Bench

_LANGUAGES: Mapping[str, Callable[[Bench], Language[Any]]] = {
    "python": PythonLanguage,
    "javascript": JavaScriptLanguage,
}
_MAX_QUESTIONS = 2


class BuiltinInvestigator:
    """Needs no model. It reads quoted code as data, and writes its own test from that."""

    def investigate(self, brief: Brief) -> Investigation:
        parts = [*_from_quotations(brief), investigate_named_test(brief)]
        # Only one part's questions are asked: that of the command line, if there was one.
        asked = next((part.questions for part in reversed(parts) if part.questions), ())
        settled = any(part.candidates and not part.questions for part in parts)
        return Investigation(
            candidates=tuple(candidate for part in parts for candidate in part.candidates),
            tried=tuple(note for part in parts for note in part.tried),
            questions=() if settled else asked[:_MAX_QUESTIONS],
            ran_quoted_code=any(part.ran_quoted_code for part in parts),
        )


def _from_quotations(brief: Brief) -> list[Investigation]:
    if not brief.config.quoted_calls:
        return [Investigation(tried=(f"Quoted code was not used, as `{PATH}` asks.",))]
    make = _LANGUAGES.get(brief.bench.project.language)
    if make is None:
        note = "The built-in investigator does not read code in this project's language."
        return [Investigation(tried=(note,))]
    trials = Trials(make(brief.bench))
    parts = investigate_calls(brief, trials), investigate_commands(brief, trials)
    return [replace(part, ran_quoted_code=trials.has_run) for part in parts]
