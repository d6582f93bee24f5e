"""The toolchain for Python projects."""

from bot.config.options import ToolchainConfig
from bot.workspace.languages.python.toolchain import PythonToolchain
from bot.workspace.tree import Tree

_SIGNS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")


def detect(tree: Tree, config: ToolchainConfig) -> PythonToolchain | None:
    """Raises `InstallError` for a Python project whose manifest can't be read."""
    return PythonToolchain(tree, config) if any(name in tree for name in _SIGNS) else None
