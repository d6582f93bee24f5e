"""Installs exactly what a lockfile says, with the tool that wrote it."""

import shlex
from collections.abc import Container, Sequence
from importlib.metadata import version

from bot.workspace.languages.protocol import InstallError
from bot.workspace.languages.python.environment import VirtualEnvironment
from bot.workspace.languages.python.manifest import PythonManifest, specifier
from bot.workspace.languages.python.requirements import TEST_NAMES

_TOOL = ("uv", "tool", "run", "--no-config")


def install_locked(
    environment: VirtualEnvironment, manifest: PythonManifest, wanted: Sequence[str] = ()
) -> None:
    """The tool's default groups, the group and extra for tests, and the `wanted` extras."""
    launcher, command = _command(environment, manifest, wanted)
    try:
        environment.run(*launcher, *command, shown=[shlex.join(command)])
    except InstallError as error:
        if "--no-root" not in error.output:  # Poetry once passed over an application in silence.
            raise
        environment.run(
            *launcher, *command, "--no-root", shown=[shlex.join([*command, "--no-root"])]
        )


def install_relocked(environment: VirtualEnvironment, manifest: PythonManifest) -> None:
    """Resolve every version again, with the same tool."""
    launcher, command = _command(environment, manifest, ())
    relock = {"uv": ["lock", "--upgrade"], "poetry": ["lock", "--regenerate"], "pdm": ["lock"]}
    for step in ([command[0], *relock[command[0]]], command):
        environment.run(*launcher, *step, shown=[shlex.join(step)])


def _command(
    environment: VirtualEnvironment, manifest: PythonManifest, wanted: Sequence[str]
) -> tuple[tuple[str, ...], list[str]]:
    """What starts the tool in the sandbox, and the command as a maintainer would type it."""
    launcher: tuple[str, ...] = (*_TOOL, "--python", environment.python.program)
    extras = manifest.table("project", "optional-dependencies")
    groups = manifest.table("dependency-groups")
    match manifest.lockfile:
        case "uv.lock":
            command = ["uv", "sync", "--frozen", *_first("--group", groups)]
            command += _first("--extra", extras, wanted)
            command += ["--all-packages"] if manifest.table("tool", "uv", "workspace") else []
            needed = specifier(manifest.string("tool", "uv", "required-version"))
            launcher = () if version("uv") in needed else (*launcher, "--from", f"uv{needed}")
        case "poetry.lock":
            command = ["poetry", "install"]
            command += _first("--with", groups | manifest.table("tool", "poetry", "group"))
            command += _first(
                "--extras", extras | manifest.table("tool", "poetry", "extras"), wanted
            )
        case _:
            command = ["pdm", "sync", *_first("--group", lockable(manifest, TEST_NAMES), wanted)]
            launcher += ("--from", "pdm[locked]")  # Its own dependencies, as it was tested.
    return launcher, command


def lockable(manifest: PythonManifest, names: Sequence[str]) -> list[str]:
    """Those that the lockfile's tool will install. PDM refuses a group that it did not lock."""
    if manifest.lockfile != "pdm.lock":
        return list(names)
    heading = (manifest.tree.read("pdm.lock") or "").partition("[[package]]")[0]
    return [name for name in names if f'"{name}"' in heading]


def _first(option: str, declared: Container[str], also: Sequence[str] = ()) -> list[str]:
    for_tests = [name for name in TEST_NAMES if name in declared][:1]
    return [word for name in dict.fromkeys([*for_tests, *also]) for word in (option, name)]
