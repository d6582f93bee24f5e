"""The security boundary: all repository code and all tests run in a sandbox."""

from pathlib import Path

from bot.support.files import make_data_dir
from bot.workspace.sandbox.bubblewrap import Bubblewrap
from bot.workspace.sandbox.container import Container
from bot.workspace.sandbox.protocol import Sandbox, SandboxError

__all__ = ["Sandbox", "SandboxError", "probe"]


def probe(data_dir: Path, image: str | None = None) -> Sandbox:
    """Return a sandbox that has just been seen to work, or raise `SandboxError`.

    `image` is "podman:IMAGE" or "docker:IMAGE". Without one, the sandbox is bubblewrap.
    """
    make_data_dir(data_dir)
    return Container(data_dir, image) if image else Bubblewrap(data_dir)
