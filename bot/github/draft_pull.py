"""The one draft pull request that Verdict may open for an issue."""

import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass

from bot.github.branch import InTheWayError, NewBranch
from bot.github.client import Client
from bot.github.errors import GitHubError, RefusedError, UnavailableError
from bot.github.linked_pulls import read_linked_pulls
from bot.github.models import PullRequest, TimelineEvent
from bot.github.permissions import Maintainers
from bot.github.proposal import Proposal
from bot.github.thread import Thread
from bot.github.transport import ATTEMPTS
from report_formats.model import Report

log = logging.getLogger(__name__)


def may_have_pull(proposal: Proposal) -> bool:
    """Whether there is one to open, or may be one from an earlier run to point to."""
    return bool(proposal.files) or any(p.state == "open" for p in proposal.report.pull_requests)


@dataclass(frozen=True)
class DraftPull:
    thread: Thread
    login: str
    # Gives a client that may push. It is called only once nothing else stands in the way.
    writer: Callable[[], AbstractAsyncContextManager[Client]]
    commanded: bool = False  # Someone with write access said `/triage fix`.

    async def propose(self, proposal: Proposal) -> Report:
        """Return the report with a link or a reason. Safe to repeat, and GitHub cannot fail it."""
        try:
            return (await self._persist(proposal)).report
        except InTheWayError as error:
            return proposal.declined(str(error)).report
        except GitHubError as error:
            log.warning("Could not open or find the draft pull request. %s", error)
            return (_after_failure(proposal, error) if proposal.files else proposal).report

    @property
    def _branch(self) -> str:
        return f"verdict/issue-{self.thread.issue.number}"

    async def _persist(self, proposal: Proposal) -> Proposal:
        """Opening has no idempotency key, so every attempt starts by looking."""
        for attempt in range(1, ATTEMPTS):
            try:
                return await self._attempt(proposal)
            except UnavailableError:
                await self.thread.client.sleep(2**attempt)
        return await self._attempt(proposal)

    async def _attempt(self, proposal: Proposal) -> Proposal:
        pull = await self._find()
        if pull is None and proposal.files:
            if reason := await self._obstacle(proposal.report):
                return proposal.declined(reason)
            pull = await self._open(proposal)
        if pull is None:
            return proposal
        if pull.state == "open" and pull.user and pull.user.login.lower() == self.login.lower():
            note = "" if proposal.files else "An earlier run opened it, and this one left it as is."
            return proposal.settled(note, pull.html_url)
        if not proposal.files:
            return proposal
        return proposal.declined(f"pull request {pull.number} was made from `{self._branch}`")

    async def _find(self) -> PullRequest | None:
        """The newest from our branch. A closed one counts: someone has decided about it."""
        owner = self.thread.repository.full_name.partition("/")[0]
        pulls = await self.thread.client.pages(
            PullRequest,
            self.thread.repository_path + "/pulls{?state,head}",
            state="all",
            head=f"{owner}:{self._branch}",
        )
        # GitHub lists them all if it makes no sense of the filter.
        ours = (pull for pull in pulls if pull.is_from(self.thread.repository, self._branch))
        return max(ours, key=lambda pull: pull.number, default=None)

    async def _obstacle(self, report: Report) -> str | None:
        """The triage took minutes, so this asks how things stand now."""
        thread = self.thread
        if not self.commanded and report.suspected_vulnerability and not thread.repository.private:
            return "a fix for a suspected vulnerability needs `/triage fix` from a maintainer"
        if not self.commanded and thread.issue.state == "closed":
            return "the issue is closed"
        timeline = await thread.client.pages(TimelineEvent, f"{thread.path}/timeline")
        linked, not_seen = await read_linked_pulls(thread, timeline, Maintainers(thread))
        if any(pull.state == "open" for pull in linked):
            return "an open pull request is linked already"
        return "GitHub did not show every pull request that may be linked" if not_seen else None

    async def _open(self, proposal: Proposal) -> PullRequest:
        path, number = self.thread.repository_path, self.thread.issue.number
        wanted = {
            "title": proposal.title(number),
            "body": proposal.description(number),
            "head": self._branch,
            "base": self.thread.repository.default_branch,
            "draft": True,
        }
        async with self.writer() as client:
            branch = NewBranch(client, path, self._branch)
            commit = await branch.create(
                proposal.report.base.commit, proposal.files, proposal.commit_message(number)
            )
            try:
                return await client.create(PullRequest, f"{path}/pulls", wanted)
            except RefusedError:
                if pull := await self._find():  # An attempt that timed out has landed after all.
                    return pull
                with suppress(GitHubError):
                    await branch.remove(commit)
                raise


def _after_failure(proposal: Proposal, error: GitHubError) -> Proposal:
    """The error's own words are for whoever runs Verdict, and stay in the log."""
    if not isinstance(error, RefusedError):
        return proposal.settled(
            "GitHub did not answer, so a pull request may not have been opened."
        )
    if "draft pull request" in str(error).lower():
        return proposal.declined("this repository cannot have draft pull requests")
    if error.status in (403, 404):
        return proposal.declined("Verdict lacks write permission for contents or pull requests")
    return proposal.declined("GitHub refused the branch or the pull request")
