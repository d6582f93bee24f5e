"""The command lines of pytest, unittest and Django's runner."""

import ast
import re
from collections.abc import Container, Sequence

from bot.config.options import ToolchainConfig
from bot.workspace import layout
from bot.workspace.languages.python import requirements
from bot.workspace.languages.python.grammar import parse
from bot.workspace.languages.python.manifest import PythonManifest
from bot.workspace.tree import Tree

Start = tuple[str, ...]  # A runner's command, up to the names of the tests.

# Ever less of the project's pytest configuration, for when a part of it does not work here.
PYTEST_OPTIONS = (
    (),
    ("--noconftest",),
    ("-o", "addopts="),
    ("--noconftest", "-c", "/dev/null", "--rootdir=."),
)
_CONFIGURATION = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini")
PYTEST_FILES = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
_ADDED_OPTIONS = re.compile(r"(?m)^addopts\s*=.*(?:\n[ \t]+.*)*")
_FOR_A_SUITE = {
    "pytest-cov": (r"--cov\b", "--no-cov"),
    "pytest-xdist": (r"--numprocesses|(?<![\w-])-n\W{0,4}(auto|logical|\d)", "-n0"),
}
_SAMPLE = 20
_SIGNS = {
    "pytest": r"\bpy\.?test(\s|$)",
    "django": r"\b(manage\.py|django-admin|-m django) +test\b",
    "unittest": r"\b(unittest|xmlrunner|nose2)(\s|$)",
}


def runner_of(whole: Tree, start: str, config: ToolchainConfig, installed: Container[str]) -> str:
    """The runner of the tests that start in a folder: pytest, unless there is a sign of another."""
    if config.test:
        return configured_runner(config.test)
    tree = whole.below(start)
    manifest = PythonManifest(tree)
    if "manage.py" in tree and "django" in installed:
        return "pytest" if "pytest-django" in installed else "django"
    if any(path.endswith(("conftest.py", "pytest.ini")) for path in tree.paths):
        return "pytest"
    if (declared := requirements.for_tests(manifest)) and declared.names_pytest:
        return "pytest"
    paths = [path for path in layout.test_files(tree) if path.endswith(".py")]
    tests = list(tree.read_many(paths[:_SAMPLE]).values())
    if any("pytest" in text for text in (*tests, *map(manifest.text, _CONFIGURATION))):
        return "pytest"
    return "unittest" if any(map(is_unittest_style, tests)) else "pytest"


def configured_runner(command: str) -> str:
    """The runner that a `toolchain.test` can be seen to start."""
    return next((name for name, sign in _SIGNS.items() if re.search(sign, command)), "custom")


def is_unittest_style(source: str) -> bool:
    """Whether the tests are all methods of test cases. unittest overlooks any other."""
    has_functions = re.search(r"^(async )?def test", source, re.MULTILINE)
    return not has_functions and bool(re.search(r"^class \w+\(.*Test", source, re.MULTILINE))


def variants(runner: str, *, copied: bool) -> list[Start]:
    """The ways to start a runner, best first."""
    if runner == "django":
        return [("python", "manage.py", "test")]
    if runner == "unittest":
        return [("python", "-m", "unittest")]
    # `python -m` puts the root on the path, where unbuilt sources would hide an installed copy.
    program = ("pytest",) if copied else ("python", "-m", "pytest")
    return [(*program, *options) for options in PYTEST_OPTIONS]


def for_one_file(start: Start, settings: str, installed: Container[str]) -> list[str]:
    """Undoes the options that are meant for a whole suite: a coverage threshold, and workers."""
    given = " ".join(_ADDED_OPTIONS.findall(settings))
    if "pytest" not in start or {"-o", "-c"}.intersection(start):
        return []
    return [
        undo
        for plugin, (sign, undo) in _FOR_A_SUITE.items()
        if plugin in installed and re.search(sign, given)
    ]


def arguments(runner: str, path: str, source: str, only: Sequence[str]) -> list[str]:
    """What chooses the tests called `only` in a file, or else all of its tests."""
    tests = [address for name in only for address in _addresses(source, name)] or [()]
    if runner == "pytest":
        return ["::".join([path, *test]) for test in tests]
    return [".".join([path.removesuffix(".py").replace("/", "."), *test]) for test in tests]


def _addresses(source: str, name: str) -> list[tuple[str, ...]]:
    """Each test of that name, with the class that it is in. pytest's name may end in `[...]`."""
    function = name.partition("[")[0]
    found: list[tuple[str, ...]] = []
    for node in parse(source).body:
        classes, members = (
            ([node.name], node.body) if isinstance(node, ast.ClassDef) else ([], [node])
        )
        if any(getattr(member, "name", None) == function for member in members):
            found.append((*classes, name))
    return found or [(name,)]
