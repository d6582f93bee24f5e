"""The whole triage: a snapshot of an issue and a repository in, a report out."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field

from bot.config import options as config
from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.investigators.protocol import Investigator
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.triage.cause.locate import locate_cause
from bot.triage.citations import check_citations
from bot.triage.dossier import Blocker, Dossier
from bot.triage.examination import Examination
from bot.triage.history.past import Past
from bot.triage.stages import Stages
from bot.triage.writeup.compose import compose, logs
from bot.triage.writeup.pull_requests import review_pull_requests
from bot.verify.benches import Benches
from bot.workspace.git import GitError
from bot.workspace.languages.protocol import InstallError
from bot.workspace.mirror import Origin
from bot.workspace.sandbox import SandboxError
from bot.workspace.workspace import Workspace, open_workspace
from report_formats.model import Base, IssueType, Report

_ASKED_BISECT_MINUTES = 30


@dataclass(frozen=True)
class Outcome:
    """The report and logs are scrubbed of secrets and host paths, and so fit to publish."""

    report: Report
    logs: Mapping[str, str]  # A path beside `report.json`, to its text.
    # The test and the fix, path to whole text, if they meet every condition for a draft PR.
    draft: Mapping[str, str] = field(default_factory=dict)
    options: config.RepositoryConfig = field(default_factory=config.RepositoryConfig)


def triage(
    issue: IssueSnapshot,
    origin: Origin,
    settings: Settings,
    *,
    progress: Callable[[str], None] = lambda stage: None,
    on_verdict: Callable[[Outcome], None] | None = None,
    stop: threading.Event | None = None,
    fix: bool = False,
    hint: str = "",
    bisect: bool = False,
    earlier: Report | None = None,
    issue_type: IssueType = "bug",
    remember: Callable[[Investigator], Investigator] = lambda model: model,
) -> Outcome:
    """Blocks for as long as the installs and tests take. Setting `stop` ends it early.

    `on_verdict` gets the outcome so far if a bisection is about to start. `fix` asks for a draft
    pull request's files even where the repository's options don't, and `bisect` for a bisection.
    `hint` is for the model. The test in `earlier`, a report on the same issue, is tried first.
    `issue_type` stands in for what the issue's own text suggests. `remember` wraps the model
    investigator, for a caller that keeps its findings across a restart.
    """
    asked = _Asked(fix, hint, bisect, earlier, issue_type, remember)
    job = _Job(
        issue, origin, settings, Stages(progress), on_verdict, stop or threading.Event(), asked
    )
    outcome = job.run(look_again=True) or job.run(look_again=False)
    assert outcome
    return outcome


def model_investigator(settings: Settings, stop: threading.Event) -> Investigator | None:
    """The configured model, if any. Raises `VerdictError` for settings that can't work."""
    if not settings.model:
        return None
    from bot.investigators.model import ModelInvestigator

    return ModelInvestigator(settings, stop)


@dataclass(frozen=True)
class _Asked:
    fix: bool
    hint: str
    bisect: bool
    earlier: Report | None
    issue_type: IssueType
    remember: Callable[[Investigator], Investigator]


