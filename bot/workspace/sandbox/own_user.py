"""Gives each command of a root worker a user that no other running command has.

Jobs share sealed environments, so files on disk always belong to `SHARED_ID`, and a command sees
that id as its own. A user namespace turns it into another for the kernel. Idmapped mounts turn the
owner of the command's folders into the same one, without touching a file.
"""

import ctypes
import os
import pwd
import socket
import struct
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bot.workspace.sandbox.protocol import Mount, SandboxError
from bot.workspace.sandbox.user import SHARED_ID

_IDS = range(SHARED_ID + 1, SHARED_ID + 1025)
# The C library has functions for these only from glibc 2.36 on.
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_CLONE_NEWNS, _MS_REC, _MS_SLAVE = 0x20000, 0x4000, 0x80000
_AT_FDCWD, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x1000, 0x8000
_OPEN_TREE_CLONE, _MOVE_MOUNT_F_EMPTY_PATH, _MOUNT_ATTR_IDMAP = 1, 4, 0x100000


@dataclass(frozen=True)
class OwnUser:
    users: int  # The descriptor of the user namespace, for the command to enter last.
    launcher: Sequence[str]  # Starts a program that sees the idmapped folders.


@contextmanager
def own_user(mounts: Sequence[Mount]) -> Iterator[OwnUser]:
    """Raises `SandboxError` where the kernel or the file system has no idmapped mounts."""
    with ExitStack() as stack:
        try:
            users = _user_namespace(_claim(stack))
            # A thread can have mounts of its own. They last as long as the descriptor.
            with ThreadPoolExecutor(1) as thread:
                view = thread.submit(_idmapped, _folders(mounts), users).result()
        except OSError as error:
            raise SandboxError(
                f"A command can't get a user of its own ({error}). Run Verdict unprivileged."
            ) from None
        stack.callback(os.close, view)
        yield OwnUser(users, ["/usr/bin/nsenter", f"--mount=/proc/{os.getpid()}/fd/{view}"])


def _claim(until: ExitStack) -> int:
    """An abstract socket is a lock among all workers, which needs no folder that they share."""
    lock = until.enter_context(socket.socket(socket.AF_UNIX))
    for uid in _IDS:
        with suppress(KeyError):
            pwd.getpwuid(uid)
            continue
        with suppress(OSError):
            lock.bind(f"\0verdict-user-{uid}")
            return uid
    raise OSError("all are taken")


@cache
def _user_namespace(uid: int) -> int:
    """Root stays itself there, since it sets the sandbox up and owns the overlays' work folders."""
    command = ["/usr/bin/unshare", "--user", "/bin/sh", "-c", "echo; read -r line"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as holder:
        if not (holder.stdout and holder.stdout.readline()):
            raise OSError("user namespaces are not allowed")
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{holder.pid}/{name}").write_text(f"0 0 1\n{SHARED_ID} {uid} 1\n")
        return os.open(f"/proc/{holder.pid}/ns/user", os.O_RDONLY)


def _folders(mounts: Sequence[Mount]) -> set[Path]:
    """Those that are written to or were adopted, less any that lies within another."""
    found = {mount.layer.resolve() for mount in mounts if mount.layer}
    for mount in mounts:
        for path in (mount.source, *mount.between):
            with suppress(FileNotFoundError):  # bubblewrap reports that.
                if mount.written_folder or path.stat().st_uid == SHARED_ID:
                    found.add(path.resolve(strict=True))
    return {path for path in found if found.isdisjoint(path.parents)}


def _idmapped(folders: set[Path], users: int) -> int:
    """Move this thread to a new mount namespace, and give a descriptor of that."""
    libc = ctypes.CDLL(None, use_errno=True)

    def checked(result: int) -> int:
        if result < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return result

    def call(*words: int | bytes) -> int:
        return checked(
            libc.syscall(*(ctypes.c_long(w) if isinstance(w, int) else w for w in words))
        )

    checked(libc.unshare(_CLONE_NEWNS))
    # Or the mounts below would show on the host too.
    checked(libc.mount(None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None))
    mapping = struct.pack("4Q", _MOUNT_ATTR_IDMAP, 0, 0, users)
    for path in map(os.fsencode, folders):
        tree = call(_OPEN_TREE, _AT_FDCWD, path, _OPEN_TREE_CLONE | _AT_RECURSIVE | os.O_CLOEXEC)
        try:
            call(_MOUNT_SETATTR, tree, b"", _AT_EMPTY_PATH | _AT_RECURSIVE, mapping, len(mapping))
            call(_MOVE_MOUNT, tree, b"", _AT_FDCWD, path, _MOVE_MOUNT_F_EMPTY_PATH)
        finally:
            os.close(tree)
    return os.open("/proc/thread-self/ns/mnt", os.O_RDONLY)
