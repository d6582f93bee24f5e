"""Compiles one file's tests, and runs each in a process of its own.

So a crash in one test hides no other's result, each has its own coverage, and its exit status
says from outside whether it passed.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.workspace.checkout import OUT, Checkout, Scratch, inside
from bot.workspace.languages import commands
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.results import CaseResult, TestRun

SCRIPT = f"{OUT}/run-tests.sh"
RESULTS = f"{OUT}/tests"
LONGEST_MESSAGE = 10_000

_COMPILE_SECONDS = 600
_ENDED = f"{RESULTS}/ended"
_RUN_EACH = f"""
run_each() {{
    while read -r name; do
        folder=$(mktemp -d {RESULTS}/XXXXXX)
        run_one "$name" "$folder" </dev/null >"$folder/log" 2>&1
        echo "$? $folder $name" >>{_ENDED}
        cat "$folder/log"
    done
}}
"""
_COMPILER_ERROR = re.compile(r"^(?:error\b.*|\S+:\d+:\d+: .*|go: .*)", re.MULTILINE)


@dataclass(frozen=True)
class EndedTest:
    name: str
    status: int
    log: str
    coverage: str  # Empty if the process left none.


@dataclass(frozen=True)
class CompiledTests:
    command: tuple[str, ...]  # As a maintainer would type it, in `folder`.
    folder: str
    compile: Sequence[str]
    start: Sequence[str]  # It leads to `SCRIPT` being run.
    # It defines `run_one NAME FOLDER`, which may write FOLDER/coverage, and pipes the tests' names
    # to `run_each`.
    script: str
    env: Mapping[str, str]
    read: Callable[[Scratch, Sequence[EndedTest]], Iterable[CaseResult]]

    def run(self, checkout: Checkout, request: TestRequest) -> TestRun:
        command, cwd = commands.from_root(self.folder, self.command), inside(self.folder)

        def compile_and_run(scratch: Scratch) -> TestRun:
            built = scratch.run(self.compile, cwd=cwd, seconds=_COMPILE_SECONDS, launched=False)
            if not built.ok:
                error = _COMPILER_ERROR.search(built.output)
                why = f" ({error[0][:300]})" if error else ""
                return commands.finished(command, built, ((), f"the test does not compile{why}"))
            done = scratch.run(self.start, env=self.env, cwd=cwd, seconds=request.seconds)
            ended = _ended(scratch)
            if len({each.name for each in ended}) < len(ended):  # Each is run once.
                return commands.finished(command, done, ((), commands.FORGED))
            cases = tuple(self.read(scratch, ended))
            return commands.finished(command, done, (cases, None))

        files = {**request.files, SCRIPT: _RUN_EACH + self.script, _ENDED: ""}
        return commands.run_built(checkout, replace(request, files=files), command, compile_and_run)


def _ended(scratch: Scratch) -> list[EndedTest]:
    rows = re.findall(r"^(\d{1,3}) (\S+) (.+)", scratch.read(_ENDED) or "", re.MULTILINE)
    return [
        EndedTest(
            name,
            int(status),
            scratch.read(f"{folder}/log") or "",
            scratch.read(f"{folder}/coverage") or "",
        )
        for status, folder, name in rows
    ]
