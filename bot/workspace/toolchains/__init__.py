"""One toolchain per ecosystem, and the choice among them."""

import re

from bot.config import PATH, ToolchainConfig
from bot.workspace import layout
from bot.workspace.toolchains import node, python
from bot.workspace.toolchains.protocol import InstallError, Toolchain
from bot.workspace.tree import Tree

_PYTHON = re.compile(r"\.pyx?$")
_JAVASCRIPT = re.compile(r"\.([cm]?[jt]sx?|vue|svelte)$")


def detect(tree: Tree, config: ToolchainConfig) -> Toolchain:
    # A repository with both kinds of manifest usually keeps one of them only for its tools.
    prefers_node = _weight(tree, _JAVASCRIPT) > _weight(tree, _PYTHON)
    for ecosystem in (node, python) if prefers_node else (python, node):
        found: Toolchain | None = ecosystem.detect(tree, config)
        if found:
            return found
    raise InstallError(
        "Verdict could not tell how to install this project.",
        f"Give `toolchain.install`, `toolchain.test` and `toolchain.junit` in `{PATH}`.",
    )


def _weight(tree: Tree, language: re.Pattern[str]) -> tuple[int, int]:
    """Tests count first, since a Python package may ship more scripts than modules."""
    tests = sum(1 for path in tree.paths if language.search(path) and layout.is_test(path))
    return tests, sum(1 for path in layout.source_files(tree) if language.search(path))
