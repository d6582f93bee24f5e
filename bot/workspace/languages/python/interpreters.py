"""Finds the Python that a project asks for, on this machine or in the sandbox's image."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bot.workspace.checkout import SYSTEM_PATH, Checkout
from bot.workspace.languages.protocol import MissingRuntimeError, Wanted
from bot.workspace.languages.python.manifest import PythonManifest
from bot.workspace.sandbox.protocol import Mount

_OLDEST = 8
_LIST = """for folder; do for program in "$folder"/python3.? "$folder"/python3.??; do
    [ -x "$program" ] && echo "$program $("$program" -V)"
done; done"""


@dataclass(frozen=True)
class Interpreter:
    program: Path
    version: str  # "3.11.7"
    mounts: tuple[Mount, ...] = ()  # What the sandbox needs of the host to run it.
    wheels: Path | None = None  # The folder from which `python -m venv` installs pip.

    @property
    def minor(self) -> int:
        return int(self.version.split(".")[1])


def choose(
    manifest: PythonManifest, checkout: Checkout, wanted: Wanted
) -> tuple[Interpreter, list[str]]:
    """The allowed one nearest to the pin, with a note if they differ, or else the reporter's."""
    pinned, required = manifest.pinned_python, manifest.required_python
    own = sys.version_info.minor
    # Old code tends to break on a Python that is newer than any it knew.
    usual = pinned or min(own, manifest.newest_python or own)
    available = _in_image(checkout) if checkout.in_image else installed()
    allowed = [each for each in available if each.minor >= _OLDEST and each.version in required]
    if not allowed:
        where = "in the sandbox's image" if checkout.in_image else "on the worker"
        raise MissingRuntimeError(
            f"The project needs Python `{required or f'>=3.{_OLDEST}'}`, which is not {where}.",
            f"Install such a version {where}.",
        )
    python = min(allowed, key=lambda python: abs(python.minor - usual))
    reporters = next((each for each in allowed if wanted.version[:2] == (3, each.minor)), python)
    if not pinned and reporters != python:
        python, checkout.has_reporters_runtime = reporters, True
    note = (
        f"`.python-version` asks for Python 3.{pinned}. No such version that the project allows "
        f"is installed, so {python.version} was used."
    )
    return python, [] if pinned in (None, python.minor) else [note]


def installed() -> list[Interpreter]:
    """Verdict's own interpreter, then PATH's, pyenv's and uv's."""
    pyenv = os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv"
    uv = os.environ.get("UV_PYTHON_INSTALL_DIR") or Path.home() / ".local/share/uv/python"
    folders = [f"{sys.base_prefix}/bin", *os.get_exec_path(), "/usr/bin"]
    searches = [(folder, "") for folder in folders] + [(pyenv, "versions/*/bin/"), (uv, "*/bin/")]
    programs = dict.fromkeys(
        program.resolve()
        for folder, below in searches
        if os.access(folder, os.R_OK | os.X_OK)  # A service may inherit another user's variables.
        for program in sorted(Path(folder).glob(f"{below}python3.*"), reverse=True)
    )
    return [python for program in programs if (python := _on_host(program))]


def _on_host(program: Path) -> Interpreter | None:
    prefix = program.parent.parent
    # A shim has no library beside it, and neither has `python3.11-config`.
    library = next(prefix.glob(f"lib*/{program.name}/os.py"), None)
    if not library or not os.access(program, os.X_OK):
        return None
    answer = subprocess.run([program, "-V"], capture_output=True, text=True).stdout
    if not (version := re.search(r"3\.\d+\.\d+", answer)):
        return None
    # Not the whole prefix, which may be a folder as personal as ~/.local.
    folders = [prefix / name for name in ("bin", "lib", "lib64", "include")]
    is_system = prefix in (Path("/usr"), Path("/usr/local"))
    mounts = tuple(Mount(each, str(each)) for each in folders if each.is_dir() and not is_system)
    wheels = library.parent / "ensurepip/_bundled"
    return Interpreter(program, version[0], mounts, wheels if wheels.is_dir() else None)


def _in_image(checkout: Checkout) -> list[Interpreter]:
    done = checkout.setup(["sh", "-c", _LIST, "list", *SYSTEM_PATH.split(":")], network=False)
    found = re.findall(r"^(\S+) Python (3\.\d+\.\d+)", done.output, re.MULTILINE)
    return [Interpreter(Path(program), version) for program, version in found]
