"""The checks on a run's records, with lines that are signed here as a recorder signs them."""

import hmac
import json
from types import SimpleNamespace

import pytest

from bot.workspace.languages.commands import FORGED
from bot.workspace.languages.forgery import CONTRADICTED, UNFINISHED, RecordKey
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.sandbox.protocol import Completed, Mount

PASSED, FAILED = ({"id": "a", "outcome": outcome} for outcome in ("passed", "failed"))
END = {"closes": True}


@pytest.fixture
def doubt(tmp_path):
    def doubt(*records, status=0, change=lambda lines: lines, **options):
        scratch = SimpleNamespace(shared_folder=lambda target: Mount(tmp_path, target))
        key = RecordKey.offered(scratch, TestRequest(""), **options)
        secret = (tmp_path / "key").read_bytes()
        (tmp_path / "key").unlink()
        texts = [f"7 {number} {json.dumps(it)}" for number, it in enumerate(records, start=1)]
        lines = [f"{hmac.digest(secret, it.encode(), 'sha256').hex()} {it}" for it in texts]
        scratch.read = lambda path: "\n".join(change(lines))
        return key.check(Completed(status, "", 0)).doubt

    return doubt


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda lines: [*lines, '{"id": "a", "lines": {}}'], None),
        (lambda lines: [*lines, json.dumps(PASSED)], FORGED),
        (lambda lines: [*lines, json.dumps(END)], FORGED),
        (lambda lines: [*lines, "[[]]"], FORGED),
        (lambda lines: [line.replace("failed", "passed") for line in lines], FORGED),
        (lambda lines: [lines[0], lines[2]], FORGED),
        (lambda lines: [lines[0], *lines], FORGED),
        (lambda lines: lines[:1], UNFINISHED),
        (lambda lines: [], UNFINISHED),
    ],
)
def test_only_lines_that_ran_may_be_added_and_nothing_may_be_taken_out(doubt, change, expected):
    assert doubt(FAILED, PASSED, END, change=change) == expected


def test_the_results_must_agree_with_the_exit_status_and_the_runners_count(doubt):
    assert doubt(FAILED, END) == doubt(PASSED, END | {"failures": 1}, status=1) == CONTRADICTED
    honest = {
        "a missed coverage threshold": doubt(PASSED, END | {"failures": 0}, status=1),
        "a second try that passed": doubt(FAILED, PASSED, END | {"failures": 0}),
        "a failed subtest": doubt(FAILED, PASSED, END | {"failures": 1}, status=1),
        "a runner that is told to exit with 0": doubt(FAILED, END | {"failures": 1}),
        "a script that drops the status": doubt(FAILED, END, to_a_script=True),
        "a script that starts no recorded runner": doubt(to_a_script=True),
        "a test that its hook skips": doubt({"id": "a", "outcome": "error"}, END),
    }
    assert honest == dict.fromkeys(honest)
