import asyncio

import pytest
from dbos import DBOS, DBOSPortableJSONSerializer

from bot.app import inbox as mover
from bot.config.settings import Settings
from bot.queue.names import APPLICATION, INTAKE
from bot.store.database import connect
from bot.store.inbox import Delivery, Inbox


@pytest.fixture
def engine(tmp_path):
    """With dbos running, but no worker for what is enqueued."""
    engine = connect(Settings(data_dir=tmp_path))
    DBOS(
        config={
            "name": APPLICATION,
            "system_database_url": str(engine.url),
            "serializer": DBOSPortableJSONSerializer(),
        }
    )
    DBOS.launch()
    yield engine
    DBOS.destroy(destroy_registry=True)
    engine.dispose()


async def test_the_mover_outlives_an_outage_a_poisoned_row_and_a_half_done_move(
    engine, monkeypatch, caplog
):
    async def until(condition):
        async with asyncio.timeout(120):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    monkeypatch.setattr(mover, "_OUTAGE_SECONDS", 0.01)
    box = Inbox(engine)
    with box.engine.begin() as connection:
        connection.exec_driver_sql("ALTER TABLE inbox RENAME due_at TO elsewhere")
    moving = asyncio.create_task(mover.move_deliveries(engine))
    await until(lambda: "Cannot move deliveries" in caplog.text)
    with box.engine.begin() as connection:
        connection.exec_driver_sql("ALTER TABLE inbox RENAME elsewhere TO due_at")

    half_done = Delivery("half-done", 1, '{"number": 1}')
    assert await asyncio.to_thread(mover._enqueue, half_done)
    box.store([Delivery("poisoned", 1, "{"), half_done, Delivery("new", 1, '{"number": 2}')])
    await until(lambda: box.waiting()[0] == 1)
    moving.cancel()

    queued = await DBOS.list_workflows_async(name=INTAKE)
    found = [(each.workflow_id, each.input["args"][0]["number"]) for each in queued]
    assert found == [("half-done", 1), ("new", 2)]
    assert caplog.text.count("Cannot move deliveries") == 1
