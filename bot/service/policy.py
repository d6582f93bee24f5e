"""Whether Verdict may run on an issue, and what it may write there. Nothing here does any I/O."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from bot.config.options import ConfigError, Mode, RepositoryConfig
from report_formats.model import Report, Ruling, Verdict


class SenderRole(IntEnum):
    ANYONE = 0
    CONTRIBUTOR = 1
    MAINTAINER = 2

    @classmethod
    def of(cls, *, maintainer: bool, contributor: bool) -> "SenderRole":
        return cls.MAINTAINER if maintainer else cls.CONTRIBUTOR if contributor else cls.ANYONE


_LEAST_ROLE = {
    "everyone": SenderRole.ANYONE,
    "contributors": SenderRole.CONTRIBUTOR,
    "maintainers": SenderRole.MAINTAINER,
}


@dataclass(frozen=True)
class Trigger:
    """What started a triage. `run --post` by hand is a command, and a sweep is an event."""

    kind: Literal["command", "event", "merge"]
    role: SenderRole  # Of whoever caused it.
    by_app: bool = False  # False under GITHUB_TOKEN.
    triaged_before: bool = False
    wants_fix: bool = False  # Someone with write access said `/triage fix`.

    @property
    def is_maintainers_command(self) -> bool:
        return self.kind == "command" and self.role is SenderRole.MAINTAINER


UNASKED = Trigger("event", SenderRole.ANYONE)


@dataclass(frozen=True)
class Situation:
    """The issue and its repository at one moment."""

    config: RepositoryConfig
    mistake: ConfigError | None = None  # In verdict.yml. `config` then holds only a cautious mode.
    closed: bool = False
    locked: bool = False
    private: bool = False
    has_report: bool = False  # Our comment holds one, which must not be left out of date.
    verdict: Verdict | None = None  # That report's.
    disclosed: bool = False  # A maintainer had it published, though it may concern security.
    has_apps_report: bool = False  # Some App other than the writer has posted one.
    ruling: Ruling | None = None  # A maintainer's last command or verdict label.

    @property
    def is_withdrawn(self) -> bool:
        """Whether a maintainer has taken the verdict away. Only they may ask for another."""
        lost_verdict = self.has_report and self.verdict is None
        return self.ruling is not None and (self.ruling.kind == "wrong" or lost_verdict)

    @property
    def shadow(self) -> bool:
        return self.config.mode is Mode.SHADOW


@dataclass(frozen=True)
class Silence:
    reason: str  # A clause that can follow "because".


@dataclass(frozen=True)
class Permit:
    """The type and the ratings may be set, and so much more."""

    comment: bool  # With the verdict's label.
    withheld: bool  # The comment gives the verdict alone.
    draft_objection: str | None  # Why no pull request may be opened.


def decide(trigger: Trigger, now: Situation, report: Report) -> Silence | Permit:
    if silent := silence(trigger, now):
        return silent
    return Permit(
        comment=trigger.kind == "command" or now.has_report or _is_news(report),
        withheld=withholds(trigger, report, private=now.private),
        draft_objection=_draft_objection(trigger, now, report),
    )


def silence(trigger: Trigger, now: Situation) -> Silence | None:
    """Why nothing may be posted, whatever the report says."""
    reason = ".github/verdict.yml says `mode: shadow`" if now.shadow else objection(trigger, now)
    return Silence(reason) if reason else None


def objection(trigger: Trigger, now: Situation) -> str | None:
    """Why a triage should not start. Shadow mode is no reason, since it only keeps quiet."""
    if now.is_withdrawn and not trigger.is_maintainers_command:
        return "a maintainer has withdrawn the verdict"
    if trigger.kind == "command":
        return None
    if is_out_of_bounds(trigger, now):
        return "the issue is closed or locked"
    if now.mistake:
        return ".github/verdict.yml has a mistake"
    if now.config.mode is Mode.COMMANDS:
        return ".github/verdict.yml says `mode: commands`"
    if not is_welcome(trigger, now.config):
        return f".github/verdict.yml says `automatic_for: {now.config.automatic_for}`"
    if now.has_apps_report and not trigger.by_app:
        return "the issue has an App's report"
    return None


def is_out_of_bounds(trigger: Trigger, now: Situation) -> bool:
    """Unasked, Verdict leaves a locked issue alone, and a closed one unless a fix has landed."""
    return trigger.kind != "command" and (now.locked or (now.closed and trigger.kind != "merge"))


def is_welcome(trigger: Trigger, config: RepositoryConfig) -> bool:
    """Whether this person may cause a run without a maintainer's word."""
    by_role = trigger.role >= _LEAST_ROLE[config.automatic_for]
    return trigger.triaged_before or (by_role and config.mode is not Mode.COMMANDS)


def withholds(trigger: Trigger, report: Report, *, private: bool) -> bool:
    """Whether the test and the cause are kept from the public, in the comment and on the pages."""
    return report.is_sensitive(private=private) and not trigger.is_maintainers_command


def _is_news(report: Report) -> bool:
    if report.verdict is not Verdict.INCONCLUSIVE:
        return report.verdict is not None
    checked = any(claim.status != "unverified" for claim in report.claims)
    return checked or bool(report.questions or report.related)


def _draft_objection(trigger: Trigger, now: Situation, report: Report) -> str | None:
    if trigger.wants_fix:
        return None
    if report.ruling and report.ruling.kind != "bug":
        return "a maintainer has decided against the report"
    if report.is_sensitive(private=now.private):
        return "a fix for a suspected vulnerability needs `/triage fix` from a maintainer"
    return "the issue is closed" if now.closed else None
