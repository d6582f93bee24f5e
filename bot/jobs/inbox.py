"""The web process's side of the queue."""

from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from bot.jobs.database import APPLICATION, INTAKE, VERSION
from handlers.requests import TriageRequest


class Inbox:
    def __init__(self, database_url: str) -> None:
        self._client = DBOSClient(
            system_database_url=database_url,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,  # GitHub waits ten seconds: fail rather than hang.
        )

    async def store(self, delivery_id: str, request: TriageRequest) -> None:
        """Return once the request is committed. A delivery that is already stored is left alone."""
        options: EnqueueOptions = {
            "queue_name": INTAKE,
            "workflow_name": INTAKE,
            "workflow_id": delivery_id,
            "app_version": VERSION,
        }
        await self._client.enqueue_async(options, request.model_dump(mode="json"))

    def close(self) -> None:
        self._client.destroy()
