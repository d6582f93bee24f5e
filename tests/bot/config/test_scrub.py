import base64
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from report_formats.model import Base, Claim, Report, Reproduction, Subject, Verdict

# Built at run time, so that secret scanners find nothing in this file.
RANDOM = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
KEY_LINES = [base64.b64encode(bytes(range(start, start + 48))).decode() for start in (0, 48)]
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))
KEY = "\n".join([BEGIN, *KEY_LINES, END])
PLAIN = Scrubber([], {})


def report(**fields):
    return Report(
        issue=Subject(title="Crash"),
        created_at=datetime(2026, 1, 2, tzinfo=UTC),
        base=Base(commit="a" * 40),
        issue_type="bug",
        verdict=Verdict.REPRODUCED,
        **{"summary": "It fails.", **fields},
    )


@pytest.mark.parametrize(
    "token",
    [
        f"ghp_{RANDOM}",
        f"ghs_{RANDOM}",
        f"ghs_12345_eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}-_x",
        f"github_pat_11{RANDOM}_{RANDOM}",
        f"sk-ant-api03-{RANDOM}",
        f"sk-proj-{RANDOM}",
        f"AIza{RANDOM[:35]}",
        f"hf_{RANDOM}",
        base64.b64encode(b"x-access-token:anything").decode(),
        KEY,
        KEY.replace("\n", "\\n"),
    ],
)
@pytest.mark.parametrize("template", ["Got {}.", "'a\\n{}'", "https://x:{}@example.com/"])
def test_well_known_tokens_go(token, template):
    assert PLAIN.text(template.format(token)) == template.format("[redacted]")


def test_a_key_with_its_end_cut_off_goes_and_the_rest_stays():
    assert PLAIN.text(f"{BEGIN}\n{KEY_LINES[0]}\n1 failed") == f"{BEGIN}\n[redacted]\n1 failed"


@pytest.mark.parametrize(
    "text",
    [
        'parse("http://user:pass@example.com/")',
        "def test_highs_and_lows_of_a_very_long_name(): ghs_hazard_statement_codes.get(1)",
        "task-runner-with-a-very-long-hyphenated-name sk-learn-compatible-estimator-wrapper",
        f'assert pem.startswith("{BEGIN}")\nassert pem.endswith("{END}")',
        "hunter2000 my_hunter2 the postgres driver",
        "/rootless /root.txt /srv/root/a ./root/a http://root/a https://example.com/root",
        "/work/repo/src/a.py /work/env/bin/python",
    ],
)
def test_ordinary_text_survives(text):
    assert Scrubber(["hunter2", "postgres", ""], {"/root": "~", "/work": "~"}).text(text) == text


def test_known_secrets_go():
    scrubber = Scrubber(["hunter2", "postgres", RANDOM], {})
    assert (
        scrubber.text(f"pw=hunter2, db://app:postgres@host x{RANDOM}x")
        == "pw=[redacted], db://app:[redacted]@host x[redacted]x"
    )


def test_the_longest_path_wins():
    scrubber = Scrubber([], {"/home/me/": "~", "/home/me/data": "[data]", "/": "[root]"})
    assert (
        scrubber.text("/home/me/data/a file:///home/me/b -I/home/me/c /etc in /home/me.")
        == "[data]/a file://~/b -I~/c /etc in ~."
    )


def test_surrogates_and_nul_are_replaced():
    assert PLAIN.text("a\udcffb\0c") == "a\ufffdb\ufffdc"
    assert "a\ufffd" in PLAIN.report(report(summary="a\udcff")).model_dump_json()


@pytest.mark.parametrize("unit", [BEGIN, "-", "ghs_", "ghp_a.", "sk-", "/a", "a", "sk-a-a-a-"])
def test_a_megabyte_of_near_misses_is_scrubbed(unit):
    # A quadratic pattern would not return from this.
    text = unit * (1_000_000 // len(unit)) + f" ghp_{RANDOM}"
    assert Scrubber(["b" * 20], {"/a/b": "~"}).text(text).endswith(" [redacted]")


def test_every_string_of_a_report_is_scrubbed():
    leak = f"{RANDOM} in /home/me/x"
    dirty = report(
        summary=leak,
        claims=[Claim(text=leak, status="verified", evidence=leak)],
        reproduction=Reproduction(files={leak: leak}, command=[leak], setup=[leak], actual=leak),
    )
    clean = Scrubber([RANDOM], {"/home/me": "~"}).report(dirty)
    assert clean.model_dump_json() == dirty.model_dump_json().replace(leak, "[redacted] in ~/x")
    assert clean.verdict is Verdict.REPRODUCED


def test_a_test_file_keeps_what_it_may_hold_by_chance():
    test = 'assert join("/app", "hunter2") == "/app/hunter2\0"\n'
    dirty = report(reproduction=Reproduction(files={"t.py": test}, command=["t"], actual=test))
    clean = Scrubber(["hunter2"], {"/app": "~"}).report(dirty).reproduction
    assert clean.files == {"t.py": test}
    assert clean.actual == 'assert join("~", "[redacted]") == "~/[redacted]\ufffd"\n'


@pytest.mark.parametrize("key_in_file", [True, False])
def test_a_deployment_knows_its_secrets(key_in_file, tmp_path, monkeypatch):
    (tmp_path / "key.pem").write_text(KEY)
    for name, value in {
        "VERDICT_PRIVATE_KEY": str(tmp_path / "key.pem") if key_in_file else KEY,
        "DATABASE_URL": "postgresql://app:p%40ss-1@db/verdict",
        "GITHUB_TOKEN": "token-2",
        "MISTRAL_API_KEY": "key-3",
        "PIP_INDEX_URL": "https://index-4@example.com/simple",
        "https_proxy": "http://me:proxy-5@example.com:3128",
    }.items():
        monkeypatch.setenv(name, value)
    settings = Settings.load(webhook_secret="hook-6", model_api_key="model-7")
    scrubber = Scrubber.for_settings(settings, secrets=["job-8"])
    secrets = "p%40ss-1 p@ss-1 token-2 key-3 index-4 proxy-5 hook-6 model-7 job-8"
    assert scrubber.text(f"{secrets} {KEY_LINES[1]}").split() == ["[redacted]"] * 10


def test_a_deployment_knows_its_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/operator")
    (tmp_path / "data").symlink_to(tmp_path / "disk")
    settings = Settings.load(data_dir=tmp_path / "data", private_key="/no/such/key.pem")
    scrubber = Scrubber.for_settings(settings, paths=[Path("/srv/project"), Path("/usr")])
    text = f"{tmp_path}/data/a {tmp_path}/disk/b /home/operator/c {sys.prefix}/d /srv/project /usr"
    assert scrubber.text(text) == "[data]/a [data]/b ~/c [verdict]/d [host] /usr"
