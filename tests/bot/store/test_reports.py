from dataclasses import replace
from datetime import timedelta

import pytest

from bot.queue.runs import JobRuns
from bot.store.captures import captures
from bot.store.jobs import RunReplacedError
from bot.store.removals import expire, purge
from bot.store.reports import Reports, StoredRepository, report_logs, reports
from bot.support.errors import VerdictError
from report_formats.model import Subject
from tests.support.jobs import backdate, enqueue, start_next
from tests.support.pictures import CAPTURES, FAILURE, FIXED, pictured_report
from tests.support.reports import bare_report, full_report

WIDGETS = StoredRepository(2**40, installation_id=1, full_name="Acme/Widgets", private=False)
ID = WIDGETS.repository_id


def test_a_report_comes_back_as_it_was_saved(engine):
    store, report = Reports(engine), full_report(issue=Subject(title="NUL \0 and 🐛"))
    logs = {"logs/first.log": "\0\ud800"}
    store.save(replace(WIDGETS, private=True), 7, report, logs)
    store.save(replace(WIDGETS, installation_id=None), 7, bare_report(), {}, shadow=True)
    store.save(WIDGETS, 8, report, withheld=True)
    store.save(WIDGETS, 7, report)

    assert (store.get(ID, 7).report, store.logs(ID, 7)) == (report, logs)
    assert store.get(ID, 9) is None
    assert store.repository(ID) == replace(WIDGETS, private=True)
    assert store.repository(1) is None
    listed = [(each.number, each.shadow, each.withheld) for each in store.entries(ID)]
    assert listed == [(8, False, True), (7, False, False), (7, True, False)]
    assert store.counts() == {ID: 1}

    store.forget(ID, 7)
    assert (store.get(ID, 7, shadow=True), store.logs(ID, 7)) == (None, {})
    with engine.begin() as connection:
        connection.execute(reports.update().values(version=99))
    with pytest.raises(VerdictError, match="newer release"):
        store.get(ID, 8)


def test_a_late_save_does_not_replace_a_newer_report(engine):
    store, runs = Reports(engine), JobRuns(engine, "worker")
    enqueue(engine, 7, ID)
    runs.interrupt(old := start_next(runs))
    newer = bare_report(summary="Newer.")
    store.save(WIDGETS, 7, newer, {"log": "newer"}, run=start_next(runs).run)

    with pytest.raises(RunReplacedError):
        store.save(WIDGETS, 7, bare_report(), {"log": "older"}, run=old.run)
    swept = bare_report(created_at=newer.created_at - timedelta(seconds=1))
    assert not store.save(WIDGETS, 7, swept, {"log": "older"})
    assert (store.get(ID, 7).report, store.logs(ID, 7)) == (newer, {"log": "newer"})


def test_pictures_last_as_long_as_their_report_and_the_trace_expires(engine):
    store, report = Reports(engine), pictured_report()

    def kept(number):
        its = store.captures(ID, number)
        return {path: its.read(address) for path, address in its.addresses().items()}

    for number in (7, 8, 9):
        store.save(WIDGETS, number, report, {}, CAPTURES, shadow=True)
        assert kept(number) == {}
        for _ in range(2):
            store.save(WIDGETS, number, report, from_shadow=True)
        assert kept(number) == CAPTURES
    store.save(WIDGETS, 7, pictured_report(created_at=report.created_at + timedelta(1)))
    store.forget(ID, 8)
    backdate(engine, captures.c.expires_from, 31 * 86_400, captures.c.expires_from.is_not(None))
    expire(engine, 30)
    assert [set(kept(number)) for number in (7, 8, 9)] == [set(), set(), {FAILURE, FIXED}]
    purge(engine, 1, [], uninstalled=True)
    assert kept(9) == {}


def test_logs_expire_and_a_purge_takes_only_what_was_removed(engine):
    store = Reports(engine)
    for repository_id, installation_id in ((1, 1), (2, 1), (3, 1), (4, 2)):
        repository = StoredRepository(repository_id, installation_id, f"a/{repository_id}", False)
        store.save(repository, 7, bare_report(), {"log": "text"})
    backdate(engine, report_logs.c.saved_at, 31 * 86_400, report_logs.c.repository_id == 2)
    backdate(engine, report_logs.c.saved_at, 29 * 86_400, report_logs.c.repository_id == 3)

    expire(engine, 30)
    assert [bool(store.logs(each, 7)) for each in (1, 2, 3, 4)] == [True, False, True, True]
    purge(engine, 1, [1], uninstalled=False)
    assert store.counts() == {2: 1, 3: 1, 4: 1}
    purge(engine, 1, [], uninstalled=True)
    assert store.counts() == {4: 1}
    assert [each.repository_id for each in store.repositories()] == [4]
    assert [bool(store.logs(each, 7)) for each in (1, 2, 3, 4)] == [False, False, False, True]
