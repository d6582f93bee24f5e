import asyncio
import time

import aiohttp
import pytest

from bot.github.api.account import Account
from bot.github.api.app import App
from bot.github.api.client import open_client
from bot.github.api.errors import RefusedError, UnavailableError
from bot.github.api.hosts import version_header
from bot.github.api.models import Issue, IssueComment, Repository
from bot.github.api.transport import FixedToken
from bot.github.read.closing_links import read_closing_links
from bot.queue.workflows import RateLimitedError, sleep_briefly
from bot.support import metrics
from tests.fake_github.server import FakeGitHub

REPOSITORY = "/repos/acme/widgets"
COMMENTS = f"{REPOSITORY}/issues/1/comments"
SECONDARY = "You have exceeded a secondary rate limit."


async def test_an_unchanged_answer_comes_from_the_cache(client, github, issue):
    titles = [(await client.get(Issue, f"{REPOSITORY}/issues/1")).title for _ in range(2)]
    issue.title = "Edited"
    titles.append((await client.get(Issue, f"{REPOSITORY}/issues/1")).title)
    assert titles == ["It breaks", "It breaks", "Edited"]
    assert [call.status for call in github.calls_to("GET")] == [200, 304, 200]


async def test_the_cache_does_not_hide_a_page_that_follows_a_full_one(client, issue):
    for number in range(100):
        issue.add_comment("reporter", str(number))
    await client.pages(IssueComment, COMMENTS)
    issue.add_comment("reporter", "100")
    assert [each.body for each in await client.pages(IssueComment, COMMENTS)] == list(
        map(str, range(101))
    )


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize(
    ("headers", "expected"),
    [({"Retry-After": "7", "X-RateLimit-Remaining": "0"}, [7, 7]), ({}, [60, 120])],
)
async def test_a_rate_limit_is_waited_out(client, github, waits, status, headers, expected):
    github.fail("GET", status, times=2, headers=headers, message=SECONDARY)
    assert (await client.get(Repository, REPOSITORY)).full_name == "acme/widgets"
    assert waits == expected


