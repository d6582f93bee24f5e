"""The steps that every toolchain takes: configured commands, builds and test runs."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from bot.config.options import PATH
from bot.workspace import layout
from bot.workspace.checkout import OUT, REPO, Checkout, Scratch, inside
from bot.workspace.languages.protocol import InstallError, Recorded, TestRequest
from bot.workspace.results import TestRun
from bot.workspace.sandbox.protocol import Completed
from bot.workspace.traces import would_read
from bot.workspace.tree import Tree

RECORDS = f"{OUT}/records.jsonl"

FORGED = "something other than Verdict's recorder wrote to the results"
UNBUILDABLE = "the project could not be built with the changed files"
_UNPLACEABLE = "the changed files could not be put in place"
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


def last_error(output: str) -> str:
    """The last line that names an error, as code. Empty if there is none."""
    lines = re.findall(r"(?im)^.*(?:error\b|fatal|not found).*$", useful_end(output))
    return "`" + lines[-1].strip().replace("`", "'")[:200] + "`" if lines else ""


def run_configured(
    checkout: Checkout,
    key: Literal["install", "build"],
    script: str,
    env: Mapping[str, str] | None = None,
) -> None:
    """Only an install has the network. Raises `InstallError`."""
    run = checkout.setup if key == "install" else checkout.build
    if not (done := run(shell(script), env=env, cwd=inside(checkout.root))).ok:
        remedy = f"Correct `toolchain.{key}` in `{PATH}`."
        raise InstallError(f"The {key} command failed.", remedy, useful_end(done.output))


def numbered(name: str, separator: str) -> Iterator[str]:
    """The name, then the same with 2, 3 and so on, for when it is taken."""
    yield name
    yield from (f"{name}{separator}{number}" for number in itertools.count(2))


def from_root(folder: str, argv: Sequence[str]) -> tuple[str, ...]:
    """What a maintainer types at the repository's root to run `argv` in `folder`."""
    return ("env", "-C", folder, *argv) if folder else tuple(argv)


def run_built(
    checkout: Checkout,
    request: TestRequest,
    command: tuple[str, ...],
    run: Callable[[Scratch], TestRun],
) -> TestRun:
    """Call `run` in a scratch layer, after a build if the request changes what that reads."""
    overlay = request.overlay
    with checkout.scratch({**request.files, **(overlay.files if overlay else {})}) as scratch:
        if overlay and not (done := overlay.put_in(scratch)).ok:
            return TestRun(command, (), done.output, done.seconds, _UNPLACEABLE)
        builds = checkout.builds if _needs_build(checkout, request) else []
        if builds and overlay and None in overlay.texts.values():
            # What was built from a removed file would live on.
            scratch.run(["rm", "-rf", "--", *checkout.build_outputs], cwd=REPO, launched=False)
        for step in builds:
            done = scratch.run(
                step.argv, env=step.env, cwd=step.cwd, seconds=_REBUILD_SECONDS, launched=False
            )
            if not done.ok:
                return TestRun(command, (), done.output, done.seconds, UNBUILDABLE)
        built = scratch.changed()
        result = run(scratch)
        return replace(result, changed=tuple(p for p in scratch.changed() if p not in built))


def _needs_build(checkout: Checkout, request: TestRequest) -> bool:
    reads, tree = checkout.build_reads, checkout.tree
    if any(path in reads and not layout.is_test(path) for path in request.files):
        return True
    return request.overlay is not None and would_read(reads, tree, request.overlay.texts)


def finished(command: tuple[str, ...], done: Completed, recorded: Recorded) -> TestRun:
    cases, problem = recorded
    if done.exceeded:
        problem = f"stopped at the {done.exceeded} limit"
    problem = problem or (None if cases else "no test ran")
    return TestRun(command, cases, done.output, done.seconds, problem)


def source_of(tree: Tree, request: TestRequest) -> str:
    return request.files.get(request.path) or tree.read(request.path) or ""
