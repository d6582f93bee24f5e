"""Runs the shell commands of `verdict.yml`, and builds again after a throwaway fix."""

from collections.abc import Mapping, Sequence
from typing import Literal

from bot.config.options import PATH
from bot.workspace import layout
from bot.workspace.checkout import Checkout, Scratch
from bot.workspace.languages.protocol import InstallError, TestRequest
from bot.workspace.sandbox.protocol import Completed
from bot.workspace.tree import Tree

UNBUILDABLE = "the project could not be built with the changed files"

_REBUILD_SECONDS = 600
_LOG_LINES = 40
_LOG_NOISE = ("npm warn", "npm notice", "warning ", "Progress: ", "npm error A complete log")


def shell(script: str) -> list[str]:
    return ["sh", "-ec", script]


def useful_end(output: str) -> str:
    """The end of a log, without the warnings, progress and usage text that bury its error."""
    before_manual = output.partition("npm error Clean install a project")[0]
    lines = [line for line in before_manual.splitlines() if not line.startswith(_LOG_NOISE)]
    return "\n".join([line for line in lines if line.strip()][-_LOG_LINES:])


def run_configured(
    checkout: Checkout,
    key: Literal["install", "build"],
    script: str,
    env: Mapping[str, str] | None = None,
) -> None:
    """Only an install has the network. Raises `InstallError`."""
    if not (done := checkout.setup(shell(script), env=env, network=key == "install")).ok:
        remedy = f"Correct `toolchain.{key}` in `{PATH}`."
        raise InstallError(f"The {key} command failed.", remedy, useful_end(done.output))


def rebuild(
    scratch: Scratch, tree: Tree, request: TestRequest, commands: Sequence[Sequence[str]]
) -> Completed | None:
    """Build again if the request changes the project's own files. Return a step that failed."""
    if any(path in tree and not layout.is_test(path) for path in request.files):
        for command in commands:
            if not (done := scratch.run(command, seconds=_REBUILD_SECONDS)).ok:
                return done
    return None
