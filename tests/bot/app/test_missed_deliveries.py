import asyncio
import json

import pytest

from bot.app import missed_deliveries as deliveries
from bot.app.missed_deliveries import MissedDeliveries
from bot.github.api.errors import UnavailableError
from bot.store.inbox import Inbox
from tests.fake_github.webhooks import Delivery
from tests.support.databases import new_database

FETCH = r"GET /app/hook/deliveries/\d"


@pytest.fixture
def database(settings):
    engine = new_database(settings)
    yield engine
    engine.dispose()


@pytest.fixture
def missed(app, database):
    return MissedDeliveries(app, Inbox(database))


@pytest.fixture
def miss(github, repository):
    """Open an issue while nobody listens."""

    def miss(**more):
        payload = github.opened_payload(repository.add_issue(**more))
        assert github.deliver("issues", payload) == 0
        return github.deliveries[-1]

    return miss


def stored(database):
    return [json.loads(each.request)["number"] for each in Inbox(database).claim(100, 60)]


async def test_only_what_never_arrived_is_stored_oldest_first(github, missed, miss, database):
    miss()
    miss().status = 202
    miss().status = 503
    repeated = miss()
    github.deliveries.append(Delivery("issues", repeated.payload, repeated.guid, 202))
    github.deliver("star", {"action": "created"})
    assert await missed.recover() == 2
    assert stored(database) == [1, 3]
    assert len(github.calls_to(FETCH)) == 2


async def test_workers_that_catch_up_at_once_store_each_delivery_once(app, miss, database):
    for _ in range(3):
        miss()
    await asyncio.gather(*(MissedDeliveries(app, Inbox(database)).recover() for _ in range(3)))
    assert sorted(stored(database)) == [1, 2, 3]


async def test_nothing_is_fetched_twice_and_a_bad_one_holds_up_no_other(github, missed, miss):
    miss().payload = {"action": "opened"}
    miss(author="dependabot[bot]")
    miss()
    assert await missed.recover() >= 1
    assert await missed.recover() == 0
    assert len(github.calls_to(FETCH)) == 3


async def test_a_round_is_bounded_and_the_next_goes_on(missed, miss, database, monkeypatch):
    monkeypatch.setattr(deliveries, "_MOST_FETCHED", 2)
    for _ in range(3):
        miss().delivered_at = "2026-01-01T00:00:00Z"
    miss().status = 202
    assert [await missed.recover() for _ in range(3)] == [2, 1, 0]
    assert stored(database) == [1, 2, 3]


async def test_old_pages_are_read_once(github, missed, miss):
    miss().delivered_at = "2026-01-01T00:00:00Z"
    github.deliveries += [
        Delivery("star", {}, str(number), 200, "2026-01-02T00:00:00Z") for number in range(100)
    ]
    miss()
    assert [await missed.recover() for _ in range(2)] == [2, 0]
    assert len(github.calls_to("deliveries$")) == 3


async def test_a_listing_that_is_cut_short_says_so(missed, miss, database, monkeypatch, caplog):
    monkeypatch.setattr(deliveries, "_MOST_LISTED", 2)
    for _ in range(3):
        miss()
    await missed.recover()
    assert stored(database) == [2, 3]
    assert "verdict sweep" in caplog.text


async def test_what_failed_is_kept_for_the_next_round(github, missed, miss):
    miss()
    github.fail(FETCH, 502, times=4)
    with pytest.raises(UnavailableError):
        await missed.recover()
    assert await missed.recover() == 1


async def test_a_redirect_that_github_counts_as_received_is_no_loss(missed, miss, database):
    miss().status = 308
    miss().status = 204
    assert (await missed.recover(), stored(database)) == (1, [1])
