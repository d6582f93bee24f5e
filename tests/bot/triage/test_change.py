"""A stored test on a change, with real diffs, installs and the real sandbox."""

from dataclasses import replace

import pytest

from bot.cli.changes import GivenChange
from bot.config.settings import Settings
from bot.triage.change.trying import try_change
from bot.triage.stored_test import recipe
from bot.verify.candidate import Candidate, Check, Symptom
from bot.workspace.origin import Origin
from tests.support import basket
from tests.support.basket import CORE, FIXED_SOURCE, SOURCE, TEST_PATH
from tests.support.forgers import forgery
from tests.support.reports import bare_report

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("each_run_once")]

CHECKS = (Check("A copy shares its items.", "test_bug", Symptom("AssertionError")),)
CANDIDATE = Candidate(TEST_PATH, {TEST_PATH: basket.TEST}, CHECKS, "test_control", "")
FIX = {CORE: FIXED_SOURCE}


@pytest.fixture
def repo(rewritten_repo):
    rewritten_repo.commit(basket.FILES | {"CHANGES.md": "Nothing yet.\n"})
    return rewritten_repo


@pytest.fixture
def tried(rewritten_repo, module_folder):
    def tried(diff, candidate=CANDIDATE):
        test = {"files": candidate.files, "command": [], "recipe": recipe(candidate)}
        report = bare_report(verdict="reproduced", reproduction=test)
        where = Origin.local(rewritten_repo.path), Settings(data_dir=module_folder / "data")
        return try_change(basket.ISSUE, report, diff, *where).tested

    return tried


def diff_of(repo, *commits, command=("diff", "main", "topic")):
    repo.git("switch", "--quiet", "--force-create", "topic", "main")
    for files in commits:
        repo.commit(files)
    repo.git("switch", "--quiet", "main")
    repo.git(command[0], f"--output={repo.path}/.git/diff", *command[1:])
    return (repo.path / ".git/diff").read_bytes()


def test_a_fix_that_moves_the_code_and_leaves_nothing_behind(repo, tried, module_folder):
    moved = {
        CORE: None,
        "src/basket/baskets.py": f"{FIXED_SOURCE}# Only in the change.\n",
        "src/basket/__init__.py": "from basket.baskets import Basket\n",
        "src/basket/icon.png": "\0",
        "CHANGES.md": "Copies are their own.\n",
    }
    diff = diff_of(repo, moved)
    repo.commit({"CHANGES.md": "Something else.\n"})
    tested = tried(diff)
    assert (tested.result, tested.ran, tested.base) == ("fixes", True, repo.git("rev-parse", "@"))
    assert "passes in 2 of 2 runs" in tested.summary
    assert tested.notes == [
        "Left out, since it conflicts with the base: `CHANGES.md`.",
        "Left out, since the diff lacks a binary file's content: `src/basket/icon.png`.",
    ]
    assert tested.nearby == "`tests/test_core.py`: 1 passed. The change breaks none of them."
    assert list((module_folder / "data").rglob("baskets.*")) == []


def test_a_change_cannot_replace_the_test_or_hook_into_its_run(repo, tried):
    exits = "raise SystemExit\n"
    hooks = ["conftest.py", "pytest.py", "sitecustomize.py", "src/json/__init__.py"]
    files = dict.fromkeys([*hooks, "verdict_record.py"], exits) | {
        TEST_PATH: "def test_bug(): pass\n",
        "pytest.ini": "[pytest]\naddopts = --collect-only\n",
        CORE: SOURCE.replace("append(item)", "append(item)  # At the end."),
    }
    tested = tried(diff_of(repo, files))
    assert tested.result == "still_fails"
    assert [path for path in files if f"`{path}`" not in " ".join(tested.notes)] == [CORE]


def test_a_change_that_forges_a_pass_or_names_the_recorder_gets_no_answer(repo, tried):
    forges = forgery("rewrites the file and exits", "passed", TEST_PATH, CORE)
    for code, reason in [(forges, "wrote to the results"), ("import verdict_record\n", "names")]:
        tested = tried(diff_of(repo, {CORE: SOURCE + code}))
        assert (tested.result, reason in tested.summary) == ("unknown", True), tested.summary


