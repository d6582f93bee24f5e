import subprocess
import sys
from types import SimpleNamespace

import pytest

from bot.cli.doctor import application, repository
from bot.config.settings import Settings
from bot.workspace.results import TestRun
from tests.support.repos import Repo, pyproject

pytestmark = pytest.mark.slow

PROJECT = {"pyproject.toml": pyproject("shop"), "src/shop/__init__.py": ""}


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    monkeypatch.setenv("VERDICT_DATA_DIR", str(tmp_path / "data"))

    def run(files=None):
        command = [sys.executable, "-m", "bot", "doctor"]
        if files:
            Repo(tmp_path / "repo").commit(files)
            command += ["--repo", tmp_path / "repo"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.stderr == ""
        return done.returncode, [" ".join(line.split()) for line in done.stdout.splitlines()]

    return run


def test_a_machine_that_works(doctor):
    status, lines = doctor()
    assert status == 0
    assert lines[1].endswith("(0B of 20.0GB used)")
    assert lines[2].startswith("ok Sandbox bubblewrap")


def test_a_missing_chromium_is_a_note_with_the_remedy(monkeypatch):
    monkeypatch.setenv("VERDICT_CHROMIUM", "absent")
    finding = application.examine_browser(Settings.load())
    assert (finding.status, "apt-get install chromium" in finding.text) == ("note", True)
    monkeypatch.setenv("VERDICT_CHROMIUM", "git")
    assert application.examine_browser(Settings.load()).status == "ok"


def test_nothing_is_installed_without_a_sandbox(doctor, monkeypatch):
    monkeypatch.setenv("VERDICT_SANDBOX", "podman:absent")
    status, lines = doctor(PROJECT)
    assert status == 1
    assert lines[-1].startswith("FAIL Sandbox podman")


def test_a_data_folder_that_cannot_be_made(doctor, tmp_path):
    (tmp_path / "data").write_text("a file")
    status, lines = doctor()
    assert status == 1
    assert lines[-1].endswith("Set VERDICT_DATA_DIR to a folder that you can write to.")


def test_a_project_that_works_although_one_test_file_does_not(doctor):
    tests = {
        "tests/test_a.py": "def test_a(): pass",
        "tests/test_b.py": "import needs_a_service_first",
    }
    status, lines = doctor(PROJECT | tests)
    assert status == 0
    assert "ok Install pip install -e ." in lines
    assert lines[-3:] == [
        "ok Modules shop",
        "ok Existing test python -m pytest tests/test_a.py: 1 passed",
        "ok New tests go in tests/test_issue.py",
    ]


def test_an_application_is_started_signed_in_to_and_photographed(doctor, tmp_path):
    files = {
        "requirements.txt": "",
        "shop.py": "",
        "index.html": "<script>if (localStorage.user !== 'demo:0123') location = '/login'</script>",
        "login/index.html": """
            <form action="/" onsubmit="localStorage.user = `${u.value}:${p.value}`">
            <label>User name <input name=u></label> <input name=p placeholder=Password>
            <button>Go</button></form>
        """,
        ".github/verdict.yml": """
            app:
              start: python -m http.server 8000
              sign_in: {path: /login, fill: {User name: demo, Password: 0123}}
        """,
    }
    status, lines = doctor(files)
    (page,) = [line for line in lines if "First page" in line]
    assert (status, "/login" in page, page.endswith("after signing in)")) == (0, False, True)
    assert (tmp_path / "data/doctor/application.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("files", "start", "remedy"),
    [
        ({".github/verdict.yml": "toolchian: {}"}, "FAIL Options", "`toolchain`"),
        ({"README": ""}, "FAIL Install", "`toolchain.install`"),
        (PROJECT | {"tests/test_a.py": "import absent"}, "FAIL Existing test", "`toolchain.build`"),
    ],
)
def test_each_failure_has_its_remedy(doctor, files, start, remedy):
    status, lines = doctor(files)
    (failure,) = [line for line in lines if line.startswith("FAIL")]
    assert status == 1
    assert failure.startswith(start)
    assert remedy in failure


def test_a_slow_test_file_is_no_failure_and_long_lines_are_cut(monkeypatch):
    run = TestRun(("pytest",), (), "." * 600, 120, problem="stopped at the time limit")
    monkeypatch.setattr(repository, "_test_files", lambda _bench: ["tests/test_a.py"])
    finding = repository._existing_test(SimpleNamespace(run_tests=lambda _request: run))
    assert finding.status == "note"
    assert max(map(len, str(finding).splitlines())) < 200
