"""What Verdict writes to an issue, and when it keeps quiet."""

import logging

from bot.github.errors import GitHubError
from bot.github.labels import set_verdict_label
from bot.github.marker import marked_verdict, marker
from bot.github.own_comment import find_own_comment, write_own_comment
from bot.github.thread import Thread
from report_formats.comment import render
from report_formats.model import Report, Verdict

log = logging.getLogger(__name__)

_FAILURE_NOTICE = (
    "> [!WARNING]\n"
    "> Verdict could not finish the latest run that was asked for. That says nothing about the "
    "issue. The cause is in the log of whoever runs the App; comment `/triage` to try again."
)
# GitHub takes 65,536 characters. The rest is kept for the marker and the failure notice.
_REPORT_LIMIT = 65_000


async def earlier_verdict(thread: Thread, login: str) -> Verdict | None:
    comment = await find_own_comment(thread, login)
    return marked_verdict(comment.body) if comment else None


def superseding(report: Report, earlier: Verdict | None) -> Report:
    return report.model_copy(update={"supersedes": None if earlier == report.verdict else earlier})


def worth_posting_unasked(report: Report) -> bool:
    if report.verdict is not Verdict.INCONCLUSIVE:
        return report.verdict is not None
    checked = any(claim.status != "unverified" for claim in report.claims)
    return checked or bool(report.questions or report.related)


async def publish(thread: Thread, login: str, report: Report, *, asked: bool) -> str:
    """Write the comment, then the label, and return the comment's URL. Safe to repeat.

    `asked` says that a maintainer's command or an explicit `--post` started the run.
    """
    withhold = report.suspected_vulnerability and not thread.repository.private and not asked
    text = render(report, limit=_REPORT_LIMIT, withhold=withhold)
    body = f"{marker(report.verdict)}\n\n{text.rstrip()}"
    url = await write_own_comment(thread, login, lambda _present: body)
    await set_verdict_label(thread, report)
    return url


async def publish_failure(thread: Thread, login: str) -> None:
    """Say that a run failed, above the earlier report if there is one. Safe to repeat."""

    def compose(present: str | None) -> str:
        first_line, _, rest = (present or marker(None)).partition("\n")
        report = rest.lstrip().removeprefix(_FAILURE_NOTICE).lstrip()
        return f"{first_line}\n\n{_FAILURE_NOTICE}\n\n{report}".rstrip()

    await write_own_comment(thread, login, compose)


async def acknowledge(thread: Thread, comment_id: int) -> None:
    """React to a command. It is a courtesy, so the work goes on without it."""
    path = f"{thread.repository_path}/issues/comments/{comment_id}/reactions"
    try:
        await thread.client.post(path, {"content": "eyes"})
    except GitHubError as error:
        log.info("Could not react to the command. %s", error)
