import asyncio
import json
import re
import subprocess
import sys
import threading
from dataclasses import replace

import pytest
from yarl import URL

from bot.config.settings import Settings
from bot.service.links import page_url
from bot.store.inbox import Inbox
from bot.store.reports import Reports, StoredRepository
from bot.store.scores import Scores
from report_formats.scorecard import Stance
from tests.support.pages import Page
from tests.support.pictures import CAPTURES, FAILURE, FIXED, TRACE, pictured_report
from tests.support.reports import OUTPUT, TEST, full_report

HOME = StoredRepository(7, 100, "example/durations", private=False)
LOGS = {"logs/first-checkout.log": OUTPUT, "logs/model.log": "A transcript."}
FILES = ["", "41/", "41/report.json", "41/test/1.txt", "41/logs/first-checkout.log"]


async def text_at(client, path):
    return await (await client.get(path)).text()


async def statuses(client):
    return {(await client.get(f"/reports/7/{name}")).status for name in FILES}


async def test_the_comments_link_leads_to_the_page_the_test_and_the_log(serve, reports):
    reports.save(HOME, 41, full_report(), LOGS)
    client = await serve()
    link = page_url(Settings.load(public_url="https://bot.example/"), 7, 41, private=False)
    path = URL(link).relative()
    page = Page(await text_at(client, path))
    beside = {it for it in page.links if not it.startswith(("https:", "#", ".."))}
    assert {await text_at(client, path.join(URL(it))) for it in beside} == {TEST, OUTPUT}
    assert (await client.get(path / "logs/model.log")).status == 404


@pytest.mark.parametrize("path", ["/reports", "/reports/7", "/reports/7/41", "/reports/7/41/"])
async def test_the_header_repeats_the_pages_policy_and_forbids_frames(serve, reports, path):
    reports.save(HOME, 41, full_report(), LOGS)
    response = await (await serve()).get(path)
    [meta] = [it["content"] for _, it in Page(await response.text()).elements if "http-equiv" in it]
    assert response.url.path.endswith("/")
    assert response.headers["Content-Security-Policy"] == f"{meta}; frame-ancestors 'none'"
    assert response.headers["Cache-Control"] == "no-store"


async def test_a_test_is_plain_text_whatever_its_name(serve, reports):
    reproduction = {"files": {"../page.html": "<script>"}, "command": ["a"]}
    reports.save(HOME, 41, full_report(reproduction=reproduction))
    response = await (await serve()).get("/reports/7/41/test/1.txt")
    assert (response.content_type, await response.text()) == ("text/plain", "<script>")
    assert response.headers["X-Content-Type-Options"] == "nosniff"


async def test_screenshots_are_served_as_png_under_the_rules_of_their_page(serve, reports):
    report, unlisted = pictured_report(), "screenshots/unlisted.png"
    reports.save(HOME, 41, report, LOGS, CAPTURES | {unlisted: b"other"})
    client, at = await serve(), reports.captures(7, 41).addresses()
    response = await client.get("/reports/7/41/")
    page = Page(await response.text())
    assert (page.pictures, at[TRACE] in page.links) == ([at[FAILURE], at[FIXED]], True)
    assert "img-src 'self';" in response.headers["Content-Security-Policy"]
    for path, kind in ((FAILURE, "image/png"), *[(TRACE, "application/zip")] * 3):
        response = await client.get(f"/reports/7/41/{at[path]}")
        assert (response.content_type, await response.read()) == (kind, CAPTURES[path])
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none';")
        assert "no-store" in response.headers["Cache-Control"]

    async def status(path):
        return (await client.get(f"/reports/7/41/{at[path]}")).status

    assert await status(unlisted) == 404
    reports.save(HOME, 41, report, withheld=True)
    assert (await status(FAILURE), await status(TRACE)) == (404, 404)
    reports.save(HOME, 41, report)
    assert await status(FAILURE) == 200
    reports.set_private(7, True)
    assert (await status(FAILURE), await status(TRACE)) == (404, 404)


async def test_an_expired_trace_is_not_offered(serve, reports):
    reports.save(HOME, 41, pictured_report(), LOGS, {it: CAPTURES[it] for it in (FAILURE, FIXED)})
    text = await text_at(await serve(), "/reports/7/41/")
    assert (len(Page(text).pictures), "trace.zip" in text) == (2, False)


async def test_an_expired_log_is_not_linked(serve, reports):
    reports.save(HOME, 41, full_report())
    page = Page(await text_at(await serve(), "/reports/7/41/"))
    assert "First checkout" in page.text()
    assert not [link for link in page.links if link.startswith("logs/")]


@pytest.mark.parametrize(
    ("home", "flags"),
    [
        (replace(HOME, private=True), {}),
        (replace(HOME, installation_id=None), {}),
        (HOME, {"shadow": True}),
        (HOME, {"withheld": True}),
    ],
    ids=["private", "only swept", "shadow", "withheld"],
)
async def test_what_is_never_served(serve, reports, durations, home, flags):
    durations.private = home.private
    reports.save(home, 41, full_report(), LOGS, **flags)
    client = await serve(private_pages=True)
    assert await statuses(client) == {404}
    assert "durations" not in await text_at(client, "/reports/")


