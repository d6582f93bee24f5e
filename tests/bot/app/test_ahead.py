import asyncio

import pytest

from bot.app.ahead import InstallingAhead
from bot.config.options import PATH, RepositoryConfig
from bot.queue.jobs import JobQueue
from bot.workspace.environments.seal import Seal
from bot.workspace.workspace import open_workspace
from tests.support.repos import Repo

OPTIONS = "toolchain: {install: cat deps, test: 'true', junit: out.xml}"


async def test_changed_inputs_are_installed_while_no_job_waits(bot, repository, settings, tmp_path):
    repository.code = tmp_path / "code"
    code = Repo(repository.code)
    first = code.commit({PATH: OPTIONS, "deps": "one"})
    ahead = InstallingAhead(bot.workload)

    async def installed_after_a_round():
        await asyncio.to_thread(ahead.run)
        return {Seal.read(each).commit for each in (settings.data_dir / "environments").iterdir()}

    await bot.open(repository)
    await bot.work()
    assert await installed_after_a_round() == set()  # Its triage had nothing to run.

    origin = await ahead._origin(JobQueue(bot.workload.engine).find()[0])
    with open_workspace(settings, origin) as space:
        assert space.bench(first, RepositoryConfig.parse(OPTIONS)).installation
    second = code.commit({"deps": "two"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(JobQueue, "is_busy", lambda queue: True)
        assert await installed_after_a_round() == {first}
    assert await installed_after_a_round() == {first, second}
