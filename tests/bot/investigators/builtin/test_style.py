import pytest

from bot.investigators.builtin.javascript import JavaScriptPlans
from bot.investigators.builtin.python import PythonPlans
from bot.investigators.builtin.style import restyled
from bot.workspace.mirror import Mirror
from bot.workspace.origin import Origin
from tests.support.repos import Repo

SCRIPT = 'it("adds", () => {\n  f("it\'s", "a");\n  g();\n  [1].map(f);\n});\n'


@pytest.fixture
def beside(tmp_path):
    def tree(files):
        repo, mirror = Repo(tmp_path / "repo"), Mirror(tmp_path / "mirror.git")
        repo.commit(files)
        return mirror.tree(mirror.sync(Origin.local(repo.path)))

    return tree


def test_a_script_takes_the_quotes_semicolons_and_indentation_of_its_neighbours(beside):
    tree = beside({"test/a.test.js": "it('a', () => {\n\tf('b')\n})\n"})
    assert restyled(SCRIPT, "test/b.test.js", tree, JavaScriptPlans(None, {})) == (
        "it('adds', () => {\n\tf(\"it's\", 'a')\n\tg();\n\t[1].map(f)\n})\n"
    )


def test_with_no_neighbour_nothing_changes(beside):
    tree = beside({"index.js": "f('a')\n"})
    assert restyled(SCRIPT, "test/b.test.js", tree, JavaScriptPlans(None, {})) == SCRIPT


def test_a_long_line_is_broken_at_its_widest_brackets(beside):
    tree, long = beside({"tests/test_a.py": "def test_a():\n    f('a')\n"}), "é" * 80
    text = f'def test_b():\n    assert f("{long}", key=[1]) == g(2)\n'
    assert restyled(text, "tests/test_b.py", tree, PythonPlans(None, {})) == (
        f"def test_b():\n    assert f(\n        '{long}',\n        key=[1],\n    ) == g(2)\n"
    )
