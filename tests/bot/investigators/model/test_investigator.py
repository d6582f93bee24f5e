"""The real loop, tools and sandbox, driven over HTTP by scripted models."""

import json
import subprocess
import sys
import threading
from textwrap import dedent, indent

import pytest

from bot.app.remembering import Remembering, earlier_usd
from bot.config.options import RepositoryConfig
from bot.config.settings import Settings
from bot.investigators.model import ModelInvestigator
from bot.investigators.protocol import Brief, Investigation
from bot.issue.reading import read
from bot.issue.snapshot import Comment, LinkedPullRequest
from bot.store.database import connected
from bot.store.model_work import ModelWork
from bot.support.errors import CancelledError, VerdictError
from bot.workspace.languages.commands import FORGED
from bot.workspace.languages.forgery import UNFINISHED
from tests.support import basket
from tests.support.basket import CONTROL, CORE, ISSUE, TEST, TEST_PATH, submit, write_and_run
from tests.support.forgers import FORGERIES, forgery
from tests.support.scripted_model import ScriptedModel, call

pytestmark = pytest.mark.usefixtures("each_run_once")

GIVE_UP = [call("submit", conclusion="inconclusive", summary="Nothing found.")]
BAD_GEMINI_KEY = {
    "code": 400,
    "status": "INVALID_ARGUMENT",
    "details": [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}],
}
EARLIER = Investigation(tried=("The built-in investigator's note.",))


@pytest.fixture(scope="module")
def bench(make_bench):
    guide = "".join(f"Rule {number} is one whole sentence.\n" for number in range(1, 400))
    return make_bench(basket.FILES | {"CONTRIBUTING.md": guide})


@pytest.fixture
def investigate(bench, tmp_path):
    def run(*answers, issue=ISSUE, stop=None, work=None, count=None, **settings):
        config = RepositoryConfig(instructions="Prefer small tests.")
        brief = Brief(issue, read(issue), bench, config, earlier=EARLIER)
        with ScriptedModel(*answers, count=count) as model:
            chosen = basket.settings_for(model, tmp_path, **settings)
            investigator = ModelInvestigator(chosen, stop or threading.Event())
            investigator = Remembering(work, investigator) if work else investigator
            return investigator.investigate(brief), model

    return run


def test_the_briefing_holds_the_issue_as_data_and_what_is_known(investigate):
    body = f"{ISSUE.body}<!-- a hidden order --> zero\u200bwidth\n\n![a](a.png)"
    comments = (Comment(body="Me too", role="other"),)
    _, model = investigate(
        GIVE_UP, issue=ISSUE.model_copy(update={"body": body, "comments": comments})
    )

    briefing = model.told()[1]
    quoted = briefing[briefing.index("<issue-") : briefing.index("</issue-")]
    assert "pictures or videos, which nobody here has seen" in briefing.replace(quoted, "")
    assert "zerowidth" in quoted
    assert "Me too" in quoted
    assert "hidden order" not in briefing
    for known in (
        CORE,
        "tests/test_core.py` gives: 1 passed",
        "after behaviour",
        "Prefer small",
        "Test files under `tests`: 1",
        "is one whole sentence.\n[Cut after line",
        'Read on with read(path="CONTRIBUTING.md", start=',
        *EARLIER.tried,
    ):
        assert known in briefing


def test_the_reading_tools_answer_from_the_trusted_commit(investigate):
    calls = [
        call("search", pattern=r"items = \w", path="src"),
        call("read", path=CORE, start=10, end=11),
        call("read", path="src/basket"),
        call("outline", path=CORE),
        call("history", kind="pickaxe", text="other.items"),
        call("history", kind="blame", path=CORE, start=12, end=12),
        call("read", path="../../etc/passwd"),
        call("search", pattern="("),
        call("run_command", command="seq 100000"),
    ]
    _, model = investigate(calls, GIVE_UP)

    found, lines, listing, symbols, pickaxe, blame, outside, bad_pattern, long = model.told()[2:]
    assert found == f"{CORE}:12: other.items = self.items"
    assert lines.endswith("10     def copy(self):\n11         other = Basket()")
    assert listing == "__init__.py  core.py"
    assert "10-13 Basket.copy" in symbols
    assert "2023-11-15 Change" in pickaxe
    assert "other.items = self.items" in blame
    assert "not a tracked file" in outside
    assert bad_pattern.startswith("Error")
    assert len(long) < 15_000
    assert "characters left out. Ask for less" in long


