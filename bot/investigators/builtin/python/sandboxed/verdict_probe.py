"""Does the job in `job.json`: each task in a process and a folder of its own.

Like all files in this folder, it runs in the sandbox, on the interpreter of the project under
test (3.8 and up), with the standard library alone.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import verdict_command
import verdict_names
import verdict_steps

_HERE = Path(__file__).parent
_MODES = {
    "names": verdict_names.resolve_all,
    "steps": verdict_steps.run_all,
    "command": verdict_command.run,
}


def _do(number: int, task: dict[str, Any], job: dict[str, Any]) -> None:
    answers = os.open(_HERE / "answers.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.chdir(tempfile.mkdtemp())
    for name, text in task.get("files", {}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    for answer in _MODES[job["mode"]](task, job):
        line = json.dumps([number, answer], ensure_ascii=False)
        os.write(answers, f"{line}\n".encode(errors="replace"))


def _wait(child: int, deadline: float) -> None:
    while not os.waitpid(child, os.WNOHANG)[0]:
        if time.monotonic() > deadline:  # Stuck where no signal handler gets to run.
            os.kill(child, signal.SIGKILL)
        time.sleep(0.005)


def main() -> None:
    job = json.loads((_HERE / "job.json").read_text(encoding="utf-8"))
    sys.path.insert(1, str(Path.cwd()))  # Where the project's tests start.
    if len(job["tasks"]) > 1:  # Once for all, since importing often takes longer than the rest.
        with suppress(BaseException):
            __import__(job["modules"][0])
    deadline = time.monotonic() + job["seconds"]
    for number, task in enumerate(job["tasks"]):
        if time.monotonic() > deadline:
            break
        if child := os.fork():
            _wait(child, deadline + job["step_seconds"])
        else:
            try:
                _do(number, task, job)
            finally:
                os._exit(0)


if __name__ == "__main__":
    main()
