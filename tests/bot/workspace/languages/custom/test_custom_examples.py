"""The C example as it is shipped, and commands for a language that needs none."""

import pytest
import yaml

from bot.workspace.languages.protocol import TestRequest
from bot.workspace.results import Frame
from tests.support.compiled import example, run_new

OPTIONS = ".github/verdict.yml"
NEGATIVE = "void test_negative(void) { assert(mean((long[]){-2, -4}, 2) == -3); }\n"
CARGO_TEST = """
RUSTC_BOOTSTRAP=1 RUST_BACKTRACE=1 cargo test --offline --test "$(basename "$TEST_FILE" .rs)" \\
  -- -Z unstable-options --format junit ${TEST_NAME:+"$TEST_NAME"} > target/junit.xml
"""


@pytest.fixture(scope="module")
def nested(make_bench):
    files = example("c", "libs/stats")
    options = yaml.safe_load(files.pop(f"libs/stats/{OPTIONS}"))
    return make_bench(
        files | {OPTIONS: yaml.safe_dump({"projects": [{"path": "libs/stats", **options}]})}
    )


def test_commands_and_their_paths_start_from_the_projects_folder(nested):
    text = nested.tree.read("libs/stats/tests/mean.c") + NEGATIVE
    run = run_new(nested, text)
    assert (run.tally, run.changed) == ("1 failed, 1 passed", ()), run.output
    frames = run.case("test_negative").failure.frames
    assert [(frame.path, frame.line) for frame in frames] == [("libs/stats/tests/new_case.c", 7)]

    fixed = nested.tree.read("libs/stats/stats.c").replace("/ count", "/ (long)count")
    files = {frames[0].path: text, "libs/stats/stats.c": fixed}
    assert nested.run_tests(TestRequest(frames[0].path, files)).tally == "2 passed"


def test_the_command_to_paste_starts_from_the_repositorys_root(nested):
    command = nested.run_tests(TestRequest("libs/stats/tests/mean.c")).command
    assert nested.run(command).output == "test_two: ok\n"


def test_a_rust_project_may_keep_its_own_commands(make_bench):
    toolchain = {
        "install": "cargo fetch --locked",
        "build": "cargo build --offline",
        "test": CARGO_TEST,
        "junit": "target/junit.xml",
    }
    bench = make_bench(example("rust") | {OPTIONS: yaml.safe_dump({"toolchain": toolchain})})
    assert (bench.project.runner, bench.project.lockfile) == ("custom", "Cargo.lock")
    panic = run_new(bench, "#[test] fn empty() { stats::mean(&[]); }").case("empty").failure
    assert (panic.kind, panic.frames[-1]) == ("panic", Frame("src/lib.rs", 5, ""))
