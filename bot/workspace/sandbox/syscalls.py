"""Denies the system calls that projects rarely need, and that attacks on kernels often do."""

import ctypes
import errno
import os
import socket
import tempfile
import termios
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from bot.workspace.sandbox.protocol import SandboxError, SandboxMissingError

_LIBRARY = "libseccomp.so.2"
_ALLOW, _FAIL_WITH, _KILL = 0x7FFF0000, 0x00050000, 0x80000000
_ON_OTHER_ARCHITECTURE = 2
_CLONE_NEWUSER = 0x10000000
_FORBIDDEN = """
    setns mount umount2 pivot_root chroot open_tree move_mount mount_setattr
    fsopen fsconfig fsmount fspick open_by_handle_at fanotify_init quotactl quotactl_fd
    add_key keyctl request_key bpf perf_event_open userfaultfd move_pages migrate_pages
    init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff
    acct syslog uselib lookup_dcookie modify_ldt iopl ioperm kcmp pidfd_getfd
"""
# Programs use older calls where these seem not to exist. A filter can't read `clone3`'s flags.
_ABSENT = "clone3 io_uring_setup io_uring_enter io_uring_register"
# Some of the others, such as AF_VSOCK, lead out of a network namespace.
_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, 16)  # The last is AF_NETLINK.
_TIOCLINUX = 0x541C


class SeccompOperator(IntEnum):
    EQ = 4
    GT = 6
    MASKED_EQ = 7  # The first value is the mask.


@dataclass(frozen=True)
class DeniedCall:
    name: str
    error: int = errno.EPERM
    # An argument's index, how it is compared, and two values. Without it, every call is denied.
    when: tuple[int, SeccompOperator, int, int] | None = None


class _ArgumentTest(ctypes.Structure):
    _fields_ = (
        ("index", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


def _denied() -> Iterator[DeniedCall]:
    yield from (DeniedCall(name) for name in _FORBIDDEN.split())
    yield from (DeniedCall(name, errno.ENOSYS) for name in _ABSENT.split())
    for name in ("clone", "unshare"):  # Every other kind of namespace needs a capability.
        yield DeniedCall(name, when=(0, SeccompOperator.MASKED_EQ, _CLONE_NEWUSER, _CLONE_NEWUSER))
    for request in (termios.TIOCSTI, _TIOCLINUX):
        yield DeniedCall("ioctl", when=(1, SeccompOperator.MASKED_EQ, 0xFFFFFFFF, request))
    for name in ("socket", "socketpair"):
        yield DeniedCall(name, errno.EAFNOSUPPORT, (0, SeccompOperator.GT, max(_FAMILIES), 0))
        for family in sorted({*range(max(_FAMILIES))} - {*_FAMILIES}):
            yield DeniedCall(name, errno.EAFNOSUPPORT, (0, SeccompOperator.EQ, family, 0))


@cache
def compiled_filter() -> bytes:
    """For bubblewrap. Raises `SandboxError`."""
    try:
        library = ctypes.CDLL(_LIBRARY)
    except OSError:
        raise SandboxMissingError(
            "libseccomp is not installed. Install it with `apt-get install libseccomp2`."
        ) from None
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_ALLOW))
    results = [library.seccomp_attr_set(context, _ON_OTHER_ARCHITECTURE, ctypes.c_uint32(_KILL))]
    for call in _denied():
        number = library.seccomp_syscall_resolve_name(call.name.encode())
        test = ctypes.byref(_ArgumentTest(*call.when)) if call.when else None
        rule = (_FAIL_WITH | call.error, number, 1 if test else 0, test)
        results.append(library.seccomp_rule_add_array(context, *rule))
    with tempfile.TemporaryFile() as file:
        results.append(library.seccomp_export_bpf(context, file.fileno()))
        library.seccomp_release(context)
        if failure := min(results):
            raise SandboxError(
                f"libseccomp can't make the system-call filter ({os.strerror(-failure)}). "
                "Upgrade it to 2.5.2 or newer."
            )
        file.seek(0)
        return file.read()


def engine_profile() -> dict[str, object]:
    """The same filter, as Podman and Docker take it."""
    calls = []
    for call in _denied():
        entry = {"names": [call.name], "action": "SCMP_ACT_ERRNO", "errnoRet": call.error}
        if call.when:
            index, operator, first, second = call.when
            comparison = {"op": f"SCMP_CMP_{operator.name}", "value": first, "valueTwo": second}
            entry["args"] = [{"index": index, **comparison}]
        calls.append(entry)
    return {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": calls}
