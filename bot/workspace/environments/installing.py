"""The steps of a new installation, in their order."""

import posixpath
import shlex
from dataclasses import replace

from bot.config.options import RepositoryConfig
from bot.workspace.checkout import Checkout
from bot.workspace.languages.detection import detect
from bot.workspace.languages.protocol import Project, Wanted
from bot.workspace.projects import ProjectRoot


def install(
    checkout: Checkout, root: ProjectRoot, options: RepositoryConfig, wanted: Wanted
) -> Project:
    """Raises `InstallError`."""
    toolchain = detect(checkout.tree, root)
    project = toolchain.install(checkout, wanted)
    if root.folder:
        back = posixpath.relpath(".", root.folder)
        setup = (f"cd {shlex.quote(root.folder)}", *project.setup, f"cd {back}")
        project = replace(project, setup=setup)
    toolchain.attach(checkout, project)
    toolchain.warm_up(checkout)
    return replace(project, folder=root.folder, notes=(*checkout.notes, *project.notes))
