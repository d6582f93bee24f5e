"""The folders of a Python project: its members, and those in which its tests are started."""

import posixpath
import re
from collections.abc import Container
from contextlib import suppress
from fnmatch import fnmatch

from bot.workspace import layout, workflows
from bot.workspace.languages.protocol import InstallError
from bot.workspace.languages.python.manifest import PythonManifest
from bot.workspace.tree import Tree, folders_from

PROGRAMS = re.compile(r"\b(python[\d.]*|py\.?test|uv|pip3?|poetry|pdm|hatch|tox|nox|coverage)\b")
_COPIED_IN = re.compile(r"vendor|third.party|fixture")
_MARKS = ("pyproject.toml", "manage.py")


def members(tree: Tree, folder: str) -> list[str]:
    """Those of a uv workspace, packages with a `setup.py` of their own, and Django's site."""
    own = tree.below(folder)
    patterns = PythonManifest(own).strings("tool", "uv", "workspace", "members")
    found = [
        each
        for each in own.folders
        if any(fnmatch(each, posixpath.normpath(pattern)) for pattern in patterns)
        or (f"{each}/pyproject.toml" not in own and _is_part(own, each))
    ]
    return [posixpath.join(folder, each) for each in found]


def _is_part(own: Tree, folder: str) -> bool:
    has_requirements = f"{folder}/requirements.txt" in own
    is_site = f"{folder}/manage.py" in own and not has_requirements
    return is_site or f"{folder}/__init__.py" in own


def siblings(tree: Tree, project: str, names: Container[str]) -> list[str]:
    """The repository's other distributions that have these names, as paths from the project."""
    parts = (posixpath.split(path) for path in tree.paths if layout.is_production(path))
    folders = {folder for folder, name in parts if name in ("pyproject.toml", "setup.py")}
    found = []
    for folder in sorted(each for each in folders - {project} if not _COPIED_IN.search(each)):
        with suppress(InstallError):
            if PythonManifest(tree.below(folder)).name in names:
                found.append(f"./{posixpath.relpath(folder or '.', project or '.')}")
    return found


def start_folder(tree: Tree, project: str, test: str) -> str:
    """Where the project's CI starts tests like this one, or else by the nearest manifest."""
    above = folders_from(posixpath.dirname(test))
    used = {
        line.folder
        for job in workflows.jobs(tree)
        for line in job.lines
        if line.runs_tests and PROGRAMS.search(line.text)
        # From further up, only a command that names the project is sure to be about it.
        if len(line.folder) >= len(project) or project in line.text
    }
    inner = [each for each in above if len(each) >= len(project)]
    marked = [f for f in inner if any(posixpath.join(f, name) in tree for name in _MARKS)]
    # Django's runner starts beside `manage.py`, however CI reaches it.
    site = [each for each in marked if posixpath.join(each, "manage.py") in tree]
    return next(iter([*site, *(each for each in above if each in used), *marked]), project)
