"""Screenshots on their way from a run to a comment. What the runs find is prepared."""

from datetime import UTC, datetime

import pytest

from bot.server.pages.site import ReportSite
from bot.triage.change.trying import ChangeOutcome
from report_formats.model import TestedChange
from tests.support.pages import Page
from tests.support.pictures import CAPTURES, FAILURE, FIXED, pictured_report, png
from tests.support.pulls import open_pull
from tests.support.repos import Repo

PAGES = "https://bot.example/reports/"
RECIPE = {"path": "test_a.py", "checks": [], "control": None, "expected": ""}


@pytest.fixture(autouse=True)
def _pictured(bot):
    test = pictured_report().reproduction.model_copy(update={"recipe": RECIPE})
    bot.finds, bot.captures = {"verdict": "reproduced", "reproduction": test}, CAPTURES
    bot.deploy_with(public_url="https://bot.example")


def served(bot, urls):
    site = ReportSite(bot.reports, private_pages=True)
    return [site.file(url.removeprefix(PAGES)) for url in urls]


def embedded(bot, issue):
    return Page.of_markdown(bot.said(issue).report).pictures


async def test_the_comment_embeds_the_pictures_of_the_latest_run_alone(bot, repository):
    issue = await bot.open(repository)
    stored = await bot.work(repeat=2)
    first = embedded(bot, issue)
    assert served(bot, first) == [CAPTURES[FAILURE], CAPTURES[FIXED]]
    assert "IHDR" not in str(stored)
    assert "trace.zip" not in bot.said(issue).report

    bot.captures = {FAILURE: png(1), FIXED: png(2)}
    bot.finds["created_at"] = datetime.now(UTC)
    await bot.comment(issue, "maintainer", "/triage")
    await bot.work()
    assert served(bot, [*first, *embedded(bot, issue)]) == [None, None, png(1), png(2)]

    assert "<details open>" in bot.said(issue).report
    await bot.comment(issue, "maintainer", "/triage wrong")
    assert "<details open>" not in bot.said(issue).report

    last = embedded(bot, issue)
    assert served(bot, last) == [png(1), png(2)]
    issue.label("security", "maintainer")
    await bot.tell("labeled", issue, "maintainer")
    assert (embedded(bot, issue), served(bot, last)) == ([], [None, None])


@pytest.mark.parametrize(
    ("client_id", "said", "links"), [("id", "after you sign in", 2), (None, "no web address", 0)]
)
async def test_a_private_comment_says_where_they_are(bot, repository, client_id, said, links):
    repository.private = True
    bot.deploy_with(client_id=client_id)
    issue = await bot.open(repository)
    await bot.work()
    body = Page.of_markdown(bot.said(issue).report)
    assert (body.pictures, said in body.text()) == ([], True)
    assert sum(link.endswith(".png") for link in body.links) == links


async def test_a_pull_requests_pictures_are_served_once_it_is_answered(
    bot, github, repository, tmp_path, monkeypatch
):
    shot = {"path": "screenshots/change-1.png", "caption": "With the change."}
    tested = TestedChange(result="fixes", ran=True, base="b" * 40, screenshots=[shot])
    outcome = ChangeOutcome(tested, captures={shot["path"]: png(3)})
    monkeypatch.setattr("bot.app.pull_testing.try_change", lambda *_, **__: outcome)
    github.permissions["pull_requests"] = "write"
    issue, code = await bot.open(repository), Repo(tmp_path / "code")
    await bot.work()
    code.commit({"a.py": "broken\n"})
    repository.code = code.path
    pull = open_pull(repository, code, "Mend it", "Fixes #1.", {"a.py": "fixed\n"})

    async def look():
        assert png(3) not in dict(ReportSite(bot.reports, private_pages=True).files()).values()

    bot.before_step["publish"] = look
    await bot.comment(pull, "maintainer", "/triage test")
    await bot.work(repeat=2)
    shown = Page.of_markdown(*bot.updates(pull)).pictures
    assert served(bot, [*shown, *embedded(bot, issue)]) == [png(3), png(0), png(255)]

    issue.label("security", "maintainer")
    await bot.tell("labeled", issue, "maintainer")
    assert served(bot, shown) == [None]
