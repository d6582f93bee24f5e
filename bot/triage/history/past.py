"""The history before the base, and the search in it for a commit where a test still fails."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from bot.triage.history.releases import Release, parse_version, releases
from bot.verify.evidence import EarlierTrial, Evidence
from bot.verify.installations import Installations
from bot.verify.observation import Unclear, observe
from bot.verify.trials import run_at
from bot.verify.verdict import decide
from bot.workspace.mirror import Mirror
from report_formats.model import Verdict

T = TypeVar("T")

# In a row, going back. By then the test is older than what it tests.
MAX_UNTESTABLE = 3


def growing_steps(items: Sequence[T], factor: int = 2) -> list[T]:
    """The first, the second, the fourth and so on, and the last."""
    places = (factor**power - 1 for power in range(len(items).bit_length()))
    return [*(items[place] for place in places if place < len(items) - 1), *items[-1:]]


class Past:
    """The history before the base, and where the reporter stands in it."""

    def __init__(
        self,
        mirror: Mirror,
        base: str,
        names: Sequence[str],
        versions: Sequence[str],
        reported_at: datetime | None,
    ) -> None:
        self.mirror = mirror
        self._base = base
        self._reported_at = reported_at
        self._every = releases(mirror.tags(), names)
        self.reported = next(filter(None, map(parse_version, versions)), None)
        self.reporters_release = next((r for r in self._every if r.version == self.reported), None)
        # Highest first. One on a maintenance branch counts; one that holds the base does not.
        later = {tag.name for tag in mirror.tags(containing=base)}
        ceiling = min((r.version for r in self._every if r.name in later), default=None)
        self.releases = [r for r in self._every if ceiling is None or r.version < ceiling]

    @cached_property
    def ancestors(self) -> list[Release]:
        """The earlier releases that are in the base's own history."""
        merged = {tag.name for tag in self.mirror.tags(within=self._base)}
        return [release for release in self.releases if release.name in merged]

    @property
    def base_release(self) -> Release | None:
        return next((release for release in self._every if release.commit == self._base), None)

    def first_release_with(self, commit: str) -> str | None:
        having = {tag.name for tag in self.mirror.tags(containing=commit)}
        found = [release for release in reversed(self._every) if release.name in having]
        final = (release for release in found if not release.version.is_prerelease)
        return next(final, found[0]).name if found else None

    def reporter_has(self, commit: str) -> bool:
        """Whether the version that the reporter named already holds `commit`."""
        if self.reporters_release:
            return self.mirror.contains(self.reporters_release.commit, commit)
        older = (r for r in self._every if self.reported and r.version < self.reported)
        return any(self.mirror.contains(r.commit, commit) for r in [*older][:1])

    @property
    def is_reporters_base(self) -> bool:
        return bool(self.reporters_release and self.reporters_release.commit == self._base)

    @property
    def likeliest(self) -> EarlierTrial | None:
        """The earlier commit that most likely has the reported bug, if a fix may have followed."""
        first = None if self.is_reporters_base else next(self.worth_trying(None), None)
        return first if first and first.shows_a_fix else None

    def worth_trying(self, hint: str | None) -> Iterator[EarlierTrial]:
        """The reporter's release, main when they wrote, then releases no older than theirs."""
        if named := self.reporters_release:
            yield replace(at_release(named), is_reporters=True, shows_a_fix=named in self.releases)
        if then := self._main_when_reported():
            yield EarlierTrial(f"`{then[:7]}` (the newest commit at the report's date)", then, ())
        later = [r for r in self.releases if self.reported is None or r.version > self.reported]
        hinted = [release for release in later if release.name == hint]
        yield from map(at_release, hinted + growing_steps(later))

    def _main_when_reported(self) -> str | None:
        if self._reported_at is None:
            return None
        moment = self._reported_at.timestamp()
        then = next((c.sha for c in self.mirror.mainline(self._base) if c.time <= moment), None)
        return then if then and then != self._base and not self.reporter_has(then) else None


def at_release(release: Release) -> EarlierTrial:
    return EarlierTrial(f"release `{release.name}`", release.commit, ())


def search(installed: Installations, past: Past, evidence: Evidence) -> Evidence:
    """Add earlier trials to `evidence` until they settle the verdict."""
    if past.is_reporters_base:
        return evidence
    evidence = replace(evidence, reporters_version=str(past.reported) if past.reported else None)
    candidate, untestable = evidence.candidate, 0
    for planned in past.worth_trying(candidate.failed_at):
        if any(trial.commit == planned.commit for trial in evidence.earlier):
            continue
        runs = run_at(installed.at(planned.commit), candidate)
        evidence = replace(evidence, earlier=(*evidence.earlier, replace(planned, runs=runs)))
        verdict = decide(evidence).verdict
        seen = observe(candidate, candidate.checks[0], runs, elsewhere=True)
        untestable = untestable + 1 if isinstance(seen, Unclear) else 0
        if verdict is Verdict.ALREADY_FIXED or untestable == MAX_UNTESTABLE:
            break
        if planned.is_reporters and verdict is Verdict.NOT_REPRODUCED:
            break
    return evidence
