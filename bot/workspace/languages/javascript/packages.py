"""The packages of a JavaScript project, as its manifests describe them."""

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
    private: JsonValue = None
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

    def dev_tools(self, kind: str) -> dict[str, str]:
        """The range of each tool of one kind in `devEngines`, such as "runtime"."""
        named = self.dev_engines.get(kind) if isinstance(self.dev_engines, dict) else None
        tools = (t for t in (named if isinstance(named, list) else [named]) if isinstance(t, dict))
        return {str(tool.get("name")): str(tool.get("version", "")) for tool in tools}

    def ranges_of(self, tool: str) -> list[str]:
        """The versions of a runtime or a manager that the package says it needs."""
        ranges = (self.dev_tools("runtime").get(tool, ""), self.engines.get(tool, ""))
        return list(filter(None, ranges))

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
    folder: str  # In the repository. "" is its root.
    manifest: PackageJson
    place: str = ""  # The same folder from the project's, where the package manager is called.

    @property
    def is_member(self) -> bool:
        return bool(self.place)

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

    def within(self, path: str) -> str:
        """The reverse of `path`."""
        return path.removeprefix(f"{self.folder}/")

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

    def source_of(self, tree: Tree, entry: str) -> str:
        """The tracked file that an entry point is built from, going by its name, or else itself."""
        if entry in tree:
            return entry
        parts = posixpath.splitext(self.within(entry))[0].split("/")
        guesses = (
            self.path("/".join([folder, *parts[start:]]) + ending)
            for start in range(len(parts))
            for folder in ("src", "source", "lib")
            for ending in (".ts", ".tsx", ".js", "/index.ts")
        )
        return next((path for path in guesses if path in tree), entry)


def _targets(value: JsonValue, conditions: Sequence[str]) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _targets([value[key] for key in value if key in conditions], conditions)
    elif isinstance(value, list):
        for choice in value:
            yield from _targets(choice, conditions)


class Packages:
    """The package in `folder` and the members of its workspace. Raises `InstallError`."""

    def __init__(self, tree: Tree, folder: str = "") -> None:
        own = tree.below(folder)
        manifest = _parse(posixpath.join(folder, _MANIFEST), own.read(_MANIFEST) or "{}")
        self.root = Package(folder, manifest)
        patterns = _workspace_patterns(own, manifest)
        below = [path for path in own.paths if path.endswith(f"/{_MANIFEST}")]
        listed = [path for path in below if _is_member(posixpath.dirname(path), patterns)]
        self.members = [
            Package(self.root.path(place), _parse(self.root.path(path), text), place)
            for path, text in own.read_many(listed).items()
            if (place := posixpath.dirname(path))
        ]
        self.all = [self.root, *self.members]
        # The folders below it that have a manifest, and yet are no part of its workspace.
        self.others = [posixpath.dirname(self.root.path(p)) for p in below if p not in listed]

    def owner(self, path: str) -> Package:
        around = (package for package in self.all if package.holds(path))
        return max(around, key=lambda package: len(package.folder), default=self.root)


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
