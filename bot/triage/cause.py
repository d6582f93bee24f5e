"""Where the bug is, and how far the evidence bears that out."""

from collections.abc import Iterable, Iterator

from bot.investigators.protocol import Explanation
from bot.triage.dossier import Judgement
from bot.triage.locations import around
from bot.triage.observation import Shown, passes
from bot.triage.patch import changed_places
from bot.triage.signature import production_frames
from bot.workspace.workspace import Workspace
from report_formats.model import Confidence, Location, RootCause

_MAX_LOCATIONS = 5


def fix_works(judgement: Judgement | None) -> bool:
    """Whether the test was red at the base and green with the throwaway fix."""
    if judgement is None or not judgement.decision.verdict.confirms_bug:
        return False
    return passes(judgement.evidence.candidate, judgement.evidence.with_fix)


def locate_cause(
    space: Workspace, judgement: Judgement | None, account: Explanation | None
) -> RootCause | None:
    account = account or Explanation()
    shown = judgement.decision.shown if judgement else None
    confidence: Confidence = "low"
    places: Iterable[Location] = account.locations
    if judgement and fix_works(judgement):
        changed = list(changed_places(space.base, account.fixed_files))
        cited = [place for place in places if any(_overlap(place, other) for other in changed)]
        confidence, places = "high", [*(cited or changed), *places]
    elif judgement and shown and not judgement.evidence.candidate.deliberate:
        if not account.locations:
            confidence, places = "medium", _from_failing_run(space, judgement, shown)
        elif not judgement.decision.failed_at and _ran(shown, account.locations[0]):
            confidence = "medium"
    locations = _distinct(places)
    if not locations:
        return None
    return RootCause(confidence=confidence, locations=locations, explanation=account.cause)


def _from_failing_run(space: Workspace, judgement: Judgement, shown: Shown) -> Iterator[Location]:
    earlier = judgement.decision.failed_at
    tree = space.mirror.tree(earlier.commit) if earlier else space.base
    for path, line, reason in _suspects(shown, judgement.evidence.candidate.control):
        if location := around(tree, path, line, reason):
            yield location.model_copy(update={"commit": earlier.commit if earlier else None})


def _suspects(shown: Shown, control: str | None) -> Iterator[tuple[str, int, str]]:
    failure = shown.failures[0]
    for depth, frame in enumerate(dict.fromkeys(production_frames(failure))):
        reason = "On the failing stack." if depth else f"The `{failure.kind}` comes from here."
        yield frame.path, frame.line, reason
    passing = shown.run.case(control or "")
    covered = (passing and passing.lines) or {}
    for path, lines in (shown.cases[0].lines or {}).items():
        if only := lines - covered.get(path, frozenset()):
            yield path, max(only), "The failing test ran this, and the control did not."


def _ran(shown: Shown, place: Location) -> bool:
    lines = set((shown.cases[0].lines or {}).get(place.path, ()))
    lines |= {frame.line for frame in shown.failures[0].frames if frame.path == place.path}
    return any(place.start_line <= line <= place.end_line for line in lines)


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
