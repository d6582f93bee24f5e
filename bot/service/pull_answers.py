"""What is said of a pull request that was tested, by the App and by `verdict run` alike."""

from bot.github.api.models import Repository
from bot.github.read.pull_head import PinnedPull
from bot.github.read.thread import Thread
from bot.service.policy import Situation
from bot.service.withholding import guarded
from report_formats.model import Report, TestedChange
from report_formats.tested_change import IssueAnswer


def of_pull(tested: TestedChange, pull: PinnedPull, repository: Repository) -> TestedChange:
    notes, default = tested.notes, repository.default_branch
    if tested.base and pull.base.ref != default:
        notes = [
            f"It targets `{pull.base.ref}`, but its changes were tried on `{default}`.",
            *notes,
        ]
    named = {"pull_request": pull.number, "commit": pull.head.sha, "notes": notes}
    return tested.model_copy(update=named)


def answer_for(thread: Thread, now: Situation, report: Report, tested: TestedChange) -> IssueAnswer:
    """To ask about a pull request is not to publish a suspected vulnerability."""
    issue = thread.issue
    withheld = guarded(report, issue).is_sensitive(private=now.private) and not now.disclosed
    return IssueAnswer(issue.number, issue.html_url, tested, withheld)