def test_matches_that_lie_close_together_share_their_context(investigate):
    _, model = investigate([call("search", pattern="other", path=CORE, context=20)], GIVE_UP)

    assert model.told()[2].count("other = Basket()") == 1


REJECTED = {
    "any of the project's code": """
        def test_bug():
            items = ["tea"]
            assert items == []
    """,
    "fails unconditionally": """
        def test_bug():
            Basket().copy()
            assert 1 == 2
    """,
    "unconditionally, at `pytest.fail": """
        def test_bug():
            Basket().copy()
            pytest.fail("The bug is real")
    """,
    "failed in its set-up": """
        @pytest.fixture
        def full():
            assert not Basket()

        def test_bug(full):
            pass
    """,
    "changed the production file": f"""
        def test_bug():
            open("{CORE}", "a").write("#")
            assert not Basket().copy()
    """,
    "with a mock": """
        from unittest import mock

        def test_bug():
            with mock.patch.object(Basket, "copy", return_value=1):
                assert Basket().copy() == 2
    """,
    "code under test, with a mock": """
        def test_bug(monkeypatch):
            monkeypatch.setattr(Basket, "copy", lambda self: 1)
            assert Basket().copy() == 2
    """,
    "belongs to Verdict's recorder": """
        def test_bug():
            import verdict_record
    """,
    "No test failed": """
        def test_bug():
            assert Basket().copy()
    """,
    "tied to no claim": """
        def test_bug():
            assert not Basket().copy()

        def test_other():
            assert not Basket()
    """,
}


@pytest.mark.parametrize("reason", REJECTED)
def test_a_hollow_test_is_sent_back_with_the_reason(investigate, reason):
    test = CONTROL + dedent(REJECTED[reason])
    found, model = investigate([*write_and_run(test), *submit()], GIVE_UP)
    first_run, sent_back = model.told()[-2:]
    assert reason in sent_back
    assert not found.candidates
    if reason not in ("No test failed", "tied to no claim"):  # Those are faults of the findings.
        assert reason in first_run


@pytest.mark.parametrize(
    ("body", "error", "reason"),
    [
        ("Basket().copy()\n    undefined", "NameError", "fails in its own set-up"),
        ("if Basket():\n        raise KeyError('x')", "KeyError", "raises the `KeyError` itself"),
    ],
)
def test_an_error_of_the_tests_own_making_is_sent_back(investigate, body, error, reason):
    test = f"{CONTROL}def test_bug():\n    {body}\n"
    _, model = investigate([*write_and_run(test), *submit(error=error)], GIVE_UP)
    assert all(reason in told for told in model.told()[-2:])


@pytest.mark.parametrize("name", FORGERIES)
def test_a_test_that_forges_its_failure_is_sent_back(investigate, name):
    body = indent(f"Basket().copy()\n{forgery(name, 'failed', TEST_PATH, CORE)}", "    ")
    answers = [*write_and_run(f"{CONTROL}def test_bug():\n{body}"), *submit()]
    found, model = investigate(answers, GIVE_UP)
    reason = UNFINISHED if name.startswith("prints") else FORGED
    assert all(reason in told for told in model.told()[-2:])
    assert not found.candidates


