"""The steps of a job. Any of them may run twice, and what they return is stored: never a token."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bot.app import posting
from bot.app.intake import Intake
from bot.app.investigation import Investigating
from bot.app.posting import Findings, Posting
from bot.app.preparation import Plan, prepare
from bot.app.visit import Services, Visit
from bot.enrich import Classification, classify_issue
from bot.github.errors import GoneError
from bot.store.reports import Reports
from bot.support import logs
from handlers.requests import TriageRequest, parse_request

log = logging.getLogger(__name__)

Json = dict[str, Any]


class Steps(Services):
    """Each takes its workflow's id and its stored request, then what earlier steps returned."""

    async def take(self, delivery: str, stored_request: Json) -> None:
        request = parse_request(stored_request)
        with logs.bound(delivery=delivery, issue=request):
            await Intake(self).take(request, delivery)

    async def index(self, delivery: str, stored_request: Json) -> None:
        request = parse_request(stored_request)
        with logs.bound(delivery=delivery, issue=request):
            await Intake(self).index(request)

    async def read(self, run: str, request: Json) -> Json | None:
        """Return None if there is no longer anything to triage."""
        with self._visit(run, request) as visit:
            try:
                plan = await prepare(visit)
            except GoneError as error:
                log.info("%s", error)
                return None
        return plan.model_dump(mode="json") if plan else None

    async def classify(self, run: str, request: Json, stored_plan: Json) -> Json:
        plan = Plan.model_validate(stored_plan)
        with self._visit(run, request):
            kind = await asyncio.to_thread(
                classify_issue,
                plan.issue,
                plan.limit(self.settings),
                plan.background,
                engine=self.engine,
            )
        return kind.model_dump(mode="json")

    async def investigate(self, run: str, request: Json, plan: Json, kind: Json) -> Json:
        with self._visit(run, request) as visit:
            where = visit.request.installation_id, visit.request.repository_id
            token = await self.app.clone_token(*where)
            findings = await Investigating(
                visit, Plan.model_validate(plan), Classification.model_validate(kind), token
            ).run()
        return findings.model_dump(mode="json")

    async def propose(self, run: str, request: Json, plan: Json, stored: Json) -> Json:
        with self._visit(run, request) as visit:
            try:
                findings = Findings.model_validate(stored)
                proposed = await Posting(visit, Plan.model_validate(plan)).propose(findings)
            except GoneError:
                return stored  # The next step finds that too.
        return proposed.model_dump(mode="json")

    async def publish(self, run: str, request: Json, plan: Json, findings: Json) -> None:
        with self._visit(run, request) as visit:
            try:
                ending = Posting(visit, Plan.model_validate(plan))
                await ending.publish(Findings.model_validate(findings))
            except GoneError as error:
                log.info("Its report is dropped. %s", error)
                where = visit.request.repository_id, visit.request.number
                await asyncio.to_thread(Reports(self.engine).forget, *where)

    async def give_up(self, run: str, request: Json, ending: str) -> None:
        with self._visit(run, request) as visit:
            await posting.give_up(visit, failed=ending == "failed")

    @contextmanager
    def _visit(self, run: str, stored_request: Json) -> Iterator[Visit]:
        request, key = TriageRequest.model_validate(stored_request), run.rpartition("/")[0]
        with logs.bound(delivery=key, issue=request):
            yield Visit(self, request, key, run)
