"""Finds the tests that a report names. Whether the project has them is for the caller to see."""

import re

from bot.issue.reading.model import NamedTest

_MAX_TESTS = 20
_PATH = r"(?<![\w./-])(?P<path>[\w./-]{1,200}+)"
_FORMS = (
    re.compile(rf"{_PATH}(?:::\w{{1,100}}+(?=::))?::(?P<name>\w{{1,200}})"),
    re.compile(r"(?<!\w)(?P<name>test\w{1,200}+) \((?P<path>[\w.]{1,200}+)\)"),
    re.compile(
        rf"{_PATH}(?<=[jt]s) [>›] (?:[^>›\n]{{1,100}} [>›] ){{0,4}}(?P<name>[^`\n]{{1,200}})"
    ),
    re.compile(r"(?<![\w/])(?<!def )(?P<path>)(?P<name>test_\w{1,200}+)(?![./(:])"),
)


def read_named_tests(text: str) -> tuple[NamedTest, ...]:
    found: dict[str, NamedTest] = {}
    for form in _FORMS:
        for match in form.finditer(text):
            name = match["name"].strip()
            found.setdefault(name, NamedTest(match["path"], name))
    return tuple(found.values())[:_MAX_TESTS]
