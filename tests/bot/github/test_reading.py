from datetime import UTC, datetime

import pytest

from bot.github.marker import marker
from bot.github.read.permissions import permission_of
from bot.github.read.snapshot import read_snapshot
from bot.issue.snapshot import IssueSnapshot, LinkedPullRequest
from bot.verify.grounds.maintainers import maintainers_word
from tests.fake_github.state import Event

MERGE = "a" * 40
HUNK = "@@ -1 +1 @@\n-old\n+new"


@pytest.fixture
def read(issue, thread_of):
    async def read():
        return await read_snapshot(await thread_of(issue))

    return read


async def test_the_issue_itself(issue, read):
    issue.body, issue.type, issue.labels = None, "Bug", ["parser"]
    issue.repository.private = True
    assert await read() == IssueSnapshot(
        title="It breaks",
        body="",
        labels=("parser",),
        type_name="Bug",
        created_at=datetime(2026, 1, 5, 10, tzinfo=UTC),
        number=1,
        url="https://github.example/acme/widgets/issues/1",
        repository="acme/widgets",
        repository_url="https://github.example/acme/widgets",
        private=True,
    )


async def test_comments_carry_roles_and_none_is_a_bots(github, issue, read):
    for login in ("reporter", "maintainer", "stranger", None, "helper[bot]", "maintainer"):
        issue.add_comment(login, f"By {login}")
    issue.add_comment("maintainer", f"{marker(None)}\n\nPosted with a person's token.")
    assert [(comment.body, comment.role) for comment in (await read()).comments] == [
        ("By reporter", "author"),
        ("By maintainer", "maintainer"),
        ("By stranger", "other"),
        ("By None", "other"),
        ("By maintainer", "maintainer"),
    ]
    assert len(github.calls_to("/permission")) == 3


@pytest.mark.parametrize("deleted", [None, "ghost"])
async def test_deleted_accounts_are_not_one_person(issue, read, deleted):
    issue.author = deleted
    issue.add_comment(deleted, "Me too")
    assert (await read()).comments[0].role == "other"


@pytest.mark.parametrize(
    ("role", "triages", "writes"),
    [
        ("admin", True, True),
        ("maintain", True, True),
        ("write", True, True),
        ("triage", True, False),
        ("gardener", True, False),
        ("read", False, False),
        (None, False, False),
    ],
)
async def test_who_can_triage_and_who_can_write(
    repository, issue, thread_of, role, triages, writes
):
    repository.private = True
    repository.roles = {"someone": role} if role else {}
    permission = await permission_of(await thread_of(issue), "someone")
    assert (permission.can_triage, permission.can_write) == (triages, writes)


async def test_refused_permissions_make_nobody_a_maintainer(github, issue, read):
    issue.add_comment("maintainer", "One")
    issue.add_comment("stranger", "Two")
    github.fail("/permission", 403)
    snapshot = await read()
    assert [comment.role for comment in snapshot.comments] == ["other", "other"]
    assert "who maintains" in snapshot.not_seen[0]
    assert len(github.calls_to("/permission")) == 1


async def test_every_page_is_read(repository, issue, read):
    files = {f"src/{number}.py": None for number in range(101)}
    for number in range(101):
        issue.add_comment("reporter", str(number))
    issue.events += [Event("an_event_of_the_future")] * 100
    issue.events.append(Event("cross-referenced", source=repository.add_pull(files=files)))
    snapshot = await read()
    assert len(snapshot.comments) == 101
    assert snapshot.pull_requests[0].files == tuple(files)


async def test_a_mention_is_not_a_fix_and_a_test_merge_is_not_a_merge(repository, issue, read):
    pull = repository.add_pull("Tidy", "See #1", files={"a.py": HUNK})
    issue.events += [Event("cross-referenced", source=pull)] * 2
    assert (await read()).pull_requests == (
        LinkedPullRequest(
            number=2,
            title="Tidy",
            url="https://github.example/acme/widgets/pull/2",
            state="open",
            files=("a.py",),
            patch=f"--- a/a.py\n+++ b/a.py\n{HUNK}\n",
        ),
    )


async def test_a_huge_file_leaves_room_in_the_patch_for_the_rest(repository, issue, read):
    files = {"huge.lock": HUNK + "\n+x" * 30_000, "logo.png": None, "a.py": HUNK}
    issue.closing_pulls.append(repository.add_pull(files=files))
    (pull,) = (await read()).pull_requests
    assert (pull.files, pull.patch) == (tuple(files), f"--- a/a.py\n+++ b/a.py\n{HUNK}\n")


async def test_search_finds_open_pull_requests_that_really_name_the_issue(repository, read):
    naming = ["Mend the parser (#1)", "GH-1: mend it", "Work on issue 1"]
    for title in [*naming, "Release 1.0", "Mend #12", "See acme/other#1", "[#1](elsewhere)"]:
        repository.add_pull(title)
    repository.add_pull("An old try at #1", state="closed")
    repository.add_pull("Bump a dependency that fixed #1").author = "updater[bot]"
    pulls = (await read()).pull_requests
    assert [(pull.title, pull.closes_issue) for pull in pulls] == [(t, False) for t in naming]


async def test_a_reopened_issue(issue, read):
    issue.events += [Event("closed"), Event("reopened")]
    assert (await read()).reopened


async def test_an_issue_that_mentions_it_is_no_pull_request(repository, issue, read):
    issue.events.append(Event("cross-referenced", source=repository.add_issue()))
    snapshot = await read()
    assert (snapshot.pull_requests, snapshot.not_seen) == ((), ())


