import pytest

from bot.github.api import models
from tests.fake_github.schemas import example_payloads


@pytest.mark.parametrize(
    ("event", "key", "model", "field"),
    [
        ("issues", "issue", models.Issue, "title"),
        ("issues", "repository", models.Repository, "default_branch"),
        ("issue_comment", "issue", models.Issue, "title"),
        ("issue_comment", "comment", models.IssueComment, "body"),
        ("pull_request", "pull_request", models.PullRequest, "title"),
        ("push", "repository", models.Repository, "full_name"),
        ("label", "label", models.Label, "name"),
    ],
)
def test_every_real_example_parses(event, key, model, field):
    documents = [payload[key] for payload in example_payloads()[event]]
    parsed = [getattr(model.model_validate(document), field) for document in documents]
    assert parsed == [document[field] for document in documents]
    assert parsed