def test_a_script_pasted_from_the_issue_is_refused(investigate):
    script = "original = Basket()\noriginal.copy().add('tea')\nassert original.items == []\n"
    issue = ISSUE.model_copy(update={"body": f"{ISSUE.body}\n```\n{script}```"})
    bare = call(
        "write_test", path="tests/test_bare.py", content=f"from basket import Basket\n{script}"
    )
    found, model = investigate([bare, *write_and_run(), *submit()], GIVE_UP, issue=issue)

    assert "Not written. That is the issue's script" in model.told()[2]
    assert all("the issue's script, pasted" in told for told in model.told()[-2:])
    assert not found.candidates


def test_a_rejected_model_may_try_again(investigate):
    hollow = write_and_run(CONTROL + dedent(REJECTED["fails unconditionally"]))
    found, _ = investigate(
        [*hollow, *submit()], [*write_and_run(), *submit(reproduction={"run": 2})]
    )
    assert found.candidates[0].files == {TEST_PATH: TEST}


def test_findings_that_the_record_does_not_bear_out_are_sent_back(investigate):
    nowhere = [{"path": CORE, "start_line": 90, "end_line": 99, "reason": "Here."}]
    no_fix = call(
        "try_fix", edits=[basket.FIX | {"new": "other.items = self.items  # ok"}], path=TEST_PATH
    )
    found, model = investigate(
        [*write_and_run(), no_fix, *submit(locations=nowhere)],
        submit(quote="it deletes my files"),
        submit(fix_run=2),
        submit(conclusion="already_fixed"),
        submit(reproduction={"run": 7}),
    )
    told = "\n".join(model.told())
    for reason in (
        "do not exist at the base",
        "does not say",
        "did not turn the test green",
        "contradicts",
    ):
        assert reason in told
    assert not found.candidates
    assert "did not pass Verdict's checks" in found.tried[0]


def test_a_claim_is_only_as_good_as_its_recorded_evidence(investigate):
    code = [{"path": CORE, "start_line": 6, "end_line": 7, "reason": "The check."}]
    claims = [
        {"text": "By a run.", "status": "verified", "evidence": "Seen.", "runs": [1]},
        {"text": "By the code.", "status": "refuted", "evidence": "Checked.", "code": code},
        {
            "text": "By a run that never was.",
            "status": "verified",
            "evidence": "Seen.",
            "runs": [9],
        },
        {"text": "By nothing.", "status": "refuted", "evidence": "Trust me."},
    ]
    found, _ = investigate([*write_and_run(), *submit(claims=claims)])

    checked = found.explanation.claims
    assert [claim.status for claim in checked] == [
        "verified",
        "refuted",
        "unverified",
        "unverified",
    ]
    assert "1 failed, 1 passed" in checked[0].evidence
    assert "an item needs a name" in checked[1].locations[0].excerpt


def test_remarks_on_a_pull_request_must_point_into_its_diff(investigate):
    patch = f"--- a/{CORE}\n+++ b/{CORE}\n@@ -12 +12 @@\n-    old\n+    new\n"
    linked = LinkedPullRequest(number=5, title="Copy", url="", state="open", patch=patch)

    def opinion(line):
        remark = {"path": CORE, "line": line, "text": "It needs a test."}
        given = [{"number": 5, "recommendation": "needs a test", "findings": [remark]}]
        return [call("submit", conclusion="inconclusive", summary="", pull_requests=given)]

    found, model = investigate(
        opinion(3), opinion(12), issue=ISSUE.model_copy(update={"pull_requests": (linked,)})
    )
    assert patch.strip() in model.told()[1]
    assert "not in that diff" in model.told()[-1]
    assert found.explanation.pull_requests[5].findings == (f"`{CORE}` line 12: It needs a test.",)


