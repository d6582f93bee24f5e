"""Tries the investigators' candidates in turn, and keeps the one whose evidence says most."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from bot.issue.reading import Reading
from bot.search.locations import resolve
from bot.triage.dossier import Dossier
from bot.triage.history import past as history
from bot.triage.history.landed import landed_fixes, regression_tests
from bot.triage.stages import Stages
from bot.verify.benches import Benches
from bot.verify.candidate import Candidate
from bot.verify.evidence import EarlierTrial, Evidence
from bot.verify.trials import misplaced, run_at, run_once, verify
from bot.verify.verdict import decide, passes_at_base
from bot.workspace.layout import is_production
from bot.workspace.tree import Tree
from report_formats.model import Verdict

_MAX_CANDIDATES = 4


def best_evidence(
    benches: Benches, past: history.Past, dossier: Dossier, stages: Stages
) -> Evidence | None:
    gathered = []
    for evidence in _at_base(benches, dossier, stages):
        if decide(evidence).shown:
            return evidence
        gathered.append(evidence)
    passing = [index for index, evidence in enumerate(gathered) if passes_at_base(evidence)]
    fixes = landed_fixes(past, dossier)
    if passing or fixes:
        stages.begin("Searching history")
    for index in passing:
        gathered[index] = history.search(benches, past, gathered[index])
        if decide(gathered[index]).verdict is Verdict.ALREADY_FIXED:
            return gathered[index]
    for evidence in regression_tests(benches, fixes, dossier):
        if decide(evidence).verdict is Verdict.ALREADY_FIXED:
            return evidence
    # A lesser candidate's pass can't dismiss a report that the best one left open.
    return gathered[0] if gathered else None


def proof_of_fix(
    benches: Benches, candidates: Sequence[Candidate], before: EarlierTrial
) -> Evidence | None:
    """For tests that were written at an earlier commit: the first that shows a fix since then."""
    for candidate in candidates[:_MAX_CANDIDATES]:
        if not _only_adds_files(candidate, benches.space.base):
            continue
        evidence = Evidence(*verify(benches, candidate))
        if passes_at_base(evidence):
            runs = run_at(partial(benches.at, before.commit), evidence.candidate)
            evidence = replace(evidence, earlier=(replace(before, runs=runs),))
            if decide(evidence).verdict is Verdict.ALREADY_FIXED:
                return evidence
    return None


def _at_base(benches: Benches, dossier: Dossier, stages: Stages) -> Iterator[Evidence]:
    tree, investigation = benches.space.base, dossier.investigation
    candidates = [one for one in investigation.candidates if _only_adds_files(one, tree)]
    if candidates:
        stages.begin("Verifying in two clean checkouts")
    reported_files = _reported_files(dossier.reading, tree)
    fix = investigation.explanation.fixed_files if investigation.explanation else {}
    for candidate in candidates[:_MAX_CANDIDATES]:
        evidence = Evidence(*verify(benches, candidate), reported_files=reported_files)
        if fix and candidate is investigation.candidates[0]:
            evidence = replace(evidence, with_fix=run_once(benches.first, candidate, fix))
        yield evidence


def _only_adds_files(candidate: Candidate, tree: Tree) -> bool:
    runnable = candidate.path in candidate.files or candidate.path in tree
    return runnable and not any(misplaced(path, tree) for path in candidate.files)


def _reported_files(reading: Reading, tree: Tree) -> frozenset[str]:
    """The project's file in which each quoted traceback ends."""
    files = set()
    for error in reading.errors:
        found = (resolve(tree, path) for path in dict.fromkeys(f.path for f in error.frames[::-1]))
        if innermost := next((path for path in found if path and is_production(path)), None):
            files.add(innermost)
    return frozenset(files)
