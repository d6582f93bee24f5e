"""Whatever is cut for the model says so, and can be read on from there."""

import re
import subprocess
from types import SimpleNamespace

import pytest

from bot.investigators.model.briefing import varied
from bot.investigators.model.first_screen import split_summary
from bot.investigators.model.quoting import IssueText
from bot.investigators.model.tools.history import HistoryTools
from bot.investigators.model.tools.reading import ReadingTools
from bot.investigators.model.tools.thread import ThreadTools
from bot.issue.snapshot import Comment, IssueSnapshot
from bot.workspace.tree import Tree
from tests.support.repos import Repo

LINES = [f"step_{number} = {'1' * 30}" for number in range(1, 601)]


@pytest.fixture(scope="module")
def reading(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("long") / "repo")
    commit = repo.commit({"steps.py": "\n".join(LINES), "wide.txt": f"a\n{'b' * 2000}\n"})
    return ReadingTools(Tree(repo.path, commit), {"tests/test_new.py": "mine\n"})


def test_a_long_file_is_read_page_by_page_with_nothing_lost(reading):
    _, *first, note = reading.read("steps.py").splitlines()
    _, *second = reading.read("steps.py", int(re.search(r"start=(\d+)", note)[1])).splitlines()
    assert [row.partition(" ")[2] for row in first + second] == LINES


def test_a_long_line_is_whole_when_read_alone(reading):
    assert reading.read("wide.txt").endswith("[For 500 more characters, `read` this line alone.]")
    assert reading.read("wide.txt", 2, 2).endswith("b" * 2000)


def test_the_models_own_file_can_be_read(reading):
    assert reading.read("tests/test_new.py").endswith("1 mine")


def test_a_search_shows_context_and_counts_what_it_leaves_out(reading):
    assert reading.search("step_7 ", context=1).startswith("steps.py, lines 6-8 of 600\n6 step_6")
    assert "[550 more, in 1 files" in reading.search("step_")


def test_a_long_log_says_where_to_go_on(tmp_path):
    repo = Repo(tmp_path / "repo")
    for number in range(21):
        repo.commit({"count": str(number)})

    def run(argv):
        done = subprocess.run(argv, cwd=repo.path, capture_output=True, text=True, check=True)
        return SimpleNamespace(output=done.stdout)

    history = HistoryTools(run).history
    assert history("log").endswith("Read on with start=21.]")
    assert len(history("log", start=21).splitlines()) == 1


def test_what_the_briefing_leaves_out_of_the_report_can_be_read():
    comments = tuple(Comment(body=letter * 4900, role="other") for letter in "vwxyz")
    body = f"{'a ' * 6000}the middle {'b ' * 7000}"
    issue = IssueText(IssueSnapshot(title="Long", body=body, comments=comments))
    (read_report,) = ThreadTools(issue).tools

    assert "the middle" not in issue.body
    assert 'read_report(part="body", start=12000)' in issue.body
    assert f"<{issue.tag}>\nthe middle" in read_report("body", 12000)
    assert issue.comments_left_out == 1
    assert "z" * 4900 in read_report("comment 5")
    assert not ThreadTools(IssueText(IssueSnapshot(title="Short", body="Short"))).tools


def test_hints_reach_beyond_the_package_that_matches_best():
    screens = [f"apps/web/src/screen{number}.tsx" for number in range(12)]
    server = ["apps/server/src/routes.ts", "apps/server/src/store.ts"]
    assert varied(screens + server) == [*screens[:6], server[0]]


def test_a_summary_is_split_only_between_sentences():
    first = f"It fails, e.g. `a. B` and {'so ' * 70}on."
    assert split_summary(f"{first} Then more.", []) == (first, "Then more.")
    assert split_summary("It fails. Then more.", []) == ("It fails. Then more.", "")
