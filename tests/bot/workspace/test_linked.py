"""Submodules and LFS files of a local repository, and what a run without them counts for."""

import hashlib

import pytest

from bot.config.settings import Settings
from bot.issue.snapshot import IssueSnapshot
from bot.triage.pipeline import triage
from bot.verify.failures import run_tests
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace
from report_formats.model import Verdict
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

CODE = {
    "pyproject.toml": "",
    "parcel/__init__.py": "",
    "parcel/prices.py": """
        def postage(grams):
            from rates import PER_GRAM

            return grams * PER_GRAM
    """,
    "parcel/places.py": "ZONES, ROUTES = 'zones.bin', 'routes.bin'\n",
    "parcel/labels.py": """
        def label(rates):
            return rates.upper()

        def picture(name):
            return f"{name}.bin"
    """,
    ".gitattributes": "*.bin filter=lfs\n",
}
ISSUE = """```python
from parcel.prices import postage
postage(2)
```

```
Traceback (most recent call last):
  File "parcel/prices.py", line 2, in postage
ImportError: cannot import name 'PER_GRAM' from 'rates'
```
"""


def pointer(text):
    digest = hashlib.sha256(text.encode()).hexdigest()
    return digest, f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 5\n"


def run(bench, imports, check):
    files = {"tests/test_it.py": f"{imports}\ndef test_it():\n    assert {check}\n"}
    return run_tests(bench, TestRequest("tests/test_it.py", files))


def test_a_clones_own_submodule_and_lfs_file_are_used_at_each_commits_pin(tmp_path):
    repo = Repo(tmp_path / "repo")
    rates, (digest, text) = Repo(repo.path / "rates"), pointer("north")
    (stored := repo.path / f".git/lfs/objects/{digest[:2]}/{digest[2:4]}").mkdir(parents=True)
    (stored / digest).write_text("north")
    commits = {}
    for price in (3, 4):
        pin = rates.commit({"__init__.py": f"PER_GRAM = {price}\n"})
        repo.pin("rates", "https://elsewhere.example/rates", pin)
        commits[price] = repo.commit(CODE | {"zones.bin": text})
    (rates.path / "__init__.py").write_text("PER_GRAM = 'not committed'\n")
    with open_workspace(Settings(data_dir=tmp_path / "data"), Origin.local(repo.path)) as space:
        for price, commit in commits.items():
            check = f"(postage(1), open('zones.bin').read()) == ({price}, 'north')"
            done = run(space.bench(commit), "from parcel.prices import postage", check)
            assert done.tally == "1 passed", done.output
        assert space.bench(commit).project.setup[0] == "git submodule update --init --recursive"


def test_no_run_that_needs_a_missing_submodule_or_lfs_file_is_evidence(tmp_path):
    repo, settings = Repo(tmp_path / "repo"), Settings(data_dir=tmp_path / "data")
    repo.pin("rates", "../rates", "1" * 40)
    repo.commit(CODE | {"routes.bin": pointer("south")[1]})
    issue = IssueSnapshot(title="postage() raises ImportError", body=ISSUE)
    report = triage(issue, Origin.local(repo.path), settings).report
    assert report.verdict is Verdict.INCONCLUSIVE
    notes = " ".join(report.environment.notes)
    assert "The submodule `rates` could not be fetched" in notes
    assert "Git LFS files were not downloaded (`routes.bin`)" in notes

    with open_workspace(settings, Origin.local(repo.path)) as space:
        bench = space.bench(space.base.commit)
        importing = run(bench, "from parcel.prices import postage", "postage(1)")
        assert importing.problem == "it seems to need the submodule `rates`, which is missing here"
        reading = "len(open(ROUTES).read()) == 5"
        assert run(bench, "from parcel.places import ROUTES", reading).problem == (
            "it seems to need a file in Git LFS, which is missing here"
        )
        assert (
            run(bench, "from parcel.labels import label", "label('a') == 'a'").tally == "1 failed"
        )
