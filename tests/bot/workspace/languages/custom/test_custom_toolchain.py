import pytest
import yaml

from bot.workspace.languages.protocol import InstallError, TestRequest
from bot.workspace.results import Failure, Frame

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
