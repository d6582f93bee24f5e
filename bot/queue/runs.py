"""What a worker records of a job's runs. A run is one try at a job, and one dbos workflow.

Each change names the run that makes it, and does nothing once that run has been replaced.
"""

import logging
import random
import secrets
import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, Engine, case

from bot.queue.jobs import RELEASED, Job, JobQueue
from bot.store.database import exclusive
from bot.store.job_state import UNFINISHED, JobState
from bot.store.jobs import jobs
from bot.store.schema import Now, storable
from bot.support import metrics
from bot.support.errors import MachineError

log = logging.getLogger(__name__)

MOST_OUTAGES = 9  # The pauses double from two seconds, and add up to 17 minutes.
LONGEST_PAUSE = 600  # Between tries, while a fault of the machine lasts.
MOST_DEATHS = 10  # A job that takes its worker down with it must not do so for ever.
_SUSPECT_DEATHS = 3
_SUSPECT_SECONDS = 10  # For each death.


class JobRuns:
    def __init__(self, engine: Engine, worker: str) -> None:
        self._engine = engine
        self.worker = worker

    def needed(self) -> list[Job]:
        """For each issue, the job that is next to get a run. One that has begun goes on first."""
        waiting = JobQueue(self._engine).find(states=[JobState.QUEUED], run=None)
        first: dict[tuple[int, int], Job] = {}
        for job in sorted(waiting, key=lambda job: (not job.starts, job.priority, job.id)):
            first.setdefault((job.repository_id, job.number), job)
        return list(first.values())

    def create(self, job: Job, enqueue: Callable[[Connection, str], object]) -> None:
        """Name the job's new run and `enqueue` it, in one transaction."""
        run = f"{job.key}/{secrets.token_hex(4)}"
        unchanged = jobs.update().filter_by(
            id=job.id, state=JobState.QUEUED, run=None, resume_from=job.resume_from
        )
        with exclusive(self._engine, "jobs") as connection:
            if connection.execute(unchanged.values(run=run)).rowcount:
                enqueue(connection, run)

    def start(self, run: str) -> Job | None:
        """None if the job was cancelled, or has another run by now."""
        start = jobs.update().filter_by(run=run, state=JobState.QUEUED).returning(jobs)
        start = start.values(
            state=JobState.RUNNING,
            worker=self.worker,
            starts=jobs.c.starts + 1,
            started_at=Now(),
            due_at=None,
            fault=None,
            error=case((jobs.c.ending == JobState.FAILED, jobs.c.error)),
        )
        with exclusive(self._engine, "jobs") as connection:
            row = connection.execute(start).first()
        return Job.from_row(row) if row else None

    def finish(self, job: Job) -> None:
        if self._change(job, state=job.ending or JobState.DONE, ending=None, finished_at=Now()):
            log.info("%s: %s.", job, job.ending or "done")

    def fail(self, job: Job, error: str) -> None:
        """The job runs once more, only to say on its issue that it has failed."""
        if job.ending:  # Even saying so has failed.
            error = f"{job.error or 'Cancelled.'} The issue could not be told: {error}"
            values: dict[str, Any] = {"state": job.ending, "ending": None, "finished_at": Now()}
        else:
            values = RELEASED | {"ending": JobState.FAILED, "outages": 0}
        if self._change(job, **values, error=storable(error)):
            log.error("%s failed: %s To try again: verdict jobs retry %d", job, error, job.id)
            if not job.ending:
                metrics.job_failed()

    def postpone(self, job: Job, reason: str, seconds: float, **values: Any) -> None:
        later = RELEASED | {"due_at": time.time() + seconds, "error": job.error or storable(reason)}
        if self._change(job, **later, **values):
            log.warning("%s: goes on in %.0f s. %s", job, seconds, reason)

    def wait_out_outage(self, job: Job, error: str, **values: Any) -> None:
        if (outages := job.outages + 1) > MOST_OUTAGES:
            self.fail(job, error)
        else:
            self.postpone(job, error, 2**outages, outages=outages, **values)

    def wait_out_fault(self, job: Job, error: MachineError, text: str) -> None:
        """There is no end to the tries, unless the job itself may be what causes the fault."""
        if error.lasts:
            pause = min(2**job.starts, LONGEST_PAUSE)
            self.postpone(job, text, pause, fault=error.fault, outages=0)
        else:
            self.wait_out_outage(job, text, fault=error.fault)
        metrics.machine_failed(error.fault)

    def interrupt(self, job: Job) -> None:
        """For a job whose worker or workflow has ended without a word."""
        deaths = job.deaths + 1
        if job.state is JobState.QUEUED:
            self._change(job, **RELEASED | {"due_at": job.due_at})
        elif deaths >= MOST_DEATHS * (2 if job.ending else 1):
            self._change(job, deaths=deaths)
            self.fail(job, f"Its worker died {deaths} times.")
        else:
            # Jobs that keep dying together are spread out, so that one does not fail the other.
            spread = _SUSPECT_SECONDS * deaths if deaths >= _SUSPECT_DEATHS else 0
            reason = f"It was taken from {job.worker}, which has died."
            self.postpone(job, reason, random.uniform(0, spread), deaths=deaths)

    def hand_back(self) -> None:
        """Release this worker's jobs. Nothing counts against them."""
        mine = jobs.update().filter_by(worker=self.worker, state=JobState.RUNNING)
        with exclusive(self._engine, "jobs") as connection:
            connection.execute(mine.values(RELEASED))

    def _change(self, job: Job, /, **values: Any) -> bool:
        its = jobs.update().filter_by(id=job.id, run=job.run).where(jobs.c.state.in_(UNFINISHED))
        with exclusive(self._engine, "jobs") as connection:
            return connection.execute(its.values(values)).rowcount > 0
