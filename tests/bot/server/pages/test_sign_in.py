"""Private pages, as a browser meets them."""

import time
from types import SimpleNamespace

import pytest
from pydantic import SecretStr
from yarl import URL

from bot.store.reports import StoredRepository
from tests.support.pages import Page
from tests.support.reports import OUTPUT, full_report

PAGE = "/reports/7/41/"
FILES = ["/reports/7/", PAGE, f"{PAGE}report.json", f"{PAGE}logs/first-checkout.log"]


@pytest.fixture
async def browser(serve, github, durations, reports, monkeypatch):
    """`reader` can read the first of two private repositories."""
    monkeypatch.setattr("bot.server.pages.access._FRESH_SECONDS", 0)
    durations.private, durations.roles["reader"], github.signed_in = True, "read", "reader"
    for each in (durations, github.add_repository("example/hidden", id=8, private=True)):
        home = StoredRepository(each.id, github.installation_id, each.full_name, True)
        reports.save(home, 41, full_report(), {"logs/first-checkout.log": OUTPUT})
    client = await serve(client_id=github.client_id, client_secret=SecretStr(github.client_secret))
    github.callback_urls = [str(client.make_url("/reports/signed-in"))]
    return client


async def step(browser, url):
    return await browser.session.get(browser.make_url("/").join(URL(url)), allow_redirects=False)


async def way_back(browser, start="/reports/sign-in"):
    """The address that GitHub sends the browser to."""
    at_github = await step(browser, (await step(browser, start)).headers["Location"])
    return URL(at_github.headers["Location"])


async def test_a_reader_signs_in_and_sees_their_repository_alone(browser, github):
    front = Page(await (await browser.get("/reports/")).text())
    assert (front.links, "example/" in front.text()) == (["sign-in"], False)

    answer = await browser.get(PAGE)
    assert (answer.status, answer.url.path) == (200, PAGE)
    cookie = answer.history[-1].cookies["verdict_visitor"]
    assert (cookie["httponly"], cookie["samesite"]) == (True, "Lax")
    assert [token for token in github.tokens if token.startswith("ghu_")] == []
    assert len(github.calls_to("DELETE /applications")) == 1

    assert {(await step(browser, path)).status for path in FILES} == {200}
    for path in ("/reports/8/", "/reports/8/41/", "/reports/9/41/"):
        assert (await step(browser, path)).status == 404
    front = await (await browser.get("/reports/")).text()
    assert ("example/durations" in front, "example/hidden" in front) == (True, False)

    await browser.get("/reports/sign-out")
    assert {(await step(browser, path)).status for path in [*FILES, "/reports/9/41/"]} == {302}


@pytest.mark.parametrize("change", ["access", "login", "name"])
async def test_a_cookie_opens_nothing_that_github_does_not_allow_today(
    browser, github, durations, monkeypatch, change
):
    assert (await browser.get(PAGE)).status == 200
    if change == "access":
        del durations.roles["reader"]
    elif change == "login":  # Someone else has taken it.
        user = github.documents.user
        monkeypatch.setattr(github.documents, "user", lambda login: user(login) | {"id": 1})
    else:  # Anyone can read the public repository that has its old name.
        durations.rename("example/renamed")
        github.add_repository("example/durations")
    assert (await step(browser, PAGE)).status == 404


async def test_a_cookie_that_is_altered_or_old_counts_for_nothing(browser, monkeypatch):
    genuine = (await browser.get(PAGE)).history[-1].cookies["verdict_visitor"].value
    attempt = (await step(browser, "/reports/sign-in")).cookies["verdict_sign_in"].value
    browser.session.cookie_jar.clear()

    async def status(cookie):
        headers = {"Cookie": f"verdict_visitor={cookie}"}
        return (await browser.get(PAGE, headers=headers, allow_redirects=False)).status

    altered = genuine.replace(b"reader".hex(), b"maintainer".hex())
    assert [await status(it) for it in (genuine, altered, attempt, "é.é")] == [200, 302, 302, 302]
    later = SimpleNamespace(time=lambda: time.time() + 8 * 3600)
    monkeypatch.setattr("bot.server.pages.sign_in.time", later)
    assert await status(genuine) == 302


async def test_only_the_browser_that_began_a_sign_in_can_finish_it(browser, github):
    back = await way_back(browser)
    assert (await step(browser, back.update_query(state="other"))).status == 403
    assert (await step(browser, back.update_query(code="other"))).status == 502
    browser.session.cookie_jar.clear()
    assert (await step(browser, back)).status == 403
    assert len(github.codes) == 1

    github.signed_in = None
    assert (await browser.get(PAGE)).status == 403


async def test_a_sign_in_leads_nowhere_but_to_the_reports(browser):
    for page in ("//elsewhere.example", "https://elsewhere.example", "../metrics", "7/../.."):
        back = await way_back(browser, f"/reports/sign-in?next={page}")
        assert (await step(browser, back)).headers["Location"] == "./"


async def test_behind_https_the_cookie_is_secure(serve, github):
    secret, url = SecretStr(github.client_secret), "https://verdict.example/bot"
    client = await serve(client_id=github.client_id, client_secret=secret, public_url=url)
    answer = await step(client, "/reports/sign-in")
    assert answer.cookies["verdict_sign_in"]["secure"]
    assert URL(answer.headers["Location"]).query["redirect_uri"] == f"{url}/reports/signed-in"
