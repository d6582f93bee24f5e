"""Reads compose files as `docker compose` does: with overrides, `extends` and interpolation."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bot.workspace.services.model import ContainerSpec
from bot.workspace.services.variables import interpolate, parse_dotenv
from bot.workspace.shell_lines import words
from bot.workspace.tree import Tree, folders_from
from bot.workspace.workflows import load, table

_DEFAULT_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_SEED_FOLDER = "/docker-entrypoint-initdb.d"
_DEEPEST = 3


def joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path)).removesuffix(".")


@dataclass(frozen=True)
class ComposeReader:
    tree: Tree
    copied: Mapping[str, str] = field(default_factory=dict)  # A copy's path to its original's.

    def dotenv(self, path: str) -> dict[str, str]:
        return parse_dotenv(self.tree.read(self.copied.get(path, path)))

    def default_files(self, start: str) -> list[str]:
        """Those that are used in the folder `start` when none is named."""
        paths = (joined(folder, name) for folder in folders_from(start) for name in _DEFAULT_NAMES)
        if not (main := next((path for path in paths if path in self.tree), None)):
            return []
        overrides = (f"{main.rpartition('.')[0]}.override.{ending}" for ending in ("yml", "yaml"))
        return [main, *(path for path in overrides if path in self.tree)]

    def containers(
        self, files: Sequence[str], env: Mapping[str, str], env_file: str | None = None
    ) -> dict[str, ContainerSpec]:
        """`env` is that of the shell in which `docker compose` runs."""
        if not files:
            return {}
        folder = posixpath.dirname(files[0])
        known = {**self.dotenv(env_file or joined(folder, ".env")), **env}
        merged: dict[str, dict[str, Any]] = {}
        for path in files:
            for name, entry in self._entries(path, _DEEPEST).items():
                merged[name] = _override(merged.get(name, {}), entry)
        return {
            name: self._container(name, entry, files[0], known) for name, entry in merged.items()
        }

    def _entries(self, path: str, depth: int) -> dict[str, dict[str, Any]]:
        document, folder = load(self.tree.read(path) or ""), posixpath.dirname(path)
        entries: dict[str, dict[str, Any]] = {}
        for included in _listed(document.get("include"), "path") if depth else ():
            entries |= self._entries(joined(folder, included), depth - 1)
        for name, written in table(document.get("services")).items():
            entry, base = _with_merges(written), {}
            if depth and (extends := entry.get("extends")):
                other = joined(folder, str(table(extends).get("file", posixpath.basename(path))))
                parent = str(table(extends).get("service", extends))
                base = self._entries(other, depth - 1).get(parent, {})
            entries[name] = _override(base, entry)
        return entries

    def _container(
        self, name: str, entry: dict[str, Any], source: str, known: Mapping[str, str]
    ) -> ContainerSpec:
        def filled(key: str, *parts: str) -> list[str]:
            return [interpolate(text, known) for text in _listed(entry.get(key), *parts)]

        folder, env = posixpath.dirname(source), dict[str, str]()
        for path in filled("env_file", "path"):
            env |= self.dotenv(joined(folder, path))
        for key, value in entry["environment"].items():
            if value or key in known:  # One with no value is passed through.
                env[key] = interpolate(value, known) if value else known[key]
        command = filled("command")
        context = joined(folder, "".join(filled("build", "context")))
        recipe = joined(context, str(table(entry.get("build")).get("dockerfile", "Dockerfile")))
        return ContainerSpec(
            name,
            source,
            "".join(filled("image")),
            env,
            tuple(filled("ports", "published", "target")),
            tuple(words(command[0]) if len(command) == 1 else command),
            self._seeds(folder, filled("volumes", "source", "target")),
            tuple(table(entry.get("depends_on")) or filled("depends_on")),
            posixpath.dirname(recipe) if "build" in entry else None,
            is_optional="profiles" in entry,
        )

    def _seeds(self, folder: str, volumes: Iterable[str]) -> tuple[str, ...]:
        pairs = (volume.split(":")[:2] for volume in volumes if f":{_SEED_FOLDER}" in volume)
        by_name: dict[str, str] = {}
        for source, target in pairs:
            place = joined(folder, source)
            by_name |= {target: place} if place in self.tree else {}
            inner = (path for path in self.tree.paths if posixpath.dirname(path) == place)
            by_name |= {joined(target, posixpath.basename(path)): path for path in inner}
        return tuple(by_name[name] for name in sorted(by_name) if name.endswith((".sql", ".sh")))


def with_dependencies(
    containers: Mapping[str, ContainerSpec], names: Iterable[str]
) -> list[ContainerSpec]:
    started = [name for name in dict.fromkeys(names) if name in containers]
    for name in started:
        started += [n for n in containers[name].depends_on if n in containers and n not in started]
    return [containers[name] for name in started]


def _listed(value: object, *parts: str) -> list[str]:
    """One entry or several, each in its short form, which has its `parts` between colons."""
    return [
        item if isinstance(item, str) else ":".join(str(table(item).get(p, "")) for p in parts)
        for item in (value if isinstance(value, list) else [value] if value else [])
    ]


def _with_merges(value: object, depth: int = _DEEPEST) -> dict[str, Any]:
    """A table with the keys that `<<` brings into it."""
    own = dict(table(value))
    others = own.pop("<<", []) if depth else []
    for other in others if isinstance(others, list) else [others]:
        own = _with_merges(other, depth - 1) | own
    return own


def _override(base: dict[str, Any], entry: dict[str, Any]) -> dict[str, Any]:
    written = entry.get("environment")
    if isinstance(written, list):
        written = dict(item.partition("=")[::2] for item in _listed(written))
    env = {name: value for name, value in _with_merges(written).items() if isinstance(value, str)}
    lists = {
        key: [*entry[key], *base[key]]
        for key in ("ports", "volumes")
        if isinstance(entry.get(key), list) and isinstance(base.get(key), list)
    }
    return base | entry | lists | {"environment": base.get("environment", {}) | env}
