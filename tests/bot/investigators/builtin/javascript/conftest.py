import textwrap

import pytest

from bot.config.options import RepositoryConfig
from bot.investigators.builtin import BuiltinInvestigator
from bot.investigators.protocol import Brief
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.verify.observation import observe
from bot.verify.trials import run_once


@pytest.fixture
def investigate():
    def run(bench, title, body):
        issue = IssueSnapshot(title=title, body=textwrap.dedent(body))
        brief = Brief(issue, read(issue), bench, RepositoryConfig.parse(None))
        return BuiltinInvestigator().investigate(brief)

    return run


@pytest.fixture
def seen():
    """What the verifier makes of a candidate's first check, with `over` on top of the project."""

    def run(bench, candidate, over=None):
        return observe(candidate, candidate.checks[0], [run_once(bench, candidate, over)])

    return run
