"""The App's real handlers, queue and steps in the test's own loop, around a prepared outcome."""

import asyncio
import uuid
from dataclasses import replace

from pydantic_core import to_jsonable_python

from bot.app.workflows import AppWorkload
from bot.config.options import PATH
from bot.github.marker import is_marked
from bot.github.write.comment import CommentParts
from bot.queue.jobs import JobQueue
from bot.queue.runs import JobRuns
from bot.store.jobs import RunReplacedError
from bot.store.reports import Reports
from bot.triage.pipeline import TriageOutcome
from handlers.routing import route
from tests.support.jobs import start_next
from tests.support.reports import bare_report

NEEDS_INFO = {"verdict": "inconclusive", "questions": ["Which version?"]}
NOTHING_TO_SAY = {"verdict": "inconclusive"}
# Only these options make `reading` an area, and only this text puts an issue in it.
AREAS = "areas: {reading: src/reading/**}"
IN_AN_AREA = "### Area\n\nreading\n"


class Stepwise:
    def __init__(self, github, app, settings, engine):
        self.github = github
        self.workload = AppWorkload(settings, app, engine)
        self.reports = Reports(engine)
        self.job_runs = JobRuns(engine, "worker")
        self.finds = {"verdict": "reproduced"}  # Fields of the pipeline's report.
        self.captures = {}
        self.draft = lambda _origin: {}
        self.meanwhile = None  # Awaited once, inside the next run, with the pipeline's options.
        self.before_step = {}  # A step's name, to what is awaited once before it.
        self.runs = []  # The pipeline's arguments.

    def pipeline(self, issue, origin, settings, **options):
        self.runs.append({"issue": issue, "settings": settings, **options})
        linked = [pull.model_dump() for pull in issue.pull_requests]
        files = self.draft(origin) if options["fix"] and not linked else {}
        report = bare_report(pull_requests=linked, **self.finds)
        outcome = TriageOutcome(report, {"logs/run.log": "Ran."}, files, self.captures)
        meanwhile, self.meanwhile = self.meanwhile, None
        if meanwhile:
            during = meanwhile(outcome=outcome, **options)
            asyncio.run_coroutine_threadsafe(during, self._loop).result()
        return outcome

    def deploy_with(self, **changes):
        self.workload = replace(
            self.workload, settings=self.workload.settings.model_copy(update=changes)
        )

    def configure(self, repository, text):
        repository.files[PATH] = text

    async def deliver(self, event, payload, delivery=None):
        if request := route(event, payload):
            arguments = delivery or str(uuid.uuid4()), request.model_dump(mode="json")
            await self.workload.take(*arguments)
            await self.workload.index(*arguments)

    async def tell(self, action, issue, sender, **more):
        await self.deliver("issues", self.github.issue_payload(action, issue, sender, **more))

    async def open(self, repository, **fields):
        issue = repository.add_issue(**fields)
        await self.tell("opened", issue, issue.author)
        return issue

    async def edit(self, issue, body):
        changes = {"body": {"from": issue.body}}
        issue.edit(body=body)
        await self.tell("edited", issue, issue.author, changes=changes)

    async def comment(self, issue, author, body):
        comment = issue.add_comment(author, body)
        await self.deliver("issue_comment", self.github.comment_payload(issue, comment))
        return comment

    async def merge(self, pull):
        pull.pull.merged, pull.state = True, "closed"
        payload = self.github.documents.webhook(
            "closed", pull, "maintainer", self.github.installation_id
        )
        await self.deliver(
            "pull_request", payload | {"pull_request": self.github.documents.pull(pull)}
        )

    async def work(self, *, repeat=1, failing=()):
        """Empty the queue, doing each step `repeat` times. Return all that the steps returned."""
        self._loop, results = asyncio.get_running_loop(), []

        async def step(name, act):
            if before := self.before_step.pop(name, None):
                await before()
            for _ in range(repeat):
                results.append(to_jsonable_python(await act()))
            return results[-1]

        while job := start_next(self.job_runs):
            try:
                await self.workload.run(job, step)
            except RunReplacedError:
                continue
            except (BrokenRunError, *failing) as error:
                self.job_runs.fail(job, str(error))
            else:
                self.job_runs.finish(job)
        return results

    def retry_last_job(self):
        queue = JobQueue(self.workload.engine)
        return queue.retry(queue.find()[0].id)

    def said(self, issue):
        """The parts of the issue's one report comment, or None."""
        comments = [it for it in issue.comments_by(self.github.bot) if is_marked(it.body)]
        assert len(comments) <= 1
        return CommentParts.parse(comments[0].body) if comments else None

    def updates(self, issue):
        """The texts of its other comments."""
        bodies = (it.body for it in issue.comments_by(self.github.bot) if not is_marked(it.body))
        return [body.partition("\n\n")[2] for body in bodies]


class BrokenRunError(Exception):
    """For `meanwhile` to raise."""
