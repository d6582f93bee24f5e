"""One toolchain per ecosystem, and the choice among them."""

from bot.config import PATH, ToolchainConfig
from bot.workspace.toolchains import python
from bot.workspace.toolchains.protocol import InstallError, Toolchain
from bot.workspace.tree import Tree


def detect(tree: Tree, config: ToolchainConfig) -> Toolchain:
    if found := python.detect(tree, config):
        return found
    raise InstallError(
        "Verdict could not tell how to install this project.",
        f"Give `toolchain.install`, `toolchain.test` and `toolchain.junit` in `{PATH}`.",
    )
