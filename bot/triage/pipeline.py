"""The whole triage: a snapshot of an issue and a repository in, a report out."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from bot.config.options import ConfigError
from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.investigators.protocol import Investigator
from bot.issue.conditions import read_conditions
from bot.issue.reading import Reading, read
from bot.issue.snapshot import IssueSnapshot
from bot.support.errors import DamageError, MachineError, MachineFault, VerdictError
from bot.triage.cause.locate import locate_cause, run_nearby_tests
from bot.triage.cause.simple_fix import offer_fix
from bot.triage.choosing import choose_project
from bot.triage.citations import check_citations
from bot.triage.context import TriageContext
from bot.triage.history.origins import CommitTester, bisect_history, can_bisect, landed_history
from bot.triage.history.past import Past
from bot.triage.investigate import fixed_since, investigate
from bot.triage.results import Blocked, Conclusion, Ending, Examined, History, NotABug
from bot.triage.stages import Stages
from bot.triage.writeup.compose import compose, logs
from bot.triage.writeup.screenshots import captures_of
from bot.verify.installations import Installations
from bot.workspace.git import GitError
from bot.workspace.languages.detection import detect
from bot.workspace.languages.protocol import InstallError, Project
from bot.workspace.origin import Origin
from bot.workspace.projects import find_projects
from bot.workspace.sandbox import SandboxError
from bot.workspace.workspace import Workspace, open_workspace
from report_formats.model import Base, Claim, IssueType, Report

_ASKED_BISECT_MINUTES = 30
# With these, the code can still be read, so a caller that can't wait gets what that shows.
_REPORTABLE = (MachineFault.REGISTRY, MachineFault.SANDBOX)


@dataclass(frozen=True)
class TriageOutcome:
    """The report and logs are scrubbed of secrets and host paths, and so fit to publish."""

    report: Report
    logs: Mapping[str, str]  # A path beside `report.json`, to its text.
    # The test and the fix, path to whole text, if they meet every condition for a draft PR.
    draft: Mapping[str, str] = field(default_factory=dict)
    captures: Mapping[str, bytes] = field(default_factory=dict)  # The screenshots and the trace.


def triage(
    issue: IssueSnapshot,
    origin: Origin,
    settings: Settings,
    *,
    progress: Callable[[str], None] = lambda stage: None,
    on_verdict: Callable[[TriageOutcome], None] | None = None,
    stop: threading.Event | None = None,
    fix: bool = False,
    hint: str = "",
    bisect: bool = False,
    earlier: Report | None = None,
    issue_type: IssueType = "bug",
    remember: Callable[[Investigator], Investigator] = lambda model: model,
    can_wait: bool = True,
) -> TriageOutcome:
    """Blocks for as long as the installs and tests take. Setting `stop` ends it early.

    `on_verdict` gets the outcome so far if a bisection is about to start. `fix` asks for a draft
    pull request's files even where the repository's options don't, and `bisect` for a bisection.
    `hint` is for the model. The test in `earlier`, a report on the same issue, is tried first.
    `remember` wraps the model investigator, for a caller that keeps its findings across a restart.

    A fault of the machine raises `MachineError`. Unless the caller `can_wait` and try again, that
    of a registry or the sandbox gives a report that names it.
    """
    stages, stop = Stages(progress), stop or threading.Event()
    stages.begin("Reading the issue")
    reading, model = read(issue), model_investigator(settings, stop)
    request = _TriageInputs(
        issue, reading, origin, settings, stages, on_verdict, fix, hint, bisect, earlier, can_wait
    )
    attempt = partial(_attempt, request, issue_type, model and remember(model), stop)
    with suppress(DamageError):  # The second attempt mends it.
        if outcome := attempt(may_start_over=True):
            return outcome
    outcome = attempt(may_start_over=False)
    assert outcome, "The second attempt always ends."
    return outcome


def model_investigator(settings: Settings, stop: threading.Event) -> Investigator | None:
    """The configured model, if any. Raises `VerdictError` for settings that can't work."""
    if not settings.model:
        return None
    from bot.investigators.model import ModelInvestigator

    return ModelInvestigator(settings, stop)


@dataclass(frozen=True)
class _TriageInputs:
    issue: IssueSnapshot
    reading: Reading
    origin: Origin
    settings: Settings
    stages: Stages
    on_verdict: Callable[[TriageOutcome], None] | None
    fix: bool
    hint: str
    bisect: bool
    earlier: Report | None
    can_wait: bool


def _attempt(
    request: _TriageInputs,
    issue_type: IssueType,
    model: Investigator | None,
    stop: threading.Event,
    *,
    may_start_over: bool,
) -> TriageOutcome | None:
    request.stages.begin("Fetching the repository")
    opened = open_workspace(request.settings, request.origin, stop, can_wait=request.can_wait)
    with opened as space, ThreadPoolExecutor(2) as pool:
        try:
            with space.blaming_damage():
                ending: Ending | None = (
                    _examine(request, space, pool, model, may_start_over)
                    if issue_type == "bug"
                    else NotABug(issue_type)
                )
                return _write_up(request, space, ending) if ending else None
        except BaseException as error:
            if not (may_start_over and isinstance(error, DamageError)):
                stop.set()  # Or an install in the pool would have to finish first.
            raise


