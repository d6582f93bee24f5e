import time

import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr
from sqlalchemy.exc import OperationalError

from bot.queue.jobs import JobQueue
from bot.queue.runs import JobRuns
from bot.store.inbox import Inbox, inbox
from bot.store.metrics import Totals, counters
from bot.support import metrics
from bot.support.errors import MachineError, MachineFault
from handlers.requests import TriageRequest
from tests.support.jobs import enqueue, start_next
from tests.support.reports import bare_report


def report(seconds):
    cost = {"seconds": seconds, "stage_seconds": {"Installing": seconds}, "usd": 0.25}
    tokens = {"input_tokens": 100, "cached_tokens": 30, "output_tokens": 5}
    return bare_report(verdict="reproduced", appendix={"cost": cost | tokens})


async def scrape(web):
    text = await (await web.get("/metrics", headers=web.as_scraper)).text()
    assert "acme" not in text
    families = text_string_to_metric_families(text)
    return {
        " ".join([each.name.removeprefix("verdict_"), *each.labels.values()]): each.value
        for family in families
        for each in family.samples
    }


async def test_metrics_add_up_what_every_process_saved(start_web, engine, opened):
    web = await start_web(engine)
    empty = await scrape(web)
    assert empty.pop("disk_free_bytes") > 0
    assert (empty["verdicts_total reproduced"], set(empty.values())) == (0, {0})
    assert "verdicts_total as_described" in empty

    reset = time.time() + 600
    for seconds, left in [(3, 40), (70, 50)]:
        metrics.report_finished(report(seconds))
        metrics.rate_limit_left(1, "core", left, reset)  # The second is a late save.
        Totals(engine).save()
    metrics.job_failed()
    metrics.rate_limit_left(2, "core", 4000, reset)
    metrics.rate_limit_left(3, "core", 0, time.time() - 600)
    assert [await web.send(opened), await web.send(b"{")] == [202, 400]
    Totals(engine).save()
    request = TriageRequest(installation_id=1, repository_id=1, repository="acme/x", number=1)
    JobQueue(engine).enqueue("key", request)
    with Inbox(engine).engine.begin() as connection:
        connection.execute(inbox.update().values(received_at=inbox.c.received_at - 5000))

    found = await scrape(await start_web(engine))
    assert found["queue_age_seconds"] >= 5000
    expected = {
        "inbox_deliveries": 1,
        "jobs_queued": 1,
        "webhooks_total 202": 1,
        "webhooks_total 400": 1,
        "verdicts_total reproduced": 2,
        "failed_jobs_total": 1,
        "model_tokens_total input": 140,
        "model_tokens_total cached": 60,
        "model_tokens_total output": 10,
        "model_usd_total": 0.5,
        "stage_seconds_bucket 1.0 Installing": 0,
        "stage_seconds_bucket 60.0 Installing": 1,
        "stage_seconds_bucket +Inf Installing": 2,
        "stage_seconds_sum Installing": 73,
        "github_rate_limit_remaining core": 40,
    }
    assert {name: found[name] for name in expected} == expected


def test_counts_outlast_an_outage(sqlite):
    metrics.take()
    metrics.job_failed()
    counters.drop(sqlite)
    with pytest.raises(OperationalError):
        Totals(sqlite).save()
    counters.create(sqlite)
    metrics.job_failed()
    Totals(sqlite).save()
    assert Totals(sqlite).counts() == {("failed_jobs", ""): 2}


async def status(web, headers=None):
    return (await web.get("/metrics", headers=headers)).status


@pytest.mark.parametrize("token", [None, SecretStr(" ")])
async def test_without_a_token_not_even_loopback_is_answered(start_web, sqlite, token):
    web = await start_web(sqlite, metrics_token=token)
    assert await status(web) == await status(web, {"Authorization": "Bearer "}) == 401
    assert "VERDICT_METRICS_TOKEN" in await (await web.get("/metrics")).text()


async def test_a_token_is_needed_from_everywhere_once_it_is_set(start_web, sqlite):
    web = await start_web(sqlite, metrics_token=SecretStr("right"))
    assert await status(web) == await status(web, {"Authorization": "Bearer wröng"}) == 401
    assert await status(web, {"Authorization": "Bearer right", "Via": "proxy"}) == 200


async def test_faults_of_the_machine_are_shown(start_web, sqlite, monkeypatch):
    enqueue(sqlite)
    runs, error = JobRuns(sqlite, "worker"), MachineError(MachineFault.REGISTRY, "", lasts=True)
    runs.wait_out_fault(start_next(runs), error, "It is down.")
    Totals(sqlite).save()
    web = await start_web(sqlite)
    found, ready = await scrape(web), await web.get("/readyz")
    assert (found["jobs_held_up registry"], found["jobs_held_up disk"]) == (1, 0)
    assert found["machine_faults_total registry"] >= 1
    assert (ready.status, await ready.text()) == (
        200,
        "ready\nJobs that wait for the registry: 1\n",
    )

    monkeypatch.setattr("bot.workspace.room.free", lambda _: 4 << 20)
    full = await (await start_web(sqlite)).get("/readyz")
    assert (full.status, "is full (4 MB are free)" in await full.text()) == (503, True)
