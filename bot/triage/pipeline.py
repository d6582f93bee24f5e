"""The whole triage: a snapshot of an issue and a repository in, a report out."""

import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from bot import config
from bot.errors import CancelledError, VerdictError
from bot.investigators.builtin import BuiltinInvestigator
from bot.investigators.protocol import Brief, Investigation, Investigator
from bot.scrub import Scrubber
from bot.settings import Settings
from bot.triage.benches import Benches
from bot.triage.cause import fix_works, locate_cause
from bot.triage.classify import classify
from bot.triage.compose import compose, run_logs
from bot.triage.dossier import Blocker, Dossier, Judgement
from bot.triage.history import Past
from bot.triage.judge import best_evidence
from bot.triage.patch import unified_diff
from bot.triage.reading import read
from bot.triage.snapshot import IssueSnapshot
from bot.triage.stages import Stages
from bot.triage.verdict import decide
from bot.workspace.mirror import Origin
from bot.workspace.sandbox import SandboxError
from bot.workspace.toolchains.protocol import InstallError
from bot.workspace.workspace import Workspace, open_workspace
from report_formats.model import Base, Report

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """Scrubbed of secrets and host paths, and so fit to store and to publish."""

    report: Report
    logs: Mapping[str, str]  # A path beside `report.json`, to its text.


def triage(
    issue: IssueSnapshot,
    origin: Origin,
    settings: Settings,
    *,
    progress: Callable[[str], None] = lambda stage: None,
    stop: threading.Event | None = None,
) -> Outcome:
    """Blocks for as long as the installs and tests take. Setting `stop` ends it early."""
    stop = stop or threading.Event()
    model = model_investigator(settings, stop)
    stages = Stages(progress)
    stages.begin("Reading the issue")
    reading = read(issue)
    issue_type = classify(issue, reading)

    stages.begin("Fetching the repository")
    with open_workspace(settings.data_dir, origin, stop) as space, ThreadPoolExecutor(2) as pool:
        base = Base(commit=space.base.commit, branch=origin.branch)
        dossier = Dossier(issue, reading, issue_type, base, settings.model)
        try:
            if issue_type == "bug":
                _examine(dossier, space, pool, model, stages)
        except BaseException:
            stop.set()  # Or the second install would have to finish first.
            raise
        stages.begin("Writing the report")

    scrubber = Scrubber.for_settings(settings, secrets=[origin.token] if origin.token else [])
    logs = {path: scrubber.text(text) for path, text in dossier.logs.items()}
    return Outcome(scrubber.report(compose(dossier, stages)), logs)


def model_investigator(settings: Settings, stop: threading.Event) -> Investigator | None:
    """The configured model, if any. Raises `VerdictError` for settings that can't work."""
    if not settings.model:
        return None
    from bot.investigators.model import ModelInvestigator

    return ModelInvestigator(settings, stop)


def _examine(
    dossier: Dossier, space: Workspace, pool: Executor, model: Investigator | None, stages: Stages
) -> None:
    stages.begin("Installing")
    try:
        options = config.RepositoryConfig.parse(space.base.read(config.PATH))
        dossier.sandbox = space.sandbox.description
        benches = Benches(space, options.toolchain, pool)
    except (config.ConfigError, SandboxError, InstallError) as error:
        dossier.blocker = _blocker(error)
        dossier.logs |= (
            {"logs/install.log": dossier.blocker.output} if dossier.blocker.output else {}
        )
        return
    dossier.project = project = benches.first.project
    dossier.logs["logs/install.log"] = "\n".join(benches.first.checkout.log)

    stages.begin("Investigating")
    names = [*project.modules, *project.programs, *(dossier.issue.repository or "").split("/")[1:]]
    past = Past.survey(space, names, dossier.reading.versions(names))
    releases = {release.name: partial(benches.at, release.commit) for release in past.releases}
    brief = Brief(dossier.issue, dossier.reading, benches.first, options, releases=releases)
    dossier.investigation = built_in = _ask(BuiltinInvestigator(), brief)
    if model:
        stages.begin("Investigating with the model")
        dossier.investigation = _ask(model, replace(brief, earlier=built_in))
    dossier.logs |= {f"logs/{name}": text for name, text in dossier.investigation.logs.items()}

    if evidence := best_evidence(benches, past, dossier.reading, dossier.investigation, stages):
        by_model = all(evidence.candidate.files != c.files for c in built_in.candidates)
        dossier.judgement = Judgement(evidence, decide(evidence), by_model)
        dossier.logs |= run_logs(dossier.judgement)

    stages.begin("Locating the cause")
    dossier.root_cause = locate_cause(space, dossier.judgement, dossier.explanation)
    if dossier.explanation and fix_works(dossier.judgement):
        dossier.patch = unified_diff(space.base, dossier.explanation.fixed_files)


def _blocker(error: config.ConfigError | SandboxError | InstallError) -> Blocker:
    if isinstance(error, InstallError):
        return Blocker(error.problem, error.remedy, error.output)
    problem, _, remedy = str(error).rpartition(". ")
    return Blocker(f"{problem}.", remedy)


def _ask(investigator: Investigator, brief: Brief) -> Investigation:
    """An investigator's own fault must not cost the maintainer the rest of the report."""
    try:
        return investigator.investigate(brief)
    except (CancelledError, VerdictError):
        raise
    except Exception as error:
        _log.exception("An investigator failed")
        earlier = brief.earlier or Investigation()
        note = f"An investigator stopped on a fault in Verdict itself (`{type(error).__name__}`)."
        return replace(earlier, tried=(*earlier.tried, note))
