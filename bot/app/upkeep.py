"""Deletes what a worker should no longer keep, in the database and on its own disk."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

from dbos import DBOS, WorkflowStatus
from sqlalchemy import Engine

from bot.config.settings import Settings
from bot.github.read.thread import origin_key
from bot.queue.jobs import JobQueue
from bot.queue.names import LIVE
from bot.store.inbox import Inbox
from bot.store.removals import Removal, expire, mark_workflows_deleted, settled_removals
from bot.workspace.storage import Storage

_PAGE = 500
_SETTLE_SECONDS = 5  # A running step stops only if it finds its workflow, marked as cancelled.


class Upkeep:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        self._settings = settings
        self._engine = engine
        self._storage = Storage(settings.data_dir)
        self._off_disk: set[int] = set()

    def expire(self) -> None:
        days = self._settings.retention_days
        before = _iso(max(0, time.time() - days * 86_400))
        while old := DBOS.list_workflows(
            completed_before=before, limit=_PAGE, load_input=False, load_output=False
        ):
            DBOS.delete_workflows([each.workflow_id for each in old])
        expire(self._engine, days)
        Inbox(self._engine).expire()

    def clear_removed(self) -> None:
        self._storage.make_room()  # Also for the database, which may be on this disk.
        for removal in settled_removals(self._engine, _SETTLE_SECONDS):
            if not removal.workflows_deleted and _delete_workflows(removal):
                mark_workflows_deleted(self._engine, removal)
            if removal.id not in self._off_disk and self._clear_disk(removal):
                self._off_disk.add(removal.id)

    def _clear_disk(self, removal: Removal) -> bool:
        """A repository with jobs has been installed again. A mirror in use waits for next time."""
        queue = JobQueue(self._engine)
        gone = [id for id in removal.repository_ids if not queue.find(repository_id=id, limit=1)]
        kept = [id for id in gone if not self._storage.remove(origin_key(self._settings, id))]
        return not kept


def _delete_workflows(removal: Removal) -> bool:
    """Return False if some had to be stopped first."""
    found = list(_workflows_of(removal))
    if unfinished := [each.workflow_id for each in found if each.status in LIVE]:
        DBOS.cancel_workflows(unfinished)
        return False
    for start in range(0, len(found), _PAGE):
        DBOS.delete_workflows([each.workflow_id for each in found[start : start + _PAGE]])
    return True


def _workflows_of(removal: Removal) -> Iterator[WorkflowStatus]:
    ids, offset = set(removal.repository_ids), 0
    until = _iso(removal.removed_at + 1)  # For the difference between two clocks.
    while page := DBOS.list_workflows(
        end_time=until, limit=_PAGE, offset=offset, load_output=False
    ):
        offset += _PAGE
        for workflow in page:
            request = workflow.input["args"][0] if workflow.input else {}
            of_installation = request.get("installation_id", 0) == removal.uninstalled
            if request.get("repository_id") in ids or of_installation:
                yield workflow


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
