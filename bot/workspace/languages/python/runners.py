"""The command lines of pytest, unittest and Django's runner."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.workspace import layout
from bot.workspace.languages.python import requirements
from bot.workspace.languages.python.manifest import Manifest
from bot.workspace.languages.python.survey import Survey

# Ever less of the project's pytest configuration, for when a part of it does not work here.
PYTEST_OPTIONS = (
    (),
    ("--noconftest",),
    ("-o", "addopts="),
    ("--noconftest", "-c", "/dev/null", "--rootdir=."),
)
_CONFIGURATION = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini")
_SAMPLE = 20


def own_runner(manifest: Manifest, survey: Survey) -> str:
    """The runner of the project's own tests: pytest, unless there is a sign of another."""
    tree = manifest.tree
    if "manage.py" in tree and survey.version("django"):
        return "pytest" if survey.version("pytest-django") else "django"
    if any(path.endswith(("conftest.py", "pytest.ini")) for path in tree.paths):
        return "pytest"
    if (declared := requirements.for_tests(manifest)) and declared.names_pytest:
        return "pytest"
    paths = [path for path in layout.test_files(tree) if path.endswith(".py")]
    tests = list(tree.read_many(paths[:_SAMPLE]).values())
    if any("pytest" in text for text in (*tests, *map(manifest.text, _CONFIGURATION))):
        return "pytest"
    return "unittest" if any(map(is_unittest_style, tests)) else "pytest"


def is_unittest_style(source: str) -> bool:
    """Whether the tests are all methods of test cases. unittest overlooks any other."""
    has_functions = re.search(r"^(async )?def test", source, re.MULTILINE)
    return not has_functions and bool(re.search(r"^class \w+\(.*Test", source, re.MULTILINE))


@dataclass(frozen=True)
class Runner:
    name: str
    program: tuple[str, ...]

    def command(self, path: str, source: str, only: Sequence[str]) -> tuple[str, ...]:
        tests = [address for name in only for address in _addresses(source, name)] or [()]
        if self.name == "pytest":
            return (*self.program, *("::".join([path, *test]) for test in tests))
        module = path.removesuffix(".py").replace("/", ".")
        return (*self.program, *(".".join([module, *test]) for test in tests))


def variants(name: str, *, copied: bool) -> list[Runner]:
    """The ways to start a runner, best first."""
    if name == "django":
        return [Runner(name, ("python", "manage.py", "test"))]
    if name == "unittest":
        return [Runner(name, ("python", "-m", "unittest"))]
    # `python -m` puts the root on the path, where unbuilt sources would hide an installed copy.
    program = ("pytest",) if copied else ("python", "-m", "pytest")
    return [Runner(name, (*program, *options)) for options in PYTEST_OPTIONS]


def _addresses(source: str, name: str) -> list[tuple[str, ...]]:
    """Each test of that name, with the class that it is in. pytest's name may end in `[...]`."""
    function = name.partition("[")[0]
    found: list[tuple[str, ...]] = []
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.parse(source).body:
            classes, members = (
                ([node.name], node.body) if isinstance(node, ast.ClassDef) else ([], [node])
            )
            if any(getattr(member, "name", None) == function for member in members):
                found.append((*classes, name))
    return found or [(name,)]
