"""The scripts in `sandboxed/`, which record a test run from inside."""

from pathlib import Path

from bot.workspace.sandbox.protocol import Mount

HELPERS = "/verdict/javascript"
MOUNT = Mount(Path(__file__).with_name("sandboxed"), HELPERS)
