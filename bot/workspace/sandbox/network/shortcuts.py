"""Lets an install connect to npm's registries as if there were no proxy.

Through a proxy, pnpm and Yarn 1 make a new TLS connection for every file, which more than doubles
an install's time. So these names lead to the sandbox's own loopback, where the proxy answers too.
"""

import socket
from dataclasses import replace

from bot.workspace.sandbox.network.rules import Endpoint
from bot.workspace.sandbox.protocol import SandboxCommand

HOSTS = {"127.0.1.1": "registry.npmjs.org", "127.0.1.2": "registry.yarnpkg.com"}
PLAIN_PORT, TLS_PORT = 80, 443
HOSTS_FILE = "".join(f"{address} {name}\n" for address, name in HOSTS.items())


def taken_by(command: SandboxCommand) -> SandboxCommand:
    exempt = ",".join(filter(None, [command.env.get("no_proxy"), *HOSTS.values()]))
    return replace(command, env={**command.env, "no_proxy": exempt, "NO_PROXY": exempt})


def destination(accepted: socket.socket) -> Endpoint | None:
    """Where a connection is meant to go, if it was made to one of the names."""
    address, port = accepted.getsockname() if accepted.family == socket.AF_INET else ("", 0)
    return Endpoint(HOSTS[address], port) if address in HOSTS else None
