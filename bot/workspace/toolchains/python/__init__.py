"""The toolchain for Python projects."""

from bot.config import ToolchainConfig
from bot.workspace.toolchains.python.toolchain import PythonToolchain
from bot.workspace.tree import Tree


def detect(tree: Tree, config: ToolchainConfig) -> PythonToolchain | None:
    if any(name in tree for name in ("pyproject.toml", "setup.py", "setup.cfg")):
        return PythonToolchain(tree)
    return None
