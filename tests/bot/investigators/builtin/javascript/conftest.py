import textwrap

import pytest

from bot.config.options import RepositoryConfig
from bot.investigators.builtin import BuiltinInvestigator
from bot.investigators.protocol import Brief
from bot.issue.conditions import read_conditions
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.verify.observation import observe
from bot.verify.trials import run_once
from bot.workspace.languages.protocol import TestRequest


@pytest.fixture
def investigate():
    def run(bench, title, body):
        issue = IssueSnapshot(title=title, body=textwrap.dedent(body))
        reading = read(issue)
        brief = Brief(issue, reading, bench, RepositoryConfig(), read_conditions(reading))
        return BuiltinInvestigator().investigate(brief)

    return run


@pytest.fixture
def seen():
    """What the verifier makes of a candidate's first check, with `over` on top of the project."""

    def run(bench, candidate, over=None):
        control = None
        if over is None:
            [path] = candidate.control_file
            control = bench.run_tests(TestRequest(path, candidate.control_file))
        runs = [run_once(bench, candidate, over)]
        return observe(candidate, candidate.checks[0], runs, control_run=control)

    return run
