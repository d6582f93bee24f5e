"""The bubblewrap sandbox."""

import math
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import product
from pathlib import Path, PurePosixPath

from bot.workspace.sandbox.cgroups import command_cgroup, delegated
from bot.workspace.sandbox.held_start import HeldStart
from bot.workspace.sandbox.network import shortcuts
from bot.workspace.sandbox.network.listener import sockets_inside
from bot.workspace.sandbox.network.proxy import InstallProxy
from bot.workspace.sandbox.own_user import own_user
from bot.workspace.sandbox.protocol import (
    Completed,
    Mount,
    SandboxCommand,
    SandboxError,
    SandboxMissingError,
)
from bot.workspace.sandbox.supervise import supervise
from bot.workspace.sandbox.syscalls import compiled_filter
from bot.workspace.sandbox.user import SandboxUser
from bot.workspace.storage import Storage
from bot.workspace.versions import numbers_in

# Not all of /usr: /usr/src and /usr/local/etc are where deployments keep their own files.
_PROGRAM_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_SYSTEM = (
    *(f"{root}/{name}" for root in ("", "/usr", "/usr/local") for name in _PROGRAM_FOLDERS),
    "/etc/alternatives",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
)
# Not these folders whole: Maven's `settings.xml`, Java's `management` and the settings of PHP's
# servers may hold passwords.
_TOOL_SETTINGS = (
    *("java*/*.properties", "java*/*.cfg", "java*/security", "java*/jfr"),
    *("maven/m2.conf", "maven/logging", "maven/toolchains.xml"),
    *("php/*/cli", "php/*/mods-available"),
)
_ETC = Path("/etc")
WITH_OVERLAYS = (0, 11)
# Earlier ones follow links on the way to a mount's target (CVE-2026-87766).
WITH_SAFE_TARGETS = (0, 12)
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class Bubblewrap:
    """Creating one proves that it works here, or raises `SandboxError` with the remedy."""

    has_image = False
    has_layers: bool
    stacks_layers: bool
    separates_users: bool  # Whether each command of a root worker has a user of its own.

    def __init__(self, data_dir: Path) -> None:
        program = shutil.which("bwrap", path=os.pathsep.join([*os.get_exec_path(), os.defpath]))
        if not program:
            raise SandboxMissingError(
                "bubblewrap is not installed. Install it with `apt-get install bubblewrap`."
            )
        self._program = program
        self._filter = compiled_filter()
        self._data_dir = data_dir.resolve()
        self._user = SandboxUser()
        self._options = self._ask("--help").split()
        self.description = self._ask("--version").strip()
        self.version = numbers_in(self.description)
        settings = (path for pattern in _TOOL_SETTINGS for path in sorted(_ETC.glob(pattern)))
        self._system = [Mount(Path(path), path) for path in _SYSTEM]
        self._system += [Mount(path, f"/etc/{path.relative_to(_ETC)}") for path in settings]
        programs = [Path(folder) for folder in ("/usr/bin", "/usr/local/bin")]
        changed = [folder.stat().st_mtime_ns for folder in programs if folder.exists()]
        self.identity = f"{self.description} {self._user.uid} {changed}"
        self._find_what_works()

    def adopt(self, folder: Path) -> None:
        self._user.adopt(folder)

    def run(self, command: SandboxCommand, stop: threading.Event | None = None) -> Completed:
        command = shortcuts.taken_by(command) if command.network else command
        with ExitStack() as stack:
            start = HeldStart(stack)
            options = list(self._options_for(command, start))
            argv = [self._program, *start.arguments, *self._launch(command)]
            if any("\0" in word for word in (*options, *argv)):
                return Completed(126, "A command can't contain a NUL character.", 0)
            if self.separates_users:
                user = stack.enter_context(own_user(command.mounts))
                options += ["--userns2", start.lend(user.users)]
                argv = [*user.launcher, *argv]
            cgroup = None
            if command.job and (own := delegated()):
                processes = command.limits.processes
                cgroup = stack.enter_context(command_cgroup(own, command.job, processes))
            proxy = InstallProxy(command.network) if command.network else None

            def set_up(launcher: int) -> None:
                first = start.build(launcher, options)
                if proxy and first:
                    stack.enter_context(proxy.serving(*sockets_inside(first, stack)))
                start.release()

            done = supervise(
                argv, command, stop, pass_fds=start.descriptors, on_start=set_up, cgroup=cgroup
            )
        return proxy.annotate(done) if proxy else done

    def _ask(self, option: str) -> str:
        return subprocess.run([self._program, option], capture_output=True, text=True).stdout

    def _find_what_works(self) -> None:
        """Overlays need bubblewrap 0.11, and a data folder that is not itself on an overlay.

        A user for each command needs idmapped mounts, and under overlays Linux 5.19.
        """
        problem = ""
        for layers, users in product([True, False], [True, False]):
            if users and not self._user.replaces_root:
                continue
            self.has_layers = self.stacks_layers = layers
            self.separates_users = users
            try:
                if (trial := self._trial()).ok:
                    return
                problem = trial.output
            except SandboxError:
                if not users:
                    raise
        raise SandboxError(_remedy(problem))

    def _trial(self) -> Completed:
        with Storage(self._data_dir).job() as folder:
            for name in ("source", "upper"):
                (folder / name).mkdir()
            self.adopt(folder)
            mount = Mount(folder / "source", "/work", True, folder if self.has_layers else None)
            return self.run(SandboxCommand(["touch", "/work/probe"], mounts=[mount]))

    def _options_for(self, command: SandboxCommand, start: HeldStart) -> Iterator[str]:
        yield from (*self._namespaces(), *self._filesystem(command), *start.options)
        files = self._user.system_files(command)
        files["/etc/hosts"] += shortcuts.HOSTS_FILE if command.network else ""
        for path, text in files.items():
            yield from ("--perms", "0644", "--ro-bind-data", start.file(os.fsencode(text)), path)
        yield from ("--remount-ro", "/dev", "--remount-ro", "/")
        yield from ("--seccomp", start.file(self._filter))
        for name, value in {"PATH": os.defpath, **command.env}.items():
            yield from ("--setenv", name, value)

    def _namespaces(self) -> Iterator[str]:
        # No `--new-session`: process 1 stays in the launcher's group, where it can be killed at
        # any moment. That group has no terminal, and the command gets a session from `setsid`.
        yield from ("--die-with-parent", "--cap-drop", "ALL")
        yield from ("--unshare-pid", "--unshare-ipc", "--unshare-net", "--unshare-cgroup-try")
        yield from ("--unshare-uts", "--hostname", "sandbox")
        if self._user.replaces_root:
            yield from ("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID")
        else:
            yield "--unshare-user"
            if "--disable-userns" in self._options:
                yield "--disable-userns"

    def _filesystem(self, command: SandboxCommand) -> Iterator[str]:
        yield from ("--proc", "/proc", "--dev", "/dev")
        for path in ("/tmp", "/dev/shm"):
            if "--size" in self._options:  # Without it, the job's cap on memory bounds these files.
                yield from ("--size", str(command.limits.disk_bytes))
            yield from ("--perms", "1777", "--tmpfs", path)
        mounts = [mount for mount in self._system if mount.source.exists()]
        controlled: list[str] = []
        for mount in (*mounts, *command.mounts):
            self._check_target(mount.target, controlled)
            controlled += [mount.target] if mount.written_folder else []
            yield from ("--perms", "0755", "--dir", str(PurePosixPath(mount.target).parent))
            yield from _bind(mount)
            source = mount.source.resolve()
            if self._data_dir.is_relative_to(source):
                hidden = f"{mount.target}/{self._data_dir.relative_to(source)}"
                self._check_target(hidden, controlled)
                yield from ("--tmpfs", hidden)

    def _check_target(self, target: str, controlled: list[str]) -> None:
        """`controlled` are the folders mounted so far in which a job may have left links."""
        above = PurePosixPath(target).parents
        if self.version < WITH_SAFE_TARGETS and any(PurePosixPath(f) in above for f in controlled):
            raise SandboxError(
                f"{self.description} can't safely mount `{target}`, which is inside a folder that "
                "a job writes to. Upgrade bubblewrap to 0.12."
            )

    def _launch(self, command: SandboxCommand) -> Iterator[str]:
        limits = command.limits
        yield "/usr/bin/setsid"
        if self._user.replaces_root:
            yield from ("/usr/bin/setpriv", "--clear-groups", "--inh-caps=-all")
            yield from (f"--reuid={self._user.uid}", f"--regid={self._user.gid}")
        # DATA and not AS: WebAssembly reserves tens of gigabytes of address space.
        yield from ("/usr/bin/prlimit", f"--data={limits.memory_bytes}", "--core=0")
        yield from (f"--nproc={limits.processes}", f"--fsize={limits.disk_bytes}")
        yield f"--cpu={math.ceil(limits.seconds) * (os.cpu_count() or 1) + 1}"
        yield from ("/usr/bin/env", f"--chdir={command.cwd}", "--", *command.argv)


def _bind(mount: Mount) -> tuple[str, ...]:
    source = str(mount.source)
    if mount.layer:
        upper, work = mount.layer / "upper", mount.layer / "work"
        work.mkdir(exist_ok=True)
        lower = (word for each in (source, *mount.between) for word in ("--overlay-src", str(each)))
        return (*lower, "--overlay", str(upper), str(work), mount.target)
    return ("--bind" if mount.writable else "--ro-bind", source, mount.target)


def _remedy(output: str) -> str:
    cause = " ".join(output.split()).removeprefix("bwrap: ").rstrip(".")[:200]
    if "Unknown option" in cause:
        step = "It is too old, so install 0.6.1 or newer, and 0.12 if you can"
    elif _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
        step = "AppArmor restricts user namespaces here: give `bwrap` a profile that allows them"
    else:
        step = "Allow user namespaces, or run Verdict on a Linux host or VM, not in a container"
    return f"bubblewrap can't start ({cause}). {step}; see docs/deployment.md."