async def test_a_used_up_quota_is_waited_out_until_its_reset(client, github, waits):
    reset = int(time.time()) + 1800
    github.fail("GET", 403, headers={"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(reset)})
    await client.get(Repository, REPOSITORY)
    assert waits == [pytest.approx(1800, abs=120)]


@pytest.mark.parametrize("status", [429, 502, None])
async def test_tries_are_bounded(client, github, status):
    github.fail("GET", status, times=100)
    with pytest.raises(UnavailableError):
        await client.get(Repository, REPOSITORY)
    # aiohttp itself repeats a read once when the connection is dropped.
    assert 4 <= len(github.calls_to("GET")) <= (4 if status else 8)


async def test_any_other_403_is_final_and_names_the_permission(client, github):
    github.fail("GET", 403, headers={"X-Accepted-GitHub-Permissions": "issues=read"})
    with pytest.raises(RefusedError, match="permission issues=read"):
        await client.get(Repository, REPOSITORY)
    assert len(github.calls_to("GET")) == 1


@pytest.mark.parametrize("status", [500, 503, 520])
async def test_a_read_is_repeated_after_a_server_error(client, github, waits, status):
    github.fail("GET", status, times=2)
    assert (await client.get(Repository, REPOSITORY)).full_name == "acme/widgets"
    assert waits == [1, 2]


async def test_a_creation_is_not_repeated_blindly(client, github, issue):
    github.fail("POST .*/comments", 502, after_effect=True)
    with pytest.raises(UnavailableError):
        await client.create(IssueComment, COMMENTS, {"body": "Hello"})
    assert len(issue.comments) == 1


async def test_a_creation_that_met_a_rate_limit_is_repeated(client, github, issue):
    github.fail("POST .*/comments", 403, message=SECONDARY)
    await client.create(IssueComment, COMMENTS, {"body": "Hello"})
    assert len(issue.comments) == 1


async def test_a_redirected_write_is_not_taken_for_a_success(client, repository, issue):
    repository.rename("acme/gadgets")
    with pytest.raises(UnavailableError, match="renamed or transferred"):
        await client.post(f"{REPOSITORY}/issues/1/labels", {"labels": ["bug"]})
    assert issue.labels == []


@pytest.mark.parametrize("header", ["Location", "Link"])
async def test_no_request_follows_a_pointer_to_another_server(client, github, issue, header):
    with FakeGitHub() as other:
        if header == "Location":
            github.fail("GET", 302, headers={header: other.url + COMMENTS})
        else:
            link = f'<{other.url}{COMMENTS}>; rel="next"'
            github.fail("GET", 200, headers={header: link}, document=[])
        with pytest.raises(RefusedError, match="pointed to"):
            await client.pages(IssueComment, COMMENTS)
    assert other.calls == []


async def test_an_answer_that_is_not_githubs_is_one_clear_error(client, github):
    github.fail("GET", 200)
    with pytest.raises(UnavailableError, match="Check VERDICT_GITHUB_API_URL"):
        await client.get(Repository, REPOSITORY)


async def test_a_creation_that_timed_out_is_not_repeated(app, github, issue, monkeypatch):
    async with app.client(github.installation_id, issue.repository.id) as client:
        await client.get(Repository, REPOSITORY)
    monkeypatch.setattr("bot.github.api.client._TIMEOUT", aiohttp.ClientTimeout(sock_read=0.3))
    async with app.client(github.installation_id, issue.repository.id) as client:
        with github.holding("POST .*/comments"), pytest.raises(UnavailableError, match="Timeout"):
            await client.create(IssueComment, COMMENTS, {"body": "Hello"})
        assert len(await client.pages(IssueComment, COMMENTS)) == 1


async def test_a_creation_whose_token_has_expired_happens_once(client, github, issue):
    await client.get(Repository, REPOSITORY)
    github.expire_tokens()
    await client.create(IssueComment, COMMENTS, {"body": "Hello"})
    assert [call.status for call in github.calls_to("POST .*/comments")] == [401, 201]


async def test_a_limit_that_graphql_reports_inside_a_200_is_waited_out(
    github, issue, thread_of, waits
):
    github.fail("/graphql", 200, document={"errors": [{"type": "RATE_LIMITED", "message": "No"}]})
    assert (await read_closing_links(await thread_of(issue))).numbers == set()
    assert waits == [60]


@pytest.mark.parametrize(("limit", "held"), [("limit_primary", False), ("limit_secondary", True)])
async def test_a_limit_holds_back_the_requests_that_it_covers(
    settings, github, repository, limit, held
):
    sleepers, over = asyncio.Queue(), asyncio.Event()

    async def sleep(seconds):
        sleepers.put_nowait(seconds)
        await over.wait()

    async with App(settings, sleep=sleep).client(github.installation_id, repository.id) as client:
        getattr(github, limit)("GET /search", seconds=600)
        query = "repo:acme/widgets is:issue"
        searches = [asyncio.create_task(client.pages(Issue, "/search/issues{?q}", q=query))]
        await sleepers.get()
        searches.append(asyncio.create_task(client.pages(Issue, "/search/issues{?q}", q=query)))
        await sleepers.get()
        read = asyncio.create_task(client.get(Repository, REPOSITORY))
        await (sleepers.get() if held else read)
        assert len(github.calls_to("GET")) == (1 if held else 2)
        over.set()
        await asyncio.gather(read, *searches)


async def test_a_limit_that_is_not_waited_out_still_holds_requests_back(
    settings, github, repository
):
    github.limit_primary("GET", seconds=600)
    app = App(settings, sleep=sleep_briefly)
    async with app.client(github.installation_id, repository.id) as client:
        for _ in range(2):
            with pytest.raises(RateLimitedError) as caught:
                await client.get(Repository, REPOSITORY)
    assert (len(github.calls_to("GET")), caught.value.seconds) == (1, pytest.approx(600, abs=120))


async def test_the_quota_that_is_left_reaches_the_metrics(client, github):
    github.hourly_limit = 10
    for _ in range(3):
        await client.get(Repository, REPOSITORY)
    assert metrics.take().rate_limits[github.installation_id, "core"][0] == 7


async def test_a_long_list_is_fetched_no_further_than_it_is_read(client, github, repository):
    for _ in range(101):
        repository.add_issue()
    assert (await anext(client.each(Issue, f"{REPOSITORY}/issues"))).number == 101
    assert len(github.calls_to("GET")) == 1


async def test_reads_get_through_a_github_that_fails_at_random(client, github, repository):
    github.fail_share(0.1, seed=1)
    assert {(await client.get(Repository, REPOSITORY)).id for _ in range(50)} == {repository.id}
    assert github.spoiled


async def test_the_fence_is_asked_again_after_a_wait_and_stops_the_write(app, github, issue, waits):
    async def fence():
        if waits:
            raise PermissionError

    github.limit_secondary("POST .*/comments")
    async with app.client(github.installation_id, issue.repository.id, fence) as client:
        with pytest.raises(PermissionError):
            await client.create(IssueComment, COMMENTS, {"body": "Hello"})
        assert await client.pages(IssueComment, COMMENTS) == []


async def test_requests_take_the_proxy_unless_it_is_not_for_their_host(github, sleep, monkeypatch):
    asked = []

    async def refuse(reader, writer):
        asked.append((await reader.readline()).decode().split()[:2])
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async def get(url):
        account = Account(longest_wait=0, sleep=sleep)
        async with open_client(url, FixedToken(None), account) as client:
            return await client.get(Repository, REPOSITORY)

    github.add_repository()
    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        assert ((await get(github.url)).full_name, asked) == ("acme/widgets", [])
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(UnavailableError, match="HTTPS_PROXY"):
            await get(github.url.replace("http:", "https:"))
    assert asked[0] == ["CONNECT", github.url.removeprefix("http://")]


def test_an_enterprise_server_chooses_its_own_version():
    assert version_header("https://github.example/api/v3") == {}
    assert version_header("https://api.acme.ghe.com") == {"x-github-api-version": "2026-03-10"}
