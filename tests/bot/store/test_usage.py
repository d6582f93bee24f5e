from concurrent.futures import ThreadPoolExecutor

from bot.store.conversations import Conversation, Memory
from bot.store.model_work import ModelWork
from bot.store.usage import Allowances, Cap, Grant, runs

CAPS = {"repository": Cap(runs=4, usd=5), "author": Cap(runs=1, usd=5)}


def test_runs_at_once_cannot_pass_a_cap_together_and_a_new_day_starts_afresh(engine):
    usage = Allowances(engine)
    with ThreadPoolExecutor(4) as pool:
        grants = list(pool.map(lambda n: usage.start_run(f"k{n}", 1, None, CAPS, 2), range(8)))
    assert sorted(grant.usd for grant in grants if grant.may_run) == [0, 1, 2, 2]
    assert [usage.start_run(f"k{n}", 1, None, CAPS, 2) for n in range(8)] == grants

    assert usage.start_run("a", 2, "Ann", CAPS, 2) == Grant(True, 2)
    assert usage.start_run("b", 3, "ann", CAPS, 2) == Grant(False, short_of="author")
    with engine.begin() as connection:
        connection.execute(runs.update().values(at=runs.c.at - 86_400))
    assert usage.start_run("b", 1, "ann", CAPS, 2) == Grant(True, 2)

    assert [usage.allow(1, "it", key, 2, daily=True) for key in "abca"] == [True, True, False, True]


def test_what_is_kept_between_steps(engine):
    issue = Conversation(engine, 2**40, 1)
    assert [issue.take_turn(writer) for writer in "aba"] == [True, False, True]
    issue.end_turn("a")
    assert (issue.take_turn("b"), issue.keep_turn("a"), issue.keep_turn("b")) == (True, False, True)
    for comment_id in (2**40, 5):
        issue.note_cancel(comment_id)
    issue.note_triaged("digest")
    assert issue.recall() == Memory("digest", 2**40)

    work = ModelWork(engine, 2**40, "key")
    for conversation in (b"one answer", b"two answers"):
        work.save_unfinished("base", conversation)
    assert (work.by_base(), work.unfinished()) == ({}, {"base": b"two answers"})
    work.save("base", b"\0findings")
    assert work.unfinished() == {}
    assert work.by_base() == {"base": b"\0findings"}
    work.forget()
    assert work.by_base() == {}
