"""Requests and clocks for tests of the queue."""

import time
from uuid import uuid4

from bot.queue.queue import Priority, Queue
from handlers.requests import TriageRequest

# It has nothing to install, so a real triage of it takes a fraction of a second.
SMALL_PROJECT = {
    "package.json": '{"name": "notes", "version": "1.0.0", "scripts": {"test": "node --test"}}',
    "index.js": "exports.count = (notes) => notes.length;\n",
}


def request(number=1, repository_id=1, installation_id=1):
    return TriageRequest(
        installation_id=installation_id,
        repository_id=repository_id,
        repository=f"acme/r{repository_id}",
        number=number,
    )


def enqueue(engine, number=1, repository_id=1, priority=Priority.AUTOMATIC, installation_id=1):
    wanted = request(number, repository_id, installation_id)
    return Queue(engine).enqueue(uuid4().hex, wanted, priority)


def backdate(engine, column, seconds, *where):
    with engine.begin() as connection:
        connection.execute(column.table.update().where(*where).values({column: column - seconds}))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return result
