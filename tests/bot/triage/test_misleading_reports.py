"""Each kind of report that invites a wrong verdict, against one installed project and its past."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.config.options import RepositoryConfig
from bot.config.settings import Settings
from bot.issue.conditions import Conditions, read_conditions
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.triage.context import TriageContext
from bot.triage.history.past import Past
from bot.triage.investigate import investigate
from bot.triage.pipeline import triage
from bot.triage.stages import Stages
from bot.triage.writeup import summary
from bot.verify.installations import Installations
from bot.workspace.origin import Origin
from bot.workspace.projects import ProjectRoot
from bot.workspace.workspace import open_workspace
from report_formats.model import Base, Verdict
from tests.support.repos import Repo, pyproject

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("each_run_once")]

CORE = "src/depot/__init__.py"
FIRST = '''
import os
import random
import sqlite3
import time
from collections.abc import Mapping

try:
    import six
except ImportError:
    six = None


def heaviest(weights):
    return sorted(weights)[-1]


def lightest(weights):
    return sorted(weights)[0]


def per_box(count, boxes):
    return count / boxes


def boxes(count):
    return -(-count // 12)


def pallets(count):
    return -(-count // 40)


def any_bay(bays):
    return bays[random.choice([0, 0, len(bays)])]


def label(parts):
    return parts[0]


def manifest(order: Mapping):
    return sorted(order.keys())


def discount(price):
    return price * 9 // 10


def shift_day(stamp):
    """The day in UTC on which a shift began."""
    return time.localtime(stamp).tm_mday


def shift_hour(stamp):
    return time.localtime(stamp).tm_hour


def shift_year(stamp):
    return time.localtime(stamp).tm_year


def folder_of(path):
    return os.path.dirname(path)


def stock():
    return sqlite3.connect("depot.db").execute("select n from stock").fetchone()[0]


def is_text(value):
    return isinstance(value, six.string_types[1])
'''
CHANGES = {
    "sorted(weights)[-1]": "max(weights, default=0)",
    "sorted(weights)[0]": "sorted(weights)[0] if weights else len(None)",
    "    return count / boxes": (
        '    if not boxes:\n        raise ValueError("No boxes")\n    return count / boxes'
    ),
    "return parts[0]": "return parts[0] if parts else None",
    "-(-count // 12)": "count // 12",
    "-(-count // 40)": "count // 40",
}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("depot") / "repo")
    manifest = pyproject("depot", 'optional-dependencies = {legacy = ["six"]}')
    repo.commit({"pyproject.toml": manifest, CORE: FIRST}, tag="v1.0")
    later = FIRST
    for old, new in CHANGES.items():
        later = later.replace(old, new)
    repo.commit({CORE: later, "CHANGELOG.md": "`pallets` counts full pallets only.\n"}, tag="v1.1")
    for minor in range(2, 7):
        repo.commit({}, tag=f"v1.{minor}")
    return repo


@pytest.fixture(scope="module")
def conclude(repo, tmp_path_factory):
    options = RepositoryConfig()
    with (
        open_workspace(
            Settings(data_dir=tmp_path_factory.mktemp("data")), Origin.local(repo.path)
        ) as space,
        ThreadPoolExecutor(2) as pool,
    ):
        installed = Installations(space, options, ProjectRoot("", "python"), Conditions(), pool)

        def run(title, code, prose="", *, every_release=False):
            issue = report(title, code, prose)
            reading = read(issue)
            past = Past(space.mirror, space.base.commit, [], reading.versions(["depot"]), None)
            if not every_release:  # All but the oldest have the code of the base.
                past.releases = past.releases[-1:]
            context = TriageContext(
                issue, reading, read_conditions(reading), options, installed, past, Stages(print)
            )
            return investigate(context, None, "", None)

        yield run


def report(title, code, prose):
    return IssueSnapshot(title=title, body=f"{prose}\n\n```python\nimport depot\n{code}\n```\n")


def first_screen(conclusion):
    return summary.summary(conclusion, Base(commit="abc", branch="main"))


def test_an_opinion_is_as_described_and_carries_a_test_of_the_expected_value(conclude):
    found = conclude("discount rounds badly", "depot.discount(15)  # expected 14, got 13")
    assert found.verdict is Verdict.AS_DESCRIBED
    assert "Nothing in the project says that it shouldn't." in first_screen(found)
    (test,) = found.evidence.candidate.files.values()
    assert (test.count("def "), "== 14" in test) == (1, True)


def test_a_call_against_an_annotation_is_not_confirmed(conclude):
    error = "`AttributeError: 'list' object has no attribute 'keys'`"
    found = conclude("manifest crashes", 'depot.manifest(["nails"])', error)
    assert found.verdict is Verdict.AS_DESCRIBED
    assert summary.project_says(found).location.excerpt == "def manifest(order: Mapping):"


def test_an_earlier_release_is_a_ground_unless_the_change_was_announced(conclude):
    code = "depot.boxes(13)  # expected 2, got 1"
    quiet = conclude("boxes is one short", code, every_release=True)
    announced = conclude("pallets is one short", "depot.pallets(41)  # expected 2, got 1")
    assert (quiet.verdict, summary.ground(quiet).kind) == (Verdict.REPRODUCED, "regression")
    assert announced.verdict is Verdict.AS_DESCRIBED
    assert summary.project_says(announced).location.path == "CHANGELOG.md"


@pytest.mark.parametrize(
    ("call", "error", "verdict", "said"),
    [
        ("heaviest([])", "IndexError", Verdict.ALREADY_FIXED, "at release `v1.0`"),
        ("per_box(3, 0)", "ZeroDivisionError", Verdict.ALREADY_FIXED, "refuses this input"),
        ("lightest([])", "IndexError", Verdict.INCONCLUSIVE, "neither confirmed"),
    ],
)
def test_an_old_crash_is_fixed_unless_it_became_another(conclude, call, error, verdict, said):
    found = conclude(f"It raises {error}", f"depot.{call}", every_release=call == "heaviest([])")
    assert found.verdict is verdict
    assert said in first_screen(found)


def test_a_crash_that_became_another_value_than_the_one_wanted_is_not_fixed(conclude):
    issue = "It raises `IndexError` in depot 1.0. It should return an empty string."
    assert conclude("label crashes", "depot.label([])", issue).verdict is not Verdict.ALREADY_FIXED


@pytest.mark.repeats_runs
def test_an_intermittent_crash_is_counted(conclude):
    found = conclude(
        "any_bay fails", "depot.any_bay([1, 2])", "An `IndexError`, but not every time."
    )
    assert found.verdict is Verdict.REPRODUCED
    assert 0 < len(found.decision.shown.cases) < found.decision.shown.runs


def test_the_reporters_time_zone_goes_into_the_test(conclude):
    found = conclude(
        "shift_day is wrong", "depot.shift_day(72000)  # expected 1, got 2", "We are in Tokyo."
    )
    assert (found.verdict, summary.ground(found).kind) == (Verdict.REPRODUCED, "documentation")
    assert "Asia/Tokyo" in found.evidence.candidate.files[found.evidence.candidate.path]


def test_a_time_zone_that_matters_and_is_not_given_is_asked_for(conclude):
    found = conclude("shift_hour is wrong", "assert depot.shift_hour(0) == 9")
    assert found.verdict is Verdict.INCONCLUSIVE
    assert "time zone" in summary.questions(found)[0]


def test_a_time_zone_that_makes_no_difference_is_not_asked_for(conclude):
    found = conclude("shift_year is wrong", "assert depot.shift_year(9_000_000) == 70")
    assert (found.verdict, summary.caveats(found)) == (Verdict.AS_DESCRIBED, [])


@pytest.mark.parametrize(
    "code",
    [
        r'assert depot.folder_of("C:\\a\\b") == "C:\\a"',
        'depot.folder_of("a/b/")  # expected "a/b", got "a"',
    ],
)
def test_a_run_on_linux_neither_proves_nor_refutes_a_bug_in_windows_paths(conclude, code):
    found = conclude("folder_of is wrong", code, "| System | Windows 10 |")
    assert found.verdict is Verdict.INCONCLUSIVE
    assert "the reporter uses Windows" in first_screen(found)
    assert not summary.questions(found)


def test_windows_alone_does_not_block_a_verdict_on_plain_code(conclude):
    prose = "| System | Windows 10 |\n\ndepot 1.6"
    found = conclude("discount is wrong", "depot.discount(20)  # expected 18, got 17", prose)
    assert found.verdict is Verdict.NOT_REPRODUCED


@pytest.mark.parametrize("call", ["stock()", 'is_text("a")'])
def test_a_crash_for_want_of_a_table_or_an_extra_is_not_the_bug(conclude, call):
    assert conclude("It crashes", f"depot.{call}").verdict is Verdict.INCONCLUSIVE


def test_the_extra_that_the_reporter_names_is_installed(repo, tmp_path):
    issue = report("is_text raises IndexError", 'depot.is_text("a")', "I use `depot[legacy]`.")
    repo.commit({".github/verdict.yml": "budgets: {bisect_minutes: 0}"})
    found = triage(issue, Origin.local(repo.path), Settings(data_dir=tmp_path)).report
    assert found.verdict is Verdict.REPRODUCED
    assert "six" in found.environment.dependencies
