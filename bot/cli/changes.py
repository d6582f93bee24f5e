"""`verdict run --patch` and `--pull`: the change, and the report with its result."""

import codecs
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from bot.cli import console
from bot.config.settings import Settings
from bot.issue.snapshot import IssueSnapshot
from bot.support.errors import VerdictError
from bot.workspace.origin import Origin
from report_formats.model import Report, TestedChange

if TYPE_CHECKING:
    from bot.service.assessment import Assessment

_HEADING = re.compile(rb"^(diff --git |--- .*\n\+\+\+ )", re.MULTILINE)


@dataclass(frozen=True)
class GivenChange:
    diff: bytes
    describe: Callable[[TestedChange], TestedChange] = lambda tested: tested

    @classmethod
    def from_file(cls, file: Path) -> Self:
        try:
            diff = file.read_bytes()
        except OSError as error:
            raise VerdictError(
                f"Can't read {file}: {error.strerror}. Give --patch the path of a diff."
            ) from None
        if diff.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # As PowerShell saves it.
            diff = diff.decode("utf-16", errors="replace").encode()
        if not _HEADING.search(diff := diff.removeprefix(codecs.BOM_UTF8)):
            raise VerdictError(
                f"{file} holds no diff. Make one with `git diff --no-color` or `git format-patch`."
            )
        return cls(diff)

    def tried(
        self,
        assessment: "Assessment",
        issue: IssueSnapshot,
        origin: Origin,
        settings: Settings,
        stop: threading.Event,
    ) -> tuple[Report, dict[str, str | bytes]]:
        """The assessment's report and files, with what its test does under this change."""
        from bot.triage.change.trying import try_change

        report = assessment.proposal.report
        at_base = replace(origin, pinned=report.base.commit)
        with console.stages() as begin:
            outcome = try_change(
                issue,
                report,
                self.diff,
                at_base,
                settings,
                progress=begin,
                stop=stop,
                can_wait=False,
            )
        log = {"logs/tested-change.log": outcome.log} if outcome.log else {}
        tested = self.describe(outcome.tested)
        files = {**assessment.files, **log, **outcome.captures}
        return report.model_copy(update={"tested_change": tested}), files
