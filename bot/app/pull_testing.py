"""The job of `/triage test`: pin the pull request, try each issue's test on it, and answer."""

import asyncio
import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from bot.app import notices
from bot.app.context import IssueContext
from bot.github.api.errors import GoneError, RefusedError
from bot.github.api.models import Repository
from bot.github.read.merged_pull import linked_issues
from bot.github.read.permissions import permission_of
from bot.github.read.pull_head import PinnedPull, read_diff, read_pull, was_head_at
from bot.github.read.snapshot import read_snapshot
from bot.github.read.thread import Thread, origin_of
from bot.github.write.pull_answer import write_pull_answer
from bot.issue.snapshot import IssueSnapshot
from bot.queue.workflows import Step
from bot.service.access import read_situation
from bot.service.caps import daily_caps
from bot.service.hosting import hosting_of
from bot.service.policy import Situation
from bot.service.pull_answers import answer_for, of_pull
from bot.store.reports import Reports
from bot.store.usage import Allowances
from bot.triage.change.trying import try_change, untried
from bot.triage.stored_test import stored_candidate
from report_formats import comment
from report_formats.model import Report, TestedChange
from report_formats.tested_change import IssueAnswer

log = logging.getLogger(__name__)

_MOST_ISSUES = 5


class _ReportedIssue(BaseModel):
    number: int
    snapshot: IssueSnapshot
    report: Report


class _PullOrder(BaseModel):
    """What the later steps work from. It is stored, so it holds none of the pull request's code."""

    repository: Repository
    pull: PinnedPull
    issues: list[_ReportedIssue]


def _as_testable(report: Report) -> Report:
    """A label that only disputes how much of the bug was shown takes nothing from its test."""
    labelled = report.ruling.label_verdict if report.ruling else None
    is_bug = labelled and labelled.confirms_bug
    return report.model_copy(update={"verdict": report.own_verdict}) if is_bug else report


