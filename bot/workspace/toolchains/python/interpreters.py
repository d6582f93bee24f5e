"""Finds the Python that a project asks for among those on this machine."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet

from bot.workspace.toolchains.protocol import InstallError

_OLDEST = 8


@dataclass(frozen=True)
class Interpreter:
    minor: int
    program: Path

    @property
    def prefix(self) -> Path:
        return self.program.parent.parent


def installed() -> dict[int, Interpreter]:
    """One interpreter for each minor version: Verdict's own, then PATH's, pyenv's and uv's."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    folders = [Path(sys.base_prefix, "bin"), *map(Path, os.get_exec_path()), Path("/usr/bin")]
    folders += sorted(pyenv.glob("versions/3*/bin"), reverse=True)
    folders += sorted(Path.home().glob(".local/share/uv/python/cpython-*/bin"), reverse=True)
    found: dict[int, Interpreter] = {}
    for program in (path.resolve() for folder in folders for path in folder.glob("python3.*")):
        name = re.fullmatch(r"python3\.(\d+)", program.name)
        # A shim has no library beside it.
        if name and (program.parent.parent / "lib" / program.name / "os.py").exists():
            found.setdefault(int(name[1]), Interpreter(int(name[1]), program))
    return {minor: interpreter for minor, interpreter in found.items() if minor >= _OLDEST}


def choose(pinned: str | None, required: SpecifierSet) -> Interpreter:
    available = installed()
    wanted = re.search(r"3\.(\d+)", pinned or "")
    if wanted and int(wanted[1]) in available:
        return available[int(wanted[1])]
    for minor in sorted(available, key=lambda minor: abs(minor - sys.version_info.minor)):
        if required.contains(f"3.{minor}.99"):
            return available[minor]
    raise InstallError(
        f"The project needs Python `{required}`, which this worker does not have.",
        "Install that version on the worker, with its package manager, pyenv or uv.",
    )
