from concurrent.futures import ThreadPoolExecutor

from bot.store.inbox import REMEMBERED_SECONDS, Delivery, Inbox, inbox
from bot.store.removals import purge
from tests.support.jobs import request


def deliveries(*names):
    return [Delivery(name, 1, "{}") for name in names]


def age(engine, seconds):
    earlier = {name: inbox.c[name] - seconds for name in ("received_at", "due_at")}
    with Inbox(engine).engine.begin() as connection:
        connection.execute(inbox.update().values(earlier))


def test_the_life_of_a_delivery(engine):
    box = Inbox(engine)
    box.store(deliveries("moved", "stuck", "moved"))
    assert box.claim(10, seconds=1000) == deliveries("moved", "stuck")
    box.mark_moved(["moved"])
    box.store(deliveries("moved", "stuck"))
    assert (box.claim(10, seconds=1000), box.waiting()[0]) == ([], 1)

    age(engine, 1001)
    box.store(deliveries("new"))
    assert [box.claim(1, seconds=1000) for _ in "12"] == [deliveries("new"), deliveries("stuck")]
    age(engine, 1001)
    assert box.claim(10, seconds=1000) == deliveries("new")  # A second wait is longer.

    asked = [*map(str, range(1200)), "moved", "stuck"]
    box.expire()
    assert box.known(asked) == {"moved", "stuck"}
    age(engine, REMEMBERED_SECONDS)
    box.expire()
    assert box.known(asked) == {"stuck"}


def test_workers_share_the_deliveries(engine):
    box = Inbox(engine)
    all_of_them = deliveries(*(f"{number:03}" for number in range(100)))
    box.store(all_of_them)

    def take(_):
        return [each for some in iter(lambda: box.claim(5, seconds=1000), []) for each in some]

    with ThreadPoolExecutor(4) as workers:
        taken = [each for share in workers.map(take, range(4)) for each in share]
    assert sorted(set(taken)) == all_of_them
    assert len(taken) < 2 * len(all_of_them)


def test_a_removal_empties_the_deliveries_that_wait_and_keeps_their_ids(engine):
    box, places = Inbox(engine), {"a": (1, 1), "b": (2, 1), "other": (3, 2)}
    box.store([Delivery.of(name, request(1, *place)) for name, place in places.items()])
    purge(engine, 1, [1], uninstalled=False)
    assert box.waiting()[0] == 2
    purge(engine, 1, [], uninstalled=True)
    with box.engine.connect() as connection:
        kept = {row.delivery_id: bool(row.request) for row in connection.execute(inbox.select())}
    assert kept == {"a": False, "b": False, "other": True}
