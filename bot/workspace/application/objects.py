"""Finds where a Python project makes its web application, from trusted files alone."""

import posixpath
import re
from dataclasses import dataclass
from typing import Literal

from bot.workspace import layout
from bot.workspace.projects import ProjectRoot
from bot.workspace.tree import Tree

Framework = Literal["starlette", "flask", "aiohttp"]

ASIDE = re.compile(r"(^|/)(docs?|examples?|demos?|website|playground|bench\w*|storybook)(/|$)")
# A module that makes the application, or names the one that a factory of its own made.
_APP_OBJECT = (
    r"^(\w+)(?:: *\w+)? *= *(?:\w+\.)?"
    r"(?:Flask|FastAPI|Starlette|(?<=web\.)Application|(?:create|get|make)_app\w*)\("
    r"|^(async )?def (create_app|make_app)\("
)
_MODULES: dict[Framework, str] = {
    "starlette": "fastapi|starlette",
    "flask": "flask",
    "aiohttp": r"aiohttp\.web|aiohttp import .*\bweb",
}


@dataclass(frozen=True)
class AppObject:
    framework: Framework
    path: str
    module: str
    name: str
    is_factory: bool
    is_async: bool


def django_manager(tree: Tree, root: ProjectRoot) -> str | None:
    """The path of a Django project's `manage.py`."""
    own = tree.below(root.folder)
    managers = (p for p in own.paths if posixpath.basename(p) == "manage.py" and _is_product(p))
    path = min(managers, key=len, default=None)
    is_djangos = path and "django" in (own.read(path) or "")
    return posixpath.join(root.folder, path) if path and is_djangos else None


def app_objects(tree: Tree, root: ProjectRoot) -> list[AppObject]:
    """The likeliest first."""
    found = (match for match in tree.search(_APP_OBJECT, regex=True) if root.holds(match.path))
    made = [each for each in found if each.path.endswith(".py") and _is_product(each.path)]
    used = (name for name, modules in _MODULES.items() if imports(tree, root, modules))
    if not (made and (framework := next(used, None))):
        return []
    objects = []
    for match in sorted(made, key=lambda each: ("def " in each.text, each.path.count("/"))):
        named = re.match(_APP_OBJECT, match.text)
        assert named
        module = posixpath.relpath(match.path, root.folder or ".").removeprefix("src/")
        module = module.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        name, is_factory = named[1] or named[3], bool(named[3])
        objects.append(AppObject(framework, match.path, module, name, is_factory, bool(named[2])))
    return objects


def imports(tree: Tree, root: ProjectRoot, modules: str) -> bool:
    found = tree.search(rf"^(from|import) ({modules})\b", regex=True)
    return any(root.holds(match.path) and _is_product(match.path) for match in found)


def _is_product(path: str) -> bool:
    return layout.is_production(path) and not ASIDE.search(path) and "docs_src/" not in path
