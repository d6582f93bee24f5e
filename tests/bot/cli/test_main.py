"""The command as people run it: a process of its own, wherever that makes a difference."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from importlib.metadata import version

import pytest

from bot.cli.main import main
from bot.github.api.account import Account
from tests.fake_github.fixtures import sleep, waits  # noqa: F401
from tests.fake_github.server import FakeGitHub
from tests.fake_github.state import Grant
from tests.support.repos import Repo, pyproject

VERDICT = [sys.executable, "-m", "bot"]
LOCAL = ["run", "--repo", "git/acme/widgets.git", "--issue", "issue.md"]
SOURCE = """
    def seconds(unit):
        sizes = {"h": {"seconds": 3600}, "d": {"secs": 86400}}
        return sizes[unit]["seconds"]
"""
BUG = """\
# seconds() crashes on days

```python
>>> from widgets import seconds
>>> seconds("d")
Traceback (most recent call last):
KeyError: 'seconds'
```
"""
# A request is answered with no install, which keeps most of these tests short.
REQUEST = "# Feature request: add support for café weeks\n\nIt would be nice to have them.\n"


@pytest.fixture(autouse=True)
def repo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "issue.md").write_text(REQUEST, encoding="utf-8")
    repo = Repo(tmp_path / "git/acme/widgets.git")
    repo.commit({"pyproject.toml": pyproject("widgets"), "src/widgets/__init__.py": SOURCE})
    return repo


@pytest.fixture
def github(tmp_path, monkeypatch):
    with FakeGitHub() as github:
        github.tokens["personal-token"] = Grant("maintainer")
        github.add_repository("acme/widgets").add_issue(*REQUEST.removeprefix("# ").split("\n", 1))
        monkeypatch.setenv("VERDICT_GITHUB_API_URL", github.url)
        monkeypatch.setenv("VERDICT_GITHUB_GIT_URL", (tmp_path / "git").as_uri())
        yield github


def process(*arguments, **env):
    return subprocess.run(
        [*VERDICT, *arguments], env=os.environ | env, capture_output=True, encoding="utf-8"
    )


@pytest.fixture
def verdict(monkeypatch, capsys, sleep):  # noqa: F811
    """The same in this process, which has paid for its imports already."""
    monkeypatch.setattr("bot.github.api.token.Account", partial(Account, sleep=sleep))

    def verdict(*arguments, **env):
        monkeypatch.setattr(sys, "argv", ["verdict", *arguments])
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(SystemExit) as ended:
            main()
        (out, err), code = capsys.readouterr(), ended.value.code
        if isinstance(code, str):  # Python prints it, and exits with 1.
            err, code = f"{err}{code}\n", 1
        return subprocess.CompletedProcess(arguments, code, out, err)

    return verdict


def test_version(verdict):
    assert verdict("--version").stdout == f"verdict {version('verdict-triage')}\n"


def test_help_imports_nothing_heavy():
    done = process("--help", PYTHONPROFILEIMPORTTIME="1")
    assert all(f"\n  {command} " in done.stdout for command in ("run", "serve", "web", "worker"))
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"typer", "pydantic", "aiohttp", "dbos"} == {"typer"}


@pytest.mark.slow
def test_a_bug_is_reproduced_from_files(repo, tmp_path):
    (tmp_path / "issue.md").write_text(BUG, encoding="utf-16", newline="\r\n")
    done = process(*LOCAL, "--out", "out")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("REPRODUCED\nseconds() crashes on days\n")
    assert "s] Installing\n" in done.stderr
    report = json.loads((tmp_path / "out/report.json").read_text(encoding="utf-8"))
    [(name, test)] = report["reproduction"]["files"].items()
    assert done.stdout.splitlines()[-3:] == [
        "Report  out/report.html (also .md and .json)",
        f"Test    out/test/{name}",
        "Logs    out/logs",
    ]
    assert (tmp_path / "out/test" / name).read_text() == test
    assert "KeyError" in (tmp_path / "out" / report["verification"]["runs"][0]["log"]).read_text()
    assert repo.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.slow
def test_the_default_folder_and_a_screen_that_has_only_ascii(tmp_path):
    done = process(*LOCAL, PYTHONIOENCODING="ascii", PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Feature request\n")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"pydantic", "aiohttp", "sqlalchemy", "dbos"} == {"pydantic"}
    assert "café" in (tmp_path / "verdict-report/report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_terminal_gets_live_progress():
    screen, terminal = pty.openpty()
    env = {"PATH": os.environ["PATH"], "VERDICT_DATA_DIR": "data", "TERM": "xterm"}
    shown = b""
    with subprocess.Popen([*VERDICT, *LOCAL], stdout=terminal, stderr=terminal, env=env) as running:
        os.close(terminal)
        with suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert running.returncode == 0
    assert b"Reading the issue" in shown
    hide_cursor, show_cursor = b"\x1b[?25l", b"\x1b[?25h"
    assert shown.index(hide_cursor) < shown.index(show_cursor) < shown.index(b"report.html")


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["run", "--issue", "issue.md"], {}, "Name an issue"),
        ([*LOCAL, "acme/widgets#1"], {}, "not both"),
        ([*LOCAL, "--post"], {}, "--post needs an issue on GitHub"),
        ([*LOCAL, "--repo", "nowhere"], {}, "nowhere is not a folder"),
        ([*LOCAL, "--issue", "no\nfile.md"], {}, "Can't read the issue file no file.md"),
        ([*LOCAL, "--out", "issue.md/out"], {}, "Choose another --out"),
        (LOCAL, {"VERDICT_GITHUB_API_URL": "nonsense"}, "VERDICT_GITHUB_API_URL is not valid"),
        (["run", "widgets"], {}, "does not name an issue"),
        (["serve"], {"PORT": "eighty"}, "PORT is not valid"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(verdict, arguments, env, message, tmp_path):
    done = verdict(*arguments, **env)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert line.startswith("verdict: ")
    assert message in line
    assert not (tmp_path / "verdict-report").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_stops_a_run_and_clears_its_checkouts(number, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("VERDICT_DATA_DIR", str(tmp_path / "data"))
    (tmp_path / "issue.md").write_text(BUG)
    repo.commit({"pyproject.toml": None, "setup.py": "import time; time.sleep(3600)"})
    with subprocess.Popen([*VERDICT, *LOCAL], stderr=subprocess.PIPE, text=True) as running:
        next(line for line in running.stderr if "Installing" in line)
        running.send_signal(number)
        assert running.stderr.read() == "verdict: Stopped.\n"
    assert running.returncode == 128 + number
    assert list((tmp_path / "verdict-report").iterdir()) == []
    assert list((tmp_path / "data").rglob("setup.py")) == []


def test_an_issue_on_github_is_only_read(verdict, github, tmp_path):
    done = verdict("run", "acme/widgets#1", GITHUB_TOKEN="personal-token")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "verdict-report/report.json").read_text())["issue"]["number"] == 1
    assert {call.method for call in github.calls if call.path != "/graphql"} == {"GET"}


def test_post_asks_for_a_token_first(verdict, github):
    done = verdict("run", "acme/widgets#1", "--post")
    assert (done.returncode, github.calls) == (1, [])
    assert done.stderr.startswith("verdict: --post needs GITHUB_TOKEN.")


def test_post_prints_the_comments_address(verdict, github):
    done = verdict("run", "acme/widgets#1", "--post", GITHUB_TOKEN="personal-token")
    assert done.returncode == 0, done.stderr
    [comment] = github.repositories[0].issues[1].comments
    assert "### Feature request" in comment.body
    assert done.stdout.endswith(f"#issuecomment-{comment.id}\n")


def test_a_refused_post_fails_but_keeps_the_files(verdict, github, tmp_path):
    github.fail("POST .*/comments", 403)
    done = verdict("run", "acme/widgets#1", "--post", GITHUB_TOKEN="personal-token")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("verdict: ")
    assert (tmp_path / "verdict-report/report.json").exists()
