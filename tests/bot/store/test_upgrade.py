"""Databases that earlier releases left behind. Add one to `databases/` with each migration."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot.app.worker import working
from bot.queue.jobs import JobQueue
from bot.store.database import connect
from bot.store.job_state import JobState
from bot.store.reports import Reports
from report_formats import comment, html
from tests.fake_github.fixtures import github, settings  # noqa: F401
from tests.support.jobs import SMALL_PROJECT, wait_for
from tests.support.repos import Repo

SCHEMAS = sorted(Path(__file__).with_name("databases").iterdir())
assert SCHEMAS
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("dumps", SCHEMAS, ids=lambda folder: folder.name)
def test_its_report_opens_and_its_waiting_work_is_done(dumps, github, settings, tmp_path):  # noqa: F811
    here = settings.model_copy(update={"github_git_url": tmp_path.as_uri()})
    here.data_dir.mkdir()
    for dump in dumps.glob("*.sql"):
        with closing(sqlite3.connect(here.data_dir / f"{dump.stem}.sqlite")) as database:
            database.executescript(dump.read_text())
    engine = connect(here)

    report = Reports(engine).get(42, 7).report
    assert "REPRODUCED" in comment.render(report)
    assert "REPRODUCED" in html.render(report)
    assert Reports(engine).logs(42, 7) == {"logs/first.log": "1 failed\n"}
    (score,) = Reports(engine).scores(42)
    assert (score.number, score.verdict, score.seconds, score.usd) == (7, "reproduced", 21.5, 0.04)

    Repo(tmp_path / "acme/widgets.git").commit(SMALL_PROJECT)
    repository = github.add_repository("acme/widgets", id=42)
    issues = [repository.add_issue("It crashes", "`parse` fails for me.") for _ in range(2)]
    with working(here, engine):
        wait_for(lambda: len(JobQueue(engine).find(states=[JobState.DONE, JobState.FAILED])) == 2)
    engine.dispose()
    for issue in issues:
        assert len(issue.comments) == 1
        assert "needs-info" in issue.labels
