"""What is read of Go projects, sources and output, with nothing run."""

import pytest

from bot.config.options import RepositoryConfig
from bot.issue.reading.errors import read_errors
from bot.search.symbols import outline
from bot.verify.failures import origin
from bot.workspace import layout
from bot.workspace.languages.compiled import EndedTest
from bot.workspace.languages.go import modules
from bot.workspace.languages.go.results import read_case
from bot.workspace.projects import find_projects
from bot.workspace.results import Failure, Frame
from tests.support.repos import Repo, tree_of

PANIC = """panic: runtime error: index out of range [3] with length 3 [recovered]
\tpanic: runtime error: index out of range [3] with length 3

goroutine 1 [running]:
example.com/shop/cart.(*Cart).Last(...)
\t/home/me/shop/cart/cart.go:12
main.main()
\t/home/me/shop/main.go:7 +0x1d
"""


def test_a_workspace_is_one_project_and_a_module_that_it_leaves_out_is_another(tmp_path):
    files = {
        "server/go.work": 'go 1.21\ntoolchain go1.23.4\nuse (\n\t./api // One.\n\t"./db"\n)\n',
        "server/api/go.mod": "module example.com/api\ngo 1.22.1\n",
        "server/api/api_test.go": "",
        "server/db/go.mod": "module example.com/db\nrequire (\n\ta.b/c v1.2.3 // indirect\n)\n",
        "server/db/go.sum": "",
        "server/tool/go.mod": "module tool\n",
        "server/tool/go.sum": "",
        "server/tool/main.go": "",
        "server/tool/vendor/modules.txt": "# a.b/c v1.2.3\n",
        "server/tool/vendor/a.b/c/go.mod": "module a.b/c\n",
    }
    tree = tree_of(Repo(tmp_path / "repo"), files)
    found = [(root.folder, root.language) for root in find_projects(tree, RepositoryConfig())]
    assert found == [("server", "go"), ("server/tool", "go")]
    assert [each.requires for each in modules.modules_of(tree, "server")] == [
        {},
        {"a.b/c": "v1.2.3"},
    ]
    assert modules.version_in(tree, "server", "go") == (1, 22, 1)
    assert modules.version_in(tree, "server", "toolchain") == (1, 23, 4)
    for is_so in (modules.is_left_out, modules.is_vendored):
        assert [f for f in ("server", "server/db", "server/tool") if is_so(tree, f)] == [
            "server/tool"
        ]
    assert not layout.is_production("server/tool/vendor/a.b/c/c.go")


def test_a_method_is_named_after_its_type():
    text = "package p\ntype Set[T any] struct{}\nfunc (s *Set[T]) Add(v T) {\n}\nfunc New() {}\n"
    found = [(each.name, each.start_line, each.end_line) for each in outline("set.go", text)]
    assert found == [("Set", 2, 2), ("Set.Add", 3, 4), ("New", 5, 5)]


def test_a_quoted_panic_is_read_with_its_frames():
    [error] = read_errors([PANIC], "")
    assert error.kind == "panic"
    assert error.message == "runtime error: index out of range [3] with length 3"
    assert [frame.line for frame in error.frames] == [7, 12]


@pytest.mark.parametrize(
    ("status", "log", "outcome"),
    [
        (2, PANIC, "error"),
        (1, "=== RUN   TestA\n--- PASS: TestA (0.00s)\nleaked a goroutine\n", "error"),
        (0, "=== RUN   TestA\n--- FAIL: TestA (0.00s)\n", "failed"),
        (1, "=== RUN   TestA\nfatal\n", "failed"),
        (0, "no database, so nothing is run\n", None),
    ],
)
def test_what_happens_around_a_test_is_not_its_result(status, log, outcome):
    case = read_case(EndedTest("TestA", status, log, ""), "", ())
    assert (case and case.outcome) == outcome


@pytest.mark.parametrize(
    ("kind", "message", "path", "expected"),
    [
        ("panic", "no such item", "cart.go", "refusal"),
        ("panic", "runtime error: index out of range [0] with length 0", "cart.go", None),
        ("AssertionError", "open a.db: no such file or directory", "cart_test.go", "setting"),
    ],
)
def test_the_origin_of_a_failure(kind, message, path, expected):
    failure = Failure(kind, message, (Frame(path, 1, ""),))
    assert origin(failure, lambda path: "panic(reasons[0])") == expected
