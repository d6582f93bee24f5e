"""Chooses the toolchain for a project."""

from contextlib import suppress

from bot.config.options import PATH
from bot.workspace import layout
from bot.workspace.languages.custom.toolchain import CustomToolchain
from bot.workspace.languages.protocol import InstallError, Toolchain
from bot.workspace.projects import ProjectRoot, weight
from bot.workspace.tree import Tree


def detect(tree: Tree, root: ProjectRoot) -> Toolchain:
    """Raises `InstallError`, also for a manifest that can't be read."""
    language, folder, config = root.support, root.folder, root.commands
    if folder and folder not in tree.folders:
        raise InstallError(f"There is no folder `{folder}`.", f"Correct `projects` in `{PATH}`.")
    if not config.test:
        if language:
            return language.toolchain(tree, folder, config)
        raise InstallError(
            "Verdict could not tell how to install this project and run its tests.",
            f"Give `toolchain.install`, `toolchain.test` and `toolchain.junit` in `{PATH}`.",
        )
    if language:
        foreign = tuple(each for each in layout.OTHER_SUFFIXES if each not in language.suffixes)
        own, others = (
            weight([path for path in tree.paths if root.holds(path) and path.endswith(suffixes)])
            for suffixes in (language.suffixes, foreign)
        )
        if not config.install:
            installer = language.toolchain(tree, folder, config)
            return CustomToolchain(tree, folder, config, installer, is_own=own >= others)
        if own >= others:
            with suppress(InstallError):  # The project's own commands may not need that manifest.
                installer = language.toolchain(tree, folder, config)
                return CustomToolchain(tree, folder, config, installer, is_own=True)
    return CustomToolchain(tree, folder, config)
