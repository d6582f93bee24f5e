"""`verdict jobs`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from bot.store.job_state import JobState
from bot.support.errors import VerdictError

if TYPE_CHECKING:
    from bot.queue.jobs import Job, JobQueue

app = typer.Typer()
_jobs = typer.Typer(rich_markup_mode=None)
app.add_typer(_jobs, name="jobs")

_Id = Annotated[int, typer.Argument(metavar="ID", help="As `verdict jobs` lists it.")]
_LARGEST = 2**63 - 1


@_jobs.callback(invoke_without_command=True)
def _default(context: typer.Context) -> None:
    """List, show, retry and cancel the deployment's jobs."""
    if context.invoked_subcommand is None:
        list_jobs()


@_jobs.command("list")
def list_jobs(
    subject: Annotated[str | None, typer.Argument(metavar="[OWNER/REPO[#N]]")] = None,
    state: Annotated[JobState | None, typer.Option(help="Only jobs in this state.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="The most jobs to list.")] = 30,
) -> None:
    """List jobs, the newest first."""
    repository, mark, number = (subject or "").partition("#")
    if subject and (
        "/" not in repository or (mark and not (number.isdecimal() and len(number) < 11))
    ):
        raise VerdictError(f"{subject!r} names no repository or issue. Give OWNER/REPO[#N].")
    with _queue() as queue:
        found = queue.find(
            states=[state] if state else [],
            repository=repository,
            limit=limit,
            **({"number": int(number)} if mark else {}),
        )
        load, held_up = queue.load(), queue.held_up()

    rows = [("ID", "ISSUE", "CAUSE", "STATE", "FOR", "ERROR"), *map(_row, found)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows if found else ():
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    totals = f"{load.queued} queued, {load.running} running, live workers: {load.workers}."
    typer.echo(f"\nIn all: {totals}" if found else f"No jobs found. In all: {totals}")
    for fault, count in held_up.items():
        typer.echo(f"Waiting for the {fault}: {count}. They go on by themselves when it is mended.")
    if not load.workers and load.queued + load.running:
        typer.echo("Nothing will run until you start `verdict worker` or `verdict serve`.")


@_jobs.command()
def show(job_id: _Id) -> None:
    """Show one job."""
    with _queue() as queue:
        job = _get(queue, job_id)
    facts = {
        "Job": job.id,
        "Issue": job.subject,
        "Cause": _cause(job),
        "Sender": job.request.get("sender"),
        "State": _state(job),
        "Error": job.error,
        "Queued": _time(job.queued_at),
        "Waits until": _time(job.due_at),
        "Started": _time(job.started_at),
        "Finished": _time(job.finished_at),
        "Starts": job.starts,
        "Worker deaths": job.deaths,
        "Worker": job.worker,
        "Delivery": job.key,
        "In the log as": job.run or job.resume_from,
    }
    for name, value in facts.items():
        if value:
            typer.echo(f"{name + ':':<15}{_printable(str(value))}")


@_jobs.command()
def retry(job_id: _Id) -> None:
    """Queue a failed or cancelled job again."""
    with _queue() as queue:
        job = _get(queue, job_id)
        if not queue.retry(job_id):
            raise VerdictError(
                f"{job} is {_state(job)}, and only a failed or cancelled job can be retried. "
                "To triage an issue anew, comment /triage on it."
            )
    typer.echo(f"{job} is queued again.")


@_jobs.command()
def cancel(job_id: _Id) -> None:
    """Stop a queued or running job."""
    with _queue() as queue:
        job = _get(queue, job_id)
        if not queue.cancel(job_id):
            raise VerdictError(f"{job} has already ended. See `verdict jobs show {job_id}`.")
    typer.echo(f"{job} is cancelled.")


@contextmanager
def _queue() -> Iterator["JobQueue"]:
    from sqlalchemy.exc import DBAPIError

    from bot.config.settings import Settings
    from bot.queue.jobs import JobQueue
    from bot.store.database import cause_of, connected

    try:
        with connected(Settings.load(), create=False) as engine:
            yield JobQueue(engine)
    except DBAPIError as error:
        raise VerdictError(f"The database did not answer: {cause_of(error)}. Try again.") from None


def _get(queue: "JobQueue", job_id: int) -> "Job":
    if not 0 < job_id <= _LARGEST or not (job := queue.get(job_id)):
        raise VerdictError(f"There is no job {job_id}, or it has expired. See `verdict jobs`.")
    return job


def _row(job: "Job") -> tuple[str, ...]:
    since = job.finished_at or (job.state == "running" and job.started_at) or job.queued_at
    error = job.error or ""
    cells = (job.id, job.subject, _cause(job), _state(job), _age(since))
    return tuple(_printable(str(cell)) for cell in (*cells, error[:50] + "…" * (len(error) > 50)))


def _cause(job: "Job") -> str:
    if job.is_intake:
        return f"{job.request['event'].get('kind')} event"
    command = job.request.get("command")
    return f"/triage {command['action']}".strip() if command else str(job.request.get("cause"))


def _state(job: "Job") -> str:
    if job.fault and job.state is JobState.QUEUED:
        return f"queued ({job.fault})"
    return f"ending as {job.ending}" if job.ending else job.state


def _age(since: float) -> str:
    seconds = max(0, int(time.time() - since))
    for unit, length in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{seconds // length}{unit}"
    return f"{seconds}s"


def _time(seconds: float | None) -> str | None:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC" if seconds else None


def _printable(text: str) -> str:
    """An error may quote an issue, which must not steer the terminal."""
    return "".join(each if each.isprintable() else "?" for each in text)
