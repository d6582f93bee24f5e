import pytest

from bot.issue.snapshot import IssueSnapshot, LinkedPullRequest
from bot.triage.writeup.pull_requests import review_pull_requests
from bot.workspace.mirror import Mirror
from bot.workspace.origin import Origin
from report_formats.model import Location, RootCause
from tests.support.repos import Repo


def patch(line):
    return f"--- a/core.py\n+++ b/core.py\n@@ -{line},2 +{line},3 @@\n a\n+b\n c\n"


@pytest.mark.parametrize(
    ("fields", "confidence", "said"),
    [
        (
            {"closes_issue": True, "files": ("core.py", "tests/test_core.py"), "patch": patch(52)},
            "medium",
            "It says that it fixes this issue. It changes the likely cause, in `core.py`. "
            "It adds or changes tests in `tests/test_core.py`.",
        ),
        (
            {"linked_by_maintainer": True, "files": ("core.py",), "patch": patch(200)},
            "high",
            "A maintainer linked it to this issue. It changes `core.py`, the file of the likely "
            "cause. It adds no test.",
        ),
        (
            {"files": ("other.py",)},
            "medium",
            "It only mentions this issue. It does not touch `core.py`, where the likely cause is. "
            "It adds no test.",
        ),
        ({"files": ("other.py",)}, "low", "It only mentions this issue. It adds no test."),
        (
            {"state": "merged", "merge_commit": "a" * 40},
            "low",
            "It only mentions this issue. It was merged as `aaaaaaa`, which is not in the base.",
        ),
    ],
)
def test_a_review_states_what_the_diff_and_the_history_show(tmp_path, fields, confidence, said):
    repo, mirror = Repo(tmp_path / "repo"), Mirror(tmp_path / "mirror.git")
    repo.commit({"core.py": ""})
    linked = LinkedPullRequest(**{"number": 5, "title": "", "url": "", "state": "open"} | fields)
    issue = IssueSnapshot(title="Bug", body="", pull_requests=(linked,))
    base = mirror.sync(Origin.local(repo.path))
    place = Location(path="core.py", start_line=50, end_line=55)
    cause = RootCause(confidence=confidence, locations=[place])

    assert review_pull_requests(issue, base, mirror, cause, {})[0].findings == [said]
