"""The container sandbox, on Podman or Docker. The image supplies the system and the tools."""

import json
import math
import os
import resource
import shlex
import shutil
import socket
import subprocess
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from bot.workspace.sandbox.network.proxy import InstallProxy
from bot.workspace.sandbox.network.rules import PROXY_PORT
from bot.workspace.sandbox.protocol import (
    Completed,
    Limits,
    Mount,
    SandboxCommand,
    SandboxError,
    SandboxMissingError,
)
from bot.workspace.sandbox.supervise import run_at_end, supervise
from bot.workspace.sandbox.syscalls import engine_profile
from bot.workspace.sandbox.user import SandboxUser
from bot.workspace.storage import Storage

_LAUNCH = "/verdict/launch.sh"
_PROXY = "/verdict/proxy.sock"
# The worker may have no right to enter a container's network, so a relay inside leads to the proxy.
_RELAY = f"""
socat -b 65536 TCP4-LISTEN:{PROXY_PORT},fork,backlog=256,nodelay UNIX:{_PROXY} 2>/dev/null &
socat -u /dev/null TCP4:127.0.0.1:{PROXY_PORT},retry=1000,interval=0.01
"""
_AMPLE = 16_384  # Open files, and processes of one user across all containers.
_GRACE_SECONDS = 10
# What the client needs to find its engine. It gets no proxy setting, which it would pass on.
_CLIENT_VARIABLES = ("PATH", "HOME", "DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK")
_CLIENT_PREFIXES = ("XDG_", "DOCKER_", "CONTAINER")
_TRIAL = """
command -v socat >/dev/null || { echo the image lacks socat, which installs need; exit; }
touch /work/probe && cat /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max"""


class Container:
    """Creating one proves that it works here, or raises `SandboxError` with the remedy."""

    has_image = True
    stacks_layers = False

    def __init__(self, data_dir: Path, setting: str) -> None:
        """`setting` is "podman:IMAGE" or "docker:IMAGE"."""
        self.engine, _, self._image = setting.partition(":")
        if not (program := shutil.which(self.engine)):
            raise SandboxMissingError(
                f"{self.engine} is not installed. Install it, or unset VERDICT_SANDBOX."
            )
        passed = (n for n in os.environ if n in _CLIENT_VARIABLES or n.startswith(_CLIENT_PREFIXES))
        self._client = ["/usr/bin/env", *(f"{name}={os.environ[name]}" for name in passed), program]
        self._data_dir = data_dir.resolve()
        self._storage = Storage(self._data_dir)
        self._user = SandboxUser()
        version = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
        self.description = version.replace(" version", "").partition(",")[0].strip()
        self.has_layers = self.engine == "podman" and not self._problem(layered=True)
        if not self.has_layers and (problem := self._problem(layered=False)):
            raise SandboxError(
                f"{self.engine} can't run `{self._image}` as a sandbox ({problem}). "
                "Start the engine and build the image (see docs/deployment.md), or use a Linux VM."
            )

    @cached_property
    def identity(self) -> str:
        question = [*self._client, "image", "inspect", "--format={{.Id}}", self._image]
        return subprocess.run(question, capture_output=True, text=True).stdout

    def adopt(self, folder: Path) -> None:
        self._user.adopt(folder)

    def run(self, command: SandboxCommand, stop: threading.Event | None = None) -> Completed:
        script = _script(command)
        if "\0" in script:
            return Completed(126, "A command can't contain a NUL character.", 0)
        proxy = InstallProxy(command.network) if command.network else None
        with ExitStack() as stack:
            folder = stack.enter_context(self._storage.job())
            generated = self._generated_mounts(folder, command, script)
            if proxy:
                listener = stack.enter_context(_socket_at(folder / "proxy"))
                stack.enter_context(proxy.serving(listener))
                generated.append(Mount(folder / "proxy", _PROXY))
            name = f"verdict-{uuid.uuid4().hex}"
            # A container outlives its client.
            stack.enter_context(run_at_end([*self._client, "rm", "--force", "--volumes", name]))
            argv = [*self._client, "run", "--name", name, "--pull", "never"]
            argv += [*self._confinement(), *_limits(command)]
            (folder / "seccomp.json").write_text(json.dumps(engine_profile()))
            argv += ["--security-opt", f"seccomp={folder / 'seccomp.json'}"]
            for mount in (*command.mounts, *generated):
                argv += ["--volume", _volume(mount)]
            argv += ["--entrypoint", "/usr/bin/env", self._image, "-i", "/bin/sh", _LAUNCH]
            done = supervise(argv, command, stop)
        return proxy.annotate(done) if proxy else done

    def _problem(self, *, layered: bool) -> str | None:
        with self._storage.job() as folder:
            for name in ("source", "upper"):
                (folder / name).mkdir()
            self.adopt(folder)
            mount = Mount(folder / "source", "/work", True, folder if layered else None)
            output = self.run(SandboxCommand(["sh", "-c", _TRIAL], mounts=[mount])).output
            if not (folder / ("upper" if layered else "source") / "probe").exists():
                return " ".join(output.split()).rstrip(".")[:300]
        # Without cgroups of its own, an engine only warns that it ignores the limits.
        enforced = str(Limits.processes) in output.split()
        return None if enforced else "it ignores limits: a rootless engine needs cgroups v2"

    def _confinement(self) -> Iterator[str]:
        yield from ("--network", "none", "--hostname", "sandbox")
        yield from ("--user", f"{self._user.uid}:{self._user.gid}")
        yield from ("--cap-drop", "ALL", "--read-only")
        yield from ("--security-opt", "no-new-privileges", "--security-opt", "label=disable")
        # An engine's own log of the output has no bound.
        yield from ("--log-driver", "none", "--stop-timeout", "0", "--no-healthcheck")
        if self.engine == "podman":
            yield from ("--read-only-tmpfs=false", "--image-volume=ignore")
            yield from () if self._user.replaces_root else ("--userns=keep-id",)

    def _generated_mounts(self, folder: Path, command: SandboxCommand, script: str) -> list[Mount]:
        texts = {_LAUNCH: script, **self._user.system_files(command)}
        mounts = [Mount(folder / Path(target).name, target) for target in texts]
        for mount in mounts:
            mount.source.write_bytes(os.fsencode(texts[mount.target]))
            mount.source.chmod(0o644)
        (folder / "empty").mkdir()
        for mount in command.mounts:
            if self._data_dir.is_relative_to(source := mount.source.resolve()):
                hidden = f"{mount.target}/{self._data_dir.relative_to(source)}"
                mounts.append(Mount(folder / "empty", hidden))
        return mounts


