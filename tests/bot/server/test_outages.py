"""Whatever befalls the database: 503 and no acknowledgement, then service again with no restart."""

import itertools

from sqlalchemy import event

from bot.config.settings import Settings
from bot.server import storing
from bot.store.database import connect, exclusive
from bot.store.inbox import Inbox


async def statuses(web, *paths):
    return [(await web.get(path, headers=web.as_scraper)).status for path in paths]


async def test_a_full_database(start_web, sqlite, opened):
    file = Inbox(sqlite).engine
    with file.connect() as connection:
        most_pages = connection.exec_driver_sql("PRAGMA page_count").scalar()
    event.listen(file, "checkout", lambda c, *_: c.execute(f"PRAGMA max_page_count={most_pages}"))
    web = await start_web(sqlite)

    acknowledged = set()
    for name in map(str, itertools.islice(itertools.count(), 1000)):
        if (status := await web.send(opened, delivery_id=name)) != 202:
            break
        acknowledged.add(name)
    assert status == 503
    assert Inbox(sqlite).known([*acknowledged, name]) == acknowledged
    assert await statuses(web, "/healthz", "/readyz", "/metrics") == [200, 503, 200]

    most_pages += 100
    assert await web.send(opened, delivery_id=name) == 202
    assert await statuses(web, "/readyz") == [200]
    assert Inbox(sqlite).waiting()[0] == len(acknowledged) + 1  # The probe leaves nothing.


async def test_a_stopped_postgresql(start_web, postgres, settings, opened):
    engine = connect(Settings(data_dir=settings.data_dir, DATABASE_URL=postgres.new_database()))
    web = await start_web(engine)
    assert await web.send(opened, delivery_id="before") == 202
    postgres.stop()
    try:
        assert await web.send(opened, delivery_id="during") == 503
        paths = ("/healthz", "/readyz", "/metrics", "/reports/")
        assert await statuses(web, *paths) == [200, 503, 503, 503]
    finally:
        postgres.start()
    assert await web.send(opened, delivery_id="after") == 202
    assert await statuses(web, "/readyz", "/metrics") == [200, 200]
    assert Inbox(engine).known(["before", "during", "after"]) == {"before", "after"}
    engine.dispose()


async def test_a_worker_that_holds_the_lock_delays_no_delivery(start_web, sqlite, opened):
    web = await start_web(sqlite)
    with exclusive(sqlite, "jobs"):
        assert await web.send(opened) == 202


async def test_a_database_that_does_not_answer(start_web, sqlite, opened, monkeypatch):
    web = await start_web(sqlite)
    with exclusive(Inbox(sqlite).engine, "everything"), monkeypatch.context() as patch:
        patch.setattr(storing, "_PATIENCE_SECONDS", 0.05)
        assert [await web.send(opened, delivery_id=name) for name in "ab"] == [503, 503]
    assert await web.send(opened, delivery_id="c") == 202
    assert Inbox(sqlite).known("bc") == {"c"}  # What was given up on does not pile up.
