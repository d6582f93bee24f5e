"""Keeps a test from forging its result.

Each run has a key, which the recorder takes and erases before any test loads. It numbers and signs
its lines, as `SIGNATURE PROCESS NUMBER JSON`, and its last line says that the runner has finished.
Other processes, such as a test's children, have no key and may only say which lines they ran.
"""

import hmac
import json
import os
import re
import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from bot.workspace.checkout import Scratch
from bot.workspace.languages.commands import FORGED, RECORDS
from bot.workspace.languages.protocol import Recorded, TestRequest
from bot.workspace.languages.records import UNLOADABLE
from bot.workspace.sandbox.protocol import Completed, Mount
from bot.workspace.tree import Tree

CONTRADICTED = "the recorded results differ from the runner's own"
UNFINISHED = "the process ended before the runner had finished"
DOUBTS = (FORGED, CONTRADICTED, UNFINISHED)

_FOLDER = "/verdict/signing"
_SIGNED = re.compile(r"([0-9a-f]{64}) ((\d+) (\d+) (.*))")
_OPEN_TO_ALL = {"id", "lines", "replaced"}
_RECORDERS_OWN = re.compile(
    r"/work/out\b|/verdict/(?:signing|python|javascript|application)\b"
    r"|\bverdict_(?:record|pytest|unittest|trace|stand_ins|server)\b"
    r"|\bVERDICT_(?:TEST_ID|TRACE_CHILD|RECORD_UNITTEST|VITEST_SETUP)\b"
)


def refusal(tree: Tree, request: TestRequest) -> str | None:
    """Why a request is not run at all: one of its files brings in a name of the recorder's."""
    for path, text in ({} if request.is_probe else request.placed).items():
        for name in _RECORDERS_OWN.findall(text):
            if name not in (tree.read(path) or ""):
                return f"`{path}` names `{name}`, which belongs to Verdict's recorder of results"
    return None


class _SignedRecord(BaseModel):
    id: str = ""
    outcome: str | None = None
    closes: bool = False
    failures: int | None = None  # By the runner's own count, where it gives one.


@dataclass(frozen=True)
class CheckedRecords:
    text: str  # Plain lines of JSON. Empty if they were tampered with.
    doubt: str | None = None

    def read(self, reader: Callable[[str], Recorded]) -> Recorded:
        cases, problem = reader(self.text)
        return cases, problem or self.doubt


@dataclass(frozen=True)
class RecordKey:
    """It serves one command, so no earlier one, such as a build, can have seen it."""

    mount: Mount
    _value: str
    _scratch: Scratch
    _is_for_a_probe: bool
    _is_for_a_script: bool

    @classmethod
    def offered(
        cls, scratch: Scratch, request: TestRequest, *, to_a_script: bool = False
    ) -> "RecordKey":
        """A script may start several runners in turn, and its exit status may be none of theirs."""
        mount, value = scratch.shared_folder(_FOLDER), secrets.token_hex(32)
        for name, text in {"key": value, **({"pass-on": ""} if to_a_script else {})}.items():
            (mount.source / name).write_text(text)
            (mount.source / name).chmod(0o644)
        return cls(mount, value, scratch, request.is_probe, to_a_script)

    def check(self, done: Completed, *, decides_outcomes: bool = True) -> CheckedRecords:
        """`decides_outcomes`: a failure in the records is one for the runner too."""
        written = self._scratch.read(RECORDS) or ""
        if not (found := verified(written, self._value, has_answers=self._is_for_a_probe)):
            return CheckedRecords("", FORGED)
        text, signed = found
        # A script's first process may take the key and then become another, as `poetry run` does.
        if self._is_for_a_probe or (self._is_for_a_script and not written):
            return CheckedRecords(text)
        was_taken = signed or not os.path.lexists(self.mount.source / "key")
        if was_taken and not (signed and signed[-1].closes):
            return CheckedRecords(text, UNFINISHED if text or done.ok else UNLOADABLE)
        succeeded = done.ok and decides_outcomes and not self._is_for_a_script
        return CheckedRecords(text, CONTRADICTED if _differ(signed, succeeded) else None)


def verified(
    text: str, key: str, *, has_answers: bool = False
) -> tuple[str, list[_SignedRecord]] | None:
    """The plain lines, and the signed records. None if one was added, changed or taken out."""
    plain, signed, counts = [], [], Counter[str]()
    for line in filter(None, text.split("\n")):
        if not (found := _SIGNED.fullmatch(line)):
            if not has_answers and _claims_a_result(line):
                return None
            plain.append(line)
            continue
        signature, whole, process, number, body = found.groups()
        counts[process] += 1
        expected = hmac.digest(key.encode(), whole.encode(errors="replace"), "sha256").hex()
        if signature != expected or number != str(counts[process]):
            return None
        try:
            signed.append(_SignedRecord.model_validate(json.loads(body)))
        except (ValueError, RecursionError):
            return None
        plain += [] if signed[-1].closes else [body]
    return "\n".join(plain), signed


def _claims_a_result(line: str) -> bool:
    with suppress(ValueError, TypeError, RecursionError):
        return not set(json.loads(line)) <= _OPEN_TO_ALL
    return True


def _differ(signed: Sequence[_SignedRecord], succeeded: bool) -> bool:
    """A bad exit status alone shows nothing, since a missed coverage threshold gives one too."""
    results = [(each.id, each.outcome) for each in signed if each.outcome]
    runner_saw_one = any(each.failures for each in signed)
    if results and not any(outcome in ("failed", "error") for _, outcome in results):
        return runner_saw_one
    # A test that is tried again counts by its last result.
    return "failed" in dict(results).values() and succeeded and not runner_saw_one
