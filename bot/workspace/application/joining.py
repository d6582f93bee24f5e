"""Lays the environments of several projects over each other, for a server and its front end."""

from collections.abc import Sequence

from bot.workspace.checkout import SYSTEM_PATH, Checkout
from bot.workspace.sandbox.protocol import Mount


def joined(checkouts: Sequence[Checkout], tools: Sequence[Mount]) -> Checkout:
    """Where they differ, the first wins. More than one needs `Checkout.can_stack`."""
    upwards = checkouts[::-1]
    whole = checkouts[0].over([layer for each in upwards for layer in each.layers])
    whole.env = {name: value for each in upwards for name, value in each.env.items()}
    folders = dict.fromkeys(path for each in checkouts for path in each.env["PATH"].split(":"))
    whole.env["PATH"] = ":".join(sorted(folders, key=SYSTEM_PATH.split(":").__contains__))
    mounts = (*(mount for each in upwards for mount in each.tools), *tools)
    whole.tools = [*{mount.target: mount for mount in mounts}.values()]
    whole.launcher = max((each.launcher for each in checkouts), key=len)
    whole.builds = [step for each in upwards for step in each.builds]
    whole.build_reads = {path for each in upwards for path in each.build_reads}
    whole.build_outputs = {path for each in upwards for path in each.build_outputs}
    return whole
