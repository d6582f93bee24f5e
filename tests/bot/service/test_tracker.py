import pytest

from bot.enrich import classify_issue, enrich
from bot.github.read.snapshot import read_snapshot
from bot.service import tracker
from bot.service.ratings import publish_ratings
from bot.store.issues import IssueIndex
from tests.support.reports import bare_report

TITLE = "Discount coupons vanish from the basket after checkout"


@pytest.fixture
def triaged(github, thread_of, database, settings):
    async def triaged(issue):
        thread = await thread_of(issue)
        snapshot = await read_snapshot(thread)
        github.calls.clear()
        background = await tracker.read_background(thread, snapshot, database, github.bot, {})
        found = classify_issue(snapshot, settings, background, database)
        return enrich(bare_report(issue_type=found.issue_type), snapshot, found, settings, database)

    return triaged


def numbers(report):
    return [related.number for related in report.related]


async def test_the_index_is_filled_and_then_catches_up(github, repository, triaged):
    twin, other = repository.add_issue(TITLE), repository.add_issue("Slow start")
    repository.add_pull(TITLE)
    github.add_repository("acme/secret").add_issue(TITLE)
    issue = repository.add_issue(TITLE)
    (related,) = (await triaged(issue)).related
    assert (related.number, related.state, related.kind) == (1, "open", "related")
    assert related.url == "https://github.example/acme/widgets/issues/1"

    other.edit(title=TITLE)
    twin.transfer(github.repository_named("acme/secret"))  # With no webhook.
    assert numbers(await triaged(issue)) == [other.number]
    assert not github.calls_to("/search/")


async def test_search_finds_what_the_fill_has_not_reached(github, repository, triaged, monkeypatch):
    monkeypatch.setattr(tracker, "PAGE_SIZE", 2)
    monkeypatch.setattr("bot.github.api.client.PAGE_SIZE", 2)
    monkeypatch.setattr(tracker, "_PAGES_AT_ONCE", 1)
    repository.add_issue(TITLE)
    for title in ("Slow start", "Wrong tax", "Blank page"):
        repository.add_issue(title)
    issue = repository.add_issue(f"{TITLE} repo:a/b OR")
    assert numbers(await triaged(issue)) == [1]
    await triaged(issue)
    assert github.calls_to("/search/")
    assert numbers(await triaged(issue)) == [1]
    assert not github.calls_to("/search/")  # The fill is complete.


async def test_a_webhook_updates_or_forgets(client, repository, issue, database):
    index = IssueIndex(database, repository.id)
    arguments = (client, database, repository.id, repository.full_name, issue.number)
    issue.close(reason="not_planned")
    await tracker.update_index(*arguments)
    assert index.get([1])[1].state_reason == "not_planned"
    issue.delete()
    await tracker.update_index(*arguments)
    assert index.get([1]) == {}


async def test_a_triage_goes_on_when_github_refuses(github, repository, triaged):
    github.fail(r"GET .*/(labels|issues)$", 403, times=9)
    report = await triaged(repository.add_issue("[Question] Tax"))
    assert (report.issue_type, report.related) == ("question", [])


async def test_its_own_label_is_neither_believed_nor_learned(
    github, repository, triaged, thread_of, database
):
    issue = repository.add_issue("Add a discount option")
    await publish_ratings(await thread_of(issue), github.bot, await triaged(issue), database, {})
    assert issue.labels == ["enhancement"]

    issue.label("good first issue")
    issue.edit(body="```\nTypeError: no tea\n```")
    assert (await triaged(issue)).issue_type == "bug"
    (example,) = IssueIndex(database, repository.id).examples(9)
    assert example.labels == ("good first issue",)
