"""Reads what a repository's other issues and its labels say, and keeps the index of them."""

import asyncio
import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import aclosing
from datetime import UTC, datetime

from sqlalchemy import Engine

from bot.enrich import Background
from bot.enrich.related.entries import digest
from bot.enrich.related.finding import matches
from bot.github.api.account import PAGE_SIZE
from bot.github.api.client import Client
from bot.github.api.errors import GitHubError, GoneError, RefusedError
from bot.github.api.models import Issue, SearchHits, TimelineEvent
from bot.github.read.thread import Thread, find_thread
from bot.github.write.labels import is_own
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.store.issues import IndexedIssue, IndexProgress, IssueIndex, label_subject

log = logging.getLogger(__name__)

# For each triage, so that a large tracker is read bit by bit and no verdict waits long for it.
_PAGES_AT_ONCE = 10
_SEARCH_WORDS = 4  # GitHub wants all of them in a hit.


async def read_background(
    thread: Thread, snapshot: IssueSnapshot, engine: Engine, login: str, names: Mapping[str, str]
) -> Background:
    """Whatever GitHub refuses is done without: a triage does not depend on any of it."""
    labels: tuple[str, ...] = ()
    timeline: list[TimelineEvent] = []
    try:
        labels = tuple(await usable_labels(thread))
        if login and (snapshot.labels or snapshot.type_name):
            timeline = await thread.timeline()
    except GitHubError as error:
        log.info("The labels of %s could not be read. %s", thread.repository.full_name, error)
    index = IssueIndex(engine, thread.repository.id)
    recorded = await asyncio.to_thread(index.own, thread.issue.number)
    await _refresh(thread, snapshot, index)
    typings = [event for event in timeline if (event.event or "").startswith("issue_type_")]
    return Background(
        repository_id=thread.repository.id,
        labels=labels,
        names=dict(names),
        own_labels=tuple(
            name
            for name in snapshot.labels
            if is_own(
                label_events(timeline, [name]), login, is_recorded=label_subject(name) in recorded
            )
        ),
        own_type=is_own(typings, login, is_recorded=recorded.get("type", "") == snapshot.type_name),
    )


async def update_index(
    client: Client, engine: Engine, repository_id: int, repository_name: str, number: int
) -> Thread | None:
    """Fetch the issue afresh, since events come late and out of order. None if it is gone."""
    index = IssueIndex(engine, repository_id)
    try:
        thread = await find_thread(client, repository_name, number, repository_id=repository_id)
    except GoneError:
        await asyncio.to_thread(index.forget, number)
        return None
    await _store(thread, index, [thread.issue])
    return thread


async def usable_labels(thread: Thread) -> list[str]:
    return [label.name for label in await thread.repository_labels() if label.archived_at is None]


def label_events(timeline: list[TimelineEvent], names: Iterable[str]) -> list[TimelineEvent]:
    wanted = {name.lower() for name in names}
    return [event for event in timeline if event.label and event.label.name.lower() in wanted]


async def _refresh(thread: Thread, snapshot: IssueSnapshot, index: IssueIndex) -> None:
    await _store(thread, index, [thread.issue])
    try:
        progress = await _read_list(thread, index)
        if progress.next_old_page is not None:  # Or search has nothing that the index lacks.
            await _search(thread, snapshot, index)
        # A deletion or a transfer is in no list, and its webhook may have been lost.
        for match in await asyncio.to_thread(matches, index, snapshot):
            home, number = thread.repository, match.entry.number
            await update_index(thread.client, index.engine, home.id, home.full_name, number)
    except GitHubError as error:
        log.info("The index of %s may be behind. %s", thread.repository.full_name, error)


async def _read_list(thread: Thread, index: IssueIndex) -> IndexProgress:
    """Read what changed since last time, then go on with the first fill, newest issues first."""
    read_until, old_page = await asyncio.to_thread(index.progress)
    if read_until is None:
        latest = await _page(thread, index, "sort=updated&direction=desc", 1)
        read_until = max(map(_updated, latest), default=0)
        old_page = 1 if len(latest) == PAGE_SIZE else None
    else:
        since = datetime.fromtimestamp(read_until, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        for page in range(1, _PAGES_AT_ONCE + 1):
            issues = await _page(thread, index, f"sort=updated&direction=asc&since={since}", page)
            read_until = max([read_until, *map(_updated, issues)])
            if len(issues) < PAGE_SIZE:
                break
    await asyncio.to_thread(index.save_progress, IndexProgress(read_until, old_page))
    for _ in range(_PAGES_AT_ONCE):
        if old_page is None:
            break
        try:
            issues = await _page(thread, index, "sort=created&direction=desc", old_page)
        except RefusedError as error:
            if error.status != 422:  # GitHub numbers only so many pages. Search finds the rest.
                raise
            break
        old_page = old_page + 1 if len(issues) == PAGE_SIZE else None
        await asyncio.to_thread(index.save_progress, IndexProgress(read_until, old_page))
    return IndexProgress(read_until, old_page)


async def _page(thread: Thread, index: IssueIndex, order: str, page: int) -> list[Issue]:
    path = f"{thread.repository_path}/issues?state=all&{order}&page={page}"
    issues = []
    async with aclosing(thread.client.each(Issue, path)) as listed:
        async for issue in listed:
            issues.append(issue)
            if len(issues) == PAGE_SIZE:
                break
    await _store(thread, index, issues)
    return issues


async def _search(thread: Thread, snapshot: IssueSnapshot, index: IssueIndex) -> None:
    """Hits join the index, and are then judged like any other issue."""
    errors = (await asyncio.to_thread(read, snapshot)).errors
    texts = [snapshot.title, *(f"{error.kind} {error.message}" for error in errors[:1])]
    for text in texts:
        # Plain words of four letters or more can be neither a qualifier nor an operator.
        words = dict.fromkeys(re.findall(r"\b\w{4,40}\b", text))
        if longest := sorted(words, key=len, reverse=True)[:_SEARCH_WORDS]:
            query = f"repo:{thread.repository.full_name} is:issue {' '.join(longest)}"
            hits = await thread.client.get(SearchHits, "/search/issues{?q}", q=query)
            await _store(thread, index, hits.items)


async def _store(thread: Thread, index: IssueIndex, issues: list[Issue]) -> None:
    own = [each for each in issues if each.pull_request is None and each.is_in(thread.repository)]
    await asyncio.to_thread(lambda: index.put([_entry(issue) for issue in own]))


def _entry(issue: Issue) -> IndexedIssue:
    return IndexedIssue(
        number=issue.number,
        state=issue.state,
        state_reason=issue.state_reason,
        labels=[label.name for label in issue.labels],
        type_name=issue.type.name if issue.type else None,
        created=int(issue.created_at.timestamp()),
        updated=_updated(issue),
        closed=int(issue.closed_at.timestamp()) if issue.closed_at else None,
        **digest(issue.title, issue.body or ""),
    )


def _updated(issue: Issue) -> int:
    return int((issue.updated_at or issue.created_at).timestamp())
