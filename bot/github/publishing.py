"""What Verdict writes to an issue, and when it keeps quiet."""

import logging
from dataclasses import replace

from bot.config.options import Labels
from bot.github.errors import GitHubError
from bot.github.labels import set_verdict_label
from bot.github.own_comment import Parts, read_own_comment, write_own_comment
from bot.github.thread import Thread
from report_formats.comment import render
from report_formats.model import Report, Verdict

log = logging.getLogger(__name__)

# GitHub takes 65,536 characters. The rest is kept for the marker, the progress and a notice.
_REPORT_LIMIT = 63_000


async def earlier_verdict(thread: Thread, login: str) -> Verdict | None:
    return (await read_own_comment(thread, login)).verdict


def superseding(report: Report, earlier: Verdict | None) -> Report:
    return report.model_copy(update={"supersedes": None if earlier == report.verdict else earlier})


def worth_posting_unasked(report: Report) -> bool:
    if report.verdict is not Verdict.INCONCLUSIVE:
        return report.verdict is not None
    checked = any(claim.status != "unverified" for claim in report.claims)
    return checked or bool(report.questions or report.related)


def is_withheld(report: Report, *, private: bool, asked: bool) -> bool:
    return report.suspected_vulnerability and not private and not asked


async def publish(
    thread: Thread,
    login: str,
    report: Report,
    *,
    asked: bool,
    labels: Labels | None = None,
    page_url: str | None = None,
    progress: str = "",
    notice: str = "",
) -> str:
    """Write the comment, then the label, and return the comment's URL. Safe to repeat.

    `asked` says that a maintainer's command or an explicit `--post` started the run.
    """
    withhold = is_withheld(report, private=thread.repository.private, asked=asked)
    text = render(report, limit=_REPORT_LIMIT, withhold=withhold, page_url=page_url)
    parts = Parts(report.verdict, progress, report=text.rstrip())
    url = await write_own_comment(
        thread, login, lambda present: replace(parts, notice=notice or present.notice)
    )
    if withhold:  # The comment then asks nothing, so the label must not.
        report = report.model_copy(update={"questions": []})
    await set_verdict_label(thread, login, report, labels or Labels())
    return url


async def acknowledge(thread: Thread, comment_id: int, reaction: str = "eyes") -> None:
    """React to a command. It is a courtesy, so the work goes on without it."""
    path = f"{thread.repository_path}/issues/comments/{comment_id}/reactions"
    try:
        await thread.client.post(path, {"content": reaction})
    except GitHubError as error:
        log.info("Could not react to the command. %s", error)