async def test_a_pull_request_found_by_search_comes_with_its_diff(repository, read):
    repository.add_pull("Mend it", "For #1.", files={"a.py": HUNK})
    (pull,) = (await read()).pull_requests
    assert (pull.state, pull.files, pull.closes_issue) == ("open", ("a.py",), False)
    assert pull.patch.endswith(f"{HUNK}\n")


@pytest.mark.parametrize("name", ["acme/widgets-private", "other/widgets"])
async def test_no_route_brings_in_a_word_of_another_repository(github, issue, read, name):
    foreign = github.add_repository(name, private=True)
    foreign.add_issue()
    theirs = foreign.add_pull("Embargoed", "Fixes acme/widgets#1", files={"embargoed.py": HUNK})
    issue.repository.add_pull("Has the same number by chance")
    issue.closing_pulls.append(theirs)
    issue.events += [Event(k, source=theirs) for k in ("cross-referenced", "connected", "closed")]
    github.fail("/search", 200, document={"items": [github.documents.issue(theirs)]})
    snapshot = await read()
    assert (snapshot.pull_requests, snapshot.not_seen) == ((), ())
    assert "mbargoed" not in snapshot.model_dump_json()
    assert github.calls_to(f"/pulls/|{name}") == []


async def test_the_pull_request_that_closed_the_issue(repository, issue, read):
    issue.events.append(Event("closed", commit="b" * 40))
    issue.events.append(
        Event("closed", source=repository.add_pull(merged=True, merge_commit=MERGE))
    )
    (pull,) = (await read()).pull_requests
    assert (pull.state, pull.merge_commit, pull.closes_issue) == ("merged", MERGE, True)


@pytest.mark.parametrize(("linker", "trusted"), [("maintainer", True), ("stranger", False)])
async def test_a_pull_request_linked_by_hand(repository, issue, read, linker, trusted):
    linked, unlinked_again = repository.add_pull(state="closed"), repository.add_pull()
    issue.closing_pulls.append(linked)
    issue.events += [Event("connected", linker, source) for source in (linked, unlinked_again)]
    (pull,) = (await read()).pull_requests
    assert (pull.number, pull.state, pull.linked_by_maintainer) == (2, "closed", trusted)


@pytest.mark.parametrize(
    ("body", "more", "closes"),
    [
        ("Fixes #1.", {}, True),
        ("resolves: acme/widgets#1", {}, True),
        ("Closes https://github.example/acme/widgets/issues/1", {}, True),
        ("No keyword", {"merged": True, "merge_commit": MERGE}, True),
        ("Fixes #12", {}, False),
        ("Prefixes #1", {}, False),
        ("Fixes acme/other#1", {}, False),
        ("Fixes #1", {"base": "release"}, False),
    ],
)
async def test_without_graphql_keywords_decide(github, repository, issue, read, body, more, closes):
    github.fail("/graphql", 404)
    issue.events.append(Event("cross-referenced", source=repository.add_pull(body=body, **more)))
    issue.events.append(Event("closed", commit=MERGE))
    snapshot = await read()
    assert snapshot.pull_requests[0].closes_issue is closes
    assert "GraphQL" in snapshot.not_seen[0]


@pytest.mark.parametrize(
    ("pattern", "status", "document", "sentence"),
    [
        ("/timeline", 404, None, "timeline could not be read"),
        ("/timeline", 502, None, "timeline could not be read"),
        ("/graphql", 403, None, "GraphQL API was not available"),
        ("/graphql", 200, {"errors": [{"message": "No"}]}, "GraphQL API was not available"),
        ("/graphql", 200, {"data": {"repository": None}}, "GraphQL API was not available"),
        ("/search", 422, None, "search gave no whole answer"),
        ("/search", 200, {"items": [], "incomplete_results": True}, "search gave no whole answer"),
        ("/pulls/", 403, None, "Pull request 2 is linked to the issue but could not be read"),
    ],
)
async def test_what_is_refused_is_named(github, issue, read, pattern, status, document, sentence):
    issue.events.append(Event("cross-referenced", source=issue.repository.add_pull()))
    github.fail(pattern, status, times=100, document=document)
    (not_seen,) = (await read()).not_seen
    assert sentence in not_seen


async def test_many_mentions_do_not_crowd_out_the_fix(repository, issue, read):
    issue.closing_pulls.append(repository.add_pull())
    issue.events += [Event("cross-referenced", source=repository.add_pull()) for _ in range(20)]
    snapshot = await read()
    assert [pull.number for pull in snapshot.pull_requests] == [2, *range(4, 23)]
    assert snapshot.not_seen == ("Only 20 of 21 linked pull requests were read.",)


@pytest.mark.parametrize("author", ["maintainer", "reporter"])
async def test_a_maintainer_is_one_on_their_own_issue_too(issue, thread_of, author):
    issue.author = author
    issue.add_comment(author, "Yes, this is a bug.")
    snapshot = await read_snapshot(await thread_of(issue))
    assert snapshot.comments[0].role == "author"
    assert (maintainers_word(snapshot) is not None) is (author == "maintainer")


async def test_a_graphql_error_keeps_the_links_that_came(github, repository, read):
    pull = {"number": repository.add_pull().number, "repository": {"databaseId": repository.id}}
    links = {"closedByPullRequestsReferences": {"nodes": [None, pull]}, "timelineItems": None}
    errors = [{"type": "FORBIDDEN", "message": "Not accessible"}]
    answer = {"data": {"repository": {"issue": links}}, "errors": errors}
    github.fail("/graphql", 200, document=answer)
    snapshot = await read()
    assert [(it.number, it.closes_issue) for it in snapshot.pull_requests] == [(2, True)]
    assert "GraphQL API gave no whole answer" in snapshot.not_seen[0]
