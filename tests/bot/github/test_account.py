import asyncio
from types import SimpleNamespace

from bot.github.api.account import Account


async def test_writes_go_one_at_a_time_with_a_pause_between(monkeypatch):
    monkeypatch.setattr("bot.github.api.account.time", SimpleNamespace(monotonic=lambda: 100.0))
    history = []

    async def sleep(seconds):
        history.append(f"pause {seconds:g}")

    account = Account(longest_wait=0, sleep=sleep)

    async def write():
        async with account.turn_to_write():
            history.append("start")
            await asyncio.sleep(0)
            history.append("end")

    await asyncio.gather(write(), write())
    assert history == ["start", "end", "pause 1", "start", "end"]
