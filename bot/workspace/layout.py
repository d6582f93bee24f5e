"""Which of a repository's files are tests, and which are the product."""

import re

from bot.workspace.tree import Tree

_TEST_NAME = re.compile(
    r"(^|/)(test_[^/]*\.py|unittest_[^/]*\.py|tests?\.(py|[cm]?[jt]s)|[^/]*_test\.\w+"
    r"|[^/]*[.-](test|spec)\.[cm]?[jt]sx?)$"
)
# Below the top level, `test` and `testing` are often a package's public test helpers.
_TEST_FOLDER = re.compile(
    r"^(test|testing|spec)/|(^|/)(tests|__tests__|__mocks__|testdata)/"
    r"|(^|/)test/.*\.[cm]?[jt]sx?$|(^|/)conftest\.py$"
)
_NOT_PRODUCT = re.compile(r"^(docs?|examples?|benchmarks?|\.[^/]+)/|(^|/)node_modules/")
_SOURCE = re.compile(r"\.(pyx?|[cm]?[jt]sx?|vue|svelte|go|rs|c|cc|cpp|h|java|kt|rb|php|cs|swift)$")


def is_test(path: str) -> bool:
    """A test, or something that only tests use."""
    return bool(_TEST_NAME.search(path) or _TEST_FOLDER.search(path))


def holds_tests(path: str) -> bool:
    """Whether the name is that of a test file, and not of a fixture or a helper."""
    return bool(_TEST_NAME.search(path))


def is_production(path: str) -> bool:
    return not (path.startswith(("/", "<")) or is_test(path) or _NOT_PRODUCT.search(path))


def test_files(tree: Tree) -> list[str]:
    return [p for p in tree.paths if holds_tests(p) and not _NOT_PRODUCT.search(p)]


def source_files(tree: Tree) -> list[str]:
    return [path for path in tree.paths if _SOURCE.search(path) and is_production(path)]
