"""A report with the files of its draft pull request, and the words that go with them."""

import re
from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict

from bot.config.scrub import Scrubber
from report_formats.model import ProposedFix, Report

# A title or a description can become a commit message, where no quoting stops a closing keyword.
# So the issue's title is used only if it can spell no reference, mention, link or CI instruction.
_PLAIN_TITLE = re.compile(r"(?!.*(gh-\d|www\.))[\w ,.:;'\"`()=+?!-]{1,100}", re.IGNORECASE)

_DESCRIPTION = """\
Fixes #{number}.

A language model wrote this change for Verdict, and no person has read it yet. The test fails at \
{base} and passes with the fix. Verdict's comment on the issue has the evidence.

The commit asks CI not to run. Read the change first; pushing any commit to the branch then \
starts CI. A squash merge copies that request into its own message, and CI then skips the default \
branch too, so delete the line in square brackets from the message when you merge.
"""


class Proposal(BaseModel):
    model_config = ConfigDict(frozen=True)

    report: Report
    files: dict[str, str] = {}  # Path to whole text. Empty when there is nothing to open.

    @classmethod
    def screened(cls, report: Report, files: Mapping[str, str], scrubber: Scrubber) -> Self:
        """Files are refused and not scrubbed, since scrubbed files are not those that passed."""
        proposal = cls(report=report)
        if any(scrubber.text(text) != text for text in (*files, *files.values())):
            return proposal.declined("its files hold what looks like a secret or a host's path")
        return cls(report=report, files=dict(files))

    @property
    def is_unanswered(self) -> bool:
        """Whether there is neither a draft nor a reason for its absence."""
        return not (self.files or (self.report.proposed_fix and self.report.proposed_fix.decision))

    def declined(self, reason: str) -> Self:
        return self.settled(f"No pull request was opened, because {reason}.")

    def settled(self, decision: str, url: str | None = None) -> Self:
        fix = self.report.proposed_fix or ProposedFix(text="")
        fix = fix.model_copy(update={"decision": decision, "pull_request_url": url})
        return type(self)(report=self.report.model_copy(update={"proposed_fix": fix}))

    def title(self, number: int) -> str:
        title = self.report.issue.title
        return f"Fix: {title.strip()}" if _PLAIN_TITLE.fullmatch(title) else f"Fix issue {number}"

    def commit_message(self, number: int) -> str:
        return f"{self.title(number)}\n\n[skip ci]"

    def description(self, number: int) -> str:
        return _DESCRIPTION.format(number=number, base=self.report.base.commit)
