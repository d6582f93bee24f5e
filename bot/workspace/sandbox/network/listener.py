"""Gives the worker a socket inside a sandbox's network, so that nothing there has to relay.

A socket stays in the network in which it was made, whichever process then holds it.
"""

import fcntl
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil

from bot.workspace.sandbox.network.rules import PROXY_PORT
from bot.workspace.sandbox.protocol import SandboxError

_NS_GET_USERNS = 0xB701
# A process of its own, since one with threads can't enter a user namespace.
_HAND_OVER = """from socket import *
made = socket()
send_fds(socket(fileno=0), [b"."], [made.fileno()])"""


def socket_inside(pid: int) -> socket.socket | None:
    """None if that process has ended already. Raises `SandboxError`."""
    try:
        made = _made_inside(pid)
    except (OSError, subprocess.CalledProcessError) as error:
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                cause = getattr(error, "stderr", str(error)).strip()[-200:]
                raise SandboxError(
                    f"The worker can't enter an install's network ({cause}). "
                    "Install util-linux, and allow namespaces; see docs/deployment.md."
                ) from None
        return None
    made.set_inheritable(False)
    made.bind(("", PROXY_PORT))  # That network has only a loopback, which may not be up yet.
    return made


def _made_inside(pid: int) -> socket.socket:
    with ExitStack() as stack:
        network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
        stack.callback(os.close, network)
        spaces = {"net": network}
        if os.geteuid():  # It has the right to enter only as the owner of the network's users.
            spaces["user"] = fcntl.ioctl(network, _NS_GET_USERNS)
            stack.callback(os.close, spaces["user"])
        ours, theirs = map(stack.enter_context, socket.socketpair())
        enter = [f"--{kind}=/proc/self/fd/{number}" for kind, number in spaces.items()]
        python = [sys.executable, "-I", "-S", "-c", _HAND_OVER]
        subprocess.run(
            ["/usr/bin/nsenter", "--preserve-credentials", *enter, *python],
            stdin=theirs.fileno(),
            capture_output=True,
            text=True,
            check=True,
            pass_fds=list(spaces.values()),
        )
        return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