class PullTesting:
    """`context` is the pull request's."""

    def __init__(self, context: IssueContext) -> None:
        assert context.request.command
        self._context, self._request = context, context.request
        self._command = context.request.command

    async def run(self, step: Step) -> None:
        if not (stored := await step("read", self._prepare)):
            return
        order = _PullOrder.model_validate(stored)
        results = [
            await step(f"test {issue.number}", partial(self._try, order, issue))
            for issue in order.issues
        ]
        tested = [TestedChange.model_validate(result) for result in results]
        await step("publish", partial(self._answer, order, tested))

    async def give_up(self, *, failed: bool) -> None:
        if failed:
            async with self._context.thread() as thread:
                await self._write(thread, notices.TEST_FAILED, self._request.issue)

    async def _prepare(self) -> _PullOrder | None:
        """The job may have waited for hours, so everything is asked again."""
        context, request = self._context, self._request
        memory = await asyncio.to_thread(context.conversation.recall)
        if self._command.comment_id < memory.cancelled_before:
            return None
        async with context.thread() as thread:
            now = await read_situation(context, thread)
            may_ask = (await permission_of(thread, request.sender)).can_write
            if now.shadow or not (may_ask and context.services.serves(request.repository)):
                return None
            pull = await read_pull(thread, request.number)
            numbers = [request.issue] if request.issue else None
            numbers = numbers or await linked_issues(thread.client, thread.repository, pull.number)
            issues = await self._reported(numbers)
            if refusal := await self._refusal(thread, now, pull, issues):
                await self._write(thread, refusal, issues[0].number if issues else request.issue)
                return None
        return _PullOrder(repository=thread.repository, pull=pull, issues=issues)

    async def _reported(self, numbers: list[int]) -> list[_ReportedIssue]:
        """The first few of those issues that have a failing test."""
        found: list[_ReportedIssue] = []
        reports = Reports(self._context.engine)
        for number in numbers:
            context = self._context.for_issue(number)
            stored = await asyncio.to_thread(reports.get, self._request.repository_id, number)
            report = _as_testable(stored.report) if stored else None
            if report and stored_candidate(report) and len(found) < _MOST_ISSUES:
                with suppress(GoneError):
                    async with context.thread() as thread:
                        snapshot = await read_snapshot(thread)
                    found.append(_ReportedIssue(number=number, snapshot=snapshot, report=report))
        return found

    async def _refusal(
        self, thread: Thread, now: Situation, pull: PinnedPull, issues: list[_ReportedIssue]
    ) -> str | None:
        context, asked_at = self._context, self._command.written_at
        if now.mistake:
            return notices.mistake(now.mistake)
        if pull.merged:
            return notices.ALREADY_MERGED
        if not issues:
            return notices.no_stored_test(self._request.issue)
        if not (asked_at and await was_head_at(thread.client, pull, asked_at)):
            return notices.pushed_since(pull.head.sha)
        start, caps = Allowances(context.engine).start_run, daily_caps(context.settings, now.config)
        grant = await asyncio.to_thread(start, context.key, thread.repository.id, None, caps, 0)
        return None if grant.may_run else notices.TESTS_CAPPED

    async def _try(self, order: _PullOrder, issue: _ReportedIssue) -> TestedChange:
        context, home, loop = self._context, order.repository, asyncio.get_running_loop()
        try:
            async with context.thread() as thread:
                diff = await read_diff(thread.client, home, order.pull)
        except RefusedError as error:
            log.warning("%s", error)
            reason = "GitHub did not give the diff, which may be too large"
            return of_pull(untried(reason), order.pull, home)

        def submodule_token(name: str) -> str | None:
            return asyncio.run_coroutine_threadsafe(context.submodule_token(name), loop).result()

        settings, stop = context.settings, threading.Event()
        origin = origin_of(home, settings, await context.clone_token(), submodule_token)
        trying = partial(try_change, issue.snapshot, issue.report, diff, origin, settings)
        try:
            outcome = await asyncio.to_thread(trying, progress=partial(log.info, "%s"), stop=stop)
        finally:
            stop.set()  # Cancelling this task would leave the thread and its sandbox running.
        await asyncio.to_thread(self._keep_pictures, issue.number, outcome.captures)
        return of_pull(outcome.tested, order.pull, home)

    def _keep_pictures(self, number: int, pictures: Mapping[str, bytes]) -> None:
        """They are not served until the answer is posted."""
        context, where = self._context, (self._request.repository_id, number)
        reports = Reports(context.engine)
        reports.captures(*where).draft_for_pull(
            self._request.number, context.key, pictures, context.run
        )
        if not reports.get(*where):  # The issue was deleted during the test.
            reports.forget(*where)

    async def _with_pictures(self, answer: IssueAnswer, home: Repository) -> IssueAnswer:
        """They are served beside the page of the issue's report, and under its rules."""
        context, where, pull = self._context, (home.id, answer.number), self._request.number
        reports = Reports(context.engine)
        stored = await asyncio.to_thread(reports.get, *where)
        if not stored or stored.withheld or answer.withheld:
            return answer
        await asyncio.to_thread(reports.captures(*where).publish_for_pull, pull, context.key)
        return replace(answer, hosting=await hosting_of(context, home, answer.number, pull))

    async def _answer(self, order: _PullOrder, results: list[TestedChange]) -> None:
        answers = []
        for issue, tested in zip(order.issues, results, strict=True):
            context = self._context.for_issue(issue.number)
            with suppress(GoneError):
                async with context.thread() as thread:
                    now = await read_situation(context, thread)
                answer = answer_for(thread, now, issue.report, tested)
                answers.append(
                    answer if now.shadow else await self._with_pictures(answer, thread.repository)
                )
        if not answers:
            return
        async with self._context.thread() as thread:
            text, head = (
                comment.render_answers(answers),
                (await read_pull(thread, order.pull.number)).head,
            )
            if head.sha != order.pull.head.sha:
                text = f"> {notices.moved_on(head.sha)}\n\n{text}"
            value = ",".join(answer.tested.result for answer in answers)
            await self._write(thread, text, answers[0].number, value)

    async def _write(
        self, thread: Thread, text: str, issue: int | None, value: str = "none"
    ) -> None:
        """On the pull request, or on `issue` if the App may not write there."""
        context, pull = self._context, self._request.number
        if (await read_situation(context, thread)).shadow:
            return
        login, home = await context.login(), thread.repository_path
        write = partial(write_pull_answer, login=login, pull=pull, value=value)
        text = f"> {text}".replace("\n", "\n> ") if value == "none" else text
        try:
            async with context.pull_client() as client:
                url = await write(client, home, pull, text=text)
        except RefusedError as error:
            log.warning("The answer needs write access to pull request %d. %s", pull, error)
            if not issue:
                return
            url = await write(thread.client, home, issue, text=f"On #{pull}:\n\n{text}")
        log.info("Posted %s", url)
