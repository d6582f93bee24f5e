"""Runs a report's test at the trusted base, and then with a change on a throwaway layer."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

from bot.config.options import ConfigError
from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.issue.conditions import read_conditions
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.search.likely import nearest_tests
from bot.triage.change import screening
from bot.triage.change.comparison import Effect, compare, failing_checks
from bot.triage.stages import Stages
from bot.triage.stored_test import stored_candidate
from bot.triage.writeup.screenshots import captures_with_change
from bot.verify.candidate import Candidate
from bot.verify.evidence import Trial
from bot.verify.failures import run_tests
from bot.verify.installations import Installations
from bot.verify.trials import run_at
from bot.workspace.bench import Bench
from bot.workspace.languages.detection import detect
from bot.workspace.languages.protocol import InstallError, TestRequest
from bot.workspace.origin import Origin
from bot.workspace.patching import Omission, Overlay, PatchError, merge
from bot.workspace.projects import find_projects, owner
from bot.workspace.results import TestRun
from bot.workspace.sandbox import SandboxError
from bot.workspace.traces import would_read
from bot.workspace.workspace import Workspace, open_workspace
from report_formats.model import Report, Screenshot, TestedChange

_LARGEST_DIFF = 10 << 20
_NEARBY_SECONDS = 60
_OUTPUT_CHARACTERS = 8000


@dataclass(frozen=True)
class ChangeOutcome:
    """`tested` and `log` are scrubbed, and so fit to publish."""

    tested: TestedChange
    log: str = ""
    captures: Mapping[str, bytes] = field(default_factory=dict)  # The screenshots, by their paths.


@dataclass(frozen=True)
class _Tried:
    effect: Effect
    notes: tuple[str, ...] = ()
    nearby: str = ""
    runs: tuple[TestRun, ...] = ()


def try_change(
    issue: IssueSnapshot,
    report: Report,
    diff: bytes,
    origin: Origin,
    settings: Settings,
    *,
    progress: Callable[[str], None] = lambda stage: None,
    stop: threading.Event | None = None,
    can_wait: bool = True,
) -> ChangeOutcome:
    """Blocks for as long as the install and the tests take. Setting `stop` ends it early.

    A fault of the machine raises `MachineError`. `can_wait` is as for `open_workspace`.
    """
    if not (candidate := stored_candidate(report)):
        return ChangeOutcome(untried("the report has no failing test to try"))
    if len(diff) > _LARGEST_DIFF:
        return ChangeOutcome(untried(f"the diff is larger than {_LARGEST_DIFF >> 20} MiB"))
    stages = Stages(progress)
    stages.begin("Applying the change to the installed base")
    opened = open_workspace(settings, origin, stop, can_wait=can_wait)
    with opened as space, space.blaming_damage(), ThreadPoolExecutor(1) as pool:
        try:
            bench = _bench(space, issue, candidate, pool)
            tried = _try(bench, candidate, diff, stages)
        except PatchError as error:
            tried = _Tried(Effect("unknown", str(error)))
        except (ConfigError, SandboxError, InstallError) as error:
            tried = _Tried(Effect("unknown", "nothing could be run"), (str(error),))
        space.require_sound()
        base, log = space.base.commit, "\n".join(space.runs)

    scrub = Scrubber.for_settings(settings, secrets=filter(None, [origin.token])).text
    effect = tried.effect
    summary = untried(effect.detail).summary if effect.result == "unknown" else effect.detail
    taken = captures_with_change(candidate, effect.run if effect.run in tried.runs else None)
    tested = TestedChange(
        result=effect.result,
        summary=scrub(summary),
        base=base,
        ran=bool(tried.runs),
        notes=[scrub(note) for note in tried.notes],
        output=scrub(effect.run.output)[-_OUTPUT_CHARACTERS:] if effect.run else "",
        nearby=scrub(tried.nearby),
        screenshots=[
            Screenshot(path=it.path, caption=scrub(it.caption)) for it in taken.screenshots
        ],
    )
    return ChangeOutcome(tested, scrub(log), taken.files)


def untried(reason: str) -> TestedChange:
    return TestedChange(result="unknown", summary=f"Verdict could not tell, because {reason}.")


def _bench(space: Workspace, issue: IssueSnapshot, candidate: Candidate, pool: Executor) -> Bench:
    """With the extras and the runtime that the triage chose, so that its install is found."""
    projects = find_projects(space.base, space.options)
    root = owner(projects, candidate.path) or projects[0]
    conditions = read_conditions(read(issue), detect(space.base, root).optional_features())
    return Installations(space, space.options, root, conditions, pool).base.for_path(candidate.path)


def _try(base: Bench, candidate: Candidate, diff: bytes, stages: Stages) -> _Tried:
    overlay, omitted = merge(base.checkout, diff, partial(screening.screen, base, candidate))
    notes = tuple(screening.notes(omitted))
    conflicts = (path for path, why in omitted.items() if why is Omission.CONFLICT)
    if code := list(filter(screening.is_code, conflicts)):
        reason = f"the change conflicts with the base in {screening.named(code)}"
        return _Tried(Effect("unknown", reason), ("Bring it up to date, and try again.",))
    if not (overlay.texts or omitted):
        return _Tried(Effect("unknown", "the change makes no difference to the base"))

    stages.begin("Running the test without the change")
    before = failing_checks(candidate, after := _trial(base, candidate))
    if isinstance(before, Effect):
        return _Tried(before)
    changed = replace(base, overlay=overlay)
    if overlay.texts:
        stages.begin("Running the test with the change")
        after = _trial(changed, candidate)
    effect = compare(candidate, before, after, overlay.texts)
    unused = [*screening.left_out(base, overlay, omitted), *_needing_install(base, overlay, after)]
    if effect.result not in ("fixes", "unknown") and (
        idle := screening.may_hold_the_fix(base.tree, overlay, unused)
    ):
        reason = (
            f"the test fails, but the change to {screening.named(idle)} may not have taken effect"
        )
        effect = Effect("unknown", reason, effect.run)
    if effect.result == "fails_differently" and (
        helpers := screening.raising_helpers(candidate, effect.run, omitted)
    ):
        reason = f"the test now fails in {screening.named(helpers)}, whose change was left out"
        effect = Effect("unknown", reason, effect.run)
    if not overlay.texts:
        return _Tried(effect, notes)
    stages.begin("Running the nearest existing tests")
    return _Tried(effect, notes, _nearby(base, changed, overlay, omitted), after.runs)


def _trial(bench: Bench, candidate: Candidate) -> Trial:
    """Two runs at least, each in a fresh tree."""
    runs, control = run_at(bench, candidate), None
    runs += run_at(bench, candidate) if len(runs) == 1 and not runs[0].problem else ()
    if candidate.control_file:
        files = {**candidate.files, **candidate.control_file}
        control = run_tests(bench, TestRequest(next(iter(candidate.control_file)), files))
    return Trial("", bench.tree.commit, runs, control)


def _needing_install(base: Bench, overlay: Overlay, after: Trial) -> Iterator[str]:
    """Changed files that the install read, perhaps to compile them, and that no test ran."""
    ran = {path for run in after.runs for case in run.cases for path in case.lines or ()}
    for path in overlay.texts:
        if path not in ran and would_read(base.checkout.install_reads, base.tree, [path]):
            yield path


def _nearby(base: Bench, changed: Bench, overlay: Overlay, omitted: Mapping[str, Omission]) -> str:
    """What the change does to the base's own tests of the first source file that it touches."""
    sources = filter(screening.is_code, overlay.texts)
    tests = (test for path in sources for test in nearest_tests(base.tree, path))
    if not (path := next((it for it in tests if base.for_path(it).root == base.root), None)):
        return ""
    request = TestRequest(path, seconds=_NEARBY_SECONDS, needs_lines=False)
    before, after = base.run_tests(request), changed.run_tests(request)
    which = f"`{path}`" + (", as the base has it" if path in omitted else "")
    if before.problem:
        return f"`{path}` gives no result even without the change: {before.problem}."
    if after.problem:  # It may only have run out of time.
        return f"{which} gives no result with the change: {after.problem}."
    passed = [{it.name for it in run.cases if it.outcome == "passed"} for run in (before, after)]
    if broken := sorted(passed[0] - passed[1]):
        return f"{which}: {after.tally}. The change breaks {screening.named(broken)}."
    return f"{which}: {after.tally}. The change breaks none of them."
