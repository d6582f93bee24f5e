"""Which of a repository's files are tests, and which are the product."""

import re
from functools import cache, lru_cache

from bot.workspace.languages.registry import registered
from bot.workspace.tree import Tree

# Source files in languages whose projects often have a Python or Node manifest only for tools.
OTHER_SUFFIXES = (
    ".go",
    ".rs",
    ".c",
    ".cc",
    ".cpp",
    ".h",
    ".java",
    ".kt",
    ".rb",
    ".php",
    ".cs",
    ".swift",
)
_TEST_FILES = r"_test\.\w+$"
# Below the top level, `test` and `testing` are often a package's public test helpers.
_TEST_FOLDERS = r"^(test|testing|spec)/|(^|/)(tests|testdata)/"
_VENDORED = re.compile(r"(^|/)(node_modules/|vendor/.*\.(go|rs)$)")
_NOT_PRODUCT = re.compile(
    rf"^(docs?|examples?|benchmarks?|\.[^/]+)/|(^|/)(benches|examples)/.*\.rs$|{_VENDORED.pattern}"
)
_PATHS_REMEMBERED = 1 << 16


@cache
def _pattern(*, with_helpers: bool) -> re.Pattern[str]:
    files = [_TEST_FILES, *(each.test_files for each in registered())]
    helpers = [_TEST_FOLDERS, *(each.test_helpers for each in registered())]
    return re.compile("|".join(files + helpers if with_helpers else files))


@lru_cache(maxsize=_PATHS_REMEMBERED)
def is_test(path: str) -> bool:
    """A test, or something that only tests use."""
    return bool(_pattern(with_helpers=True).search(path))


@lru_cache(maxsize=_PATHS_REMEMBERED)
def holds_tests(path: str) -> bool:
    """Whether the name is that of a test file, and not of a fixture or a helper."""
    return bool(_pattern(with_helpers=False).search(path))


@lru_cache(maxsize=_PATHS_REMEMBERED)
def is_production(path: str) -> bool:
    return not (path.startswith(("/", "<")) or is_test(path) or _NOT_PRODUCT.search(path))


def is_vendored(path: str) -> bool:
    """A dependency's file, though it may be committed."""
    return bool(_VENDORED.search(path))


def test_files(tree: Tree) -> list[str]:
    return [p for p in tree.paths if holds_tests(p) and not _NOT_PRODUCT.search(p)]


def source_files(tree: Tree) -> list[str]:
    suffixes = (*OTHER_SUFFIXES, *(suffix for each in registered() for suffix in each.suffixes))
    return [path for path in tree.paths if path.endswith(suffixes) and is_production(path)]
