"""`verdict run OWNER/REPO#N`, with or without `--post`."""

import os
import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import typer

from bot.cli import artifacts, console
from bot.cli.changes import GivenChange
from bot.cli.run import show
from bot.config.settings import Settings
from bot.github.api.errors import GitHubError, tolerating
from bot.github.api.token import TokenSession
from bot.github.read.pull_head import read_diff, read_pull
from bot.github.read.snapshot import read_snapshot
from bot.github.read.thread import origin_of
from bot.github.references import IssueReference
from bot.github.write.pull_answer import write_pull_answer
from bot.service import policy
from bot.service.access import TokenAccess, as_if_opened, read_assignment, read_situation
from bot.service.assessment import Assessment, Assignment, assess
from bot.service.policy import SenderRole, Silence, Trigger
from bot.service.publishing import Keeping, publish
from bot.service.pull_answers import answer_for, of_pull
from bot.service.withholding import guarded
from bot.store.database import connected
from bot.support.errors import VerdictError
from bot.workspace.origin import Origin
from report_formats import comment
from report_formats.model import Report


def from_github(
    reference: IssueReference,
    out: Path,
    stop: threading.Event,
    *,
    post: bool,
    patch: Path | None = None,
    pull: int | None = None,
) -> None:
    settings, change = Settings.load(), GivenChange.from_file(patch) if patch else None
    github = TokenSession(settings, reference.host, post=post)
    with closing(github), connected(settings) as engine:
        access = TokenAccess(github, engine, reference.repository, reference.number)
        if pull:  # First, so that a push during the triage does not get in.
            change = github.wait_for(_read_pull(access, pull))
        if not (found := github.wait_for(_read(access, out, post=post))):
            return
        assignment, origin, trigger = found
        with console.stages() as begin:
            # A fault of this machine is nothing to post on an issue.
            assessment = assess(
                assignment, origin, settings, engine, progress=begin, stop=stop, can_wait=post
            )
        report, files = assessment.proposal.report, assessment.files
        if change:
            report, files = change.tried(assessment, assignment.issue, origin, settings, stop)

        def write(final: Report) -> None:
            whole = final.model_copy(update={"tested_change": report.tested_change})
            artifacts.write(whole, files, out)

        write(report)
        withhold = _is_automatic() and github.wait_for(_is_kept_from_the_log(access, report))
        show(report, files, out, withhold=withhold)
        if post:
            github.wait_for(_post(access, assignment, assessment, trigger, write))
        if post and pull:
            github.wait_for(_answer_pull(access, pull, report))


async def _read_pull(access: TokenAccess, number: int) -> GivenChange:
    async with access.thread() as thread:
        with tolerating(404):
            pull, home = await read_pull(thread, number), thread.repository
            if pull.merged:
                raise VerdictError(
                    f"Pull request {number} is merged. Drop --pull to test the base."
                )
            diff = await read_diff(thread.client, home, pull)
            return GivenChange(diff, partial(of_pull, pull=pull, repository=home))
    raise VerdictError(f"{access.repository} has no pull request {number}. Check --pull.")


async def _answer_pull(access: TokenAccess, pull: int, report: Report) -> None:
    async with access.thread() as thread:
        now, tested = await read_situation(access, thread), report.tested_change
        if now.shadow or not tested:
            return
        text = comment.render_answers([answer_for(thread, now, report, tested)])
        where = thread.client, thread.repository_path, pull, await access.login()
        url = await write_pull_answer(*where, pull=pull, value=tested.result, text=text)
    typer.echo(f"Posted  {url}")


def _is_automatic() -> bool:
    """A workflow that runs on every new issue is an automatic run: no maintainer has seen it."""
    return os.environ.get("GITHUB_EVENT_NAME") == "issues"


async def _is_kept_from_the_log(access: TokenAccess, report: Report) -> bool:
    """A workflow's log is as public as its repository."""
    try:
        async with access.thread() as thread:
            return guarded(report, thread.issue).is_sensitive(private=thread.repository.private)
    except GitHubError:
        return True


async def _read(
    access: TokenAccess, out: Path, *, post: bool
) -> tuple[Assignment, Origin, Trigger] | None:
    async with access.thread() as thread:
        now, trigger = (
            await read_situation(access, thread),
            Trigger("command", SenderRole.MAINTAINER),
        )
        if post and now.mistake:  # Without `--post`, the report names the mistake.
            raise now.mistake
        if post and _is_automatic():
            trigger = await as_if_opened(thread)
        if reason := policy.objection(trigger, now):
            typer.echo(f"Nothing is run, because {reason}.")
            return None
        artifacts.prepare(out)
        issue = await read_snapshot(thread)
        with console.stages() as begin:
            begin("Reading the repository's other issues")
            assignment = await read_assignment(access, thread, issue, now)
    return assignment, origin_of(thread.repository, access.settings, access.github.token), trigger


async def _post(
    access: TokenAccess,
    assignment: Assignment,
    assessment: Assessment,
    trigger: Trigger,
    write: Callable[[Report], None],
) -> None:
    proposal = assessment.proposal

    async def keep(report: Report, _keeping: Keeping) -> bool:
        if report != proposal.report:
            write(report)
        if (fix := report.proposed_fix) and (draft := fix.pull_request_url or fix.decision):
            typer.echo(f"Draft   {draft}")
        return False

    result = await publish(access, proposal, trigger, assignment.config.labels, keep=keep)
    if isinstance(result, Silence):
        typer.echo(f"Posted  nothing, because {result.reason}")
    else:
        typer.echo(f"Posted  {result.url or 'no comment, since nobody asked and none is due'}")
