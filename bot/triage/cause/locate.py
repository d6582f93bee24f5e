"""Where the bug is, and how far the evidence bears that out."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from bot.investigators.protocol import Explanation
from bot.issue.reading import Reading
from bot.search.likely import Clue, ClueSource, Suspect, nearest_tests, rank
from bot.search.locations import around, function_lines
from bot.triage.cause.observed import from_commit, from_run
from bot.triage.cause.patch import changed_places
from bot.triage.context import TriageContext
from bot.triage.results import Conclusion, History, NearbyTests
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.tree import Tree
from bot.workspace.workspace import Workspace
from report_formats.model import Confidence, Location, RootCause, Verdict

_MAX_LOCATIONS = 5
_MAX_REASONS = 3
_NEARBY_SECONDS = 60
_MAX_FILES_APART = 3  # A test that parts from its control in more files points at none of them.
_POINTING = {ClueSource.STACK, ClueSource.NOT_IN_CONTROL}
_RUN = {*_POINTING, ClueSource.RAN}


def locate_cause(
    space: Workspace, reading: Reading, conclusion: Conclusion, history: History
) -> RootCause | None:
    """The likeliest places. The confidence is that of the first."""
    if conclusion.verdict is Verdict.NOT_REPRODUCED or conclusion.objection:
        return None
    account = conclusion.explanation
    if conclusion.fix_works and (proven := _proven(space.base, account)):
        text = account.cause or f"A throwaway fix in {_name(proven[0])} turns the test green."
        return RootCause(confidence="high", locations=proven, explanation=text)

    earlier = conclusion.decision.failed_at
    commit = earlier.commit if earlier else None
    tree = space.mirror.tree(commit) if commit else space.base
    clues = list(_observed(space, conclusion, history, tree))
    # A bug that is fixed has no place that is worth a guess.
    suspects = rank(tree, reading, clues) if clues or not history.fixed_by else []
    locations = _distinct(chain(account.locations, _places(tree, suspects, commit)))
    if not locations:
        return None
    first = locations[0]
    sources = _sources_at(tree, first, clues) if first.commit == commit else set()
    return RootCause(
        confidence=_confidence(sources, named_by_model=bool(account.locations)),
        locations=locations,
        explanation=account.cause or _explanation(first, sources),
    )


def run_nearby_tests(context: TriageContext, cause: RootCause | None) -> NearbyTests | None:
    if not cause or not (paths := nearest_tests(context.base, cause.locations[0].path)):
        return None
    context.stages.begin("Running the nearest existing tests")
    request = TestRequest(paths[0], seconds=_NEARBY_SECONDS, needs_lines=False)
    return NearbyTests(paths[0], context.installed.base.run_tests(request))


def _proven(base: Tree, account: Explanation) -> list[Location]:
    changed = list(changed_places(base, account.fixed_files))
    cited = [p for p in account.locations if any(_overlap(p, other) for other in changed)]
    return _distinct([*(cited or changed), *account.locations]) if changed else []


def _observed(
    space: Workspace, conclusion: Conclusion, history: History, tree: Tree
) -> Iterator[Clue]:
    if (evidence := conclusion.evidence) and (shown := conclusion.decision.shown):
        control = (evidence.base[0].control or shown.run).case(evidence.candidate.control or "")
        yield from from_run(shown, control)
    if change := history.fixed_by or history.introduced_by:
        yield from from_commit(space.mirror, change.commit, tree, is_fix=bool(history.fixed_by))


def _places(tree: Tree, suspects: Sequence[Suspect], commit: str | None) -> Iterator[Location]:
    # One with under half the evidence of the first would only pad the list.
    worthy = [s for s in suspects if s.is_telling and s.score >= suspects[0].score / 2]
    for suspect in worthy:
        if place := around(tree, suspect.path, suspect.line, _reason(suspect)):
            yield place.model_copy(update={"commit": commit, "text_match_only": _is_guess(suspect)})


def _is_guess(suspect: Suspect) -> bool:
    return not {clue.source for clue in suspect.clues} & {*_RUN, ClueSource.BISECTION}


def _reason(suspect: Suspect) -> str:
    sources = {clue.source for clue in suspect.clues}
    implied = {ClueSource.RAN} if sources & _POINTING else set()
    implied |= {ClueSource.NOT_IN_CONTROL} if ClueSource.STACK in sources else set()
    reasons = [clue.reason for clue in suspect.clues if clue.source not in implied]
    if suspect.words and len(reasons) < 2:
        words = ", ".join(f"`{word}`" for word in suspect.words)
        reasons.append(f"It shares the report's words: {words}.")
    mark = ["Text match only."] if _is_guess(suspect) else []
    return " ".join([*mark, *reasons[:_MAX_REASONS]])


def _sources_at(tree: Tree, place: Location, clues: Sequence[Clue]) -> set[ClueSource]:
    span = function_lines(tree, place)
    found = {clue.source for clue in clues if clue.path == place.path and clue.within(span)}
    apart = {clue.path for clue in clues if clue.source is ClueSource.NOT_IN_CONTROL}
    return found - {ClueSource.NOT_IN_CONTROL} if len(apart) > _MAX_FILES_APART else found


def _confidence(sources: set[ClueSource], *, named_by_model: bool) -> Confidence:
    if sources & _RUN and ClueSource.BISECTION in sources:
        return "high"
    return "medium" if sources & (_RUN if named_by_model else _POINTING) else "low"


def _explanation(first: Location, sources: set[ClueSource]) -> str:
    name = _name(first)
    if sources & _RUN and ClueSource.BISECTION in sources:
        return f"Bisection and the failing run agree on {name}."
    if ClueSource.STACK in sources:
        return f"The test fails inside {name}. The fault may also lie in what it calls or is given."
    if ClueSource.NOT_IN_CONTROL in sources:
        return f"The failing test runs lines of {name} that the control does not."
    if ClueSource.BISECTION in sources:
        return f"The commit changed {name}, but no failing run was seen to reach it."
    return f"No failing run singles out a place. The report's text best matches {name}."


def _name(place: Location) -> str:
    return f"`{place.symbol}` in `{place.path}`" if place.symbol else f"`{place.path}`"


def _overlap(one: Location, other: Location) -> bool:
    apart = one.end_line < other.start_line or other.end_line < one.start_line
    return one.path == other.path and not apart


def _distinct(places: Iterable[Location]) -> list[Location]:
    kept: list[Location] = []
    for place in places:
        if not any(_overlap(place, other) for other in kept):
            kept.append(place)
        if len(kept) == _MAX_LOCATIONS:
            break
    return kept
