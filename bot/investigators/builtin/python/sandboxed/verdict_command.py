"""Runs one of the project's programs as its installed script would, but under the guard."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator

from verdict_failure import describe
from verdict_guard import Guard, Overdue, Stopped

_MAX_OUTPUT = 100_000
_STREAMS = Path(__file__).with_name("stream")
_WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC


def run(task: dict[str, Any], job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    texts = [*task["arguments"], *task["files"].values(), task["stdin"] or ""]
    module, _, attribute = task["target"].partition(":")
    Path(f"{_STREAMS}0").write_text(task["stdin"] or "", encoding="utf-8")
    for number, flags in enumerate((os.O_RDONLY, _WRITE, _WRITE)):
        os.dup2(os.open(f"{_STREAMS}{number}", flags), number)
    sys.argv = [task["program"], *task["arguments"]]
    main: Any = importlib.import_module(module.strip())
    main = functools.reduce(getattr, attribute.split()[0].split("."), main)
    notes: dict[str, Any] = {}
    with Guard(job, texts).watching(notes, reported=True):
        _call(main, notes, job["repository"])
    for stream in (sys.stdout, sys.stderr):
        with suppress(ValueError):
            stream.flush()
    stdout, stderr = (_text(Path(f"{_STREAMS}{number}")) for number in (1, 2))
    after = {name: _text(Path(name)) for name in task["files"] if Path(name).is_file()}
    changed = {name: text for name, text in after.items() if text != task["files"][name]}
    yield {**notes, "stdout": stdout, "stderr": stderr, "files": changed}


def _call(main: Any, notes: dict[str, Any], repository: str) -> None:
    try:
        sys.exit(main())
    except SystemExit as end:
        notes["exit_code"] = end.code if isinstance(end.code, int) else int(end.code is not None)
    except (Stopped, Overdue):
        raise
    except BaseException as error:
        notes.update(describe(error, repository), exit_code=1)


def _text(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(_MAX_OUTPUT)
