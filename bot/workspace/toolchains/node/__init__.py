"""The toolchain for JavaScript and TypeScript projects."""

from bot.config import ToolchainConfig
from bot.workspace.toolchains.node.context import TestContext, context_of
from bot.workspace.toolchains.node.toolchain import NodeToolchain
from bot.workspace.tree import Tree

__all__ = ["TestContext", "context_of", "detect"]


def detect(tree: Tree, config: ToolchainConfig) -> NodeToolchain | None:
    return NodeToolchain(tree, config) if "package.json" in tree else None
