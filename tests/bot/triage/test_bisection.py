"""Bisection over real git histories. The judge reads a file, in place of running a test."""

import math

import pytest

from bot.triage.history.bisection import OutOfTimeError, bisect
from bot.workspace.mirror import Mirror
from bot.workspace.origin import Origin
from tests.support.repos import Repo


class History:
    def __init__(self, folder):
        self.repo = Repo(folder / "repo")
        self.mirror = Mirror(folder / "mirror.git")
        self.asked = []
        self.patience = math.inf

    def add(self, count, **files):
        """Make `count` commits, the first of which writes `files`."""
        return [self.repo.commit(files if not n else {}) for n in range(count)]

    def merge(self, branch):
        self.repo.git("checkout", "-q", "main")
        self.repo.git("merge", "-q", "--no-ff", "-m", f"Merge {branch}", branch)
        return self.repo.git("rev-parse", "HEAD")

    def judge(self, commit):
        if len(self.asked) >= self.patience:
            raise OutOfTimeError
        self.asked.append(commit)
        tree = self.mirror.tree(commit)
        return "skip" if tree.read("broken") == "yes" else tree.read("state")

    def bisect(self, old):
        return bisect(self.mirror, old, self.mirror.sync(Origin.local(self.repo.path)), self.judge)


@pytest.fixture
def history(tmp_path):
    return History(tmp_path)


def suspects(boundary):
    return [commit.sha for commit in boundary.suspects]


@pytest.mark.parametrize("before", [1, 11, 32])
def test_the_change_is_found_in_log2_runs(history, before):
    old = history.add(before, state="old")
    new = history.add(33 - before, state="new")
    assert suspects(history.bisect(old[0])) == [new[0]]
    assert len(history.asked) == 5


def test_a_merge_is_followed_into_its_branch(history):
    old = history.add(3, state="old")
    history.repo.git("checkout", "-q", "-b", "topic")
    history.add(2, topic="1")
    change = history.add(3, state="new")[0]
    history.repo.git("checkout", "-q", "main")
    history.add(3, other="1")
    merge = history.merge("topic")
    history.add(3)

    found = history.bisect(old[0])
    assert (suspects(found), found.merge.sha) == ([change], merge)


def test_a_branch_that_forked_before_the_old_behaviour_began_is_not_blamed(history):
    history.add(1, state="new", cause="0")
    history.repo.git("checkout", "-q", "-b", "topic")
    history.add(3, topic="1")
    history.repo.git("checkout", "-q", "main")
    old = history.add(2, state="old")
    history.repo.git("merge", "-q", "--no-ff", "--no-commit", "topic")
    merge = history.repo.commit({"state": "new"})

    assert suspects(history.bisect(old[0])) == [merge]


def test_a_broken_stretch_elsewhere_is_stepped_over(history):
    old = history.add(4, state="old")
    history.add(14, broken="yes")
    history.add(2, broken="no")
    new = history.add(4, state="new")
    assert suspects(history.bisect(old[0])) == [new[0]]


def test_a_change_inside_a_broken_stretch_gives_the_range(history):
    old = history.add(5, state="old")
    broken = history.add(2, broken="yes") + history.add(2, state="new")
    after = history.add(5, broken="no")
    assert suspects(history.bisect(old[0])) == [*broken, after[0]]


def test_running_out_of_time_gives_a_range_that_holds_the_change(history):
    old = history.add(10, state="old")
    new = history.add(7, state="new")
    history.patience = 2

    found = history.bisect(old[0])
    assert found.out_of_time
    assert len(found.suspects) == 4
    assert new[0] in suspects(found)


def test_a_behaviour_that_only_a_maintenance_branch_had_has_no_boundary(history):
    history.add(2, state="new")
    history.repo.git("checkout", "-q", "-b", "maintenance")
    release = history.repo.commit({"state": "old"}, tag="v1.0.1")
    history.repo.git("checkout", "-q", "main")
    history.add(4, other="1")
    assert history.bisect(release) is None
