"""What is written beside a finished installation, and tells a later job whether it can use it."""

import time
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from bot.workspace.checkout import Checkout, InstallRecord
from bot.workspace.languages.protocol import Project, Wanted
from bot.workspace.versions import Numbers, numbers_in, series

FILES = "upper"  # The folder that the sandbox sees as its /work.
_NAME = "seal.json"
_UNLOCKED_SECONDS = 24 * 3600


class Seal(BaseModel):
    commit: str
    project: Project
    record: InstallRecord
    asked_for: Numbers  # The series of the runtime that was wanted, whether or not it was got.
    tools: dict[Path, int]  # When each mounted tool was last changed.
    expires: float | None

    @classmethod
    def of(cls, checkout: Checkout, project: Project, wanted: Wanted) -> Self:
        is_settled = project.is_locked and not checkout.is_provisional
        return cls(
            commit=checkout.tree.commit,
            project=project,
            record=record_of(checkout),
            asked_for=series(wanted.version),
            tools={mount.source: _changed_at(mount.source) for mount in checkout.tools},
            expires=None if is_settled else time.time() + _UNLOCKED_SECONDS,
        )

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        with suppress(OSError, ValidationError):
            return cls.model_validate_json((folder / _NAME).read_bytes())
        return None

    def write(self, folder: Path) -> None:
        (folder / _NAME).write_text(self.model_dump_json())

    @property
    def is_current(self) -> bool:
        has_expired = self.expires is not None and time.time() > self.expires
        return not has_expired and all(_changed_at(t) == when for t, when in self.tools.items())

    def suits(self, wanted: Wanted) -> bool:
        if not (asked := series(wanted.version)):
            return not self.record.has_wanted_runtime
        got = series(numbers_in(self.project.runtime))
        # A reporter's wish that a pin overruled says nothing of one that outweighs pins.
        return asked == got or (asked == self.asked_for and not wanted.outweighs_pin)


def record_of(checkout: Checkout) -> InstallRecord:
    return InstallRecord(**{f.name: getattr(checkout, f.name) for f in fields(InstallRecord)})


def _changed_at(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_mtime_ns
    return 0
