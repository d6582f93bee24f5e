"""The user as whom code runs in a sandbox, and the system files that describe it."""

import os
import subprocess
from pathlib import Path

from bot.workspace.sandbox.protocol import SandboxCommand

# A root worker runs code as this otherwise unused user: root ignores the process limit and could
# read root-only files.
SHARED_ID = 61_337


class SandboxUser:
    def __init__(self) -> None:
        self.replaces_root = os.geteuid() == 0
        own = os.geteuid(), os.getegid()
        self.uid, self.gid = (SHARED_ID, SHARED_ID) if self.replaces_root else own

    def adopt(self, folder: Path) -> None:
        if self.replaces_root:
            subprocess.run(["chown", "-hRP", f"{self.uid}:{self.gid}", folder], check=True)

    def system_files(self, command: SandboxCommand) -> dict[str, str]:
        home = command.env.get("HOME", "/tmp")
        return {
            "/etc/passwd": f"sandbox:x:{self.uid}:{self.gid}::{home}:/bin/sh\n",
            "/etc/group": f"sandbox:x:{self.gid}:\n",
            "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
        }
