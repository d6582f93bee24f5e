"""Tries the investigators' candidates in turn, and keeps the one whose evidence says most."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.investigators.protocol import Investigation
from bot.issue.reading import Reading
from bot.search.locations import resolve
from bot.triage.context import TriageContext
from bot.triage.history import past
from bot.triage.history.landed import landed_fixes, regression_tests
from bot.triage.history.regression import with_regression
from bot.verify.candidate import Candidate
from bot.verify.evidence import EarlierTrial, Evidence
from bot.verify.grounds import weigh
from bot.verify.mismatches import is_described, mismatches, uses_chance
from bot.verify.observation import Shown
from bot.verify.trials import misplaced, run_at, run_once, verify
from bot.verify.verdict import decide, is_gone_at_base
from bot.workspace.layout import is_production
from bot.workspace.tree import Tree
from report_formats.model import Verdict

_MAX_CANDIDATES = 4


def best_evidence(context: TriageContext, investigation: Investigation) -> Evidence | None:
    gathered = []
    for evidence in _at_base(context, investigation):
        if decide(evidence).shown:
            return with_regression(context, evidence)
        gathered.append(evidence)
    gone = [index for index, evidence in enumerate(gathered) if is_gone_at_base(evidence)]
    fixes = landed_fixes(context)
    if gone or fixes:
        context.stages.begin("Searching history")
    for index in gone:
        gathered[index] = past.search(context.installed, context.past, gathered[index])
        if decide(gathered[index]).verdict is Verdict.ALREADY_FIXED:
            return gathered[index]
    for evidence in regression_tests(context, fixes):
        if decide(evidence).verdict is Verdict.ALREADY_FIXED:
            return evidence
    # A lesser candidate's pass can't dismiss a report that the best one left open.
    return gathered[0] if gathered else None


def proof_of_fix(
    context: TriageContext, candidates: Sequence[Candidate], before: EarlierTrial
) -> Evidence | None:
    """For tests that were written at an earlier commit: the first that shows a fix since then."""
    for candidate in _usable(candidates, context.base):
        evidence = _evidence(context, candidate, {})
        if is_gone_at_base(evidence):
            runs = run_at(context.installed.at(before.commit), evidence.candidate)
            evidence = replace(evidence, earlier=(replace(before, runs=runs),))
            if decide(evidence).verdict is Verdict.ALREADY_FIXED:
                return evidence
    return None


def _at_base(context: TriageContext, investigation: Investigation) -> Iterator[Evidence]:
    fix = investigation.explanation.fixed_files if investigation.explanation else {}
    for candidate in _usable(investigation.candidates, context.base):
        context.stages.begin("Verifying in two clean checkouts")
        yield _evidence(context, candidate, fix if candidate is investigation.candidates[0] else {})


def _evidence(context: TriageContext, proposed: Candidate, fix: Mapping[str, str]) -> Evidence:
    """All that the base can say of a test."""
    bench, reading = context.installed.base.for_path(proposed.path), context.reading
    candidate, trials = verify(context.installed, proposed)
    is_gone = is_gone_at_base(Evidence(candidate, trials))
    if is_gone and not candidate.intermittent and uses_chance(trials[0], context.base):
        # Two passes prove nothing of code that draws random numbers, whatever the report says.
        candidate, trials = verify(context.installed, replace(candidate, intermittent=True))
    evidence = Evidence(
        candidate,
        trials,
        reported_files=_reported_files(reading, context.base),
        mismatches=tuple(mismatches(context.conditions, candidate, trials[0], bench)),
        undescribed=frozenset(c.test for c in candidate.checks if not is_described(c, reading)),
        with_fix=run_once(bench, candidate, fix) if fix else None,
    )
    standings = {
        one.check.test: weigh(context.base, context.issue, candidate, one.check, shown.cases[0])
        for one in decide(evidence).findings
        if isinstance(shown := one.observed, Shown)
    }
    return replace(evidence, standings=standings)


def _usable(candidates: Sequence[Candidate], tree: Tree) -> list[Candidate]:
    """Those that only add files."""
    return [
        one
        for one in candidates
        if (one.path in one.files or one.path in tree)
        and not any(misplaced(path, tree) for path in (*one.files, *one.control_file))
    ][:_MAX_CANDIDATES]


def _reported_files(reading: Reading, tree: Tree) -> frozenset[str]:
    """The project's file in which each quoted traceback ends."""
    files = set()
    for error in reading.errors:
        found = (resolve(tree, path) for path in dict.fromkeys(f.path for f in error.frames[::-1]))
        if innermost := next((path for path in found if path and is_production(path)), None):
            files.add(innermost)
    return frozenset(files)
