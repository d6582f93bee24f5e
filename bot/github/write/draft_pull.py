"""The one draft pull request that Verdict may open for an issue."""

import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from functools import partial

from bot.github.api.client import Client
from bot.github.api.errors import GitHubError, RefusedError
from bot.github.api.models import PullRequest
from bot.github.read.linked_pulls import read_linked_pulls
from bot.github.read.permissions import Maintainers
from bot.github.read.thread import Thread
from bot.github.write.branch import InTheWayError, NewBranch
from bot.github.write.proposal import Proposal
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
    objection: str | None = None  # The policy's, to opening a new one.

    async def propose(self, proposal: Proposal) -> Report:
        """Return the report with a link or a reason. Safe to repeat, and GitHub cannot fail it."""
        try:
            return (await self.thread.client.persist(partial(self._attempt, proposal))).report
        except InTheWayError as error:
            return proposal.declined(str(error)).report
        except GitHubError as error:
            log.warning("Could not open or find the draft pull request. %s", error)
            return (_after_failure(proposal, error) if proposal.files else proposal).report

    @property
    def _branch(self) -> str:
        return f"verdict/issue-{self.thread.issue.number}"

    async def _attempt(self, proposal: Proposal) -> Proposal:
        """Opening has no idempotency key, so every attempt starts by looking."""
        pull = await self._find()
        if pull is None and proposal.files:
            if reason := self.objection or await self._obstacle():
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

    async def _obstacle(self) -> str | None:
        """The triage took minutes, so this asks how things stand now."""
        thread = self.thread
        linked, not_seen = await read_linked_pulls(
            thread, await thread.timeline(), Maintainers(thread)
        )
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
