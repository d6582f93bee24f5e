"""Gives the worker sockets inside a sandbox's network, so that nothing there has to relay.

A socket stays in the network in which it was made, whichever process then holds it.
"""

import fcntl
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil

from bot.workspace.sandbox.network import shortcuts
from bot.workspace.sandbox.network.rules import PROXY_PORT
from bot.workspace.sandbox.protocol import SandboxError

_PORTS = (PROXY_PORT, shortcuts.PLAIN_PORT, shortcuts.TLS_PORT)
_NS_GET_USERNS = 0xB701
# A process of its own, since one with threads can't enter a user namespace.
_HAND_OVER = """from socket import *
made = [socket() for _ in range(%d)]
send_fds(socket(fileno=0), [b"."], [each.fileno() for each in made])"""


def sockets_inside(pid: int, until: ExitStack) -> list[socket.socket]:
    """There are none if that process has ended already. Raises `SandboxError`."""
    try:
        made = [until.enter_context(socket.socket(fileno=each)) for each in _made_inside(pid)]
        for listener, port in zip(made, _PORTS, strict=True):
            listener.set_inheritable(False)
            listener.bind(("", port))  # That network has only a loopback, which may not be up yet.
    except (OSError, subprocess.CalledProcessError) as error:
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                cause = getattr(error, "stderr", str(error)).strip()[-200:]
                raise SandboxError(
                    f"The worker can't enter an install's network ({cause}). "
                    "Install util-linux, and allow namespaces; see docs/deployment.md."
                ) from None
        return []
    return made


def _made_inside(pid: int) -> list[int]:
    with ExitStack() as stack:
        network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
        stack.callback(os.close, network)
        spaces = {"net": network}
        if os.geteuid():  # It has the right to enter only as the owner of the network's users.
            spaces["user"] = fcntl.ioctl(network, _NS_GET_USERNS)
            stack.callback(os.close, spaces["user"])
        ours, theirs = map(stack.enter_context, socket.socketpair())
        enter = [f"--{kind}=/proc/self/fd/{number}" for kind, number in spaces.items()]
        python = [sys.executable, "-I", "-S", "-c", _HAND_OVER % len(_PORTS)]
        subprocess.run(
            ["/usr/bin/nsenter", "--preserve-credentials", *enter, *python],
            stdin=theirs.fileno(),
            capture_output=True,
            text=True,
            check=True,
            pass_fds=list(spaces.values()),
        )
        return socket.recv_fds(ours, 1, len(_PORTS))[1]
