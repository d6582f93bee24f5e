"""Which commit introduced a reproduced bug, and which one fixed a bug that is gone."""

import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from bot.triage.dossier import Dossier, Judgement
from bot.triage.history.bisection import Boundary, OutOfTimeError, Side, bisect
from bot.triage.history.past import Past
from bot.verify.benches import Benches
from bot.verify.observation import Absent, Shown, observe
from bot.verify.trials import run_once
from bot.verify.verdict import MAX_CHANCE
from bot.workspace.languages.protocol import InstallError
from report_formats.model import Change

_MAX_RUNS_PER_COMMIT = 50
_MAX_UNTESTABLE = 3  # In a row, going back. By then the test is older than what it tests.
_PULL_REQUEST = re.compile(r"^Merge pull request #(\d+)|\(#(\d+)\)$")


@dataclass
class Tester:
    """Tells whether a commit has the bug: True, False, or None if the test can't say."""

    benches: Benches
    judgement: Judgement
    deadline: float
    strict: bool = False  # Use `Candidate.strict_files`.
    seen: dict[str, bool | None] = field(default_factory=dict)

    def has_bug(self, commit: str) -> bool | None:
        if commit not in self.seen:
            self.seen[commit] = self._test(commit)
        return self.seen[commit]

    def _test(self, commit: str) -> bool | None:
        candidate, decision = self.judgement.evidence.candidate, self.judgement.decision
        assert decision.shown
        over = (self.strict and candidate.strict_files) or self.judgement.evidence.tests
        failing = decision.shown.cases[0].name
        check = next(check for check in candidate.checks if check.test == failing)
        if (needed := runs_to_trust_a_pass(decision.shown)) > _MAX_RUNS_PER_COMMIT:
            return None
        for _ in range(needed):
            if time.monotonic() > self.deadline:
                raise OutOfTimeError
            try:
                run = run_once(self.benches.roam(commit), candidate, over)
            except InstallError:
                return None
            seen = observe(candidate, check, [run], elsewhere=True)
            if not isinstance(seen, Absent):
                return True if isinstance(seen, Shown) else None
        return False


def runs_to_trust_a_pass(shown: Shown) -> int:
    if len(shown.cases) == shown.runs <= 2:
        return 1
    # A few runs can flatter the rate, so one more pass than was seen is assumed.
    rate = len(shown.cases) / (shown.runs + 1)
    return math.ceil(math.log(MAX_CHANCE) / math.log(1 - rate))


def find_fix(dossier: Dossier, tester: Tester, past: Past) -> None:
    failed_at = tester.judgement.decision.failed_at
    assert failed_at
    tester.seen |= {failed_at.commit: True, dossier.base.commit: False}
    found = _bisect(tester, failed_at.commit, dossier.base.commit, new_has_bug=False)
    dossier.fixed_by = _conclude(dossier, found, past, "The fix")


def find_introduction(dossier: Dossier, tester: Tester, past: Past) -> None:
    bad, oldest, untestable = dossier.base.commit, None, 0
    tester.seen[bad], tester.strict = True, True
    try:
        for name, commit in _going_back(tester.benches, past):
            match tester.has_bug(commit):
                case True:
                    bad, oldest, untestable = commit, name, 0
                case False:
                    dossier.history.append(f"The test passes at {name}.")
                    found = _bisect(tester, commit, bad, new_has_bug=True)
                    dossier.introduced_by = _conclude(dossier, found, past, "The bug's origin")
                    return
                case None if (untestable := untestable + 1) == _MAX_UNTESTABLE:
                    break
    except OutOfTimeError:
        dossier.history.append("The search for the commit that introduced it ran out of time.")
    if oldest:
        dossier.history.append(f"The test fails the same way as far back as {oldest}.")
    if untestable:
        dossier.history.append("The older code that was tried can't run this test.")


def can_go_back(benches: Benches) -> bool:
    return bool(benches.space.mirror.commit(benches.space.base.commit).parents)


def _going_back(benches: Benches, past: Past) -> Iterator[tuple[str, str]]:
    """Ever longer steps into the base's history, by release where there are any."""
    mirror, base = benches.space.mirror, benches.space.base.commit
    merged = {tag.name for tag in mirror.tags(within=base)}
    stops = [(f"release `{r.name}`", r.commit) for r in past.releases if r.name in merged]
    stride = 2 if stops else 4
    stops = stops or [(f"commit `{c.sha[:7]}`", c.sha) for c in mirror.mainline(base)[1:]]
    position = 1
    while position < len(stops):
        yield stops[position - 1]
        position *= stride
    yield from stops[-1:]


def _bisect(tester: Tester, old: str, new: str, *, new_has_bug: bool) -> Boundary | None:
    def judge(commit: str) -> Side:
        has_bug = tester.has_bug(commit)
        return "skip" if has_bug is None else "new" if has_bug == new_has_bug else "old"

    return bisect(tester.benches.space.mirror, old, new, judge)


def _conclude(dossier: Dossier, found: Boundary | None, past: Past, what: str) -> Change | None:
    if found is None:
        dossier.history.append(f"{what} could not be narrowed down by bisection.")
        return None
    first, last = found.suspects[0], found.suspects[-1]
    if first != last:
        why = "Bisection ran out of time" if found.out_of_time else "Some of them can't be tested"
        dossier.history.append(
            f"{what} is among the {len(found.suspects)} commits from `{first.sha[:7]}` to "
            f"`{last.sha[:7]}`. {why}."
        )
        return None
    return describe_change(dossier, past, first.sha, (found.merge or first).sha)


def describe_change(dossier: Dossier, past: Past, sha: str, landed_as: str) -> Change:
    linked = (pr.number for pr in dossier.issue.pull_requests if pr.merge_commit == landed_as)
    named = _PULL_REQUEST.search(past.mirror.commit(landed_as).subject)
    return Change(
        commit=sha,
        subject=past.mirror.commit(sha).subject,
        pull_request=next(linked, int(named[1] or named[2]) if named else None),
        first_release=past.first_release_with(landed_as),
    )