@pytest.mark.parametrize(
    ("limit", "reason", "requests"),
    [
        ({"model_max_requests": 7}, "limit on requests", 7),
        ({"model_max_tokens": 2500}, "limit on tokens", 3),
        ({"model": "openai:gpt-6.1-sol", "model_max_usd": 0.0001}, "limit on money", 1),
        ({"model_max_usd": 0.01}, "limit on money. The model's price is not known", 2),
    ],
)
def test_a_model_that_loops_is_stopped_at_a_limit(investigate, limit, reason, requests):
    found, model = investigate(write_and_run(), [call("read", path=CORE)], **limit)

    assert len(model.requests) == found.cost.model_requests == requests
    assert reason in found.tried[0]
    assert found.tried[-1] == EARLIER.tried[0]
    if requests == 7:
        assert "1 failed, 1 passed" in found.tried[1]
        assert "Call `submit` now" in model.told()[-1]


def test_a_provider_that_never_answers_is_left_at_the_time_limit_or_on_a_stop(investigate):
    never, stop = threading.Event(), threading.Event()
    stop.set()
    threading.Timer(5, never.set).start()
    found, _ = investigate(never, model_max_seconds=1)
    assert "limit on time" in found.tried[0]
    with pytest.raises(CancelledError):
        investigate(never, stop=stop)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (429, "rate-limited"),
        (503, "HTTP 503"),
        (b"<html>not JSON", "could not be used"),
        ([call("no_such_tool")], "could not be used"),
    ],
)
def test_a_failing_provider_ends_the_run_with_the_evidence_so_far(investigate, answer, reason):
    found, _ = investigate(answer)
    assert reason in found.tried[0]
    assert found.tried[-1] == EARLIER.tried[0]


@pytest.mark.parametrize(
    ("name", "refusal"),
    [("scripted", (401, {"message": "No."})), ("google:gemini-3.8-flash", (400, BAD_GEMINI_KEY))],
)
def test_a_refused_key_is_a_broken_configuration(investigate, name, refusal):
    with pytest.raises(VerdictError, match=rf"HTTP {refusal[0]}\)\. Check the key"):
        investigate(refusal, model=name)


@pytest.mark.parametrize(
    ("name", "header", "priced"),
    [
        ("anthropic:claude-sonnet-5-5", "authorization", True),
        ("openai:gpt-6.1-sol", "authorization", True),
        ("google:gemini-3.8-flash", "x-goog-api-key", True),
        ("some-model:8b", "authorization", False),
    ],
)
def test_each_providers_wire_format(investigate, name, header, priced):
    found, model = investigate(
        429, 503, [call("read", path=CORE)], GIVE_UP, model=name, model_api_key="the-key"
    )

    assert found.explanation.summary == "Nothing found."
    assert model.headers[0][header].endswith("the-key")
    assert "other.items = self.items" in json.dumps(model.requests[-1])
    cost = found.cost
    assert (cost.input_tokens, cost.cached_tokens, cost.output_tokens) == (2000, 800, 100)
    assert cost.usd > 0
    assert cost.price_assumed is not priced
    if name.startswith("anthropic"):
        assert "cache_control" in json.dumps(model.requests[0])


