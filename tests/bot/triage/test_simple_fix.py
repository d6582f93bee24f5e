import pytest

from bot.triage.cause.patch import unified_diff
from bot.triage.cause.simple_fix import objections_to_change
from bot.workspace.mirror import Mirror
from bot.workspace.origin import Origin
from tests.support.repos import Repo

PYTHON = "def total(items):\n    return _add(items)\n\n\ndef _add(items):\n    return sum(items)\n"
JAVASCRIPT = "export function total(items) {\n  return items.length;\n}\n"
FILES = {
    "pkg/core.py": PYTHON,
    "pkg/marked.py": f"\ufeff{PYTHON}",
    "pkg/migrations/0001.py": PYTHON,
    "web/core.js": JAVASCRIPT,
    "setup.py": PYTHON,
    "package.json": "{}\n",
}
MENDED = PYTHON.replace("sum(items)", "sum(items or [])")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simple-fix")
    repo, mirror = Repo(folder / "repo"), Mirror(folder / "mirror.git")
    repo.commit(FILES)
    return mirror.tree(mirror.sync(Origin.local(repo.path)))


@pytest.mark.parametrize(
    ("fixed", "objection"),
    [
        ({"pkg/core.py": MENDED}, None),
        ({"pkg/core.py": PYTHON.replace("def _add(items)", "def _add(items, start=0)")}, None),
        ({"web/core.js": JAVASCRIPT.replace("items.length", "items?.length")}, None),
        ({"pkg/core.py": PYTHON.replace("total(items)", "total(items, start=0)")}, "public"),
        ({"pkg/core.py": f"{PYTHON}\n\ndef extra():\n    pass\n"}, "public"),
        ({"web/core.js": f"{JAVASCRIPT}export const zero = 0;\n"}, "public"),
        ({"pkg/core.py": PYTHON + "_x = 1\n" * 41}, "not small"),
        ({"pkg/core.py": MENDED, "web/core.js": f"{JAVASCRIPT}// Note\n"}, "more than one folder"),
        ({"pkg/migrations/0001.py": MENDED}, "schema"),
        ({"setup.py": MENDED}, "dependency"),
        ({"package.json": '{"a": 1}\n'}, "dependency"),
        ({"pkg/marked.py": MENDED}, "not plain UTF-8"),
    ],
)
def test_only_a_small_private_change_to_source_is_simple(tree, fixed, objection):
    found = [*objections_to_change(tree, fixed, unified_diff(tree, fixed))]
    assert [objection in text for text in found] == ([True] if objection else [])
