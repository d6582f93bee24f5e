"""Placing and running tests under pytest, in one installed project."""

import pytest

from bot.workspace.languages.protocol import TestRequest
from tests.support.repos import pyproject

UNITS = """\
SECONDS = {"h": 3600}


def parse(text):
    count = int(text[:-1])
    return count * SECONDS[text[-1]]
"""
PASSES = "def test_old():\n    pass\n"
TEST = """\
import subprocess, sys, unittest
from unittest import mock
import pytest
from durations import units

def test_days():
    units.parse("2d")

def test_days_too():
    assert units.parse("2h") == 7200

@pytest.fixture
def broken():
    raise OSError("no database")

def test_with_fixture(broken):
    pass

def test_skipped():
    pytest.skip()

@pytest.mark.xfail
def test_known():
    units.parse("2d")

@pytest.fixture
def left_open():
    yield
    raise OSError("still open")

def test_tear_down(left_open):
    pass

@pytest.fixture
def no_files():
    with mock.patch("os.open"), mock.patch("os.getpid"), mock.patch("json.dumps"):
        yield

def test_with_no_files(no_files):
    pass

def test_mocked():
    with mock.patch.object(units, "parse"):
        units.parse("2d")

def test_in_a_child():
    subprocess.run([sys.executable, "-c", "from durations import units; units.parse('1h')"])

class TestMethods:
    @pytest.mark.parametrize("count", [1, 2])
    def test_hours(self, count):
        units.parse(f"{count}h")

class TestBrokenSetUp(unittest.TestCase):
    def setUp(self):
        raise OSError("no database")

    def test_after_set_up(self):
        pass

class TestSubtests(unittest.TestCase):
    def test_subtests(self):
        for text in ("2d", "2h"):
            with self.subTest(text):
                units.parse(text)
"""
PATH = "tests/test_new.py"


@pytest.fixture(scope="module")
def bench(make_bench):
    scripts = '[project.scripts]\ndurations = "durations.units:parse"\n'
    return make_bench(
        {
            "pyproject.toml": pyproject("durations", scripts),
            "pytest.ini": "[pytest]\naddopts = -x\n",
            "src/durations/__init__.py": "",
            "src/durations/units.py": UNITS,
            **{f"src/durations/{name}/core.py": "" for name in ("clock", "zones", "text", "web")},
            "tests/test_units.py": PASSES,
            "tests/clock/test_core.py": PASSES,
            "tests/zones/test_zones.py": PASSES,
            "tests/zones/conftest.py": "import not_installed\n",
            "tests/text/test_text.py": PASSES,
            "tests/text/pytest.ini": "[pytest]\naddopts = --from-a-missing-plugin\n",
            "tests/twice/conftest.py": """
                import pytest
                @pytest.fixture(autouse=True, params=["fast", "slow"])
                def mode(): pass
            """,
            "tests/twice/test_old.py": PASSES,
            "tests/web/test_web.py": PASSES,
            "tests/web/__init__.py": "import not_installed\n",
        }
    )


@pytest.fixture(scope="module")
def run(bench):
    return bench.run_tests(TestRequest(PATH, {PATH: TEST}))


def test_the_project_is_described(bench):
    project = bench.project
    assert (project.runner, project.modules) == ("pytest", ("durations",))
    assert project.runner_version == project.dependencies["pytest"]
    assert project.programs == {"durations": "durations.units:parse"}
    assert "durations" not in project.dependencies
    assert "durations" not in project.dependencies


def test_each_test_has_its_outcome_although_the_project_stops_at_the_first_failure(run):
    assert {case.name: case.outcome for case in run.cases} == {
        "test_days": "failed",
        "test_days_too": "passed",
        "test_with_fixture": "error",
        "test_skipped": "skipped",
        "test_known": "skipped",
        "test_tear_down": "error",
        "test_with_no_files": "passed",
        "test_mocked": "passed",
        "test_in_a_child": "passed",
        "test_hours[1]": "passed",
        "test_hours[2]": "passed",
        "test_after_set_up": "error",
        "test_subtests": "failed",
    }
    assert run.command == ("python", "-m", "pytest", PATH)
    assert (run.problem, run.changed) == (None, ())


