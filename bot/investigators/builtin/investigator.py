"""Tries each kind of evidence that a report can hold."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from bot.config.options import PATH
from bot.investigators.builtin.existing_tests import investigate_named_test
from bot.investigators.builtin.http import investigate_requests
from bot.investigators.builtin.javascript import JavaScriptPlans
from bot.investigators.builtin.language import PlanLanguage
from bot.investigators.builtin.python import PythonPlans
from bot.investigators.builtin.quoted_calls import investigate_calls
from bot.investigators.builtin.quoted_commands import investigate_commands
from bot.investigators.builtin.runner import PlanRunner
from bot.investigators.builtin.writer import TestWriter
from bot.investigators.protocol import Brief, Investigation
from bot.issue.conditions import Conditions
from bot.workspace.bench import Bench

_LANGUAGES: Mapping[str, Callable[[Bench, Mapping[str, str]], PlanLanguage]] = {
    "python": PythonPlans,
    "javascript": JavaScriptPlans,
}


def reads_code_in(language: str) -> bool:
    return language in _LANGUAGES


class BuiltinInvestigator:
    """Needs no model. It reads quoted code as data, and writes its own test from that."""

    def investigate(self, brief: Brief) -> Investigation:
        requests = [investigate_requests(brief)] if brief.config.quoted_calls else []
        parts = [*_from_quotations(brief), *requests, investigate_named_test(brief)]
        candidates = tuple(candidate for part in parts for candidate in part.candidates)
        # The last part that found something to run knows best what is missing.
        asking = next((part for part in reversed(parts) if part.tried), parts[0])
        return Investigation(
            candidates=candidates,
            tried=tuple(note for part in parts for note in part.tried),
            questions=() if candidates else asking.questions,
            ran_quoted_code=any(part.ran_quoted_code for part in parts),
        )


def _from_quotations(brief: Brief) -> list[Investigation]:
    if not brief.config.quoted_calls:
        return [Investigation(tried=(f"Quoted code was not used, as `{PATH}` asks.",))]
    make = _LANGUAGES.get(brief.bench.declared.language)
    if make is None:
        note = "The built-in investigator does not read code in this project's language."
        return [Investigation(tried=(note,))]
    environment = _environment(brief.conditions)
    runner = PlanRunner(make(brief.bench, environment))
    writer = TestWriter(runner.language, brief.bench.tree, environment)
    parts = investigate_calls(brief, runner, writer), investigate_commands(brief, runner, writer)
    return [replace(part, ran_quoted_code=runner.has_run) for part in parts]


def _environment(conditions: Conditions) -> dict[str, str]:
    variables = {
        "TZ": conditions.time_zone,
        "LC_ALL": conditions.locale and f"{conditions.locale}.UTF-8",
    }
    return {name: value for name, value in variables.items() if value}
