"""Installs a repository's default branch before an issue asks for it, while no job is waiting."""

import asyncio
import logging
import threading
import time
from contextlib import suppress

from bot.app.context import Services
from bot.github.read.thread import find_repository, origin_key, origin_of
from bot.queue.chores import Chore, repeating
from bot.queue.jobs import Job, JobQueue
from bot.support.errors import CancelledError, VerdictError
from bot.workspace.environments.seal import Seal
from bot.workspace.languages.protocol import InstallError
from bot.workspace.origin import Origin
from bot.workspace.storage import Storage
from bot.workspace.workspace import open_workspace

log = logging.getLogger(__name__)

EVERY_SECONDS = 900
_LATELY_SECONDS = 7 * 86_400
_JOBS_READ = 500
_GIVE_WAY_SECONDS = 1


class InstallingAhead:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._queue = JobQueue(services.engine)
        self._failed_at: dict[int, str] = {}  # A repository's id, to a commit.

    def run(self) -> None:
        """It stops as soon as there is a job to do."""
        stop = threading.Event()

        def give_way() -> None:
            if self._queue.is_busy():
                stop.set()

        jobs = self._queue.find(limit=_JOBS_READ)[::-1]
        newest = {j.repository_id: j for j in jobs if j.queued_at > time.time() - _LATELY_SECONDS}
        with (
            repeating(Chore("watch the queue", give_way, _GIVE_WAY_SECONDS)),
            suppress(CancelledError),
        ):
            for job in newest.values():
                try:
                    if not self._queue.is_busy():
                        self._refresh(job, stop)
                except (InstallError, VerdictError) as error:
                    log.info("%s was not installed ahead of time. %s", job.repository, error)

    def _refresh(self, job: Job, stop: threading.Event) -> None:
        """Only the projects that this worker has needed before."""
        settings = self._services.settings
        kept = Storage(settings.data_dir).environments_of(origin_key(settings, job.repository_id))
        needed = {(s.project.folder, s.project.language) for s in map(Seal.read, kept) if s}
        if not needed:
            return
        with open_workspace(settings, asyncio.run(self._origin(job)), stop) as space:
            commit = space.base.commit
            if self._failed_at.get(job.repository_id) == commit:
                return
            bench = space.bench(commit, space.options)
            for root in bench.projects:
                if not bench.projects[1:] or (root.folder, root.language) in needed:
                    try:
                        _ = bench.switched_to(root).installation
                    except InstallError:
                        space.require_sound()  # Or it was not the commit that failed.
                        self._failed_at[job.repository_id] = commit
                        raise

    async def _origin(self, job: Job) -> Origin:
        app, where = self._services.app, (job.request["installation_id"], job.repository_id)
        async with app.client(*where) as client:
            repository = await find_repository(client, job.repository, job.repository_id)
        return origin_of(repository, self._services.settings, await app.clone_token(*where))
