import pytest
from typer.testing import CliRunner

from bot.cli.doctor.services import examine_database
from bot.cli.main import app
from bot.config.settings import Settings
from bot.queue.runs import JobRuns
from bot.store.database import connect
from bot.support.errors import MachineError, MachineFault, VerdictError
from tests.support.jobs import enqueue, start_next


def jobs(*arguments):
    result = CliRunner().invoke(app, ["jobs", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """Job 1 has failed, and job 2 is queued."""
    monkeypatch.setenv("VERDICT_DATA_DIR", str(tmp_path))
    engine = connect(Settings())
    enqueue(engine, 7)
    worker = JobRuns(engine, "gone")
    worker.fail(start_next(worker), "Can't fetch \x1b[2J.")
    worker.finish(start_next(worker))
    enqueue(engine, 8, repository_id=2)
    yield engine
    engine.dispose()


def test_list_show_retry_and_cancel(engine):
    _, second, first, *_, advice = jobs().splitlines()
    assert second.split()[:4] == ["2", "acme/r2#8", "opened", "queued"]
    assert first.endswith("Can't fetch ?[2J.")
    assert "verdict worker" in advice
    for filters in (["ACME/r1"], ["acme/r1#7"], ["--state", "failed"]):
        assert "r1#7" in jobs("list", *filters)
        assert "r2#8" not in jobs("list", *filters)
    assert jobs("list", "acme/r1#8").startswith("No jobs found.")

    assert "State:         failed" in jobs("show", "1")
    jobs("retry", "1")
    jobs("cancel", "2")
    assert "State:         queued" in jobs("show", "1")
    assert "State:         cancelled" in jobs("show", "2")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "3"], "no job 3"),
        (["show", "9" * 30], "no job 9"),
        (["retry", "2"], "is queued, and only a failed"),
        (["cancel", "1"], "already ended"),
        (["list", "acme/r1#x"], "Give OWNER/REPO"),
    ],
)
def test_mistakes_are_named(engine, arguments, message):
    with pytest.raises(VerdictError, match=message):
        jobs(*arguments)


def test_a_wrong_data_folder_is_not_taken_for_an_empty_queue(tmp_path, monkeypatch):
    monkeypatch.setenv("VERDICT_DATA_DIR", str(tmp_path / "typo"))
    with pytest.raises(VerdictError, match="no database at"):
        jobs()
    assert not (tmp_path / "typo").exists()


def test_a_job_that_waits_for_the_machine_shows_here_and_in_doctor(engine):
    runs, error = JobRuns(engine, "box"), MachineError(MachineFault.DISK, "", lasts=True)
    runs.wait_out_fault(start_next(runs), error, "It is full.")
    assert "queued (disk)" in jobs()
    assert "Waiting for the disk: 1." in jobs()
    finding = examine_database(Settings())[-1]
    assert (finding.status, finding.text) == (
        "FAIL",
        "Waiting for the disk: 1. On box: It is full.",
    )
