"""For a test that passes at the base: looks for an earlier trusted commit where it fails."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from packaging.version import Version

from bot.triage.benches import Benches
from bot.triage.evidence import EarlierTrial, Evidence
from bot.triage.releases import Release, parse_version, releases
from bot.triage.verdict import decide
from bot.triage.verify import run_at
from bot.workspace.workspace import Workspace
from report_formats.model import Verdict

# Steps back through the releases. A report with no version is nearly always about a recent one.
_STEPS_BACK = (0, 1, 3)


@dataclass(frozen=True)
class Past:
    """The releases before the base, and where the reporter stands among them."""

    releases: tuple[Release, ...]  # Highest first.
    reported: Version | None
    reporters_release: Release | None

    @classmethod
    def survey(cls, space: Workspace, names: Sequence[str], versions: Sequence[str]) -> "Past":
        base = space.base.commit
        every = releases(space.mirror.tags(), names)
        reported = next(filter(None, map(parse_version, versions)), None)
        named = next((release for release in every if release.version == reported), None)
        at_base = [release.version for release in every if release.commit == base]
        # A release on a maintenance branch is trusted too, but one that holds the base is later.
        before = [
            release
            for release in every
            if (not at_base or release.version < max(at_base)) and release.commit != base
        ]
        while before and space.mirror.contains(before[0].commit, base):
            before.pop(0)
        return cls(tuple(before), reported, named)

    def worth_trying(self, hint: str | None) -> Iterator[Release]:
        """The reporter's release, then later ones, since only those can show a newer fix."""
        if self.reporters_release:
            yield self.reporters_release
        later = [r for r in self.releases if self.reported is None or r.version > self.reported]
        hinted = [release for release in later if release.name == hint]
        yield from dict.fromkeys(hinted + [later[n] for n in _STEPS_BACK if n < len(later)])


def search(benches: Benches, past: Past, evidence: Evidence) -> Evidence:
    """Add earlier trials to `evidence` until they settle the verdict."""
    base = benches.space.base.commit
    if past.reporters_release and past.reporters_release.commit == base:
        return evidence
    evidence = replace(evidence, reporters_version=str(past.reported) if past.reported else None)
    for release in past.worth_trying(evidence.candidate.failed_at):
        trial = EarlierTrial(
            f"release `{release.name}`",
            release.commit,
            run_at(partial(benches.at, release.commit), evidence.candidate),
            is_reporters=release == past.reporters_release,
            shows_a_fix=release in past.releases,
        )
        evidence = replace(evidence, earlier=(*evidence.earlier, trial))
        verdict = decide(evidence).verdict
        if verdict is Verdict.ALREADY_FIXED or (
            trial.is_reporters and verdict is Verdict.NOT_REPRODUCED
        ):
            break
    return evidence
