"""What is no evidence because of the way in which a commit was installed."""

import sys

import pytest

from bot.config.options import RepositoryConfig
from bot.config.settings import Settings
from bot.issue.conditions import Conditions
from bot.verify.candidate import Candidate
from bot.verify.evidence import Trial
from bot.verify.installations import Installations
from bot.verify.mismatches import mismatches
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.origin import Origin
from bot.workspace.projects import ProjectRoot
from bot.workspace.workspace import open_workspace
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

OURS = sys.version_info.minor
CODE = """
import os, sys
def minor():
    return os.getenv("SHOP_FAST") and sys.version_info.minor
def total():
    return %d
"""


def request(check):
    return TestRequest(
        "test_x.py", {"test_x.py": f"import shop\ndef test_x():\n    assert {check}"}
    )


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """The first commit allows only an older Python, and the base allows both."""
    folder = tmp_path_factory.mktemp("installations")
    repo, options = Repo(folder / "repo"), RepositoryConfig(env={"SHOP_FAST": "1"})
    manifest = f'[tool.poetry]\npackage-mode = false\ndependencies = {{python = "<3.{OURS}"}}'
    first = repo.commit({"pyproject.toml": manifest, "shop.py": CODE % 1})
    repo.commit({"pyproject.toml": "", "shop.py": CODE % 2})
    with open_workspace(Settings(data_dir=folder / "data"), Origin.local(repo.path)) as space:
        yield Installations(space, options, ProjectRoot("", "python"), Conditions(), None), first


def test_a_difference_between_runtimes_is_not_taken_for_one_between_commits(history):
    installed, first = history
    by_runtime = installed.at(first).run_tests(request(f"shop.minor() == {OURS}"))
    assert by_runtime.problem.startswith(f"it ran on Python 3.{OURS - 1}.")
    assert installed.at(first).run_tests(request("shop.total() == 2")).tally == "1 failed"


def test_a_pass_under_a_variable_of_the_tests_settles_nothing(history):
    bench, passing = history[0].base, request("shop.minor()")
    trial = Trial("first checkout", bench.tree.commit, (bench.run_tests(passing),))
    candidate = Candidate(passing.path, passing.files, (), None, "")
    assert [each.text for each in mismatches(Conditions(), candidate, trial, bench)] == [
        "the code reads `SHOP_FAST`, which was set as for the project's own tests"
    ]
