import json

import pytest

from bot.cli import artifacts
from bot.cli.run import show
from bot.support.errors import VerdictError
from tests.support.pages import Page
from tests.support.pictures import CAPTURES, FAILURE, FIXED, TRACE, pictured_report
from tests.support.reports import TEST, TEST_PATH, bare_report, full_report

ALWAYS = {"report.json", "report.md", "report.html", ".verdict-files.json"}
LOG = "logs/first-checkout.log"


def write(folder, report, logs=None):
    artifacts.write(report, logs or {}, folder)


def with_files(files):
    return bare_report(reproduction={"files": files, "command": ["pytest"]})


def names(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")}


def test_everything_is_written(tmp_path):
    out = tmp_path / "new/out"
    write(out, full_report(), {LOG: "1 failed"})
    assert names(out) == ALWAYS | {"logs", LOG, "test", "test/tests", f"test/{TEST_PATH}"}
    assert json.loads((out / "report.json").read_text())["verdict"] == "reproduced"
    assert (out / "test" / TEST_PATH).read_text() == TEST
    assert (out / LOG).read_text() == "1 failed"


def test_files_keep_their_bytes_and_markdown_has_no_limit(tmp_path):
    text = "é\r\n" * 50_000
    write(tmp_path, with_files({"a.csv": text}))
    assert (tmp_path / "test/a.csv").read_bytes() == text.encode()
    assert (tmp_path / "report.md").read_text(encoding="utf-8").count("é") == 50_000


def test_screenshots_are_written_shown_and_gone_after_a_rerun_without_them(tmp_path, capsys):
    write(tmp_path, pictured_report(), CAPTURES)
    assert {name: (tmp_path / name).read_bytes() for name in CAPTURES} == CAPTURES
    page = Page((tmp_path / "report.html").read_text())
    assert page.pictures == [FAILURE, FIXED]
    assert {FAILURE, FIXED, TRACE} <= set(page.links)
    assert Page.of_markdown((tmp_path / "report.md").read_text()).pictures == [FAILURE, FIXED]

    show(pictured_report(), CAPTURES, tmp_path)
    said = capsys.readouterr().out
    assert (
        f"Picture {tmp_path / FIXED}\nTrace   npx playwright show-trace {tmp_path / TRACE}" in said
    )
    show(pictured_report(), CAPTURES, tmp_path, withhold=True)
    assert "screenshots/" not in capsys.readouterr().out

    write(tmp_path, bare_report())
    assert names(tmp_path) == ALWAYS


def test_a_rerun_removes_our_files_and_keeps_the_users(tmp_path):
    write(tmp_path, with_files({"a/b/old.py": "1", "edited.py": "2"}), {LOG: "3"})
    (tmp_path / "test/edited.py").write_text("mine")
    (tmp_path / "logs/mine.log").write_text("mine")
    write(tmp_path, bare_report())
    assert names(tmp_path) == ALWAYS | {"test", "test/edited.py", "logs", "logs/mine.log"}


@pytest.mark.parametrize("name", ["../../a.py", "../report.md", "a\0.py", "a" * 300, ""])
def test_a_file_with_a_bad_name_is_left_out(name, tmp_path, caplog):
    write(tmp_path / "out", with_files({"good.py": "1", name: "bad"}), {f"{tmp_path}/a.log": "bad"})
    assert names(tmp_path / "out") == ALWAYS | {"test", "test/good.py"}
    assert not any(path.read_text() == "bad" for path in tmp_path.rglob("*") if path.is_file())
    assert caplog.text.count("Left out") == 2


def test_no_link_is_followed(tmp_path):
    out, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    out.mkdir()
    elsewhere.mkdir()
    (out / "test").symlink_to(elsewhere)
    (out / "report.md").symlink_to(elsewhere / "notes.md")
    write(out, full_report())
    assert names(elsewhere) == set()


def test_a_damaged_list_of_files_deletes_nothing(tmp_path):
    write(tmp_path, bare_report(), {LOG: "1"})
    (tmp_path / ".verdict-files.json").write_text("[")
    write(tmp_path, bare_report())
    assert names(tmp_path) == ALWAYS | {"logs", LOG}


@pytest.mark.parametrize(("out", "reason"), [("a", "It is a file"), ("a/b", "Not a directory")])
def test_an_unwritable_folder_is_a_clear_error(out, reason, tmp_path):
    (tmp_path / "a").touch()
    with pytest.raises(VerdictError, match=f"{reason}. Choose another --out"):
        artifacts.prepare(tmp_path / out)
