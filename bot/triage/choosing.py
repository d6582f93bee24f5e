"""Chooses the project that a report is about, in a repository that has several."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from bot.issue.reading import Reading
from bot.search.likely import likely_files
from bot.search.locations import resolve
from bot.workspace.languages.detection import detect
from bot.workspace.languages.protocol import InstallError
from bot.workspace.projects import ProjectRoot, owner
from bot.workspace.tree import Tree

# A frame settles it, then an import or a path, then the language of the code, and words least.
_FRAME, _IMPORT, _PATH, _LANGUAGE, _WORDS, _MAIN = 16.0, 8.0, 6.0, 4.0, 1.0, 0.6
_FILES = 8
_PATHS = re.compile(r"(?<![\w./-])[\w./-]{1,200}/[\w.-]{1,100}\.\w{1,6}\b")
_IMPORTS = re.compile(r"\b(?:import|from|require|use)[\s(]{1,4}['\"]?(@?[\w/-]{1,200})")
_FENCES = {
    "python": ("python", "python3", "py", "pycon"),
    "javascript": ("javascript", "typescript", "js", "ts", "jsx", "tsx", "node"),
    "go": ("go", "golang"),
    "rust": ("rust", "rs"),
}


def choose_project(tree: Tree, projects: Sequence[ProjectRoot], reading: Reading) -> ProjectRoot:
    """The main project, which is the first, unless the report points at another."""
    if len(projects) == 1:
        return projects[0]
    scores: defaultdict[ProjectRoot | None, float] = defaultdict(float, {projects[0]: _MAIN})
    frames = [frame.path for error in reading.errors for frame in error.frames]
    for weight, paths in ((_FRAME, frames), (_PATH, _PATHS.findall(reading.text))):
        found = filter(None, (resolve(tree, path) for path in list(dict.fromkeys(paths))[:50]))
        for root in {owner(projects, path) for path in found}:
            scores[root] += weight
    for rank, path in enumerate(likely_files(tree, reading)[:_FILES], start=1):
        scores[owner(projects, path)] += _WORDS / rank
    for root in projects:
        scores[root] += sum(_in_code(tree, root, reading))
    return max(projects, key=scores.__getitem__)


def _in_code(tree: Tree, root: ProjectRoot, reading: Reading) -> Iterator[float]:
    fences = _FENCES.get(root.language, ())
    if any(block.language in fences or block.prompt in fences for block in reading.blocks):
        yield _LANGUAGE
    imported = {name for block in reading.blocks for name in _IMPORTS.findall(block.text)}
    with suppress(InstallError):  # It is raised again if this project is chosen.
        modules = detect(tree, root).declared().modules if imported else ()
        if any(f"{name}/".startswith(f"{module}/") for name in imported for module in modules):
            yield _IMPORT
