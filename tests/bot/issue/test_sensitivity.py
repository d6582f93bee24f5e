import pytest

from bot.issue.sensitivity import suspects_vulnerability
from bot.issue.snapshot import IssueSnapshot


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"title": "Path traversal in extract()"}, True),
        ({"body": "An attacker can read any file."}, True),
        ({"labels": ("Security",)}, True),
        ({"body": "<!-- Don't report a vulnerability here. -->\nIt crashes."}, False),
        ({"body": "- [x] This is not a security issue\n\nIt crashes."}, False),
        ({"body": "added 3 packages\nfound 0 vulnerabilities\nIt crashes."}, False),
        ({"body": "The source of the force is wrong."}, False),
    ],
)
def test_wording_and_labels_raise_suspicion_but_templates_do_not(fields, expected):
    assert (
        suspects_vulnerability(IssueSnapshot(**{"title": "Crash", "body": ""} | fields)) is expected
    )
