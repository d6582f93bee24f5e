"""The existing tests that lie nearest to a source file."""

import re
from pathlib import PurePosixPath

from bot.workspace.application.suite import is_browser_test
from bot.workspace.languages.registry import registered
from bot.workspace.layout import test_files
from bot.workspace.tree import Tree

_LIMIT = 10
_SAYS_NOTHING = frozenset(
    ("test", "tests", "testing", "unittest", "spec", "src", "lib", "init", "index", "mod")
)
_RUN_BY_FOLDER = re.compile(r"(^|/)(tests?|__tests__|spec)/.*\.([cm]?[jt]sx?|rs)$")
_NOT_RUN = re.compile(
    r"(^|/)_*(fixtures?|helpers?|support|mocks?|node_modules|data)_*[/.]|\.d\.ts$"
)


def nearest_tests(tree: Tree, path: str) -> list[str]:
    """Test files in the language of `path`, best first: by name, by import, then by folder.

    Those that need the application and a browser are left out, since they are slow.
    """
    by_folder = (p for p in tree.paths if _RUN_BY_FOLDER.search(p) and not _NOT_RUN.search(p))
    tests = [t for t in {*test_files(tree), *by_folder} if _language(t) == _language(path)]
    name, folders = _name(path), _folders(path)
    importers = _importers(tree, tests, path)

    def nearness(test: str) -> tuple[float, ...]:
        named = _overlap(name, _name(test))
        placed = _overlap(name | folders, _name(test) | _folders(test))
        return named + placed + (test in importers) / 2, -test.count("/")

    nearest = sorted(sorted(tests), key=nearness, reverse=True)[: _LIMIT * 3]
    texts = tree.read_many(nearest)
    return [test for test in nearest if not is_browser_test(test, texts.get(test, ""))][:_LIMIT]


def _language(path: str) -> str:
    suffix = PurePosixPath(path).suffix
    return next((each.name for each in registered() if suffix in each.suffixes), suffix)


def _words(text: str) -> set[str]:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z\d]+|[A-Z\d]+", text)}
    return {word.removesuffix("s") for word in words - _SAYS_NOTHING}


def _name(path: str) -> set[str]:
    """The words of a file's name, or of its folder's for the likes of `index.js`."""
    file = PurePosixPath(path)
    return _words(file.stem) or _words(file.parent.name)


def _folders(path: str) -> set[str]:
    return _words(path.rpartition("/")[0])


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / (len(one | other) or 1)


def _importers(tree: Tree, tests: list[str], path: str) -> set[str]:
    """The tests that spell out the module's last two parts, as an import of it does."""
    parts = [p for p in PurePosixPath(path).with_suffix("").parts if p not in ("__init__", "index")]
    if not parts:
        return set()
    spelling = re.compile("(?:[./]| import )".join(map(re.escape, parts[-2:])) + r"\b")
    return {test for test, text in tree.read_many(tests).items() if spelling.search(text)}
