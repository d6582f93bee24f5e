"""What every sandbox offers: one command, confined and limited."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from bot.support.errors import VerdictError
from bot.workspace.sandbox.caps import Exceeded, JobCaps
from bot.workspace.sandbox.network.rules import NetworkRules

MIB = 1 << 20
GIB = 1 << 30


class SandboxError(VerdictError):
    """The sandbox does not work on this machine. Never evidence about a bug."""


class SandboxMissingError(SandboxError):
    """Its program is not installed at all, so waiting would not help."""


@dataclass(frozen=True)
class Limits:
    seconds: float = 120
    memory_bytes: int = 4 * GIB  # For each process.
    processes: int = 1024  # Threads count.
    disk_bytes: int = 2 * GIB  # Growth of the writable mounts, and the size of /tmp.
    output_bytes: int = 256 * 1024  # The start and the end are kept.


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False
    # Writes land in `layer/upper` and leave `source` as it is. Needs `Sandbox.has_layers`.
    layer: Path | None = None
    between: tuple[Path, ...] = ()  # Read-only layers over `source`. Needs `stacks_layers`.

    @property
    def written_folder(self) -> Path | None:
        if self.layer:
            return self.layer / "upper"
        return self.source if self.writable else None


@dataclass(frozen=True)
class SandboxCommand:
    argv: Sequence[str]
    cwd: str = "/"
    env: Mapping[str, str] = field(default_factory=dict)  # All of it: nothing is inherited.
    mounts: Sequence[Mount] = ()
    network: NetworkRules | None = None  # Without them, it has only its own loopback.
    limits: Limits = Limits()
    job: JobCaps | None = None  # What it shares with the other commands of its job.


@dataclass(frozen=True)
class Completed:
    exit_code: int
    output: str  # Standard output and error together.
    seconds: float
    exceeded: Exceeded | None = None
    # Default or configured registries that could not be reached, each as "HOST:PORT (why)".
    outages: tuple[str, ...] = ()
    # The URLs of those that it reached through TLS, where the proxy can't see a failure.
    tunnelled: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.exceeded


class Sandbox(Protocol):
    description: str  # Name and version, for the report.
    has_layers: bool  # Whether a mount may have a `layer`.
    stacks_layers: bool  # Whether it may have layers `between` too.
    has_image: bool  # Whether an image supplies the tools, and not the host.

    @property
    def identity(self) -> str:
        """Changes when the programs that the sandbox offers do."""

    def adopt(self, folder: Path) -> None:
        """Make a folder that the host has just filled writable from inside."""

    def run(self, command: SandboxCommand, stop: threading.Event | None = None) -> Completed:
        """Run to the end, leaving no process behind. Raises `CancelledError` on `stop`."""
