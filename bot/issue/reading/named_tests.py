"""Finds the tests that a report names. Whether the project has them is for the caller to see."""

from bot.issue.reading.model import NamedTest
from bot.workspace.languages.registry import registered

_MAX_TESTS = 20


def read_named_tests(text: str) -> tuple[NamedTest, ...]:
    forms = (form for language in registered() for form in language.test_names)
    matches = [match for form in forms for match in form.finditer(text)]
    found: dict[str, NamedTest] = {}
    for match in sorted(matches, key=lambda match: not match["path"]):
        name = match["name"].strip()
        found.setdefault(name, NamedTest(match["path"], name))
    return tuple(found.values())[:_MAX_TESTS]
