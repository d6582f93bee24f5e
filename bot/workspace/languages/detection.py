"""Chooses the toolchain for a repository."""

from contextlib import suppress

from bot.config.options import PATH, ToolchainConfig
from bot.workspace import layout
from bot.workspace.languages.custom.toolchain import CustomToolchain
from bot.workspace.languages.protocol import InstallError, Toolchain
from bot.workspace.languages.registry import registered
from bot.workspace.tree import Tree


def detect(tree: Tree, config: ToolchainConfig) -> Toolchain:
    """Raises `InstallError`, also for a manifest that can't be read."""
    # A repository with several kinds of manifest usually keeps the others only for its tools.
    present = [each for each in registered() if any(name in tree for name in each.manifests)]
    language = max(present, key=lambda each: _weight(tree, each.suffixes), default=None)
    if not config.test:
        if language:
            return language.toolchain(tree, config)
        raise InstallError(
            "Verdict could not tell how to install this project and run its tests.",
            f"Give `toolchain.install`, `toolchain.test` and `toolchain.junit` in `{PATH}`.",
        )
    if language:
        is_own = _weight(tree, language.suffixes) >= _weight(tree, layout.OTHER_SUFFIXES)
        if not config.install:
            return CustomToolchain(tree, config, language.toolchain(tree, config), is_own=is_own)
        if is_own:
            with suppress(InstallError):  # The project's own commands may not need that manifest.
                return CustomToolchain(tree, config, language.toolchain(tree, config), is_own=True)
    return CustomToolchain(tree, config)


def _weight(tree: Tree, suffixes: tuple[str, ...]) -> tuple[int, int]:
    """Tests count first, since a package may ship more scripts than modules."""
    paths = [path for path in tree.paths if path.endswith(suffixes)]
    return sum(map(layout.is_test, paths)), sum(map(layout.is_production, paths))
