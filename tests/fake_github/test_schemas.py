"""The checks against GitHub's descriptions can fail."""

import aiohttp
import pytest

from tests.fake_github.fixtures import load_schemas
from tests.fake_github.server import FakeGitHub

LABELS = "/repos/acme/widgets/labels"


@pytest.fixture
def github():
    with FakeGitHub(load_schemas()) as fake:
        fake.add_repository().add_issue()
        yield fake


async def post(github, path, document, version="2026-03-10"):
    headers = {
        "Authorization": f"Bearer {github.add_token('maintainer')}",
        "X-GitHub-Api-Version": version,
    }
    async with aiohttp.request("POST", github.url + path, json=document, headers=headers):
        return "\n".join(github.violations)


@pytest.mark.parametrize(
    ("path", "document", "complaint"),
    [
        (LABELS, {"name": "a", "colour": "000000"}, "unknown key colour"),
        (LABELS, {"name": "a", "color": 0}, "request: $.color"),
        (f"{LABELS}?force=1", {"name": "a"}, "unknown parameter force"),
        ("/repos/acme/widgets/stars", {}, "the fake has no answer"),
        ("/graphql", {"query": "{ viewer { shoeSize } }"}, "Cannot query field 'shoeSize'"),
    ],
)
async def test_a_wrong_request_is_caught(github, path, document, complaint):
    assert complaint in await post(github, path, document)


async def test_another_api_version_is_caught(github):
    assert "not for API version" in await post(github, LABELS, {"name": "a"}, "2022-11-28")


async def test_a_wrong_answer_is_caught(github, monkeypatch):
    monkeypatch.setattr(github.documents, "label", lambda _repository, name: {"name": name})
    assert "response 201" in await post(github, LABELS, {"name": "a"})


def test_a_wrong_webhook_is_caught(github):
    issue = github.repositories[0].add_issue(title=None)
    github.opened_payload(issue)
    assert "$.issue.title" in github.violations[0]
