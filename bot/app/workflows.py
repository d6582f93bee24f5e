"""What the queue runs for the App: the intake of a delivery, and the steps of a job."""

import logging
from functools import partial

from bot.app.context import IssueContext, Services
from bot.app.intake import Intake
from bot.app.investigation import Investigating
from bot.app.posting import Posting, give_up
from bot.app.preparation import WorkOrder, prepare
from bot.app.pull_testing import PullTesting
from bot.github.api.errors import GoneError
from bot.github.write.proposal import Proposal
from bot.queue.jobs import Job
from bot.queue.workflows import Json, Step
from bot.store.job_state import JobState
from bot.support import logs
from handlers.requests import TriageRequest, parse_request

log = logging.getLogger(__name__)


class AppWorkload(Services):
    """What a step returns is stored, so it must never hold a token."""

    async def take(self, delivery: str, request: Json) -> None:
        with logs.bound(delivery=delivery, issue=(parsed := parse_request(request))):
            await Intake(self).take(parsed, delivery)

    async def index(self, delivery: str, request: Json) -> None:
        with logs.bound(delivery=delivery, issue=(parsed := parse_request(request))):
            await Intake(self).index(parsed, delivery)

    async def run(self, job: Job, step: Step) -> None:
        context = IssueContext(self, TriageRequest.model_validate(job.request), job.key, job.run)
        with logs.bound(delivery=job.key, issue=context.request):
            try:
                if context.request.on_pull and job.ending:
                    await PullTesting(context).give_up(failed=job.ending is JobState.FAILED)
                elif context.request.on_pull:
                    await PullTesting(context).run(step)
                elif job.ending:
                    await give_up(context, failed=job.ending is JobState.FAILED)
                elif stored := await step("read", partial(prepare, context)):
                    order = WorkOrder.model_validate(stored)
                    found = await step("assess", lambda: Investigating(context, order).run())
                    proposal = Proposal.model_validate(found)
                    await step("publish", partial(Posting(context, order).finish, proposal))
            except GoneError as error:
                log.info("%s", error)
