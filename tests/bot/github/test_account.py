import asyncio

from bot.github.account import Account


async def test_writes_go_one_at_a_time_with_a_pause_between():
    history = []

    async def sleep(seconds):
        history.append("pause" if 0 < seconds <= 1 else seconds)

    account = Account(longest_wait=0, sleep=sleep)

    async def write():
        async with account.turn_to_write():
            history.append("start")
            await asyncio.sleep(0)
            history.append("end")

    await asyncio.gather(write(), write())
    assert history == ["start", "end", "pause", "start", "end"]