def _script(command: SandboxCommand) -> str:
    """A file, so that no process list shows an index's password. Its shell reaps orphans."""
    env = {"PATH": os.defpath, **command.env}
    # In case the worker is killed before there is a container for the watcher to remove.
    seconds = math.ceil(command.limits.seconds) + _GRACE_SECONDS
    launch = ["/usr/bin/timeout", "-s", "KILL", str(seconds), "/usr/bin/env"]
    launch += [f"--chdir={command.cwd}", "--", *command.argv]
    exports = shlex.join(["export", *(f"{name}={value}" for name, value in env.items())])
    # Not a limit for the engine to set, since its own start-up code would be under it too.
    memory = f"ulimit -d {command.limits.memory_bytes // 1024}"
    relay = _RELAY if command.network else ""
    return f"{memory}\n{exports}\n{relay}{shlex.join(launch)}\nexit\n"


@contextmanager
def _socket_at(path: Path) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as made, ExitStack() as stack:
        folder = os.open(path.parent, os.O_PATH)  # A socket's own path may have only 107 bytes.
        stack.callback(os.close, folder)
        made.bind(f"/proc/self/fd/{folder}/{path.name}")
        path.chmod(0o666)
        yield made


def _limits(command: SandboxCommand) -> Iterator[str]:
    limits = command.limits
    # A container is no child of its client, so the job's own watch does not see its memory.
    memory = min(limits.memory_bytes, (command.job or limits).memory_bytes)
    yield from ("--memory", str(memory), "--memory-swap", str(memory))
    yield from ("--pids-limit", str(limits.processes), "--shm-size", str(limits.disk_bytes))
    yield from ("--tmpfs", f"/tmp:rw,exec,mode=1777,size={limits.disk_bytes}")
    values = {"fsize": limits.disk_bytes, "core": 0}
    # Podman's defaults for these two are higher than some hosts allow.
    values["nofile"] = _at_most(_AMPLE, resource.RLIMIT_NOFILE)
    values["nproc"] = _at_most(_AMPLE, resource.RLIMIT_NPROC)
    for name, value in values.items():
        yield from ("--ulimit", f"{name}={value}:{value}")


def _at_most(wanted: int, kind: int) -> int:
    hard = resource.getrlimit(kind)[1]
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)


def _volume(mount: Mount) -> str:
    source = str(mount.source.resolve())
    if ":" in source or "," in source:
        raise SandboxError(f"A container can't mount {source}. Use a path with no `:` or `,`.")
    if mount.layer:
        upper, work = mount.layer / "upper", mount.layer / "work"
        work.mkdir(exist_ok=True)
        return f"{source}:{mount.target}:O,upperdir={upper},workdir={work}"
    return f"{source}:{mount.target}:{'rw' if mount.writable else 'ro'}"
