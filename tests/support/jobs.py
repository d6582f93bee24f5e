"""Requests and clocks for tests of the queue."""

import time
from uuid import uuid4

from bot.queue.jobs import JobQueue
from handlers.requests import SlashCommand, TriageRequest

# It has nothing to install, so a real triage of it takes a fraction of a second.
SMALL_PROJECT = {
    "package.json": '{"name": "notes", "version": "1.0.0", "scripts": {"test": "node --test"}}',
    "index.js": "exports.parse = function parse(notes) {\n  return notes.split(',');\n};\n",
}


def request(number=1, repository_id=1, installation_id=1, command=False):
    return TriageRequest(
        installation_id=installation_id,
        repository_id=repository_id,
        repository=f"acme/r{repository_id}",
        number=number,
        command=SlashCommand(comment_id=1) if command else None,
    )


def enqueue(engine, *place, **more):
    return JobQueue(engine).enqueue(uuid4().hex, request(*place, **more))


def start_next(runs):
    """Give the next job a run and start it, as dbos would. None if no job needs one."""
    if not (needed := runs.needed()):
        return None
    names = []
    runs.create(needed[0], lambda _connection, run: names.append(run))
    return runs.start(*names)


def backdate(engine, column, seconds, *where):
    with engine.begin() as connection:
        connection.execute(column.table.update().where(*where).values({column: column - seconds}))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return result
