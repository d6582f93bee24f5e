import pytest

from bot.config.scrub import Scrubber
from bot.github.write.proposal import Proposal
from tests.support.reports import bare_report, full_report

SCRUBBER = Scrubber(["the-deployments-own-secret"], {"/srv/verdict": "[data]"})


def words(report):
    proposal = Proposal(report=report)
    return proposal.title(7), proposal.commit_message(7), proposal.description(7)


def test_a_plain_title_is_all_that_is_taken_from_the_report():
    title, message, description = words(full_report())
    assert title == "Fix: `parse()` crashes on days"
    assert message == f"{title}\n\n[skip ci]"
    assert description == words(bare_report())[2]
    assert "A squash merge copies" in description
    assert "skip ci" not in description  # A description can become the message of the merge.
    assert description.startswith("Fixes #7.\n")
    assert (description.count("#"), description.count("@")) == (1, 0)


@pytest.mark.parametrize(
    "title",
    [
        "Closes #2",
        "fixes gH-2",
        "Resolves acme/other#2",
        "Fixes https://github.com/acme/widgets/issues/2",
        "Thanks @maintainer",
        "See www.example.com",
        "Fixes &num;2",
        "It breaks\n\nCo-authored-by: maintainer",
        "It breaks [skip ci]",
        "x" * 101,
        "",
    ],
)
def test_a_title_that_could_act_is_left_out(title):
    assert words(bare_report(issue={"title": title}))[:2] == (
        "Fix issue 7",
        "Fix issue 7\n\n[skip ci]",
    )


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "KEY = 'the-deployments-own-secret'"},
        {"a.py": f"TOKEN = 'ghp_{'a1' * 18}'"},
        {"a.py": "open('/srv/verdict/queue.sqlite')"},
        {"the-deployments-own-secret.py": ""},
    ],
)
def test_files_with_a_secret_are_dropped_whole(files):
    proposal = Proposal.screened(bare_report(), {"b.py": "x = 1"} | files, SCRUBBER)
    assert proposal.files == {}
    assert "looks like a secret" in proposal.report.proposed_fix.decision


def test_other_files_are_kept_exactly():
    files = {"a.py": "token = read('café')\r\n"}
    assert Proposal.screened(bare_report(), files, SCRUBBER).files == files
