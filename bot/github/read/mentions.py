"""Pull requests that name an issue. Only its own repository's count: others may be private."""

import re

from bot.github.api.account import PAGE_SIZE
from bot.github.api.models import Issue, PullRequest, SearchHits, TimelineEvent
from bot.github.read.thread import Thread


def mentions_in_timeline(thread: Thread, timeline: list[TimelineEvent]) -> set[int]:
    sources = (e.source.issue for e in timeline if e.event == "cross-referenced" and e.source)
    return {source.number for source in sources if source and _is_own_pull(source, thread)}


async def search_open_mentions(thread: Thread) -> tuple[set[int], bool]:
    """Find those that left no event, such as in a title, and say whether the search was whole."""
    number = thread.issue.number
    query = f"repo:{thread.repository.full_name} is:pull-request is:open in:title,body {number}"
    hits = await thread.client.get(
        SearchHits, "/search/issues{?q,per_page}", q=query, per_page=PAGE_SIZE
    )
    # Search matches the bare number. The text of a link, and a bot's copy of a dependency's
    # changelog, name other projects' issues.
    names = re.compile(rf"(?<![\w/>\[&-])({_names(thread)}|(gh-|issue ){number})\b", re.IGNORECASE)
    found = {
        hit.number
        for hit in hits.items
        if _is_own_pull(hit, thread) and not (hit.user and hit.user.is_bot)
        if names.search(f"{hit.title}\n{hit.body or ''}")
    }
    return found, not hits.incomplete_results


def says_it_closes(pull: PullRequest, thread: Thread) -> bool:
    """GitHub's rule for closing keywords, for when GitHub cannot be asked."""
    pattern = rf"\b(close[sd]?|fix(e[sd])?|resolve[sd]?):? +({_names(thread)})\b"
    return pull.base.ref == thread.repository.default_branch and bool(
        re.search(pattern, pull.body or "", re.IGNORECASE)
    )


def _names(thread: Thread) -> str:
    number = thread.issue.number
    names = (f"#{number}", f"{thread.repository.full_name}#{number}", thread.issue.html_url)
    return "|".join(map(re.escape, names))


def _is_own_pull(issue: Issue, thread: Thread) -> bool:
    return issue.pull_request is not None and issue.is_in(thread.repository)
