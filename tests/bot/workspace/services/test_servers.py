"""Real PostgreSQL and Redis servers, in the sandbox of one installed project."""

import pytest

from bot.config.settings import Settings
from bot.verify.failures import run_tests
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

FILES = {
    "requirements.txt": "",
    "pyproject.toml": "",
    ".github/workflows/ci.yml": """
        jobs:
          test:
            services:
              db:
                image: postgres
                env: {POSTGRES_USER: shop, POSTGRES_PASSWORD: "it's", POSTGRES_DB: stock}
                ports: ['5544:5432']
              cache: {image: 'valkey/valkey:8'}
              mail: {image: mailhog}
            env: {SHOP_DB: 'postgresql://shop:it%27s@db:5432/stock'}
            steps:
              - run: python migrate.py && redis-cli set motto fresh
              - run: pytest
    """,
    "shop/__init__.py": """
        import os
        import subprocess

        def query(sql, url=None):
            command = ["psql", url or os.environ["SHOP_DB"], "-Atc", sql]
            return subprocess.check_output(command, text=True).split()
    """,
    "migrate.py": """
        from pathlib import Path
        from shop import query

        for file in sorted(Path("migrations").glob("*.sql")):
            query(file.read_text())
    """,
    "tests/test_shop.py": "def test_shop():\n    assert False\n",
    "migrations/1.sql": "CREATE TABLE items (name text); INSERT INTO items VALUES ('B'), ('a');",
}
PATH = "tests/test_it.py"
HEAD = (
    "import os, socket, subprocess, time\nimport pytest\nfrom shop import query\ndef test_it():\n"
)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servers")
    repo = Repo(folder / "repo")
    first = repo.commit(FILES)
    second = repo.commit({"migrations/2.sql": "ALTER TABLE items ADD price int DEFAULT 7;"})
    with open_workspace(Settings(data_dir=folder / "data"), Origin.local(repo.path)) as space:
        bench = space.bench(first)
        assert bench.installation
        yield bench, space.bench(second)


def run(bench, *lines, files=None):
    test = HEAD + "".join(f"    {line}\n" for line in lines)
    return run_tests(bench, TestRequest(PATH, {PATH: test, **(files or {})}))


def test_each_run_gets_the_migrated_data_and_keeps_nothing(history):
    lines = (
        "assert query('SELECT name FROM items ORDER BY name') == ['a', 'B']",
        "assert subprocess.check_output(['redis-cli', 'getdel', 'motto']) == b'fresh\\n'",
        "query('DROP TABLE items')",
        "with pytest.raises(Exception): query('', os.environ['SHOP_DB'].replace('%27', ''))",
    )
    for _ in range(2):
        done = run(history[0], *lines)
        assert done.tally == "1 passed", done.output


def test_the_report_says_what_ran_and_how_to_start_it(history):
    project = history[0].project
    assert project.setup[0] == "export SHOP_DB=postgresql://shop:it%27s@127.0.0.1:5544/stock"
    assert (
        "docker run -d --rm --name redis-6379 -p 127.0.0.1:6379:6379 valkey/valkey:8"
        in project.setup
    )
    assert project.setup[-2:] == ("python migrate.py", "redis-cli set motto fresh")
    assert "The project also uses `mailhog`, which Verdict has no program for." in project.notes
    assert any(note.endswith("stood in for `valkey/valkey:8`.") for note in project.notes)


def test_the_next_commits_migration_is_run_from_empty_data_with_no_install(history):
    done = run(history[1], "assert query('SELECT price FROM items') == ['7', '7']")
    assert done.tally == "1 passed", done.output
    assert history[1].checkout.layers[0] == history[0].checkout.layers[0]


def test_a_throwaway_fix_to_a_migration_is_run(history):
    fix = {"migrations/1.sql": "CREATE TABLE items AS SELECT 'mended' AS name;"}
    done = run(history[0], "assert query('SELECT name FROM items') == ['mended']", files=fix)
    assert done.tally == "1 passed", done.output


def test_a_server_that_does_not_start_fails_no_test(history, monkeypatch):
    damage = ["sh", "-c", ': > /work/servers/0.migrated.tar; exec "$@"', "damage"]
    checkout = history[0].checkout
    monkeypatch.setattr(checkout, "launcher", [*damage, *checkout.launcher])
    done = run_tests(history[0], TestRequest("tests/test_shop.py"))
    assert (done.problem, done.cases) == ("PostgreSQL did not start", ())


def test_a_failure_for_want_of_a_server_is_a_problem_of_the_run(history):
    stopped = run(history[0], "os.system('redis-cli shutdown nosave')", "assert False")
    assert stopped.problem == "Redis stopped during the run"
    deaf = "(mail := socket.socket()).bind(('127.0.0.1', 0))"
    mailed = run(history[0], deaf, "socket.create_connection(mail.getsockname())")
    assert "a service that Verdict can't start (`mailhog`)" in mailed.problem
    wrong = run(history[0], "assert query('SELECT 1') == ['FileNotFoundError']")
    assert wrong.tally == "1 failed"
