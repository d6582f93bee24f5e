"""Issues for the index, with no GitHub to read them from."""

from bot.enrich.related.entries import digest
from bot.store.issues import IndexedIssue


def entry(number, title, body="", **changes):
    fields = {"state": "open", "state_reason": None, "labels": [], "type_name": None}
    times = {"created": number, "updated": number, "closed": None}
    return IndexedIssue(number=number, **fields | times | digest(title, body) | changes)
