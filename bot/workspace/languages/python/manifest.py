"""What a Python project says about itself, read without running any of it."""

import configparser
import re
import tomllib
from contextlib import suppress
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from bot.workspace.languages.protocol import InstallError
from bot.workspace.tree import Tree

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py", "Pipfile")
_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini")
_ENTRY_POINT = re.compile(r"""([\w.-]{1,100})["']?\s*=\s*["']?([\w.]{1,200}:[\w.]{1,200})""")
LOCKFILES = ("uv.lock", "poetry.lock", "pdm.lock")


class PythonManifest:
    """A value of the wrong type reads as missing: the installer has a better message for it."""

    def __init__(self, tree: Tree) -> None:
        """`tree` is the project's own folder."""
        self.tree = tree
        self._texts = tree.read_many(_FILES)
        try:
            self._pyproject = tomllib.loads(self.text("pyproject.toml"))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            problem = "`pyproject.toml` is not valid TOML."
            raise InstallError(problem, "Correct it on the default branch.", str(error)) from None

    def text(self, path: str) -> str:
        return self._texts.get(path, "")

    def value(self, *keys: str) -> object:
        """A value in `pyproject.toml`, or None."""
        found: object = self._pyproject
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found

    def table(self, *keys: str) -> dict[str, Any]:
        return found if isinstance(found := self.value(*keys), dict) else {}

    def string(self, *keys: str) -> str:
        return found if isinstance(found := self.value(*keys), str) else ""

    def strings(self, *keys: str) -> list[str]:
        found = self.value(*keys)
        return [item for item in found if isinstance(item, str)] if isinstance(found, list) else []

    def section(self, path: str, name: str) -> dict[str, str]:
        """A section of `setup.cfg` or `tox.ini`."""
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        with suppress(configparser.Error):
            parser.read_string(self.text(path))
            return dict(parser.items(name))
        return {}

    @property
    def name(self) -> str:
        declared = (
            self.string("project", "name")
            or self.string("tool", "poetry", "name")
            or self.section("setup.cfg", "metadata").get("name")
            or self._setup_argument("name")
        )
        return canonicalize_name(declared)

    @property
    def lockfile(self) -> str | None:
        return next((name for name in LOCKFILES if name in self.tree and self._pyproject), None)

    @property
    def has_build(self) -> bool:
        """Whether it says how it is built. An application often doesn't."""
        switches = self.value("tool", "poetry", "package-mode"), self.value("tool", "uv", "package")
        return False not in switches and bool(
            self.table("build-system")
            or "setup.py" in self.tree
            or self.section("setup.cfg", "options")
        )

    @property
    def entry_points(self) -> dict[str, str]:
        """All that is written like one, in any of the manifests."""
        return dict(_ENTRY_POINT.findall("\n".join(self._texts.values())))

    @property
    def required_python(self) -> SpecifierSet:
        declared = (
            self.string("project", "requires-python")
            or poetry_specifier(self.string("tool", "poetry", "dependencies", "python"))
            or self.section("setup.cfg", "options").get("python_requires")
            or self._setup_argument("python_requires")
        )
        return specifier(declared)

    @property
    def newest_python(self) -> int | None:
        """The newest minor version among the classifiers."""
        minors = re.findall(r":: Python :: 3\.(\d{1,3})\b", "\n".join(self._texts.values()))
        return max(map(int, minors), default=None)

    def _setup_argument(self, name: str) -> str:
        found = re.search(rf"\b{name}\s*=\s*['\"]([^'\"]+)['\"]", self.text("setup.py"))
        return found[1] if found else ""


def specifier(text: str) -> SpecifierSet:
    """Any version at all, if `text` is not a valid range."""
    try:
        return SpecifierSet(text)
    except InvalidSpecifier:
        return SpecifierSet()


def poetry_specifier(constraint: str) -> str:
    """A Poetry constraint in the standard notation. Empty where that has no way to say it."""
    if not (found := re.fullmatch(r"([\^~]?)\s*(\d{1,9}(?:\.\d{1,9})*)", constraint.strip())):
        return str(specifier(constraint))
    operator, version = found.groups()
    if not operator:
        return f"=={version}"
    parts = [int(part) for part in version.split(".")]
    last = len(parts) - 1
    bumped = min(1, last) if operator == "~" else next((i for i, n in enumerate(parts) if n), last)
    return f">={version},<{'.'.join(map(str, [*parts[:bumped], parts[bumped] + 1]))}"