def test_a_hosted_providers_key_is_never_sent_to_another_server(investigate, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-alone")
    _, model = investigate(GIVE_UP)
    assert "for-openai-alone" not in str(model.headers[0])


@pytest.mark.parametrize(
    ("name", "advice"),
    [("anthropic:some-model", "Set ANTHROPIC_API_KEY"), ("some-model", "VERDICT_MODEL_BASE_URL")],
)
def test_a_setting_that_cannot_work_is_refused_at_once(name, advice):
    with pytest.raises(VerdictError, match=advice):
        ModelInvestigator(Settings(model=name), threading.Event())


def test_model_libraries_are_not_loaded_without_a_model():
    code = "import sys, bot.cli.main, bot.triage.pipeline; sys.exit('pydantic_ai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_ground_is_needed_and_a_quotation_is_checked_against_the_file(investigate):
    lines = {"path": "tests/test_core.py", "start_line": 4, "end_line": 7, "reason": "A test."}
    cited = basket.GROUND | {"kind": "documentation", "lines": lines}
    found, model = investigate(
        [*write_and_run(), *submit(ground=None)],
        submit(ground=cited | {"quote": "A copy is independent"}),
        submit(ground=cited | {"quote": "basket.copy().items"}),
    )
    no_ground, invented = model.told()[-2:]
    assert "needs a `ground`" in no_ground
    assert "a `quote` in them" in invented
    ground = found.candidates[0].ground
    assert (ground.kind, ground.location.path) == ("documentation", "tests/test_core.py")


def test_a_control_that_asserts_nothing_is_sent_back(investigate):
    test = TEST.replace("assert Basket().copy().items == []", "Basket().copy()")
    _, model = investigate([*write_and_run(test), *submit()], GIVE_UP)
    assert all("asserts nothing" in told for told in model.told()[-2:])


def test_every_problem_of_the_findings_is_sent_back_at_once(investigate):
    nowhere = [{"path": CORE, "start_line": 90, "end_line": 99, "reason": "Here."}]
    wrong = submit(locations=nowhere, ground=None, quote="it deletes my files")
    _, model = investigate([*write_and_run(), *wrong], GIVE_UP)
    for reason in ("do not exist at the base", "needs a `ground`", "does not say"):
        assert reason in model.told()[-1]


def test_a_test_is_edited_in_place(investigate):
    draft = call("write_test", path=TEST_PATH, content=TEST.replace('"tea"', '"rum"'))
    edits = [call("edit_test", path=TEST_PATH, old=old, new="tea") for old in ("cola", "rum")]
    run = call("run_test", path=TEST_PATH, only=["test_bug"])
    found, model = investigate([draft, *edits, run], submit())

    _, missed, _, ran = model.told()[2:]
    assert "occurs 0 times" in missed
    assert '.add("rum")' in missed
    assert ran.endswith("There is no objection to this file.")
    assert found.candidates[0].files == {TEST_PATH: TEST}


def test_another_symptom_of_the_cause_and_a_long_summary_stay_off_the_first_screen(investigate):
    lead, detail = "A copy shares its list.", f"It {'really ' * 60}does."
    more = {"summary": f"{lead} {detail}", "reproduction": {"same_cause": ["Totals are wrong."]}}
    found, model = investigate([*write_and_run(), *submit(**more, locations=[])], submit(**more))

    assert "`same_cause` needs a cause" in model.told()[-1]
    assert found.candidates[0].untested == found.candidates[0].caveats == ()
    (claim,) = found.explanation.claims
    assert (claim.text, claim.status) == ("Totals are wrong.", "unverified")
    assert found.explanation.summary == lead
    assert found.explanation.cause.startswith(detail)


def test_a_prompt_that_the_server_cut_is_reported_with_what_to_set(investigate):
    found, _ = investigate(GIVE_UP, count=lambda request: 2048)
    assert "cut a prompt to 2,048 tokens" in found.tried[-1]
    assert "OLLAMA_CONTEXT_LENGTH" in found.tried[-1]


def test_a_conversation_goes_on_after_a_restart_and_is_counted_once(investigate, tmp_path):
    stop, stopped = threading.Event(), threading.Event()

    def restart(request):
        stop.set()
        return stopped

    each_answer = (1000 * 5 + 50 * 25) / 1e6
    with connected(Settings(data_dir=tmp_path)) as engine:
        work = ModelWork(engine, 1, "job")
        with pytest.raises(CancelledError):
            investigate(write_and_run(), [call("read", path=CORE)], restart, stop=stop, work=work)
        stopped.set()
        (base,) = work.unfinished()
        assert earlier_usd(work, base) == 2 * each_answer

        found, model = investigate(submit(), work=work)

        assert (earlier_usd(work, base), earlier_usd(work, "newer")) == (0, found.cost.usd)
    assert len(model.requests) == 1
    assert "other.items = self.items" in model.told()[-1]
    assert found.candidates[0].files == {TEST_PATH: TEST}
    assert (found.cost.model_requests, found.cost.usd) == (3, pytest.approx(3 * each_answer))
