import asyncio
import io
import json
import logging

import pytest

from bot.support import logs
from bot.support.errors import VerdictError


@pytest.fixture
def make_log():
    def make(*, readable):
        log, written = logging.Logger("test"), io.StringIO()
        handler = logging.StreamHandler(written)
        scrub = lambda text: text.replace("hunter2", "[redacted]")  # noqa: E731
        handler.setFormatter(logs.Formatter(scrub, readable=readable))
        log.addHandler(handler)
        return log, lambda: written.getvalue().splitlines()

    return make


async def test_ids_follow_the_work_into_threads_and_no_further(make_log):
    log, lines = make_log(readable=False)
    with logs.bound(delivery="d1", absent=None), logs.bound(issue="a/b#1"):
        await asyncio.to_thread(log.info, "Two\n%s", "lines")
    log.warning("Outside")
    inside, outside = map(json.loads, lines())
    assert inside.pop("time").endswith("+00:00")
    assert inside == {"level": "info", "message": "Two\nlines", "delivery": "d1", "issue": "a/b#1"}
    assert list(outside) == ["time", "level", "message"]


@pytest.mark.parametrize("readable", [True, False])
def test_secrets_are_in_no_message_field_or_traceback(make_log, readable):
    log, lines = make_log(readable=readable)
    with logs.bound(issue="hunter2"):
        log.error("hunter2 eyJhbGc.eyJpc3M.c2ln", exc_info=KeyError("hunter2"))
    text = "".join(lines())
    assert ("hunter2" in text, "eyJ" in text, text.count("[redacted]")) == (False, False, 4)


def test_a_terminal_gets_one_plain_line_for_a_foreseen_error(make_log):
    log, lines = make_log(readable=True)
    with logs.bound(delivery="d1"):
        log.error("Failed.\n\x1b[2J", exc_info=VerdictError("Mend it."))
    assert [line[9:] for line in lines()] == ["error   Failed.  [2J Mend it.  delivery=d1"]
