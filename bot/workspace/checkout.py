"""A clean checkout of one commit, and the two ways to run code in it.

`Checkout.setup` runs trusted commands, with the network and the download cache, and its changes
stay. `Checkout.scratch` runs everything else, with neither, on a layer that is thrown away. So a
checkout stays clean however many tests it runs, and nothing from an issue ever meets the network.
"""

import os
import shlex
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bot.support.files import copy_tree, read_inside, remove_tree, stamps, write_inside
from bot.workspace.git import PROXY_VARIABLES
from bot.workspace.mirror import Mirror
from bot.workspace.sandbox.caps import JobCaps
from bot.workspace.sandbox.protocol import GIB, Completed, Limits, Mount, Sandbox, SandboxCommand
from bot.workspace.tree import Tree

# Paths inside the sandbox. They are the same for every checkout, so outputs can be compared.
WORK = "/work"
REPO = "/work/repo"
ENV = "/work/env"  # For what a toolchain installs outside the repository.
OUT = "/work/out"  # For results that the host reads back.
CACHE = "/cache"  # Downloads. There only during `setup`.
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_OBJECTS = "/mirror/objects"

_SETUP_LIMITS = Limits(seconds=1200, memory_bytes=8 * GIB, processes=2048, disk_bytes=20 * GIB)
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_REGISTRY_VARIABLES = (
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "npm_config_registry",
    "npm_config_prefer_offline",
    "GOPROXY",
)


@dataclass(frozen=True)
class JobResources:
    """What all checkouts of one job share."""

    sandbox: Sandbox
    mirror: Mirror
    cache: Path
    stop: threading.Event
    caps: JobCaps | None = None


class Checkout:
    def __init__(self, resources: JobResources, tree: Tree, folder: Path) -> None:
        self.tree = tree
        self.log: list[str] = []  # Each set-up command, then its output.
        # A toolchain adds to these two. They hold for every command in the checkout.
        self.tools = [Mount(resources.mirror.folder / "objects", _OBJECTS)]
        self.env = {
            "PATH": f"{ENV}/bin:{SYSTEM_PATH}",
            "HOME": f"{WORK}/home",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "CI": "true",
            "NO_COLOR": "1",
        }
        self.in_image = resources.sandbox.has_image  # Then the host's tools are of no use.
        self.has_reporters_runtime = False  # In place of the one that Verdict would have chosen.
        self._resources = resources
        self._folder = folder
        self._work = folder / "work"
        for name in ("env", "home", "out"):
            (self._work / name).mkdir(parents=True)
        resources.mirror.check_out(tree.commit, self._work / "repo", objects_at=_OBJECTS)
        resources.sandbox.adopt(self._work)

    def provide(self, programs: str, mounts: Sequence[Mount] = ()) -> None:
        """Put a folder of programs on PATH, ahead of all but those that installs add."""
        self.tools += mounts
        installed, *others = self.env["PATH"].split(":")
        self.env["PATH"] = ":".join(dict.fromkeys([installed, programs, *others]))

    def setup(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: str = REPO,
        network: bool = True,
    ) -> Completed:
        """Run a trusted command, such as an install or a build. Never anything from an issue."""
        mounts = [Mount(self._work, WORK, writable=True)]
        passed_on: dict[str, str] = {}
        if network:
            certificates, passed_on = _download_settings()
            mounts += [Mount(self._resources.cache, CACHE, writable=True), *certificates]
        command = SandboxCommand(
            argv, cwd, {**passed_on, **(env or {})}, mounts, network, _SETUP_LIMITS
        )
        done = self._run(command)
        self.log.append(f"$ {shlex.join(argv)}\n{done.output}")
        return done

    def move_to(self, tree: Tree) -> bool:
        """Switch to another trusted commit, keeping what is installed. Tells whether it worked."""
        self.tree = tree
        command = ["git", "checkout", "--quiet", "--force", "--detach", tree.commit]
        return self.setup(command, network=False).ok

    def remove(self) -> None:
        remove_tree(self._folder)

    def read(self, path: str) -> str | None:
        """Read a file that set-up made, by its path in the sandbox."""
        return read_inside(self._work, path.removeprefix(f"{WORK}/"))

    def write(self, path: str, text: str) -> None:
        """Add a trusted file for set-up to read, by its path in the sandbox."""
        write_inside(self._work, path.removeprefix(f"{WORK}/"), text)

    @contextmanager
    def scratch(self, files: Mapping[str, str] | None = None) -> Iterator["Scratch"]:
        """The checkout with `files` put in its repository, until the block ends.

        A path may also be one below `OUT`, for a file that is no part of the repository.
        """
        layer = Path(tempfile.mkdtemp(prefix="layer-", dir=self._folder))
        upper = layer / "upper"
        try:
            if self._resources.sandbox.has_layers:
                (upper / "repo").mkdir(parents=True)
                mount = Mount(self._work, WORK, layer=layer)
            else:
                copy_tree(self._work, upper)
                mount = Mount(upper, WORK, writable=True)
            for path, text in (files or {}).items():
                outside = path.startswith(f"{OUT}/")
                write_inside(upper, path[len(WORK) + 1 :] if outside else f"repo/{path}", text)
            self._resources.sandbox.adopt(upper)
            yield Scratch(self, mount, upper)
        finally:
            remove_tree(layer)

    def _run(self, command: SandboxCommand) -> Completed:
        whole = replace(
            command,
            env={**self.env, **command.env},
            mounts=[*self.tools, *command.mounts],
            job=self._resources.caps,
        )
        return self._resources.sandbox.run(whole, self._resources.stop)


class Scratch:
    def __init__(self, checkout: Checkout, mount: Mount, written: Path) -> None:
        self._checkout = checkout
        self._mount = mount
        self._written = written
        self._before = self._stamps()

    def run(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: str = REPO,
        seconds: float = Limits.seconds,
    ) -> Completed:
        command = SandboxCommand(
            argv, cwd, env or {}, [self._mount], limits=Limits(seconds=seconds)
        )
        return self._checkout._run(command)

    def read(self, path: str) -> str | None:
        """Read a file that a command here wrote, by its path in the sandbox."""
        return read_inside(self._written, path.removeprefix(f"{WORK}/"))

    def changed(self) -> tuple[str, ...]:
        """The tracked files and folders that commands here wrote to or removed."""
        tree, before, after = self._checkout.tree, self._before, self._stamps()
        touched = {path for path in before | after if before.get(path) != after.get(path)}
        if "repo" in touched:
            return (".",)
        inside = {path.removeprefix("repo/") for path in touched if path.startswith("repo/")}
        return tuple(sorted(path for path in inside if path in tree or path in tree.folders))

    def _stamps(self) -> dict[str, tuple[int, int]]:
        folders = {"repo", *(f"repo/{folder}" for folder in self._checkout.tree.folders)}
        return stamps(self._written, frozenset(folders))


def _download_settings() -> tuple[list[Mount], dict[str, str]]:
    """The operator's registries, proxies and certificates. Nothing else of the host's goes in."""
    names = _REGISTRY_VARIABLES + PROXY_VARIABLES
    env = {name: os.environ[name] for name in names if name in os.environ}
    mounts = []
    for name in _CERTIFICATE_VARIABLES:
        if (bundle := Path(os.environ.get(name, ""))).is_file():
            env[name] = f"/verdict/certificates/{name}.pem"
            mounts.append(Mount(bundle, env[name]))
    return mounts, env
