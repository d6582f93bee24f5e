"""Evidence from a fix that has landed: its own regression tests, at the base and before it.

This needs no code in the report, so it settles prose-only reports too.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bot.issue.reading import Reading
from bot.issue.snapshot import IssueSnapshot
from bot.search.symbols import source_of_test
from bot.triage.context import TriageContext
from bot.verify.candidate import Candidate, Check, Symptom
from bot.verify.evidence import EarlierTrial, Evidence, LandedFix
from bot.verify.signature import production_frames
from bot.verify.trials import run_at, verify
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.layout import holds_tests, is_test
from bot.workspace.mirror import Commit, Mirror
from bot.workspace.results import Failure

_MAX_FIXES = 2
_MAX_TEST_FILES = 3
_MAX_TESTS = 5
_FIXED_IN = re.compile(
    r"\b(?:fixed|resolved) (?:in|by|with)\b[^\n]{0,120}?\b([0-9a-f]{7,40})\b", re.I
)


@dataclass(frozen=True)
class FixSpan:
    fix: LandedFix
    before: str


def landed_fixes(context: TriageContext) -> list[FixSpan]:
    """The fixes that the base has and the reporter lacks."""
    if context.issue.reopened:  # Someone has said that what closed it was not enough.
        return []
    past, base = context.past, context.base.commit
    mirror = past.mirror
    spans: dict[str, FixSpan] = {}
    for fix, files in _fixes(mirror, base, context.issue):
        is_news = mirror.contains(base, fix.commit) and not past.reporter_has(fix.commit)
        if is_news and (before := _before(mirror, fix.commit, files)):
            spans.setdefault(fix.commit, FixSpan(fix, before))
    return [*spans.values()][:_MAX_FIXES]


def regression_tests(context: TriageContext, spans: list[FixSpan]) -> Iterator[Evidence]:
    mirror, base = context.past.mirror, context.base
    for span in spans:
        before, after = mirror.tree(span.before), mirror.tree(span.fix.commit)
        # The old code gets today's copy of each, so that both sides run the same test bytes.
        tests = base.read_many(filter(is_test, after.differences(before)))
        for path in [*filter(holds_tests, tests)][:_MAX_TEST_FILES]:
            old, new = before.read(path) or "", after.read(path) or ""
            names = [
                case.name
                for case in context.installed.base.run_tests(TestRequest(path)).cases
                if source_of_test(path, new, case.name) != source_of_test(path, old, case.name)
            ]
            if names and (found := _try(context, span, TestRequest(path, tests, names))):
                yield found


def _try(context: TriageContext, span: FixSpan, tests: TestRequest) -> Evidence | None:
    expected = f"The regression tests of {span.fix.name} pass."
    candidate = Candidate(tests.path, {}, (), None, expected, only=tuple(tests.only))
    old_runs = run_at(context.installed.at(span.before), candidate, tests.files)
    kinds = dict.fromkeys(tests.only, "AssertionError")
    if old_runs:
        kinds = {
            case.name: case.failure.kind
            for case in old_runs[0].cases
            if case.outcome == "failed" and case.failure and _fits(case.failure, context.reading)
        }
    kept = [*kinds][:_MAX_TESTS]
    if not kept:
        return None
    checks = tuple(Check(context.issue.title, name, Symptom(kinds[name])) for name in kept)
    candidate, trials = verify(
        context.installed, replace(candidate, checks=checks, only=tuple(kept))
    )
    earlier = EarlierTrial(f"the commit before {span.fix.name}", span.before, old_runs)
    return Evidence(candidate, trials, (earlier,), landed=span.fix, tests=tests.files)


def _fits(failure: Failure, reading: Reading) -> bool:
    """Whether a failure on the old code could be the reported one, and not a missing new name."""
    if failure.kind == "AssertionError" or any(e.kind == failure.kind for e in reading.errors):
        return True
    return not reading.errors and bool(production_frames(failure))


def _fixes(
    mirror: Mirror, base: str, issue: IssueSnapshot
) -> Iterator[tuple[LandedFix, tuple[str, ...]]]:
    """Each change that closed the issue or that a maintainer linked, with its files if known."""
    for linked in issue.pull_requests:
        if linked.merge_commit and (linked.closes_issue or linked.linked_by_maintainer):
            yield LandedFix(linked.merge_commit, linked.number), linked.files
    commits = mirror.closing(base, issue.number) if issue.number else []
    said = "\n".join(comment.body for comment in issue.maintainers_comments)
    if prefixes := tuple(prefix.lower() for prefix in _FIXED_IN.findall(said)):
        commits += [commit for commit in mirror.mainline(base) if commit.sha.startswith(prefixes)]
    yield from ((LandedFix(commit.sha), ()) for commit in commits)


def _before(mirror: Mirror, sha: str, files: tuple[str, ...]) -> str | None:
    """The code before a change. A rebase lands several commits, all in the same second or two."""

    def belongs(commit: Commit) -> bool:
        if len(commit.parents) != 1 or line[0].time - commit.time > 2:
            return False
        return set(mirror.tree(commit.sha).differences(mirror.tree(commit.parents[0]))) <= {*files}

    line = mirror.mainline(sha, limit=50)
    return next((c.sha for c in line[1:] if len(line[0].parents) > 1 or not belongs(c)), None)
