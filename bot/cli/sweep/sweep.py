"""Go through a repository's open issues, or its closed ones, one at a time."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import aclosing, closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

import typer
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from bot.cli import console
from bot.cli.sweep.allowance import CapReachedError
from bot.cli.sweep.history import HistorySweeper
from bot.cli.sweep.issues import Sweeper
from bot.cli.sweep.scorecard import show_scorecard
from bot.cli.sweep.summary import SweepSummary, outcome_of
from bot.config.options import Mode, RepositoryConfig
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
from bot.service.retracting import retract
from bot.service.withholding import is_marked_vulnerable, withhold_stored
from bot.store.database import cause_of, connected
from bot.store.reports import Reports, StoredRepository
from bot.store.sweeps import Sweeps, Swept
from bot.support.errors import MachineError, VerdictError
from bot.triage.pipeline import model_investigator
from bot.workspace.mirror import Commit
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
        _remember(Reports(engine), repository)
        issues = github.call(partial(_list_issues, repository, "state=open"))
        _withhold_marked(github, engine, repository, issues, post=post)
        if not issues:
            typer.echo(f"{repository.full_name} has no open issues.")
            return True
        shadow = options.mode is Mode.SHADOW
        summary = SweepSummary(repository.full_name, len(issues), post=post, shadow=shadow)
        sweeps = Sweeps(engine, repository.id)
        try:
            with _resumable(), console.Bar(len(issues)) as bar:
                sweeper, _ = _prepare(github, engine, repository, options, bar)
                if again:
                    sweeps.restart()
                deal_with = partial(_deal_with, sweeper, sweeps.all(), summary)
                _go_through(issues, deal_with, settings, summary, bar)
                sweeps.finish()
        finally:
            summary.show()
    return not summary.failures


def sweep_closed(text: str, settings: Settings, *, again: bool, limit: int | None) -> bool:
    """Print the scorecard, and return whether every issue was dealt with."""
    name, host = parse_repository(text)
    github = TokenSession(settings, host)
    with closing(github), connected(settings) as engine:
        repository = github.repository(name)
        options = github.call(lambda client: read_config(client, repository.full_name))
        home = _remember(Reports(engine), repository)
        if not (issues := github.call(partial(_newest_closed, repository, limit))):
            typer.echo(f"{repository.full_name} has no closed issues.")
            return True
        summary = SweepSummary(repository.full_name, len(issues), post=False, shadow=True)
        try:
            with _resumable(), console.Bar(len(issues)) as bar:
                history = HistorySweeper(*_prepare(github, engine, repository, options, bar), again)
                _go_through(issues, history.deal_with, settings, summary, bar)
        finally:
            show_scorecard(Reports(engine), home)
            summary.show_failures()
        typer.echo("\nNothing was posted. `verdict site DIR --shadow` writes the reports as pages.")
    return not summary.failures


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        raise VerdictError(f"The database failed: {cause_of(error)}. {_RESUME}") from None
    except CapReachedError as error:
        raise VerdictError(f"{error} {_RESUME}") from None
    except KeyboardInterrupt:
        typer.echo(_RESUME, err=True)
        raise


async def _newest_closed(repository: Repository, limit: int | None, client: Client) -> list[Issue]:
    path = f"/repos/{repository.full_name}/issues?state=closed&sort=created&direction=desc"
    found: dict[int, Issue] = {}
    async with aclosing(client.each(Issue, path)) as listed:
        async for issue in listed:
            if issue.pull_request is None:
                found[issue.number] = issue
            if len(found) == limit:
                break
    return list(found.values())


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


def _prepare(
    github: TokenSession,
    engine: Engine,
    repository: Repository,
    options: RepositoryConfig,
    bar: console.Bar,
) -> tuple[Sweeper, list[Commit]]:
    """Also return the default branch's commits. Raise now for what would spoil every report."""
    bar.stage("Fetching the repository")
    settings, home = github.settings, _remember(Reports(engine), repository)
    origin = origin_of(repository, settings, github.token)
    model_investigator(settings, threading.Event())
    with open_workspace(settings, origin) as space:
        _ = space.sandbox
        head, mainline = space.base.commit, space.mirror.mainline(space.base.commit)
    give_way = partial(_give_way, engine, bar.announce)
    return Sweeper(github, engine, home, options, origin, head, bar.stage, give_way), mainline


def _give_way(engine: Engine, announce: Callable[[str], None]) -> None:
    """Commands and automatic runs go first."""
    queue = JobQueue(engine)
    if queue.is_busy():
        announce("Waiting for the App's own jobs to finish")
        while queue.is_busy():
            time.sleep(_SECONDS_BETWEEN_LOOKS)


def _go_through(
    issues: list[Issue],
    deal_with: Callable[[Issue], str],
    settings: Settings,
    summary: SweepSummary,
    bar: console.Bar,
) -> None:
    scrubber, github_failures = Scrubber.for_settings(settings), 0
    for issue in issues:
        bar.begin(f"#{issue.number}")
        try:
            bar.advance(deal_with(issue))
            github_failures = 0
        except GoneError:
            summary.gone += 1
            bar.advance("no longer open")
        except (CapReachedError, DBAPIError):
            raise
        except Exception as error:
            reason = str(error) if isinstance(error, VerdictError) else repr(error)
            summary.failures[issue.number] = scrubber.text(reason)
            bar.advance("failed")
            github_failures = github_failures + 1 if isinstance(error, GitHubError) else 0
            lasts = isinstance(error, MachineError) and (error.lasts or error.fault == "disk")
            if lasts or github_failures == _MOST_GITHUB_FAILURES:
                raise VerdictError(f"The sweep stopped. {error} {_RESUME}") from None


def _deal_with(
    sweeper: Sweeper, swept_before: dict[int, Swept], summary: SweepSummary, issue: Issue
) -> str:
    earlier = swept_before.get(issue.number)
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
