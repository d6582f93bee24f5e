"""The packages of a JavaScript repository, as its manifests describe them."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError, WrapValidator
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticUseDefault

from bot.workspace.languages.protocol import InstallError
from bot.workspace.tree import Tree

ModuleSystem = Literal["esm", "commonjs"]

_MANIFEST = "package.json"
_PLAIN_SPEC = re.compile(r"(@[\w.-]+/)?\w[\w.-]*@[\w.+*^~<>=| -]+")
_IMPLIED_ENDINGS = ("", ".js", ".cjs", ".mjs", "/index.js", ".ts", "/index.ts")


def _or_default(value: object, validate: Any) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise PydanticUseDefault from None


# npm overlooks a field of the wrong shape, such as the list that `engines` once was.
_Text = Annotated[str, WrapValidator(_or_default)]
_Table = Annotated[dict[str, str], WrapValidator(_or_default)]


class PackageJson(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)

    name: _Text = ""
    type: _Text = ""
    main: _Text = ""
    exports: JsonValue = None
    bin: JsonValue = None
    workspaces: JsonValue = None
    package_manager: _Text = ""
    dev_engines: JsonValue = None
    scripts: _Table = {}
    engines: _Table = {}
    volta: _Table = {}
    dependencies: _Table = {}
    dev_dependencies: _Table = {}
    optional_dependencies: _Table = {}
    peer_dependencies: _Table = {}
    peer_dependencies_meta: JsonValue = None
    jest: JsonValue = None
    mocha: JsonValue = None

    @property
    def requirements(self) -> dict[str, str]:
        return self.dependencies | self.dev_dependencies | self.optional_dependencies

    @property
    def optional_peers(self) -> dict[str, str]:
        """Each one's range. Only a plain name with a range is the registry's to answer."""
        details = self.peer_dependencies_meta
        ranges = {
            name: self.peer_dependencies.get(name) or "*"
            for name, detail in (details.items() if isinstance(details, dict) else ())
            if isinstance(detail, dict) and detail.get("optional")
        }
        return {n: wanted for n, wanted in ranges.items() if _PLAIN_SPEC.fullmatch(f"{n}@{wanted}")}


@dataclass(frozen=True)
class Package:
    folder: str  # "" for the repository's root.
    manifest: PackageJson

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def programs(self) -> dict[str, str]:
        """Each command that the package declares, and its path in the repository."""
        declared = self.manifest.bin
        table = declared if isinstance(declared, dict) else {self.name.split("/")[-1]: declared}
        return {name: self.path(file) for name, file in table.items() if isinstance(file, str)}

    def path(self, relative: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, relative))

    def holds(self, path: str) -> bool:
        return not self.folder or path.startswith(f"{self.folder}/")

    def entry_points(self, tree: Tree, system: ModuleSystem) -> dict[str, str]:
        """What users import, such as "name" or "name/extra", and its path in the repository.

        A path may be one that only the build makes. A `*` in both stands for any text.
        """
        exports = self.manifest.exports
        if exports is None:
            main = self.path(self.manifest.main or "index")
            paths = (posixpath.normpath(main + ending) for ending in _IMPLIED_ENDINGS)
            found = (path for path in paths if path in tree)
            entry = next(found, main if self.manifest.main else None)
            return {self.name: entry} if entry else {}
        if not (isinstance(exports, dict) and all(key.startswith(".") for key in exports)):
            exports = {".": exports}
        conditions = ("node", "import" if system == "esm" else "require", "default")
        targets = {key: next(_targets(value, conditions), None) for key, value in exports.items()}
        return {self.name + key[1:]: self.path(file) for key, file in targets.items() if file}


def _targets(value: JsonValue, conditions: Sequence[str]) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _targets([value[key] for key in value if key in conditions], conditions)
    elif isinstance(value, list):
        for choice in value:
            yield from _targets(choice, conditions)


class Packages:
    """The root package and the members of its workspace. Raises `InstallError`."""

    def __init__(self, tree: Tree) -> None:
        self.root = Package("", _parse(_MANIFEST, tree.read(_MANIFEST) or "{}"))
        patterns = _workspace_patterns(tree, self.root.manifest)
        paths = [
            path
            for path in tree.paths
            if path.endswith(f"/{_MANIFEST}") and _is_member(posixpath.dirname(path), patterns)
        ]
        self.members = [
            Package(posixpath.dirname(path), _parse(path, text))
            for path, text in tree.read_many(paths).items()
        ]
        self.all = [self.root, *self.members]

    def owner(self, path: str) -> Package:
        return max((p for p in self.all if p.holds(path)), key=lambda p: len(p.folder))


def declared_system(tree: Tree, path: str) -> ModuleSystem:
    """How Node loads the file at `path`: by its ending, or else by the nearest manifest."""
    if ending := re.search(r"\.([cm])[jt]s$", path):
        return "esm" if ending[1] == "m" else "commonjs"
    folder = posixpath.dirname(path)
    while folder and f"{folder}/{_MANIFEST}" not in tree:
        folder = posixpath.dirname(folder)
    text = tree.read(posixpath.join(folder, _MANIFEST)) or ""
    return "esm" if re.search(r'"type"\s*:\s*"module"', text) else "commonjs"


def _parse(path: str, text: str) -> PackageJson:
    try:
        return PackageJson.model_validate_json(text)
    except ValidationError as error:
        reason = error.errors()[0]["msg"]
        raise InstallError(f"`{path}` can't be read: {reason}.", "Correct that file.") from None


def _workspace_patterns(tree: Tree, root: PackageJson) -> list[str]:
    try:
        declared = yaml.safe_load(tree.read("pnpm-workspace.yaml") or "") or root.workspaces
    except yaml.YAMLError:
        raise InstallError("`pnpm-workspace.yaml` is not valid YAML.", "Correct it.") from None
    listed = declared.get("packages") if isinstance(declared, dict) else declared
    return [str(pattern) for pattern in listed] if isinstance(listed, list) else []


def _is_member(folder: str, patterns: Sequence[str]) -> bool:
    matching = [pattern for pattern in patterns if _matches(folder, pattern.removeprefix("!"))]
    excluded = "node_modules" in folder.split("/") or any(p.startswith("!") for p in matching)
    return bool(matching) and not excluded


def _matches(folder: str, glob: str) -> bool:
    wildcards = {"**/": "(.*/)?", "*": "[^/]*", "{": "(", ",": "|", "}": ")"}
    if glob.count("{") != glob.count("}"):
        return False
    parts = re.split(r"(\*\*/|[*{,}])", f"{posixpath.normpath(glob)}/")
    pattern = "".join(wildcards.get(part) or re.escape(part) for part in parts)
    return re.fullmatch(pattern, f"{folder}/") is not None
