"""What the maintainers have decided on an issue. It is read afresh, so no event can be missed."""

from contextlib import suppress

from bot.config.options import Labels
from bot.github.api.errors import RefusedError
from bot.github.api.models import IssueComment, TimelineEvent
from bot.github.marker import is_verdicts, marked_verdict
from bot.github.read.permissions import permission_of
from bot.github.read.thread import Thread
from bot.github.write.labels import deciding_labels
from bot.verify.grounds.maintainers import said_outright
from handlers.commands import find_command
from handlers.payloads import User
from handlers.requests import Action
from report_formats.model import Ruling


async def read_ruling(thread: Thread, comments: list[IssueComment], names: Labels) -> Ruling | None:
    """A maintainer's last command or verdict label, whichever is later."""
    found = (await _commanded(thread, comments), await _labelled(thread, comments, names))
    return max(filter(None, found), key=lambda ruling: ruling.at, default=None)


async def read_closure(thread: Thread) -> Ruling | None:
    """Set if a maintainer closed it as not planned. Its author and a bot can do that too."""
    issue = thread.issue
    if (issue.state, issue.state_reason) != ("closed", "not_planned"):
        return None
    event = next((it for it in reversed(await _timeline(thread)) if it.event == "closed"), None)
    if not (event and (by := await _maintainer(thread, event.actor))):
        return None
    at = event.created_at or issue.created_at
    return Ruling(kind="not_planned", by=by, at=at, url=issue.html_url)


async def read_remark(thread: Thread, comments: list[IssueComment]) -> Ruling | None:
    """A maintainer's last plain word on whether it is a bug, where they gave no command."""
    for comment in reversed(comments):
        word = None if is_verdicts(comment.body) else said_outright(comment.body or "")
        if word and (by := await _maintainer(thread, comment.user)):
            at, url = comment.created_at, comment.html_url
            return Ruling(kind="intended" if word.objection else "bug", by=by, at=at, url=url)
    return None


async def _commanded(thread: Thread, comments: list[IssueComment]) -> Ruling | None:
    """Asking for a new run ends a withdrawal. What was decided of the behaviour itself stays."""
    reruns: list[User | None] = []
    for comment in reversed(comments):
        found = None if is_verdicts(comment.body) else find_command(comment.body or "")
        if found and found.action.starts_triage:
            reruns.append(comment.user)
        elif found and found.action.is_ruling and (by := await _maintainer(thread, comment.user)):
            if found.action is Action.WRONG and any(
                [await _maintainer(thread, it) for it in reruns]
            ):
                return None
            given = {"by": by, "at": comment.created_at, "url": comment.html_url}
            return Ruling.model_validate({"kind": found.action.value, "reason": found.hint} | given)
    return None


async def _labelled(thread: Thread, comments: list[IssueComment], names: Labels) -> Ruling | None:
    verdicts = deciding_labels(names)
    if not (present := {label.name.lower() for label in thread.issue.labels} & verdicts.keys()):
        return None
    # Under a person's token, Verdict sets the label of the verdict in that person's comment.
    posted = {(it.user.login, marked_verdict(it.body)) for it in comments if it.user}
    for event in reversed(await _timeline(thread)):
        if (
            event.event == "labeled"
            and event.label
            and (name := event.label.name.lower()) in present
        ):
            present.remove(name)
            is_own = event.actor is not None and (event.actor.login, verdicts[name]) in posted
            if not is_own and (by := await _maintainer(thread, event.actor)):
                return Ruling(
                    kind="label",
                    by=by,
                    at=event.created_at or thread.issue.created_at,
                    url=thread.issue.html_url,
                    label=event.label.name,
                    label_verdict=verdicts[name],
                )
    return None


async def _timeline(thread: Thread) -> list[TimelineEvent]:
    with suppress(RefusedError):
        return await thread.timeline()
    return []


async def _maintainer(thread: Thread, user: User | None) -> str | None:
    """Their login, if they are one. An outage is raised, or it would bring a verdict back."""
    with suppress(RefusedError):
        if user and not user.is_bot and (await permission_of(thread, user.login)).can_triage:
            return user.login
    return None