async def test_a_repository_that_turns_private_is_served_no_more(serve, reports, durations):
    reports.save(HOME, 41, full_report(), LOGS)
    client = await serve()
    assert await statuses(client) == {200}
    durations.private = True
    reports.set_private(7, True)
    reports.save(HOME, 41, full_report(), LOGS)  # From a job that began before.
    assert await statuses(client) == {404}
    assert await statuses(await serve(private_pages=True)) == {404}


@pytest.mark.parametrize(
    ("settings", "linked"),
    [
        ({}, False),
        ({"client_id": "Iv1.0"}, True),
        ({"private_pages": True}, True),
        ({"public_url": None}, False),
    ],
)
def test_a_private_repositorys_comment_links_only_to_a_page_that_is_served(settings, linked):
    settings = Settings.load(**{"public_url": "https://bot.example"} | settings)
    assert bool(page_url(settings, 7, 41, private=True)) is linked


async def test_the_front_page_lists_repositories_when_there_are_several(serve, reports, github):
    github.add_repository("example/other", id=8)
    reports.save(HOME, 41, full_report())
    reports.save(HOME, 42, full_report(), withheld=True)
    reports.save(StoredRepository(8, 100, "example/other", False), 1, full_report())
    client = await serve()
    front = Page(await text_at(client, "/reports/"))
    assert front.links == ["7/index.html", "8/index.html"]
    assert front.text(inside="li") == "example/durations1 reportexample/other1 report"
    assert Page(await text_at(client, "/reports/7/")).links == ["../index.html", "41/index.html"]


async def test_a_path_that_names_nothing_is_404(serve, reports):
    reports.save(HOME, 41, full_report(), LOGS)
    client = await serve()
    for path in ["8/", "7/9/", "7/0/", "9" * 30 + "/", "7/41/a", "7/41/%00", "7/%0A/", "7/٤١/"]:
        assert (await client.get(f"/reports/{path}")).status == 404, path


async def test_a_lost_table_is_503(serve, database):
    with database.begin() as connection:
        connection.exec_driver_sql("DROP TABLE repositories")
    assert (await (await serve()).get("/reports/")).status == 503


async def test_a_crowd_of_readers_is_turned_away_while_the_loop_stays_free(serve, monkeypatch):
    slow = threading.Event()
    monkeypatch.setattr("bot.server.pages.routes._MOST_WAITING", 2)
    monkeypatch.setattr(Reports, "counts", lambda _: slow.wait(30) and {})
    client = await serve()
    requests = asyncio.as_completed([client.get("/reports/") for _ in range(3)])
    assert (await next(requests)).status == 503
    slow.set()
    assert [(await request).status for request in requests] == [200, 200]


@pytest.mark.slow
def test_the_routes_load_no_renderer():
    code = "import sys, bot.server.pages.routes; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"jinja2", "pygments", "report_formats.html"} & set(loaded)


async def test_the_index_follows_the_store_at_once(serve, reports):
    client = await serve()
    for verdict in ("reproduced", "already_fixed"):
        reports.save(HOME, 41, full_report(verdict=verdict))
        badge = Page(await text_at(client, "/reports/7/")).text(inside="b")
        assert badge == verdict.upper().replace("_", " ")


@pytest.mark.parametrize("has_key", [True, False])
async def test_a_change_to_private_that_no_event_told_of_is_found(
    serve, reports, durations, github, monkeypatch, has_key
):
    reports.save(HOME, 41, full_report(), LOGS)
    settings = {} if has_key else {"private_key": None}
    client = await serve(**settings)
    assert await statuses(client) == {200}
    assert len(github.calls_to("GET")) == 2  # The repository and its issues, once for all pages.

    monkeypatch.setattr("bot.server.pages.access._FRESH_SECONDS", 0)
    client, durations.private = await serve(**settings), True
    assert await statuses(client) == {404}
    durations.private = False
    assert await statuses(client) == {200}
    github.fail("GET /repos", 403)
    assert (await client.get("/reports/7/41/")).status == 503


async def test_a_label_that_no_event_told_of_is_found(serve, reports, durations, database):
    for number in (1, 2):
        durations.add_issue()
        reports.save(HOME, number, full_report())
    durations.issues[1].label("security")
    client = await serve()
    assert Page(await text_at(client, "/reports/")).links == ["7/2/index.html"]
    assert (await client.get("/reports/7/1/")).status == 404
    (for_a_worker,) = Inbox(database).claim(9, 60)
    assert json.loads(for_a_worker.request)["number"] == 1


async def test_the_scorecard_counts_shadow_runs_but_names_only_what_is_shown(
    serve, reports, database
):
    for number, flags in enumerate([{}, {}, {"shadow": True}, {"withheld": True}], start=1):
        reports.save(HOME, number, full_report(), **flags)
        shadow, note = "shadow" in flags, f"<i>Reason {number}"
        stance = Stance.WRONG if number > 1 else Stance.BUG
        Scores(database, 7).note_stance(number, shadow=shadow, stance=stance, note=note)
    page = Page(await text_at(await serve(), "/reports/7/"))
    assert page.text(inside="dd") == "".join(["3", "1 of 3 (33%)", "22 s", "0.12 USD"])
    assert "1 from shadow runs, which have no page." in page.text()
    assert re.findall(r"<i>Reason \d", page.text()) == ["<i>Reason 2"]
