import json

import pytest
import yaml

from bot.workspace.languages.protocol import InstallError, TestRequest
from bot.workspace.results import Failure, Frame
from tests.support.repos import pyproject

RESULTS = """<testsuites><testsuite>
<testcase name="adds()"/>
<testcase name="breaks"><failure type="java.lang.IllegalStateException" message="no way">
  at src/sum.rb:3
  at /work/repo/spec/new_spec.rb:9
  at /usr/lib/runner.rb:1
</failure></testcase>
<testcase name="prepares"><error message="no database"/></testcase>
<testcase name="of another file"/>
</testsuite></testsuites>"""
LCOV = "SF:/work/repo/src/sum.rb\nDA:1,2\nDA:2,0\nend_of_record\nSF:spec/sum_spec.rb\nDA:1,1\n"


def project(**toolchain):
    return {
        ".github/verdict.yml": yaml.safe_dump({"toolchain": toolchain}),
        "src/sum.rb": "old",
        "spec/sum_spec.rb": "",
        "out.xml": '<testsuite><testcase name="adds"/></testsuite>',
    }


@pytest.fixture(scope="module")
def bench(make_bench):
    test = 'printf "%s|" "$TEST_FILE" "$TEST_NAME"; cat built; cp given.xml out.xml; cp given lcov'
    commands = {"build": "cp src/sum.rb built", "test": test}
    return make_bench(project(**commands, junit="out.xml", coverage="lcov"))


def run_with(bench, xml, path="spec/new_spec.rb", only=(), changes=None):
    files = {path: "adds breaks prepares", "given.xml": xml, "given": LCOV, **(changes or {})}
    return bench.run_tests(TestRequest(path, files, only))


def test_only_the_tests_of_the_file_count(bench):
    run = run_with(bench, RESULTS)
    outcomes = {case.name: case.outcome for case in run.cases}
    assert outcomes == {"adds": "passed", "breaks": "failed", "prepares": "error"}
    frames = (Frame("spec/new_spec.rb", 9, ""), Frame("src/sum.rb", 3, ""))
    assert run.case("breaks").failure == Failure("IllegalStateException", "no way", frames)


def test_lines_are_known_only_for_a_test_that_ran_alone(bench):
    alone = run_with(bench, '<testsuite><testcase name="adds"/></testsuite>')
    assert alone.case("adds").lines == {"src/sum.rb": {1}}
    assert run_with(bench, RESULTS).case("adds").lines is None


def test_a_profile_that_was_cut_short_says_nothing_of_lines(bench):
    xml = '<testsuite><testcase name="adds"/></testsuite>'
    assert run_with(bench, xml, changes={"given": "mode: set\n"}).case("adds").lines is None


def test_the_path_and_the_name_are_never_shell_text(bench):
    path, name = "spec/$(echo x); a'b.rb", "`echo y`"
    assert run_with(bench, RESULTS, path, [name]).output == f"{path}|{name}|old"


def test_a_throwaway_fix_is_built(bench):
    assert run_with(bench, RESULTS, changes={"src/sum.rb": "new"}).output.endswith("|new")


@pytest.mark.parametrize(
    "xml", ["", "<testsuite", "<html/>", '<!DOCTYPE a [<!ENTITY b "c">]><testsuite/>']
)
def test_unreadable_results_are_a_problem(bench, xml):
    assert (
        run_with(bench, xml).problem == "the test command left no readable JUnit XML at `out.xml`"
    )


def test_a_committed_result_file_is_not_taken_for_a_run(make_bench):
    run = run_with(make_bench(project(test="true", junit="out.xml")), RESULTS)
    assert (run.cases, run.changed) == ((), ())


def test_a_new_test_takes_after_the_others(bench):
    assert bench.place_test("sum", "src/sum.rb") == "spec/sum_2_spec.rb"


def test_a_failing_install_names_its_key(make_bench):
    with pytest.raises(InstallError) as raised:
        make_bench(project(install="echo no such gem\nfalse\ntrue", test="true", junit="out.xml"))
    assert raised.value.remedy == "Correct `toolchain.install` in `.github/verdict.yml`."
    assert raised.value.output == "no such gem"