def _examine(
    request: _TriageInputs,
    space: Workspace,
    pool: Executor,
    model: Investigator | None,
    may_start_over: bool,
) -> Blocked | Examined | None:
    """None if the default branch gained a fix meanwhile, so that the work is out of date."""
    try:
        context = _context(request, space, pool)
        if model:  # It reads meanwhile.
            pool.submit(lambda: context.installed.base.installation)
        return _investigate(request, context, model, may_start_over)
    except (ConfigError, SandboxError, InstallError) as error:
        return _blocked(request, space, error)
    except MachineError as error:
        if request.can_wait or error.fault not in _REPORTABLE:
            raise
        return replace(_blocked(request, space, error), is_cut_short=bool(space.runs))


def _context(request: _TriageInputs, space: Workspace, pool: Executor) -> TriageContext:
    reading, base = request.reading, space.base
    options = space.options
    root = choose_project(base, find_projects(base, options), reading)
    toolchain = detect(base, root)
    conditions = read_conditions(reading, toolchain.optional_features())
    installed = Installations(space, options, root, conditions, pool, request.stages.during)
    past = _past(request, space, installed.base.declared)
    return TriageContext(
        request.issue, reading, conditions, options, installed, past, request.stages
    )


def _investigate(
    request: _TriageInputs, context: TriageContext, model: Investigator | None, may_start_over: bool
) -> Blocked | Examined | None:
    space, reading, stages = context.installed.space, request.reading, request.stages
    citations = _citations(request, space, context.past)
    conclusion = fixed_since(context, request.earlier) or replace(
        investigate(context, model, request.hint, request.earlier), model=request.settings.model
    )
    if model and not conclusion.evidence and (error := context.installed.base.failure):
        return replace(_blocked(request, space, error), spent=conclusion)
    history = landed_history(context, conclusion)
    stages.begin("Locating the cause")
    cause = locate_cause(space, reading, conclusion, history)
    nearby = run_nearby_tests(context, cause) if conclusion.verdict.confirms_bug else None
    if may_start_over and conclusion.verdict.shows_behaviour:
        if (notes := _look_at_newest(context, request.origin, conclusion)) is None:
            return None
        history = History(notes=notes)
    offer = offer_fix(context, conclusion, nearby, asked=request.fix)
    evidence, bench = conclusion.evidence, context.installed.base
    used = (bench.for_path(evidence.candidate.path) if evidence else bench).installed
    found = Examined(
        used,
        space.sandbox.description if used else "",
        citations,
        conclusion,
        cause,
        nearby,
        history,
        offer,
        bench.app.failure,
    )

    budgets = context.options.budgets
    minutes = max(budgets.bisect_minutes, _ASKED_BISECT_MINUTES if request.bisect else 0)
    if not (minutes and can_bisect(context, conclusion, history)):
        return found
    if request.on_verdict:
        request.on_verdict(_write_up(request, space, found))
    try:
        traced = bisect_history(context, conclusion, minutes)
    except MachineError as error:
        if request.can_wait or error.fault not in _REPORTABLE:
            raise
        traced = History(notes=(f"The bisection was given up. {error}",))
    if traced.introduced_by or traced.fixed_by:
        cause = locate_cause(space, reading, conclusion, traced)
    history = replace(traced, notes=(*history.notes, *traced.notes))
    return replace(found, root_cause=cause, history=history)


def _blocked(
    request: _TriageInputs, space: Workspace, error: VerdictError | InstallError
) -> Blocked:
    citations = _citations(request, space, _past(request, space, None))
    cause = locate_cause(space, request.reading, Conclusion(), History())
    if isinstance(error, InstallError):
        return Blocked(error.problem, error.remedy, error.output, citations, cause)
    problem, _, remedy = str(error).rpartition(". ")
    return Blocked(f"{problem}.", remedy, "", citations, cause)


def _past(request: _TriageInputs, space: Workspace, project: Project | None) -> Past:
    """Place the report in the project's history."""
    issue = request.issue
    names = [*project.modules, *project.programs] if project else []
    names += (issue.repository or "").split("/")[1:]
    versions = request.reading.versions(names)
    return Past(space.mirror, space.base.commit, names, versions, issue.created_at)


def _citations(request: _TriageInputs, space: Workspace, past: Past) -> list[Claim]:
    request.stages.begin("Checking the report against the code")
    theirs = past.reporters_release
    reporters = space.mirror.tree(theirs.commit) if theirs else None
    return check_citations(request.issue, request.reading, space.base, reporters)


def _look_at_newest(
    context: TriageContext, origin: Origin, conclusion: Conclusion
) -> tuple[str, ...] | None:
    """Notes on where the default branch is by now. None if the behaviour has gone from it."""
    try:
        newest = context.past.mirror.sync(origin)
    except GitError:
        return ("The default branch could not be fetched again before posting.",)
    if newest == context.base.commit:
        return ()
    context.stages.begin("Checking the newest commit")
    has_bug = CommitTester(context.installed, conclusion).has_bug(newest)
    result = "fails the same way" if has_bug else "could not be run"
    note = f"The default branch moved to `{newest[:7]}` during this run. There the test {result}."
    return None if has_bug is False else (note,)


def _write_up(request: _TriageInputs, space: Workspace, ending: Ending) -> TriageOutcome:
    request.stages.begin("Writing the report")
    base = Base(commit=space.base.commit, branch=request.origin.branch)
    report = compose(request.issue, request.reading, base, ending, space.mirror, request.stages)
    space.require_sound()
    scrubber = Scrubber.for_settings(request.settings, secrets=filter(None, [request.origin.token]))
    scrubbed = {path: scrubber.text(text) for path, text in logs(ending, space.runs).items()}
    draft = ending.fix.draft if isinstance(ending, Examined) else {}
    captures = captures_of(ending.conclusion).files if isinstance(ending, Examined) else {}
    return TriageOutcome(scrubber.report(report), scrubbed, draft, captures)
