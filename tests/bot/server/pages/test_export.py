from dataclasses import replace
from functools import partial

import pytest
from typer.testing import CliRunner

from bot.cli.main import app
from bot.github.api.account import Account
from bot.server.pages.export import export
from bot.server.pages.site import ReportSite
from bot.store.reports import StoredRepository
from bot.support.errors import VerdictError
from tests.fake_github.fixtures import github, repository, sleep, waits  # noqa: F401
from tests.support.pages import Page
from tests.support.pictures import CAPTURES, FAILURE, FIXED, pictured_report
from tests.support.reports import OUTPUT, TEST, full_report

HOME = StoredRepository(7, None, "example/durations", private=False)
LOGS = {"logs/first-checkout.log": OUTPUT}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def site(reports):
    reports.save(HOME, 41, full_report(), LOGS)
    return ReportSite(reports, private_pages=False)


def listing(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)) for path in files}


def test_every_link_leads_to_a_file(site, folder):
    assert export(site, folder).reports == 1
    targets = {
        (page.parent / link).resolve()
        for page in folder.rglob("*.html")
        for link in Page(page.read_text()).links
        if not link.startswith(("https:", "#"))
    }
    assert targets == {folder / name for name in listing(folder) - {"7/41/report.json"}}
    assert (folder / "7/41/test/1.txt").read_text() == TEST


def test_screenshots_are_exported_and_go_with_their_page(site, reports, folder):
    reports.save(HOME, 41, pictured_report(), LOGS, CAPTURES)
    export(site, folder)
    shown = Page((folder / "7/41/index.html").read_text()).pictures
    pictures = [(folder / "7/41" / it).read_bytes() for it in shown]
    assert pictures == [CAPTURES[FAILURE], CAPTURES[FIXED]]
    reports.save(HOME, 41, pictured_report(), withheld=True)
    export(site, folder)
    assert listing(folder) == {"index.html"}


def test_what_may_no_longer_be_shown_goes_and_the_users_files_stay(site, reports, folder):
    reports.save(HOME, 42, full_report(), LOGS)
    export(site, folder)
    for name in ("CNAME", "7/41/notes.txt"):
        (folder / name).write_text("mine")
    reports.save(HOME, 42, full_report(), withheld=True)
    reports.save(HOME, 41, full_report(reproduction=None))
    export(site, folder)
    assert not (folder / "7/42").exists()
    assert not (folder / "7/41/test").exists()
    reports.set_private(7, True)
    assert export(site, folder).untouched == []
    assert listing(folder) == {"CNAME", "7/41/notes.txt", "index.html"}
    assert "durations" not in (folder / "index.html").read_text()


def test_a_file_that_the_user_wrote_or_edited_is_left_and_named(site, reports, folder):
    folder.mkdir()
    (folder / "index.html").write_text("mine")
    assert export(site, folder).untouched == ["index.html"]
    (folder / "7/41/index.html").write_text("edited")
    reports.set_private(7, True)
    for _ in range(2):
        assert export(site, folder).untouched == ["7/41/index.html", "index.html"]
    assert {(folder / name).read_text() for name in listing(folder)} == {"mine", "edited"}


def test_the_files_of_an_interrupted_export_are_removed_later(site, reports, folder, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("report_formats.json.render", lambda _: 1 / 0)
        export(site, folder)
    assert "7/41/index.html" in listing(folder)
    reports.set_private(7, True)
    export(site, folder)
    assert listing(folder) == {"index.html"}


def test_shadow_runs_are_exported_only_on_request(site, reports, folder):
    reports.save(HOME, 41, full_report(summary="A trial."), LOGS, shadow=True)
    reports.save(HOME, 42, full_report(), shadow=True)
    reports.save(HOME, 43, full_report(), shadow=True, withheld=True)
    assert export(ReportSite(reports, private_pages=False, shadow=True), folder).reports == 2
    page = (folder / "7/41/index.html").read_text()
    assert "A trial." in page
    assert "This is a shadow run." in page
    assert export(site, folder).reports == 1
    assert "A trial." not in (folder / "7/41/index.html").read_text()
    assert not (folder / "7/42").exists()


def test_a_link_is_not_followed(site, folder, tmp_path):
    folder.mkdir()
    (tmp_path / "elsewhere").mkdir()
    (folder / "7").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(VerdictError, match="leads through a link"):
        export(site, folder)
    assert listing(tmp_path / "elsewhere") == set()


def test_a_file_is_no_folder(site, folder):
    folder.touch()
    with pytest.raises(VerdictError, match="It is a file"):
        export(site, folder)


def test_a_file_that_jekyll_would_run_is_only_quoted(site, reports, folder):
    reproduction = {"files": {"a.md": "---\npermalink: /a.html\n---\n"}, "command": ["a"]}
    reports.save(HOME, 41, full_report(reproduction=reproduction))
    export(site, folder)
    assert not (folder / "7/41/test").exists()
    assert "permalink" in (folder / "7/41/index.html").read_text()


def test_the_command_asks_github_what_is_public(
    github,  # noqa: F811
    repository,  # noqa: F811
    sleep,  # noqa: F811
    reports,
    folder,
    monkeypatch,
):
    monkeypatch.setattr("bot.github.api.token.Account", partial(Account, sleep=sleep))
    monkeypatch.setenv("VERDICT_GITHUB_API_URL", github.url)
    reports.save(StoredRepository(repository.id, None, "acme/widgets", False), 41, full_report())

    def run(**env):
        result = CliRunner().invoke(app, ["site", str(folder)], env=env, catch_exceptions=False)
        return (folder / f"{repository.id}/41/index.html").exists(), result.stderr

    assert run() == (True, "")
    repository.private = True
    shown, warning = run()
    assert not shown
    assert "Left out acme/widgets" in warning
    assert run(VERDICT_PRIVATE_PAGES="true") == (True, "")
    github.fail("GET", 401)
    shown, warning = run()
    assert not shown
    assert "when last seen" in warning
    repository.private = False
    assert run() == (True, "")
    repository.issues[41] = replace(repository.add_issue(), number=41)
    repository.issues[41].label("security")
    assert run()[0] is False
