"""The toolchain for JavaScript and TypeScript projects."""

from bot.config.options import ToolchainConfig
from bot.workspace.languages.javascript.context import TestContext, context_of
from bot.workspace.languages.javascript.toolchain import NodeToolchain
from bot.workspace.tree import Tree

__all__ = ["TestContext", "context_of", "detect"]


def detect(tree: Tree, config: ToolchainConfig) -> NodeToolchain | None:
    return NodeToolchain(tree, config) if "package.json" in tree else None
