"""Finds the Python that a project asks for, on this machine, in an image or as a download."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from bot.workspace import runtimes
from bot.workspace.checkout import SYSTEM_PATH, Checkout
from bot.workspace.languages.protocol import Wanted
from bot.workspace.languages.python.manifest import PythonManifest
from bot.workspace.runtimes import Allowed, Runtime, RuntimeKind
from bot.workspace.sandbox.protocol import Mount

_PYTHON = RuntimeKind("Python", "python", ("python",), (".python-version",), oldest=(3, 8))
_LIST = """for folder; do for program in "$folder"/python3.? "$folder"/python3.??; do
    [ -x "$program" ] && echo "$program $("$program" -V)"
done; done"""


@dataclass(frozen=True)
class Interpreter:
    program: str
    version: Version
    wheels: str  # The folder from which `python -m venv` installs pip.
    bundled: tuple[str, ...]  # The packages that are there.


def choose(manifest: PythonManifest, checkout: Checkout, wanted: Wanted) -> Interpreter:
    """Raises `MissingRuntimeError`."""
    own, required = sys.version_info.minor, manifest.required_python
    runtime = runtimes.choose(
        checkout,
        _PYTHON,
        _in_image(checkout) if checkout.in_image else installed(),
        allowed=Allowed(str(required), required.contains),
        # Old code tends to break on a Python that is newer than any it knew.
        usual=(3, min(own, manifest.newest_python or own)),
        wanted=wanted,
    )
    name = f"python3.{runtime.version.minor}"
    wheels = f"{runtime.prefix}/lib/{name}/ensurepip/_bundled"
    bundled = re.findall(r"(?m)^(\w+)-\d", checkout.inspect(["ls", wheels]).output)
    return Interpreter(f"{runtime.prefix}/bin/{name}", runtime.version, wheels, tuple(bundled))


def installed() -> list[Runtime]:
    """Verdict's own interpreter, then PATH's, pyenv's, uv's and those of GitHub Actions."""
    pyenv = os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv"
    uv = os.environ.get("UV_PYTHON_INSTALL_DIR") or Path.home() / ".local/share/uv/python"
    folders = [f"{sys.base_prefix}/bin", *os.get_exec_path(), "/usr/bin"]
    actions = os.environ.get("RUNNER_TOOL_CACHE") or "/opt/hostedtoolcache"
    searches = [(folder, "") for folder in folders] + [(pyenv, "versions/*/bin/"), (uv, "*/bin/")]
    searches.append((actions, "Python/*/*/bin/"))
    programs = dict.fromkeys(
        program.resolve()
        for folder, below in searches
        if os.access(folder, os.R_OK | os.X_OK)  # A service may inherit another user's variables.
        for program in sorted(Path(folder).glob(f"{below}python3.*"), reverse=True)
    )
    return [python for program in programs if (python := _on_host(program))]


def _on_host(program: Path) -> Runtime | None:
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
    return Runtime(Version(version[0]), str(prefix), mounts)


def _in_image(checkout: Checkout) -> list[Runtime]:
    done = checkout.inspect(["sh", "-c", _LIST, "list", *SYSTEM_PATH.split(":")])
    found = re.findall(r"^(\S*)/bin/\S+ Python (3\.\d+\.\d+)", done.output, re.MULTILINE)
    return [Runtime(Version(version), prefix) for prefix, version in found]
