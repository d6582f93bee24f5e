"""Which traceback a failure on a 500 may be given."""

import pytest

from bot.verify.grounds.crashes import weigh_server_error
from bot.verify.server_errors import is_raised_by_client, with_server_errors
from bot.workspace.results import CaseResult, Failure, Frame, TestRun
from tests.support.repos import Repo, tree_of

ON_A_500 = Failure("Error", 'expected 200 "OK", got 500 "Internal Server Error"')
VIEW = Frame("app.py", 1, "show")


def traceback(error, path="/work/repo/app.py"):
    return f'Traceback (most recent call last):\n  File "{path}", line 1, in show\n    x\n{error}\n'


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return tree_of(Repo(tmp_path_factory.mktemp("errors") / "repo"), {"app.py": "x\n"})


@pytest.mark.parametrize(
    ("failure", "log", "kind"),
    [
        (ON_A_500, traceback("KeyError: 'a'"), "KeyError"),
        (ON_A_500, traceback("KeyError: 'a'") + traceback("IndexError: b"), "Error"),
        (ON_A_500, traceback("KeyError: 'a'", "/work/repo/.venv/library.py"), "Error"),
        (ON_A_500, f"[console] {traceback('KeyError: 1')}", "Error"),
        (
            Failure("AssertionError", "the title is wrong"),
            traceback("KeyError: 1"),
            "AssertionError",
        ),
    ],
)
def test_only_a_certain_traceback_replaces_the_failure(tree, failure, log, kind):
    run = TestRun((), (CaseResult("a", "failed", failure, app_log=log),), "", 0)

    assert with_server_errors(run, tree).cases[0].failure.kind == kind


def test_output_that_two_tests_share_belongs_to_neither(tree):
    cases = tuple(CaseResult(name, "failed", ON_A_500) for name in "ab")
    run = TestRun((), cases, traceback("KeyError: 'a'"), 0)

    assert with_server_errors(run, tree) == run


def test_an_application_that_the_test_wrote_is_not_the_projects():
    client = Frame("/env/starlette/testclient.py", 1, "send")

    assert is_raised_by_client(Failure("KeyError", "", (client, VIEW)))
    assert not is_raised_by_client(
        Failure("KeyError", "", (client, Frame("tests/a.py", 1, ""), VIEW))
    )


def test_an_error_that_is_raised_on_purpose_is_no_ground(tree):
    assert weigh_server_error(tree, Failure("DataError", "", (VIEW,))).ground.kind == "crash"
    assert not weigh_server_error(tree, Failure("ValueError", "", (VIEW,), "refusal")).ground
