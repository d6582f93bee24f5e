"""Reads `Cargo.toml`: a workspace's crates, and the target into which a file is compiled."""

import posixpath
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from bot.workspace.languages.protocol import InstallError
from bot.workspace.tree import Tree
from bot.workspace.workflows import table

_MANIFEST = "Cargo.toml"
_FOLDERS = {"test": "tests", "example": "examples", "bin": "src/bin"}


@dataclass(frozen=True)
class CargoTarget:
    options: tuple[str, ...]  # Those that make `cargo test` choose it.
    root: str  # Its first source file, from the crate's folder.
    features: tuple[str, ...] = ()  # That it requires.

    def module_of(self, path: str) -> tuple[str, ...]:
        """Where one of its files is in its tree of modules."""
        parts = PurePosixPath(path).relative_to(posixpath.dirname(self.root)).with_suffix("").parts
        return () if path == self.root else tuple(part for part in parts if part != "mod")


@dataclass(frozen=True)
class Crate:
    folder: str
    manifest: dict[str, Any]
    files: Tree  # Those in its folder.

    @property
    def name(self) -> str:
        """By which it is imported."""
        return str(self._library.get("name") or self._package.get("name")).replace("-", "_")

    @property
    def finds_new_tests(self) -> bool:
        """Otherwise a file in `tests/` counts only once the manifest lists it."""
        return self._package.get("autotests") is not False

    @property
    def is_macro(self) -> bool:
        return bool(self._library.get("proc-macro"))

    @property
    def main_target(self) -> CargoTarget:
        root = posixpath.normpath(str(self._library.get("path", "src/lib.rs")))
        if root in self.files:
            return CargoTarget(("--lib",), root)
        return CargoTarget(("--bins",), "src/main.rs")

    def target_of(self, path: str) -> CargoTarget | None:
        """`path` starts at the crate's folder. The file need not be tracked."""
        known = {*self.files.paths, path}
        targets = [self.main_target, CargoTarget(("--bins",), "src/main.rs")]
        for kind, folder in _FOLDERS.items():
            targets += self._listed(kind, folder, known)
            if self._package.get(f"auto{kind}s") is not False and path.startswith(f"{folder}/"):
                name = path.removeprefix(f"{folder}/").partition("/")[0].removesuffix(".rs")
                targets.append(CargoTarget((f"--{kind}", name), _root(folder, name, known)))
        real = [target for target in targets if target.root in known]
        if own := next((target for target in real if target.root == path), None):
            return own
        # A new file can't be a module of another, since no tracked file would name it.
        around = (t for t in real if PurePosixPath(path).is_relative_to(posixpath.dirname(t.root)))
        innermost = max(around, key=lambda target: target.root.count("/"), default=None)
        return innermost if path in self.files else None

    def _listed(self, kind: str, folder: str, known: set[str]) -> list[CargoTarget]:
        return [
            CargoTarget(
                (f"--{kind}", name),
                posixpath.normpath(str(entry.get("path") or _root(folder, name, known))),
                tuple(map(str, _items(entry.get("required-features")))),
            )
            for entry in map(table, _items(self.manifest.get(kind)))
            for name in [str(entry.get("name"))]
        ]

    @property
    def _package(self) -> dict[str, Any]:
        return table(self.manifest.get("package"))

    @property
    def _library(self) -> dict[str, Any]:
        return table(self.manifest.get("lib"))


def manifest_in(tree: Tree, folder: str) -> dict[str, Any]:
    """Empty if there is none. Raises `InstallError`."""
    path = posixpath.join(folder, _MANIFEST)
    try:
        return tomllib.loads(tree.read(path) or "")
    except tomllib.TOMLDecodeError as error:
        raise InstallError(f"`{path}` is not valid TOML.", "Correct it.", str(error)) from None


def crates_of(tree: Tree, folder: str) -> list[Crate]:
    """The crate in `folder`, then the members of its workspace. Raises `InstallError`."""
    workspace = table(manifest_in(tree, folder).get("workspace"))

    def is_under(key: str, place: str) -> bool:
        globs = (posixpath.join(folder, str(each)) for each in _items(workspace.get(key)))
        return any(
            fnmatchcase(place, glob) and place.count("/") == glob.count("/")
            for glob in map(posixpath.normpath, globs)
        )

    places = (place for place, name in map(posixpath.split, tree.paths) if name == _MANIFEST)
    members = (
        each for each in places if is_under("members", each) and not is_under("exclude", each)
    )
    return [crate for each in dict.fromkeys([folder, *members]) if (crate := _crate(tree, each))]


def crate_around(tree: Tree, path: str) -> Crate | None:
    places = (str(each) if each.name else "" for each in PurePosixPath(path).parents)
    return next(filter(None, (_crate(tree, place) for place in places)), None)


def _crate(tree: Tree, folder: str) -> Crate | None:
    manifest = manifest_in(tree, folder)
    return Crate(folder, manifest, tree.below(folder)) if "package" in manifest else None


def _root(folder: str, name: str, known: set[str]) -> str:
    return single if (single := f"{folder}/{name}.rs") in known else f"{folder}/{name}/main.rs"


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else []