def test_a_failure_names_the_exception_and_its_place(run):
    failure = run.case("test_days").failure
    last = failure.frames[-1]
    assert failure.headline == "KeyError: 'd'"
    assert (last.path, last.line, last.function) == ("src/durations/units.py", 6, "parse")


@pytest.mark.parametrize("name", ["test_days", "test_in_a_child", "test_subtests"])
def test_lines_are_those_of_the_body_without_imports(run, name):
    assert run.case(name).lines == {"src/durations/units.py": {5, 6}}


def test_a_mock_is_noticed(run):
    mocked = run.case("test_mocked")
    assert (mocked.lines, mocked.replaced) == ({}, ("src/durations/units.py:parse",))


def test_only_selects_exact_names(bench):
    run = bench.run_tests(TestRequest(PATH, {PATH: TEST}, only=["test_days", "test_hours[2]"]))
    assert [case.name for case in run.cases] == ["test_days", "test_hours[2]"]


def test_a_throwaway_fix_takes_effect(bench):
    files = {PATH: TEST, "src/durations/units.py": UNITS.replace('"h"', '"d"')}
    assert bench.run_tests(TestRequest(PATH, files, only=["test_days"])).tally == "1 passed"


def test_a_file_that_does_not_load_is_a_problem_and_no_reason_for_other_options(bench):
    run = bench.run_tests(TestRequest(PATH, {PATH: "import not_installed\n"}))
    assert (run.cases, run.problem) == ((), "the test file could not be loaded")
    assert run.command == ("python", "-m", "pytest", PATH)


@pytest.mark.parametrize(
    ("part", "folder", "options"),
    [
        ("clock", "tests/clock", ()),
        ("zones", "tests/zones", ("--noconftest",)),
        ("text", "tests/text", ("-o", "addopts=")),
        ("web", "tests", ()),
    ],
)
def test_a_new_test_goes_where_it_runs(bench, part, folder, options):
    path = bench.place_test("units", f"src/durations/{part}/core.py")
    run = bench.run_tests(TestRequest(path, {path: PASSES}))
    assert path == f"{folder}/test_units_2.py"
    assert (run.command, run.tally) == (("python", "-m", "pytest", *options, path), "1 passed")


def test_a_checkout_that_did_not_place_the_test_finds_the_same_options(bench):
    path = "tests/zones/deeper/test_new.py"
    run = bench.run_tests(TestRequest(path, {path: PASSES}))
    assert (run.command[3], run.tally) == ("--noconftest", "1 passed")


def test_a_fixture_may_rename_the_projects_tests_but_not_a_new_one(bench):
    path = "tests/twice/test_new.py"
    new = bench.run_tests(TestRequest(path, {path: PASSES}))
    old = bench.run_tests(TestRequest("tests/twice/test_old.py"))
    assert [case.name for case in new.cases] == ["test_old"]
    assert [case.name for case in old.cases] == ["test_old[fast]", "test_old[slow]"]


THROUGH_A_SERVER = """
from concurrent.futures import ThreadPoolExecutor
import pytest
from durations import units

@pytest.fixture(scope="module")
def server():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(print).result()
        yield pool

def test_first(server):
    server.submit(units.parse, "2h").result()

def test_second(server):
    server.submit(units.parse, "dh").exception()
"""


def test_lines_count_in_a_thread_that_a_fixture_started(bench):
    run = bench.run_tests(TestRequest("test_it.py", {"test_it.py": THROUGH_A_SERVER}))
    assert [[*case.lines.values()] for case in run.cases] == [[{5, 6}], [{5}]]
