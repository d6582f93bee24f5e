"""The settings module for a Django project's tests, where `manage.py` alone would take another."""

import re

from bot.workspace.tree import Tree

VARIABLE = "DJANGO_SETTINGS_MODULE"
_NAMED = rf"(?:--settings|{VARIABLE})\W{{1,4}}([\w.]+)"
_FOR_TESTS = re.compile(r"(?<![a-z])(test(s|ing)?|ci)$")
_FOR_DEVELOPERS = re.compile(r"settings[._](dev\w*|local)$")


def for_tests(tree: Tree, folder: str) -> str | None:
    """`folder` holds `manage.py`. Scripts and docs name the module, or else its name tells."""
    own = tree.below(folder)
    paths = (path for path in own.paths if path.endswith(".py") and "settings" in path)
    modules = sorted((path.removesuffix(".py").replace("/", ".") for path in paths), reverse=True)
    lines = "\n".join(match.text for match in tree.search(_NAMED, regex=True))
    named = [name for name in modules if name in re.findall(_NAMED, lines)]
    found = [*filter(_FOR_TESTS.search, named)]
    if VARIABLE not in (own.read("manage.py") or ""):
        found += [*filter(_FOR_TESTS.search, modules), *filter(_FOR_DEVELOPERS.search, modules)]
    return next(iter(found), None)
