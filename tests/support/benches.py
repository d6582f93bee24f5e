"""Installing at once, where the product waits until something must run."""

from bot.config.options import RepositoryConfig
from bot.workspace.languages.protocol import NOTHING_WANTED


def install(space, commit=None, *, wanted=NOTHING_WANTED, **toolchain):
    options = RepositoryConfig(toolchain=toolchain)
    bench = space.bench(commit or space.base.commit, options, wanted=lambda root: wanted)
    assert bench.installation
    return bench
