"""The job that a language's scripts are given in the sandbox, and the answers that come back.

A plan could have forged those answers, so they are checked like any other input.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from bot.investigators.builtin import language
from bot.investigators.builtin.plan import NETWORK
from bot.workspace.checkout import OUT

FOLDER = f"{OUT}/probe"
GRACE_SECONDS = 20  # To start up, and to end the plan that is under way.
_T = TypeVar("_T")


def job_files(scripts: Path, job: Mapping[str, object]) -> dict[str, str]:
    whole = {**job, "step_seconds": language.STEP_SECONDS, "network": NETWORK}
    files = {f"{FOLDER}/{p.name}": p.read_text("utf-8") for p in scripts.iterdir() if p.is_file()}
    return files | {f"{FOLDER}/job.json": json.dumps(whole)}


def answers_by_task(
    lines: Iterable[str], tasks: Sequence[object], kind: type[_T]
) -> list[list[_T]]:
    """Each line is a task's number and an answer. The list ends at the last task that has one."""
    adapter: TypeAdapter[tuple[int, _T]] = TypeAdapter(tuple[int, kind])  # type: ignore[valid-type]
    answers: list[list[_T]] = [[] for _ in tasks]
    for line in lines:
        with suppress(ValidationError, ValueError, RecursionError, IndexError):
            number, answer = adapter.validate_python(json.loads(line))
            answers[number].append(answer)
    while answers and not answers[-1]:
        answers.pop()
    return answers
