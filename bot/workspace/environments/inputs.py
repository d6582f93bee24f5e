"""What decides an installation, as far as that is known before it runs."""

import hashlib
import posixpath
import re
from functools import cache
from pathlib import Path

import bot.workspace
from bot.config.options import RepositoryConfig
from bot.workspace import workflows
from bot.workspace.checkout import JobResources
from bot.workspace.languages.protocol import Project
from bot.workspace.projects import ProjectRoot
from bot.workspace.services.needs import needs_of
from bot.workspace.tree import Tree

# What Verdict itself reads, whatever the language.
_SETTINGS = re.compile(
    r"(^|/)(\.tool-versions|\.?mise(/config)?\.toml|\.gitmodules|\.gitattributes|\.env[^/]*"
    rf"|[^/]*compose[^/]*\.ya?ml)$|^{workflows.FILES.pattern}$"
)


def key(
    resources: JobResources,
    tree: Tree,
    root: ProjectRoot,
    options: RepositoryConfig,
    declared: Project,
    extras: list[str],
) -> str:
    """Commits with one key share an installation, unless they differ in a file that it read."""
    own = root.support.inputs if root.support else _SETTINGS
    settings = [path for path in tree.paths if _SETTINGS.search(path) or own.search(path)]
    # An editable install lists the packages at the top.
    tops = (root.folder, posixpath.join(root.folder, "src"))
    parts = (
        [(path, tree.blob(path)) for path in settings],
        declared,
        sorted(folder for folder in tree.folders if posixpath.dirname(folder) in tops),
        root,
        extras,
        options.for_installs,
        needs_of(tree, root, options),
        tree.linked,
        resources.sandbox.identity,
        resources.downloads.channel,
        _own_code(),
    )
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:24]


@cache
def _own_code() -> str:
    """Another release of Verdict may install differently."""
    files = Path(bot.workspace.__file__).parent.rglob("*.*")
    digest = hashlib.sha256()
    for file in sorted(each for each in files if each.suffix != ".pyc"):
        if "application" in file.parts[-3:]:  # That only starts what is installed.
            continue
        digest.update(file.read_bytes())
    return digest.hexdigest()