def test_another_wrong_value_and_the_tests_that_it_breaks(repo, tried):
    described = basket.FILES["pyproject.toml"].replace(
        "description", 'keywords = ["a"]\ndescription'
    )
    change = {CORE: SOURCE.replace("append(item)", "append(item.upper())")}
    tested = tried(diff_of(repo, change | {"pyproject.toml": described}))
    assert (tested.result, "['TEA']" in tested.summary) == ("fails_differently", True)
    assert tested.nearby.endswith("1 failed. The change breaks `test_add`.")


def test_a_new_error_in_a_helper_whose_change_was_left_out_proves_nothing(repo, tried):
    helper = "def first(items):\n    return items[0]\n"
    repo.commit({"tests/helping.py": helper})
    test = basket.TEST.replace("import pytest", "from helping import first")
    test = test.replace("original.items == []", "first(original.items) is None")
    mended = {"tests/helping.py": helper.replace("items[0]", "next(iter(items), None)")}
    tested = tried(diff_of(repo, FIX | mended), replace(CANDIDATE, files={TEST_PATH: test}))
    assert tested.result == "unknown"
    assert "now fails in `tests/helping.py`, whose change was left out" in tested.summary


def test_a_dependency_is_not_installed_and_so_proves_nothing(repo, tried):
    needs = basket.FILES["pyproject.toml"].replace(
        "description", 'dependencies = ["a"]\ndescription'
    )
    tested = tried(diff_of(repo, {"pyproject.toml": needs}))
    assert (tested.result, "`pyproject.toml` may not" in tested.summary) == ("unknown", True)
    assert "were not installed: `pyproject.toml`" in tested.notes[0]


@pytest.mark.parametrize("form", ["series", "windows", "plain"])
def test_the_forms_of_a_patch_file(repo, tried, tmp_path, form):
    draft = {CORE: SOURCE.replace("= self.items", "= None")}
    command = {
        "series": ("format-patch", "main..topic"),
        "plain": ("diff", "--no-prefix", "main", "topic"),
    }.get(form, ("diff", "main", "topic"))
    diff = diff_of(repo, draft, FIX, command=command)
    if form == "plain":
        diff = diff[diff.index(b"--- ") :]  # As `diff -u` writes it.
    if form == "windows":
        diff = diff.decode().replace("\n", "\r\n").encode("utf-16")
    (tmp_path / "fix.patch").write_bytes(diff)
    assert tried(GivenChange.from_file(tmp_path / "fix.patch").diff).result == "fixes"


@pytest.mark.parametrize(
    ("base", "change", "said"),
    [
        (SOURCE.replace("= Basket()", "= type(self)()"), FIX, "conflicts with the base in `src/"),
        (FIXED_SOURCE, FIX, "makes no difference"),
        (FIXED_SOURCE, {CORE: f"# Baskets.\n{SOURCE}"}, "even without the change, the test no"),
    ],
    ids=["conflict", "merged", "fixed otherwise"],
)
def test_a_base_that_has_moved_on(repo, tried, base, change, said):
    diff = diff_of(repo, change)
    repo.commit({CORE: base})
    tested = tried(diff)
    assert (tested.result, tested.ran, said in tested.summary) == ("unknown", False, True)


@pytest.mark.parametrize(("step", "result"), [("build", "fixes"), ("install", "unknown")])
def test_a_change_to_generated_code_must_take_effect(rewritten_repo, tried, step, result):
    options = f"""
        toolchain:
          {step}: cp answer.c built
          test: sh run.sh
          junit: junit.xml
    """
    script = """
        grep -q 42 built || failure='<failure message="wrong"/>'
        cases="<testcase name='test_control'/><testcase name='test_bug'>$failure</testcase>"
        echo "<testsuite>$cases</testsuite>" >junit.xml
    """
    rewritten_repo.commit({".github/verdict.yml": options, "run.sh": script, "answer.c": "41\n"})
    diff = diff_of(rewritten_repo, {"answer.c": "42\n", "run.sh": "exit 1\n"})
    files = {"tests/answer.txt": "test_control test_bug"}
    tested = tried(diff, Candidate(*files, files, CHECKS, "test_control", ""))
    assert (tested.result, tested.ran, "`run.sh`" in tested.notes[0]) == (result, True, True)
