"""Go through a repository's open issues, the oldest first, one at a time."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

import typer
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from bot.cli import console
from bot.cli.sweep.issues import Sweeper
from bot.cli.sweep.summary import SweepSummary, outcome_of
from bot.config.options import Mode
from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.github.api.client import Client
from bot.github.api.errors import GitHubError, GoneError, RefusedError
from bot.github.api.models import Issue, Repository
from bot.github.api.token import TokenSession
from bot.github.read.options import read_config
from bot.github.read.thread import origin_of
from bot.github.references import parse_repository
from bot.queue.jobs import JobQueue
from bot.service.access import TokenAccess
from bot.service.policy import Silence
from bot.service.publishing import retract
from bot.service.withholding import is_marked_vulnerable, withhold_stored
from bot.store.database import cause_of, connected
from bot.store.reports import Reports, StoredRepository
from bot.store.sweeps import Sweeps, Swept
from bot.support.errors import VerdictError
from bot.triage.pipeline import model_investigator
from bot.workspace.mirror import Origin
from bot.workspace.workspace import open_workspace

_SECONDS_BETWEEN_LOOKS = 2
# So many issues in a row that GitHub fails means a rate limit, an outage or a weak token.
_MOST_GITHUB_FAILURES = 3
_RESUME = "Run the same command, without --again, to go on from here."


def sweep(text: str, settings: Settings, *, post: bool, again: bool) -> bool:
    """Print the summary, and return whether every issue was dealt with."""
    name, host = parse_repository(text)
    github = TokenSession(settings, host, post=post)
    with closing(github), connected(settings) as engine:
        repository = github.repository(name)
        options = github.call(lambda client: read_config(client, repository.full_name))
        home = _remember(Reports(engine), repository)
        issues = github.call(partial(_list_issues, repository, "state=open"))
        _withhold_marked(github, engine, repository, issues, post=post)
        if not issues:
            typer.echo(f"{repository.full_name} has no open issues.")
            return True
        shadow = options.mode is Mode.SHADOW
        summary = SweepSummary(repository.full_name, len(issues), post=post, shadow=shadow)
        sweeps = Sweeps(engine, repository.id)
        try:
            with console.Bar(len(issues)) as bar:
                bar.stage("Fetching the repository")
                origin = origin_of(repository, settings, github.token)
                head = _prepare(settings, origin)
                give_way = partial(_give_way, engine, bar.announce)
                sweeper = Sweeper(github, engine, home, options, origin, head, bar.stage, give_way)
                if again:
                    sweeps.restart()
                _go_through(issues, sweeper, sweeps.all(), summary, bar)
            sweeps.finish()
        except DBAPIError as error:
            raise VerdictError(f"The database failed: {cause_of(error)}. {_RESUME}") from None
        except KeyboardInterrupt:
            typer.echo(_RESUME, err=True)
            raise
        finally:
            summary.show()
    return not summary.failures


async def _list_issues(repository: Repository, query: str, client: Client) -> list[Issue]:
    """The oldest first, with no pull requests."""
    path = f"/repos/{repository.full_name}/issues?{query}&sort=created&direction=asc"
    found = {it.number: it async for it in client.each(Issue, path) if it.pull_request is None}
    return list(found.values())


def _withhold_marked(
    github: TokenSession, engine: Engine, home: Repository, still_open: list[Issue], *, post: bool
) -> None:
    """Go back to the swept issues that are marked as vulnerabilities, closed ones too."""
    if not (earlier := Sweeps(engine, home.id).all()):
        return
    closed: list[Issue] = []
    if gone := earlier.keys() - {issue.number for issue in still_open}:
        # Each was open when its triage began, which is well within a day of its report's date.
        first = datetime.fromtimestamp(min(earlier[it].reported_at for it in gone), UTC)
        query = f"state=closed&since={first - timedelta(days=1):%Y-%m-%dT%H:%M:%SZ}"
        closed = github.call(partial(_list_issues, home, query))
    stored_home = StoredRepository(home.id, None, home.full_name, home.private)
    for issue in (*still_open, *closed):
        if (swept := earlier.get(issue.number)) and is_marked_vulnerable(issue):
            withhold_stored(engine, stored_home, issue, even_if_private=True)
            if post:
                access = TokenAccess(github, engine, home.full_name, issue.number)
                try:
                    github.wait_for(retract(access, shadow=swept.shadow))
                except RefusedError as error:
                    typer.echo(f"Check the comment on #{issue.number} by hand. {error}", err=True)


def _remember(reports: Reports, repository: Repository) -> StoredRepository:
    found = StoredRepository(repository.id, None, repository.full_name, repository.private)
    reports.remember(found)
    reports.set_private(repository.id, repository.private)
    return reports.repository(repository.id) or found


def _prepare(settings: Settings, origin: Origin) -> str:
    """Return the base commit, or raise now for what would spoil every issue's report."""
    model_investigator(settings, threading.Event())
    with open_workspace(settings, origin) as space:
        _ = space.sandbox
        return space.base.commit


def _give_way(engine: Engine, announce: Callable[[str], None]) -> None:
    """Commands and automatic runs go first."""
    queue = JobQueue(engine)
    if queue.is_busy():
        announce("Waiting for the App's own jobs to finish")
        while queue.is_busy():
            time.sleep(_SECONDS_BETWEEN_LOOKS)


def _go_through(
    issues: list[Issue],
    sweeper: Sweeper,
    earlier: dict[int, Swept],
    summary: SweepSummary,
    bar: console.Bar,
) -> None:
    scrubber, github_failures = Scrubber.for_settings(sweeper.github.settings), 0
    for issue in issues:
        bar.begin(f"#{issue.number}")
        try:
            bar.advance(_deal_with(issue, sweeper, earlier.get(issue.number), summary))
            github_failures = 0
        except GoneError:
            summary.gone += 1
            bar.advance("no longer open")
        except DBAPIError:
            raise
        except Exception as error:
            reason = str(error) if isinstance(error, VerdictError) else repr(error)
            summary.failures[issue.number] = scrubber.text(reason)
            bar.advance("failed")
            github_failures = github_failures + 1 if isinstance(error, GitHubError) else 0
            if github_failures == _MOST_GITHUB_FAILURES:
                raise VerdictError(f"The sweep stopped. {error} {_RESUME}") from None


def _deal_with(issue: Issue, sweeper: Sweeper, earlier: Swept | None, summary: SweepSummary) -> str:
    report, swept = sweeper.report_on(issue, earlier)
    is_new = not earlier or earlier.reported_at != swept.reported_at
    summary.add(issue.number, report, is_new=is_new)
    if summary.post and not summary.shadow and not swept.posted:
        result = sweeper.github.wait_for(sweeper.post(report, swept))
        if isinstance(result, Silence):
            summary.unposted[result.reason] += 1
        elif result.url:
            summary.comments += 1
    return outcome_of(report) + ("" if is_new else ", as before")
