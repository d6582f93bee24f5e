"""The virtual environment in a checkout, and the programs that fill it."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

from bot.config.options import PATH
from bot.workspace.checkout import CACHE, ENV, Checkout, inside
from bot.workspace.languages.commands import last_error, useful_end
from bot.workspace.languages.protocol import InstallError
from bot.workspace.languages.python.interpreters import Interpreter
from bot.workspace.registries import registry_setting
from bot.workspace.sandbox.protocol import Completed, Mount

HELPERS = "/verdict/python"
_TOOLS = "/verdict/bin"
INSTALL_ENV = {
    "VERDICT_BYTECODE": f"{CACHE}/bytecode",
    "UV_CACHE_DIR": f"{CACHE}/uv",
    "UV_LINK_MODE": "copy",  # Through a hard link, a build could change the cache's copy.
    "UV_PYTHON_DOWNLOADS": "never",
    "PIP_CACHE_DIR": f"{CACHE}/pip",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "POETRY_CACHE_DIR": f"{CACHE}/poetry",
    "POETRY_KEYRING_ENABLED": "false",
    "PDM_CACHE_DIR": f"{CACHE}/pdm",
    "PDM_CHECK_UPDATE": "false",
}
_REMEDIES = {
    r"env: \Wuv\W: No such file": "Add `uv` to the sandbox's image, in `/usr/local/bin`.",
    r"\.h: No such file|(gcc|g\+\+|cc|pg_config|pkg-config|cargo)\W.*(not found|No such file)": (
        "Install the compiler or system library that the log names, on the worker or in its image."
    ),
    r"invalid peer certificate|CERTIFICATE_VERIFY_FAILED": (
        "Set `SSL_CERT_FILE` and `PIP_CERT` on the worker to the registry's certificates."
    ),
    r"Verdict's proxy could not reach": (
        "Let the worker reach the registry, or set `PIP_INDEX_URL` or `HTTPS_PROXY` on it."
    ),
}


class VirtualEnvironment:
    """Each method raises `InstallError`, or adds to `lines` what a maintainer would type."""

    def __init__(self, checkout: Checkout, python: Interpreter) -> None:
        self.python = python
        self.lines = [f"python3.{python.version.minor} -m venv .venv && . .venv/bin/activate"]
        self._checkout = checkout
        self._has_pip = False
        self._stopped: Completed | None = None
        checkout.tools.append(Mount(Path(__file__).with_name("sandboxed"), HELPERS))
        if not checkout.in_image:
            checkout.provide(_TOOLS, [Mount(Path(find_uv_bin()), f"{_TOOLS}/uv")])
        checkout.env |= {"VIRTUAL_ENV": ENV, "UV_PROJECT_ENVIRONMENT": ENV, "PYTHONPATH": HELPERS}
        checkout.env["UV_PYTHON"] = f"{ENV}/bin/python"  # Whatever `.python-version` says.
        self.run("uv", "venv", "--no-config", "--no-project", "--python", python.program, ENV)

    def run(self, *argv: str, shown: Sequence[str] = ()) -> None:
        if not (done := self._attempt(argv)).ok:
            raise _failure(done)
        self.lines += shown

    def install(self, *arguments: str, show: bool = True) -> None:
        """Install with uv, or else with pip, which builds old projects that uv can't."""
        command = ["uv", "pip", "install", *arguments]
        if not (done := self._attempt(command)).ok:
            self.add_pip()
            if not self._attempt(["python", "-m", "pip", "install", *arguments]).ok:
                raise _failure(done)  # uv's account is the shorter and the clearer.
        if show:
            self.lines.append(shlex.join(["pip", "install", *arguments]))

    def has(self, program: str) -> bool:
        return self._checkout.read(f"{self._checkout.env['VIRTUAL_ENV']}/bin/{program}") is not None

    def adopt_own(self) -> None:
        """Switch to the environment that a configured install made for itself, if it made one."""
        checkout = self._checkout
        for name in (".venv", "venv", "env"):
            path = posixpath.join(checkout.root, name)
            if path not in checkout.tree.folders and checkout.read(f"{inside(path)}/pyvenv.cfg"):
                checkout.env["PATH"] = f"{inside(path)}/bin:{checkout.env['PATH']}"
                checkout.env["VIRTUAL_ENV"] = inside(path)
                checkout.env["UV_PYTHON"] = f"{inside(path)}/bin/python"
                self.lines.append(f". {name}/bin/activate")
                return

    def add_pip(self) -> None:
        if not self._has_pip:
            self.add_bundled("pip", "pip")
            self._has_pip = True

    def add_bundled(self, package: str, otherwise: str) -> None:
        """Add what `python -m venv` adds and uv leaves out."""
        bundled = ["--no-index", "--find-links", self.python.wheels, package]
        source = bundled if package in self.python.bundled else [otherwise]
        self.run("uv", "pip", "install", "--no-config", *source)

    def _attempt(self, argv: Sequence[str]) -> Completed:
        if self._stopped:  # Each other way would run into the same limit.
            raise _failure(self._stopped)
        env = dict(INSTALL_ENV)
        # uv ignores pip's setting, and would quietly go to the public registry.
        if index := registry_setting("UV_DEFAULT_INDEX") or registry_setting("PIP_INDEX_URL"):
            env["UV_DEFAULT_INDEX"] = index
        done = self._checkout.setup(argv, env=env)
        self._stopped = done if done.exceeded else None
        return done


def _failure(done: Completed) -> InstallError:
    cause = last_error(done.output)
    problem = f"The project could not be installed{f' ({cause})' if cause else ''}."
    if done.exceeded:
        problem = f"The install was stopped at the {done.exceeded} limit."
    remedy = next(
        (remedy for sign, remedy in _REMEDIES.items() if re.search(sign, done.output)),
        f"Give the command that installs it as `toolchain.install` in `{PATH}`.",
    )
    return InstallError(problem, remedy, useful_end(done.output))
