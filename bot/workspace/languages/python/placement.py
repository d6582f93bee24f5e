"""Where a new test belongs."""

import re
from collections import Counter
from pathlib import PurePosixPath

from bot.workspace import layout
from bot.workspace.languages.commands import numbered
from bot.workspace.tree import Tree

_FIXTURES = re.compile(r"(^|/)(\w*data|fixtures?|roots|examples?\w*|templates?|_?vendor\w*)(/|$)")
_FILLER = {"", "test", "tests", "testing", "unittest", "src", "lib", "init", "py"}


def folders(tree: Tree, near: str | None) -> list[str]:
    """Best first: beside the tests of `near`, with the project's tests, and at the root."""
    tests = [PurePosixPath(path) for path in layout.test_files(tree) if path.endswith(".py")]
    tests = [test for test in tests if _marks_a_place(tree, test)]
    sizes = Counter(test.parent for test in tests)
    main = str(min(sizes, key=lambda place: (len(place.parts), -sizes[place]), default="tests"))
    found = [main, "."]
    if near and tests:
        best = max(tests, key=lambda test: _closeness(test, PurePosixPath(near)))
        if _closeness(best, PurePosixPath(near))[0]:
            found.insert(0, str(best.parent))
    return [folder for folder in dict.fromkeys(found) if folder not in tree]


def unused_path(tree: Tree, folder: str, stem: str) -> str:
    # Unused in any folder: pytest can't load two files of one name from outside packages.
    taken = {path.rpartition("/")[2] for path in tree.paths}
    names = (f"test_{name}.py" for name in numbered(stem, "_"))
    return str(PurePosixPath(folder, next(name for name in names if name not in taken)))


def _marks_a_place(tree: Tree, test: PurePosixPath) -> bool:
    """Not test data, nor a helper such as `test_utils.py` among the sources."""
    if _FIXTURES.search(str(test.parent)):
        return False
    if len(test.parts) == 1 or layout.is_test(f"{test.parent}/_"):
        return True
    if test.stem == "tests":
        return "manage.py" in tree
    subject = test.stem.removeprefix("test_").removesuffix("_test")
    return subject != test.stem and f"{test.parent}/{subject}.py" in tree


def _closeness(test: PurePosixPath, source: PurePosixPath) -> tuple[int, int]:
    """How much of the source's path the test's path repeats, then how little else it has."""
    place, test_place = _words(str(source.parent)), _words(str(test.parent))
    if test_place - place - _words(source.stem):
        return 0, 0  # The tests of some other part.
    same_name = _words(test.stem) == _words(source.stem)
    return 2 * len(test_place) + same_name, -len(test.parts)


def _words(path: str) -> set[str]:
    return set(re.split(r"[\W_]+", path.lower())) - _FILLER
