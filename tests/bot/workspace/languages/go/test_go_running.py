"""One Go workspace with a dependency, installed once from a module proxy that the test serves."""

import base64
import hashlib
import socket
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bot.support.errors import MachineError
from bot.workspace.results import Frame
from report_formats.model import Verdict
from tests.support.compiled import example, installed, installs, report_on, run_new
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

SOURCE = "stats/stats.go"
DEPENDENCY = {"go.mod": "module example.com/zero\n", "zero.go": "package zero\nconst Value = 0\n"}
REQUIRE = "require example.com/zero v1.0.0\n"
START_UP = """package stats

import "example.com/zero"

var none = Sum([]int{zero.Value})
"""
TESTS = """package stats

import "testing"

func TestEmpty(t *testing.T) { Mean(nil) }
func TestSum(t *testing.T) { Sum(nil) }
func TestNothing(t *testing.T) {}
func TestLater(t *testing.T) { t.Run("all", func(t *testing.T) { t.Skip() }) }
func TestWrong(t *testing.T) {
	t.Run("fine", func(t *testing.T) { t.Log("all is well") })
	t.Run("two", func(t *testing.T) { t.Errorf("got %d,\\nwant 4", Mean([]int{2, 4})) })
}
"""
REPRODUCTION = """package stats

import "testing"

func TestEmpty(t *testing.T) { Mean(nil) }

func TestLarge(t *testing.T) {
	if got := Mean([]int{1 << 62, 1 << 62}); got != 1<<62 {
		t.Errorf("got %d", got)
	}
}

func TestControl(t *testing.T) {
	if got := Mean([]int{1}); got != 1 {
		t.Errorf("got %d", got)
	}
}
"""
BUG = "return Sum(numbers) / len(numbers)"
FIX = "mean := 0; for _, n := range numbers { mean += n / len(numbers) }; return mean"


def checksum(files):
    lines = (
        f"{hashlib.sha256(files[name].encode()).hexdigest()}  {name}\n" for name in sorted(files)
    )
    return "h1:" + base64.b64encode(hashlib.sha256("".join(lines).encode()).digest()).decode()


def publish(folder):
    """Returns the dependency's lines for `go.sum`."""
    versions = folder / "example.com/zero/@v"
    versions.mkdir(parents=True)
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    (versions / "v1.0.0.mod").write_text(DEPENDENCY["go.mod"])
    files = {f"example.com/zero@v1.0.0/{name}": text for name, text in DEPENDENCY.items()}
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return (
        f"example.com/zero v1.0.0 {checksum(files)}\n"
        f"example.com/zero v1.0.0/go.mod {checksum({'go.mod': DEPENDENCY['go.mod']})}\n"
    )


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    folder, files = tmp_path_factory.mktemp("go"), example("go", "stats")
    repo = Repo(folder / "repo")
    files["stats/go.mod"] += REQUIRE
    more = {
        "go.work": "go 1.18\nuse ./stats\n",
        "stats/go.sum": publish(folder / "proxy"),
        "stats/start.go": START_UP,
        SOURCE: files[SOURCE].replace(BUG, FIX),
    }
    repo.commit(files | more, tag="v1.0.0")
    repo.commit({SOURCE: files[SOURCE]}, "Simplify")
    return repo


@pytest.fixture(scope="module")
def bench(repo):
    handler = partial(SimpleHTTPRequestHandler, directory=repo.path.parent / "proxy")
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), handler) as proxy,
        pytest.MonkeyPatch.context() as patch,
    ):
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        patch.setenv("GOPROXY", f"http://127.0.0.1:{proxy.server_port}")
        with installed(repo) as bench:
            proxy.shutdown()
            proxy.server_close()
            yield bench


def test_each_test_has_its_own_result_and_lines_though_the_first_panics(bench):
    run = run_new(bench, TESTS)
    assert {case.name: case.outcome for case in run.cases} == {
        "TestEmpty": "failed",
        "TestSum": "passed",
        "TestNothing": "passed",
        "TestLater": "skipped",
        "TestWrong": "failed",
    }, run.output
    path, wrong = "stats/new_case_test.go", run.case("TestWrong").failure
    assert (wrong.kind, wrong.message) == ("AssertionError", "got 3,\nwant 4")
    assert wrong.frames == (Frame(path, 11, "TestWrong"),)
    panic = run.case("TestEmpty").failure
    assert (panic.kind, panic.message) == ("panic", "runtime error: integer divide by zero")
    assert panic.frames[-2:] == (Frame(path, 5, "TestEmpty"), Frame(SOURCE, 15, "Mean"))
    assert {6, 10} <= run.case("TestSum").lines[SOURCE] <= {5, 6, 7, 10}
    assert {8, 15} <= run.case("TestWrong").lines[SOURCE]
    assert run.case("TestNothing").lines == {}  # Though `Sum` runs at start-up.
    assert (run.command[:5], run.changed) == (("env", "-C", "stats", "go", "test"), ())


def test_code_that_does_not_compile_is_no_failed_test(bench):
    run = run_new(bench, TESTS.replace("Sum(nil)", "Missing()"))
    assert run.cases == ()
    assert "does not compile" in run.problem
    assert "undefined: Missing" in run.problem


def test_a_panic_and_a_wrong_value_are_reproduced_and_bisected_on_one_install(repo, bench):
    report = report_on(
        repo,
        "The mean of large numbers is negative, and that of none gives\n\n"
        "panic: runtime error: integer divide by zero",
        "stats/mean_test.go",
        REPRODUCTION,
        {"TestEmpty": "panic", "TestLarge": "AssertionError"},
        "TestControl",
        SOURCE,
    )
    assert report.verdict is Verdict.REPRODUCED, report.summary
    assert report.ground.kind == "crash"
    assert report.introduced_by.commit == bench.tree.commit
    assert installs(repo) == 1


def test_a_proxy_that_is_out_of_reach_is_named_as_the_cause(tmp_path, monkeypatch):
    repo = Repo(tmp_path / "repo")
    repo.commit({"go.mod": f"module m\ngo 1.18\n{REQUIRE}".replace("zero", "absent"), "m.go": ""})
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("GOPROXY", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(MachineError, match="can't reach the registry at 127"), installed(repo):
            pass