@dataclass(frozen=True)
class _Job:
    issue: IssueSnapshot
    origin: Origin
    settings: Settings
    stages: Stages
    on_verdict: Callable[[Outcome], None] | None
    stop: threading.Event
    asked: _Asked

    def run(self, *, look_again: bool) -> Outcome | None:
        """None if the default branch gained a fix meanwhile, so that the work is out of date."""
        self.stages.begin("Reading the issue")
        settings = self.settings
        model = model_investigator(settings, self.stop)
        model = model and self.asked.remember(model)
        reading = read(self.issue)
        self.stages.begin("Fetching the repository")
        with (
            open_workspace(
                settings.data_dir,
                self.origin,
                self.stop,
                image=settings.sandbox,
                budget=settings.disk_budget,
                job_memory=settings.job_memory,
                job_disk=settings.job_disk,
            ) as space,
            ThreadPoolExecutor(2) as pool,
        ):
            base = Base(commit=space.base.commit, branch=self.origin.branch)
            issue_type = self.asked.issue_type
            dossier = Dossier(self.issue, reading, issue_type, base)
            try:
                if dossier.issue_type == "bug":
                    return self._examine(dossier, space, pool, model, look_again=look_again)
                return self._outcome(dossier, space)
            except BaseException:
                self.stop.set()  # Or an install in the pool would have to finish first.
                raise

    def _examine(
        self,
        dossier: Dossier,
        space: Workspace,
        pool: Executor,
        model: Investigator | None,
        *,
        look_again: bool,
    ) -> Outcome | None:
        self.stages.begin("Installing")
        try:
            dossier.options = options = config.RepositoryConfig.parse(space.base.read(config.PATH))
            dossier.sandbox = space.sandbox.description
            benches = Benches(space, options.toolchain, pool)
        except (config.ConfigError, SandboxError, InstallError) as error:
            dossier.blocker = _blocker(error)
            self._study(dossier, space)
            dossier.root_cause = locate_cause(space, dossier)
            return self._outcome(dossier, space)
        dossier.project, dossier.model = benches.first.project, self.settings.model
        dossier.logs["logs/install.log"] = "\n".join(benches.first.checkout.log)

        examination = Examination(dossier, benches, self._study(dossier, space), self.stages)
        examination.reach_verdict(model, self.asked.hint, self.asked.earlier)
        examination.explain()
        newer = self._newer_commit(dossier, space) if look_again and dossier.confirms_bug else None
        if newer and not examination.holds_at(newer):
            return None
        wants_fix = self.asked.fix or (options.simple_fix and dossier.confirms_bug)
        draft = examination.weigh_fix() if wants_fix else {}
        minutes = options.budgets.bisect_minutes
        if self.asked.bisect:
            minutes = max(minutes, _ASKED_BISECT_MINUTES)
        if minutes and examination.can_bisect:
            if self.on_verdict:
                self.on_verdict(self._outcome(dossier, space, draft))
            examination.bisect(minutes)
        return self._outcome(dossier, space, draft)

    def _study(self, dossier: Dossier, space: Workspace) -> Past:
        """Place the report in the project's history, and check what it says of the code."""
        issue, project = self.issue, dossier.project
        self.stages.begin("Checking the report against the code")
        names = [*project.modules, *project.programs] if project else []
        names += (issue.repository or "").split("/")[1:]
        versions = dossier.reading.versions(names)
        past = Past(space.mirror, space.base.commit, names, versions, issue.created_at)
        named = past.reporters_release
        reporters = space.mirror.tree(named.commit) if named else None
        dossier.citations = check_citations(
            issue, dossier.reading, space.base, reporters, issue.repository_url
        )
        return past

    def _newer_commit(self, dossier: Dossier, space: Workspace) -> str | None:
        try:
            newest = space.mirror.sync(self.origin)
        except GitError:
            dossier.history.append("The default branch could not be fetched again before posting.")
            return None
        return newest if newest != space.base.commit else None

    def _outcome(
        self, dossier: Dossier, space: Workspace, draft: Mapping[str, str] | None = None
    ) -> Outcome:
        self.stages.begin("Writing the report")
        report = compose(dossier, review_pull_requests(dossier, space.mirror), self.stages)
        scrubber = Scrubber.for_settings(self.settings, secrets=filter(None, [self.origin.token]))
        scrubbed = {path: scrubber.text(text) for path, text in logs(dossier).items()}
        return Outcome(scrubber.report(report), scrubbed, draft or {}, dossier.options)


def _blocker(error: config.ConfigError | SandboxError | InstallError) -> Blocker:
    if isinstance(error, InstallError):
        return Blocker(error.problem, error.remedy, error.output)
    problem, _, remedy = str(error).rpartition(". ")
    return Blocker(f"{problem}.", remedy)
