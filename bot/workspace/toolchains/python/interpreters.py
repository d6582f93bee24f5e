"""Finds the Python that a project asks for among those on this machine."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bot.workspace.sandbox.protocol import Mount
from bot.workspace.toolchains.protocol import InstallError
from bot.workspace.toolchains.python.manifest import Manifest

_OLDEST = 8


@dataclass(frozen=True)
class Interpreter:
    minor: int
    program: Path

    @property
    def name(self) -> str:
        return f"3.{self.minor}"

    @cached_property
    def version(self) -> str:
        """Such as "3.11.7". Empty if the interpreter does not start."""
        answer = subprocess.run([self.program, "-V"], capture_output=True, text=True).stdout
        found = re.search(r"3\.\d+\.\d+", answer)
        return found[0] if found else ""

    @property
    def mounts(self) -> list[Mount]:
        """Not the whole prefix, which may be a folder as personal as ~/.local."""
        if self._prefix in (Path("/usr"), Path("/usr/local")):
            return []
        folders = (self._prefix / name for name in ("bin", "lib", "lib64", "include"))
        return [Mount(folder, str(folder)) for folder in folders if folder.is_dir()]

    def bundled(self, package: str) -> Path | None:
        """The wheel that `python -m venv` would install, if this build of Python has it."""
        folder = self._prefix / "lib" / self.program.name / "ensurepip/_bundled"
        return next(folder.glob(f"{package}-*.whl"), None)

    @property
    def _prefix(self) -> Path:
        return self.program.parent.parent


def installed() -> list[Interpreter]:
    """Verdict's own interpreter, then PATH's, pyenv's and uv's."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    uv = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or Path.home() / ".local/share/uv/python")
    folders = [Path(sys.base_prefix, "bin"), *map(Path, os.get_exec_path()), Path("/usr/bin")]
    folders += sorted(pyenv.glob("versions/3*/bin"), reverse=True)
    folders += sorted(uv.glob("cpython-*/bin"), reverse=True)
    readable = (folder for folder in folders if os.access(folder, os.R_OK | os.X_OK))
    programs = dict.fromkeys(p.resolve() for folder in readable for p in folder.glob("python3.*"))
    found = []
    for program in programs:
        name = re.fullmatch(r"python3\.(\d+)", program.name)
        # A shim has no library beside it.
        if name and any(program.parent.parent.glob(f"lib*/{program.name}/os.py")):
            found.append(Interpreter(int(name[1]), program))
    return [interpreter for interpreter in found if interpreter.minor >= _OLDEST]


def choose(manifest: Manifest) -> tuple[Interpreter, list[str]]:
    """The allowed interpreter nearest to the wanted one, and a note if they differ."""
    pinned, required = manifest.pinned_python, manifest.required_python
    own = sys.version_info.minor
    # Old code tends to break on a Python that is newer than any it knew.
    wanted = pinned or min(own, manifest.newest_python or own)
    for python in sorted(installed(), key=lambda python: abs(python.minor - wanted)):
        if python.version and required.contains(python.version):
            note = (
                f"`.python-version` asks for Python 3.{pinned}. The worker has no such version "
                f"that the project allows, so {python.version} was used."
            )
            return python, [] if pinned in (None, python.minor) else [note]
    raise InstallError(
        f"The project needs Python `{required}`, which this worker does not have.",
        "Install that version on the worker, with its package manager, pyenv or uv.",
    )
