import json

import pytest

from handlers.issue_comment import CommentEvent
from handlers.payloads import IssueEvent
from handlers.requests import Action, MergeRequest, SlashCommand, TriageRequest, parse_request
from handlers.routing import route
from tests.fake_github.schemas import example_payloads


def example(event, action, **changes):
    payload = next(each for each in example_payloads()[event] if each["action"] == action)
    return payload | {"installation": {"id": 5}} | changes


def command(**changes):
    return example("issue_comment", "created", comment={"id": 9, "body": "/triage"}) | changes


@pytest.mark.parametrize(
    ("event", "model"), [("issues", IssueEvent), ("issue_comment", CommentEvent)]
)
def test_every_real_payload_parses(event, model):
    payloads = example_payloads()[event]
    numbers = [model.model_validate(payload).issue.number for payload in payloads]
    assert numbers == [payload["issue"]["number"] for payload in payloads]
    assert len(numbers) > 5


def test_what_real_payloads_ask_for_survives_storage():
    asking = {}
    for event, payloads in example_payloads().items():
        for payload in payloads:
            if request := route(event, payload | {"installation": {"id": 5}}):
                assert parse_request(json.loads(request.model_dump_json())) == request
                asking[f"{event}.{payload['action']}"] = getattr(request, "cause", request.kind)
    assert asking == {
        "issues.opened": "opened",
        "issues.reopened": "reopened",
        "issues.edited": "edit",
        "issue_comment.created": "answer",
        **{f"issues.{it}": "index" for it in ("deleted", "labeled", "unlabeled", "transferred")},
        "installation.deleted": "removal",
        "installation_repositories.removed": "removal",
        "repository.privatized": "visibility",
        "repository.publicized": "visibility",
    }


def test_an_opened_issue_asks_for_an_automatic_run():
    assert route("issues", example("issues", "opened")) == TriageRequest(
        installation_id=5,
        repository_id=186853002,
        repository="Codertocat/Hello-World",
        number=1,
        sender="Codertocat",
        by_contributor=True,
    )


def test_a_command_names_its_writer_and_its_comment():
    request = route("issue_comment", command())
    assert (request.sender, request.command) == ("Codertocat", SlashCommand(comment_id=9))


@pytest.mark.parametrize(
    ("merged", "base", "asks"),
    [(True, "master", True), (True, "v1", False), (False, "master", False)],
)
def test_only_a_merge_into_the_default_branch_counts(merged, base, asks):
    payload = example("pull_request", "closed")
    payload["pull_request"] = payload["pull_request"] | {"merged": merged, "base": {"ref": base}}
    assert isinstance(route("pull_request", payload), MergeRequest) is asks


def test_a_command_carries_what_it_asks_for():
    payload = command(comment={"id": 9, "body": "/triage fix"})
    assert route("issue_comment", payload).command.action is Action.FIX


@pytest.mark.parametrize(
    "changes",
    [
        {"issue": {"number": 1, "pull_request": {}}},
        {"sender": {"login": "helper", "type": "Bot"}},
        {"sender": {"login": "helper[bot]"}},
        {"installation": None},
        {"action": "edited"},
        {"action": ["created"]},
        {"comment": {"id": 9, "body": None}},
    ],
)
def test_commands_that_are_dropped(changes):
    assert route("issue_comment", command(**changes)) is None


def test_an_issue_opened_by_a_bot_is_only_indexed():
    sender = {"login": "helper[bot]", "type": "Bot"}
    assert route("issues", example("issues", "opened", sender=sender)).kind == "index"
    assert route("issues", example("issues", "labeled", sender=sender)).kind == "index"


@pytest.mark.parametrize("payload", [None, [], "opened", {"action": "opened"}])
def test_a_malformed_payload_is_an_error(payload):
    with pytest.raises(ValueError, match=r"JSON object|validation error"):
        route("issues", payload)


@pytest.mark.parametrize(
    "changes",
    [{"issue": {"number": 2**31}}, {"installation": {"id": 2**63}}, {"sender": {"login": "a\0"}}],
)
def test_what_no_database_could_hold_is_an_error(changes):
    with pytest.raises(ValueError, match="validation error"):
        route("issue_comment", command(**changes))
