import asyncio
import html
import re
import shutil
import socket
from contextlib import asynccontextmanager

import aiohttp
import pytest
from playwright.async_api import async_playwright

from bot.cli.setup.flow import register
from bot.cli.setup.manifest import AppManifest
from bot.config.settings import Settings
from bot.github.api.app import App
from bot.support.errors import VerdictError
from handlers.routing import EVENTS

PUBLIC = "https://verdict.example.com"


@pytest.fixture
def blank(github, monkeypatch, tmp_path):
    """The settings of a host with no App yet."""
    monkeypatch.setenv("VERDICT_DATA_DIR", str(tmp_path / "data"))
    return Settings.load(github_api_url=github.url, host="127.0.0.1", PORT=0)


@asynccontextmanager
async def running(settings, manifest):
    """Gives the task, what it prints next, and its public and direct links."""
    said = asyncio.Queue()
    task = asyncio.create_task(register(settings, manifest, said.put_nowait))
    try:
        yield task, said, re.findall(r"http\S+", await asyncio.wait_for(said.get(), 60))
    finally:
        task.cancel()
        await asyncio.wait([task])


async def get(url):
    async with aiohttp.request("GET", url) as answer:
        return answer.status, html.unescape(await answer.text())


async def confirm(link):
    """Do as a browser would, and return the address that GitHub sends it back to."""
    _, page = await get(link)
    action, manifest = re.search(r'action="(\S+)">.*value="(.*})">', page, re.DOTALL).groups()
    async with aiohttp.request("POST", action, data={"manifest": manifest}) as answer:
        return html.unescape(re.search(r'href="(\S+)"', await answer.text())[1])


@pytest.mark.slow
async def test_a_browser_registers_an_app_that_then_works_with_no_settings(github, blank):
    manifest = AppManifest(github.url, PUBLIC, "acme")
    async with running(blank, manifest) as (task, said, links), async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page()
        await page.goto(links[1])
        await page.get_by_role("button", name="Continue on GitHub").click()
        await page.get_by_role("link", name="Create GitHub App for acme").click()
        install = await page.get_by_role("link", name="Install it").get_attribute("href")
        await task
    assert install == "https://github.example/apps/verdict-test/installations/new"
    assert install in said.get_nowait()

    assert [name for name, level in github.permissions.items() if level == "write"] == [
        "issues",
        "pull_requests",
    ]
    assert (github.events, github.webhook_url) == (list(EVENTS), f"{PUBLIC}/webhook")
    (file,) = blank.data_dir.iterdir()
    assert file.stat().st_mode & 0o777 == 0o600
    found = Settings.load()
    assert found.webhook_secret.get_secret_value() == github.webhook_secret
    assert found.client_id == github.client_id
    assert found.client_secret.get_secret_value() == github.client_secret
    assert github.callback_urls == [f"{PUBLIC}/reports/signed-in"]
    assert found.github_api_url == github.url
    assert await App(found).login() == github.bot


async def test_the_public_link_comes_back_to_the_public_address(github, blank):
    async with running(blank, AppManifest(github.url, PUBLIC, fixes=True)) as (_, _, links):
        assert links[0].startswith(f"{PUBLIC}/setup?state=")
        back = await confirm(links[1].removesuffix("&direct=1"))
    assert back.startswith(f"{PUBLIC}/setup/done?code=")
    (manifest,) = github.manifests.values()
    assert (github.owner, manifest["default_permissions"]["contents"]) == ("maintainer", "write")


async def test_a_wrong_state_is_shown_nothing_and_spends_no_code(github, blank):
    async with running(blank, AppManifest(github.url, PUBLIC)) as (_, _, links):
        back = await confirm(links[1])
        for url in (links[1].replace("state=", "state=é"), back.partition("&state")[0]):
            status, page = await get(url)
            assert (status, "state=" in page) == (403, False)
        assert github.calls == []
        assert (await get(back))[0] == 200


@pytest.mark.parametrize("step", ["conversions", "hook/config"])
async def test_a_failure_can_be_tried_again_and_a_missing_secret_is_made(github, blank, step):
    github.gives_secret = False
    github.fail(step, 429)
    async with running(blank, AppManifest(github.url, PUBLIC)) as (_, said, links):
        back = await confirm(links[1])
        (code,) = github.manifests
        assert [(await get(back))[0] for _ in range(2)] == [424, 200]
        assert code not in said.get_nowait()
    assert Settings.load().webhook_secret.get_secret_value() == github.webhook_secret


async def test_credentials_are_never_overwritten(github, blank):
    manifest = AppManifest(github.url, PUBLIC)
    async with running(blank, manifest) as (task, _, links):
        blank.credentials_file.write_text("another App's")
        await get(await confirm(links[1]))
        with pytest.raises(VerdictError, match="new App's credentials are in"):
            await task
    (aside,) = blank.data_dir.glob("credentials.env.*")
    assert "PRIVATE KEY" in aside.read_text()
    with pytest.raises(VerdictError, match="holds an App's credentials already"):
        await register(blank, manifest, print)
    assert blank.credentials_file.read_text() == "another App's"


async def test_an_app_in_the_environment_is_not_hidden(github, settings):
    with pytest.raises(VerdictError, match="unset all three"):
        await register(settings, AppManifest(github.url, PUBLIC), print)


async def test_a_busy_port_is_named(github, blank):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        settings = blank.model_copy(update={"port": busy.getsockname()[1]})
        with pytest.raises(VerdictError, match=r"already in use\. Set PORT"):
            await register(settings, AppManifest(github.url, PUBLIC), print)


@pytest.mark.parametrize(
    ("url", "organization", "complaint"),
    [
        ("verdict.example.com", None, "not an address"),
        ("https://example.com:port", None, "not an address"),
        ("https://me:secret@example.com", None, "not an address"),
        ("http://localhost:8080", None, "cannot reach"),
        ("http://[::1]", None, "cannot reach"),
        (PUBLIC, "acme/widgets", "not an organization"),
    ],
)
def test_what_github_would_refuse_is_refused_first(url, organization, complaint):
    with pytest.raises(VerdictError, match=complaint):
        AppManifest("https://github.com", url, organization)
