"""The steps of a new installation, in their order."""

import posixpath
import re
import shlex
from dataclasses import replace

from bot.config.options import RepositoryConfig
from bot.workspace.checkout import Checkout
from bot.workspace.gaps import in_linked, record_gaps
from bot.workspace.languages.detection import detect
from bot.workspace.languages.protocol import InstallError, Project, Wanted
from bot.workspace.projects import ProjectRoot
from bot.workspace.services import providing
from bot.workspace.services.needs import needs_of
from bot.workspace.traces import listing, outermost

_LEFT_BY_INSTALLERS = re.compile(
    r"(^|/)(\.|(node_modules|__pycache__|build|target|venv)$)|\.egg-info$|[.-]lock[b.]?\w*$"
)


def install(
    checkout: Checkout, root: ProjectRoot, options: RepositoryConfig, wanted: Wanted
) -> Project:
    """Raises `InstallError`."""
    toolchain, needs = detect(checkout.tree, root), needs_of(checkout.tree, root, options)
    linked = checkout.tree.linked
    absent = in_linked(linked, checkout.tree)
    first = ["git submodule update --init --recursive"] if linked.submodules else []
    first += ["git lfs pull"] if linked.large_files else []
    first += providing.before_install(checkout, needs)
    try:
        project = toolchain.install(checkout, wanted)
    except InstallError as error:
        if checkout.outage:
            raise checkout.outage from None
        error.problem = " ".join([error.problem, *(gap.note for gap in absent)])
        raise
    checkout.has_generated_files = _has_generated_files(checkout)
    last, gaps = providing.after_install(checkout, needs)
    record_gaps(checkout, [*absent, *gaps])
    own = project.setup
    if root.folder:
        own = (f"cd {shlex.quote(root.folder)}", *own, f"cd {posixpath.relpath('.', root.folder)}")
    project = replace(project, setup=(*first, *own, *last))
    toolchain.attach(checkout, project)
    toolchain.warm_up(checkout)
    if checkout.outage:
        checkout.notes.append(f"The install may be incomplete. {checkout.outage}")
    return replace(
        project,
        variables=tuple(needs.variables),
        folder=root.folder,
        notes=(*checkout.notes, *project.notes),
    )


def _has_generated_files(checkout: Checkout) -> bool:
    tree = checkout.tree
    known = {*tree.paths, *tree.folders}
    added = set(outermost(listing(checkout.layers[-1] / "repo") - known)) - checkout.build_outputs
    added -= tree.submodules.keys()
    return any(not _LEFT_BY_INSTALLERS.search(path) for path in added)
