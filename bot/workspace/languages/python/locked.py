"""Installs exactly what a lockfile says, with the tool that wrote it."""

import shlex
from collections.abc import Container
from importlib.metadata import version

from bot.workspace.languages.python.environment import Environment
from bot.workspace.languages.python.manifest import Manifest, specifier
from bot.workspace.languages.python.requirements import TEST_NAMES

_TOOL = ("uv", "tool", "run", "--no-config")


def install_locked(environment: Environment, manifest: Manifest) -> None:
    """The tool's default groups, and the group and extra for tests."""
    launcher: tuple[str, ...] = (*_TOOL, "--python", str(environment.python.program))
    extras = manifest.table("project", "optional-dependencies")
    groups = manifest.table("dependency-groups")
    match manifest.lockfile:
        case "uv.lock":
            command = ["uv", "sync", "--frozen", *_first("--group", groups)]
            command += _first("--extra", extras)
            command += ["--all-packages"] if manifest.table("tool", "uv", "workspace") else []
            needed = specifier(manifest.string("tool", "uv", "required-version"))
            launcher = () if version("uv") in needed else (*launcher, "--from", f"uv{needed}")
        case "poetry.lock":
            command = ["poetry", "install"]
            command += _first("--with", groups | manifest.table("tool", "poetry", "group"))
            command += _first("--extras", extras | manifest.table("tool", "poetry", "extras"))
        case _:
            # PDM refuses a group that was left out of the lock.
            heading = (manifest.tree.read("pdm.lock") or "").partition("[[package]]")[0]
            locked = [name for name in TEST_NAMES if f'"{name}"' in heading]
            command = ["pdm", "sync", *_first("--group", locked)]
            launcher += ("--from", "pdm[locked]")  # Its own dependencies, as it was tested.
    environment.run(*launcher, *command, shown=[shlex.join(command)])


def _first(option: str, declared: Container[str]) -> list[str]:
    return next(([option, name] for name in TEST_NAMES if name in declared), [])
