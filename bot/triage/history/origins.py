"""Which commit introduced a reproduced bug, and which one fixed a bug that is gone."""

import math
import re
import time
from dataclasses import dataclass, field, replace

from bot.triage.context import TriageContext
from bot.triage.history.bisection import OutOfTimeError, Side, bisect
from bot.triage.history.past import MAX_UNTESTABLE, growing_steps
from bot.triage.results import Conclusion, History
from bot.verify.installations import Installations
from bot.verify.observation import Absent, Refused, Shown, observe
from bot.verify.trials import run_once
from bot.verify.verdict import MAX_CHANCE
from bot.workspace.languages.protocol import InstallError
from report_formats.model import Change, Verdict

_MAX_RUNS_PER_COMMIT = 50
_PULL_REQUEST = re.compile(r"^Merge pull request #(\d+)|\(#(\d+)\)$")


@dataclass(frozen=True)
class CommitTester:
    """Tells whether a commit has the bug: True, False, or None if the test can't say."""

    installed: Installations
    conclusion: Conclusion
    deadline: float = math.inf
    seen: dict[str, bool | None] = field(default_factory=dict)

    def has_bug(self, commit: str) -> bool | None:
        if commit not in self.seen:
            self.seen[commit] = self._test(commit)
        return self.seen[commit]

    def _test(self, commit: str) -> bool | None:
        evidence, decision = self.conclusion.evidence, self.conclusion.decision
        assert evidence
        assert decision.shown
        if (needed := _runs_to_trust_a_pass(decision.shown)) > _MAX_RUNS_PER_COMMIT:
            return None
        for _ in range(needed):
            if time.monotonic() > self.deadline:
                raise OutOfTimeError
            try:
                run = run_once(self.installed.at(commit), evidence.candidate, evidence.tests)
            except InstallError:
                return None
            seen = observe(evidence.candidate, decision.findings[0].check, [run], elsewhere=True)
            if not isinstance(seen, Absent | Refused):
                return True if isinstance(seen, Shown) else None
        return False


def landed_history(context: TriageContext, conclusion: Conclusion) -> History:
    """What is known without bisection: the fix whose own test gave the verdict."""
    landed = conclusion.evidence and conclusion.evidence.landed
    if not landed or conclusion.verdict is not Verdict.ALREADY_FIXED:
        return History()
    return History(fixed_by=_change(context, landed.commit, landed.commit))


def can_bisect(context: TriageContext, conclusion: Conclusion, known: History) -> bool:
    if conclusion.verdict.confirms_bug:
        return bool(context.past.mirror.commit(context.base.commit).parents)
    return bool(conclusion.decision.failed_at and not known.fixed_by)


def bisect_history(context: TriageContext, conclusion: Conclusion, minutes: float) -> History:
    context.stages.begin("Bisecting")
    tester = CommitTester(context.installed, conclusion, time.monotonic() + minutes * 60)
    base = context.base.commit
    if failed_at := conclusion.decision.failed_at:
        tester.seen.update({failed_at.commit: True, base: False})
        fix, notes = _narrow(context, tester, failed_at.commit, base, "The fix")
        found = History(fixed_by=fix, notes=notes)
    else:
        tester.seen[base] = True
        found = _introduction(context, tester)
    words = {None: "skipped", True: "fails", False: "passes"}
    log = "".join(f"{commit} {words[has_bug]}\n" for commit, has_bug in tester.seen.items())
    return replace(found, log=log)


def _runs_to_trust_a_pass(shown: Shown) -> int:
    if len(shown.cases) == shown.runs <= 2:
        return 1
    # A few runs can flatter the rate, so one more pass than was seen is assumed.
    rate = len(shown.cases) / (shown.runs + 1)
    return math.ceil(math.log(MAX_CHANCE) / math.log(1 - rate))


def _introduction(context: TriageContext, tester: CommitTester) -> History:
    bad, oldest, untestable, notes = context.base.commit, None, 0, []
    try:
        for name, commit in _going_back(context):
            match tester.has_bug(commit):
                case True:
                    bad, oldest, untestable = commit, name, 0
                case False:
                    origin, why_not = _narrow(context, tester, commit, bad, "The bug's origin")
                    return History(origin, notes=(f"The bug is not there at {name}.", *why_not))
                case None if (untestable := untestable + 1) == MAX_UNTESTABLE:
                    break
    except OutOfTimeError:
        notes.append("The search for the commit that introduced it ran out of time.")
    if oldest:
        notes.append(f"The test fails the same way as far back as {oldest}.")
    if untestable:
        notes.append("The older code that was tried can't run this test.")
    return History(notes=tuple(notes))


def _going_back(context: TriageContext) -> list[tuple[str, str]]:
    """Ever longer steps into the base's history, by release where there are any."""
    if releases := context.past.ancestors:
        return [(f"release `{one.name}`", one.commit) for one in growing_steps(releases)]
    commits = context.past.mirror.mainline(context.base.commit)[1:]
    return [(f"commit `{one.sha[:7]}`", one.sha) for one in growing_steps(commits, factor=4)]


def _narrow(
    context: TriageContext, tester: CommitTester, old: str, new: str, what: str
) -> tuple[Change | None, tuple[str, ...]]:
    """The commit between the two at which the result changes, or a note on why none is named."""

    def judge(commit: str) -> Side:
        has_bug = tester.has_bug(commit)
        return "skip" if has_bug is None else "new" if has_bug == tester.seen[new] else "old"

    found = bisect(context.past.mirror, old, new, judge)
    if found is None:
        return None, (f"{what} could not be narrowed down by bisection.",)
    first, last = found.suspects[0], found.suspects[-1]
    if first == last:
        return _change(context, first.sha, (found.merge or first).sha), ()
    why = "Bisection ran out of time" if found.out_of_time else "Some of them can't be tested"
    among = f"the {len(found.suspects)} commits from `{first.sha[:7]}` to `{last.sha[:7]}`"
    return None, (f"{what} is among {among}. {why}.",)


def _change(context: TriageContext, sha: str, landed_as: str) -> Change:
    mirror = context.past.mirror
    linked = (pr.number for pr in context.issue.pull_requests if pr.merge_commit == landed_as)
    named = _PULL_REQUEST.search(mirror.commit(landed_as).subject)
    return Change(
        commit=sha,
        subject=mirror.commit(sha).subject,
        pull_request=next(linked, int(named[1] or named[2]) if named else None),
        first_release=context.past.first_release_with(landed_as),
    )