def test_a_test_command_alone_keeps_the_detected_install(make_bench):
    manifest = {"package.json": '{"main": "out.js", "scripts": {"build": "touch out.js"}}'}
    bench = make_bench(project(test="true", junit="out.xml") | manifest)
    assert (bench.project.runner, bench.project.setup) == ("custom", ("npm run build",))
    assert bench.project.language == "other"  # Its code and its tests are in Ruby.


@pytest.mark.parametrize(
    ("commands", "runner"),
    [
        ({"test": 'PYTHONPATH=src pytest "$TEST_FILE" --junitxml=out.xml'}, "pytest"),
        (
            {
                "install": "python -m venv --without-pip venv; uv pip install -p venv -e . pytest",
                "test": "sh check.sh",
            },
            "custom",
        ),
    ],
)
def test_a_python_project_stays_one_under_its_own_test_command(make_bench, commands, runner):
    bench = make_bench(
        {
            ".github/verdict.yml": yaml.safe_dump({"toolchain": commands | {"junit": "out.xml"}}),
            "pyproject.toml": pyproject("shop", 'scripts = {shop = "shop:total"}'),
            "src/shop/__init__.py": "def total():\n    return {}['sum']\n",
            "tests/unit/test_old.py": "",
            # The second runner needs the recorder's key too.
            "check.sh": "venv/bin/pytest tests/unit/test_old.py; "
            'venv/bin/pytest "$TEST_FILE" --junitxml=out.xml',
        }
    )
    found = bench.project
    assert (found.language, found.runner, found.modules) == ("python", runner, ("shop",))
    assert found.programs == {"shop": "shop:total"}
    assert bench.run(["python", "-c", "import shop"]).ok
    path = bench.place_test("total")
    assert path == "tests/unit/test_total.py"
    test = "import shop\ndef test_total():\n    shop.total()\n"
    case = bench.run_tests(TestRequest(path, {path: test})).case("test_total")
    assert (case.failure.kind, case.lines) == ("KeyError", {"src/shop/__init__.py": {2}})
    frames = [frame for frame in case.failure.frames if frame.in_repository]
    assert frames == [Frame(path, 3, "test_total"), Frame("src/shop/__init__.py", 2, "total")]


def test_a_javascript_project_stays_one_under_its_own_commands(make_bench):
    scripts = {"check": "node --test --test-reporter=junit", "build": "exit 1"}
    manifest = {"name": "shop", "main": "out.js", "bin": "cli.js", "scripts": scripts}
    commands = {"install": "true", "test": 'npm run check -- "$TEST_FILE"', "junit": "out.xml"}
    options = yaml.safe_dump({"toolchain": commands})
    bench = make_bench({".github/verdict.yml": options, "package.json": json.dumps(manifest)})
    found = bench.project
    assert (found.language, found.runner, found.setup) == ("javascript", "node", ("true",))
    assert (found.modules, found.programs) == (("shop",), {"shop": "cli.js"})
    assert bench.place_test("new_case") == "test/new-case.test.js"


def test_a_traceback_in_junit_is_read_outermost_first(bench):
    trace = 'File "spec/new_spec.rb", line 9, in outer\n  File "src/sum.rb", line 3, in inner'
    xml = f'<testsuite><testcase name="breaks"><failure>{trace}</failure></testcase></testsuite>'
    frames = (Frame("spec/new_spec.rb", 9, "outer"), Frame("src/sum.rb", 3, "inner"))
    assert run_with(bench, xml).case("breaks").failure.frames == frames


def test_a_case_counts_outside_a_suite_and_one_that_never_ran_is_no_pass(bench):
    xml = """<testsuites><testcase name="adds"/><testsuite><testsuite>
    <testcase name="breaks" status="notrun"/><testcase name="prepares" status="run"/>
    </testsuite></testsuite></testsuites>"""
    outcomes = {case.name: case.outcome for case in run_with(bench, xml).cases}
    assert outcomes == {"adds": "passed", "breaks": "skipped", "prepares": "passed"}


def test_a_go_panic_is_read_from_junit(bench):
    text = "=== RUN breaks\npanic: no way [recovered]\n\ngoroutine 6 [running]:\n\tsrc/sum.rb:3"
    xml = f'<testsuite><testcase name="breaks"><failure message="Failed">{text}</failure>'
    failure = run_with(bench, f"{xml}</testcase></testsuite>").case("breaks").failure
    assert failure == Failure("panic", "no way", (Frame("src/sum.rb", 3, ""),))
