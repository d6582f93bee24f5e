"""One toolchain per ecosystem, and the choice among them."""

import re

from bot.config.options import PATH, ToolchainConfig
from bot.workspace import layout
from bot.workspace.languages import javascript as node
from bot.workspace.languages import python
from bot.workspace.languages.custom.toolchain import CustomToolchain
from bot.workspace.languages.protocol import InstallError, Toolchain
from bot.workspace.tree import Tree

_PYTHON = re.compile(r"\.pyx?$")
_JAVASCRIPT = re.compile(r"\.([cm]?[jt]sx?|vue|svelte)$")


def detect(tree: Tree, config: ToolchainConfig) -> Toolchain:
    if config.test:
        return CustomToolchain(tree, config, None if config.install else _known(tree, config))
    if found := _known(tree, config):
        return found
    raise InstallError(
        "Verdict could not tell how to install this project and run its tests.",
        f"Give `toolchain.install`, `toolchain.test` and `toolchain.junit` in `{PATH}`.",
    )


def _known(tree: Tree, config: ToolchainConfig) -> Toolchain | None:
    # A repository with both kinds of manifest usually keeps one of them only for its tools.
    if _weight(tree, _JAVASCRIPT) > _weight(tree, _PYTHON):
        return node.detect(tree, config) or python.detect(tree, config)
    return python.detect(tree, config) or node.detect(tree, config)


def _weight(tree: Tree, language: re.Pattern[str]) -> tuple[int, int]:
    """Tests count first, since a Python package may ship more scripts than modules."""
    tests = sum(1 for path in tree.paths if language.search(path) and layout.is_test(path))
    return tests, sum(1 for path in layout.source_files(tree) if language.search(path))
