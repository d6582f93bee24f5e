"""Choosing and downloading a runtime, from a small channel that the test makes."""

import hashlib
import io
import json
import tarfile
import threading
from contextlib import ExitStack

import pytest
from packaging.version import Version
from rattler import Subdir

from bot.workspace import runtimes
from bot.workspace.checkout import InstallRecord
from bot.workspace.downloads import DownloadError, Downloads
from bot.workspace.languages.protocol import MissingRuntimeError, Wanted
from bot.workspace.runtimes import Allowed, Runtime, RuntimeKind
from bot.workspace.sandbox import probe
from bot.workspace.sandbox.protocol import SandboxCommand
from bot.workspace.storage import Storage
from tests.support.faults import Registry
from tests.support.repos import Repo, tree_of

KIND = RuntimeKind("Tool", "tool", ("tool",), (".toolrc",), (16,), {"oak": "22"})
WORKERS = [Runtime(Version("20.1.0"), "/usr")]
PLACEHOLDER = "/opt/placeholder"
WORKFLOW = """
jobs:
  docs: {steps: [{uses: actions/setup-tool@v1, with: {tool-version: 20}}, {run: make docs}]}
  test:
    strategy: {matrix: {v: [%s]}}
    steps:
      - {uses: actions/setup-tool@v1, with: {tool-version: "${{ matrix.v }}"}}
      - run: make test
"""


def package(version):
    index = {"name": "tool", "version": version, "build": "0", "build_number": 0, "depends": []}
    entry = {"_path": "bin/tool", "path_type": "hardlink", "prefix_placeholder": PLACEHOLDER}
    files = {
        "bin/tool": f"#!/bin/sh\necho {version} {PLACEHOLDER}\n",
        "info/index.json": json.dumps(index),
        "info/paths.json": json.dumps(
            {"paths_version": 1, "paths": [entry | {"file_mode": "text"}]}
        ),
    }
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o700
            archive.addfile(member, io.BytesIO(text.encode()))
    return index | {"sha256": hashlib.sha256(data.getvalue()).hexdigest()}, data.getvalue()


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    folder, listed = tmp_path_factory.mktemp("channel"), {}
    for subdir in ("noarch", str(Subdir.current())):
        (folder / subdir).mkdir()
        for version in ("14.0.0", "18.2.0", "22.1.0", "22.3.0", "24.0.0") * (subdir != "noarch"):
            name = f"tool-{version}-0.tar.bz2"
            listed[name], data = package(version)
            (folder / subdir / name).write_bytes(data)
        (folder / subdir / "repodata.json").write_text(json.dumps({"packages": listed}))
    return folder.as_uri()


@pytest.fixture
def choose(tmp_path, channel):
    with ExitStack() as held:

        def run(files, channel=channel, folder="", **options):
            checkout = InstallRecord(root=folder)
            checkout.tree, checkout.in_image = tree_of(repo, files), False
            checkout.downloads = Downloads(
                Storage(tmp_path / "data"), channel, held, threading.Event()
            )
            return runtimes.choose(checkout, KIND, WORKERS, **options), checkout

        repo = Repo(tmp_path / "repo")
        yield run


NEWER = Allowed(">=21", lambda version: version.major >= 21)


@pytest.mark.parametrize(
    ("files", "options", "version"),
    [
        ({}, {}, "20.1.0"),
        ({".toolrc": "\ufeffv22\r\n"}, {}, "22.3.0"),
        ({".toolrc": "22.1.0"}, {}, "22.1.0"),
        ({".toolrc": "20.0.5"}, {}, "20.1.0"),
        ({".toolrc": "lts/oak"}, {}, "22.3.0"),
        ({".toolrc": "myenv22"}, {}, "20.1.0"),
        ({".toolrc": "lts/*"}, {}, "20.1.0"),
        ({".toolrc": "18", "app/.toolrc": "24"}, {"folder": "app"}, "24.0.0"),
        ({".tool-versions": "other 1\ntool 18.2.0 # pinned"}, {}, "18.2.0"),
        ({"mise.toml": '[tools]\ntool = {version = "24"}'}, {}, "24.0.0"),
        ({".github/workflows/ci.yml": WORKFLOW % "18, 22"}, {}, "22.3.0"),
        ({".github/workflows/ci.yml": WORKFLOW % "20.x, 22"}, {}, "20.1.0"),
        ({".github/workflows/ci.yml": WORKFLOW % "14"}, {}, "20.1.0"),
        ({}, {"allowed": NEWER, "usual": (20,)}, "22.3.0"),
        ({}, {"wanted": Wanted(runtime="18.0")}, "18.2.0"),
        ({".toolrc": "22"}, {"wanted": Wanted(runtime="18")}, "22.3.0"),
        ({".toolrc": "18"}, {"wanted": Wanted(runtime="20.1.0", outweighs_pin=True)}, "20.1.0"),
        ({}, {"allowed": NEWER, "wanted": Wanted(runtime="18"), "usual": (20,)}, "22.3.0"),
    ],
)
def test_the_version_that_the_commit_asks_for(choose, files, options, version):
    assert str(choose(files, **options)[0].version) == version


def test_a_download_is_made_once_and_is_read_only_under_its_own_prefix(choose, tmp_path):
    runtime, _ = choose({".toolrc": "24"})
    assert choose({}, channel=None)[0] == runtime
    script = f"{runtime.prefix}/bin/tool; touch {runtime.prefix}/bin/new"
    command = SandboxCommand(["sh", "-c", script], mounts=runtime.mounts)
    said, refusal = probe(tmp_path / "data").run(command).output.splitlines()
    assert said == f"24.0.0 {runtime.prefix}"
    assert "Read-only" in refusal


def test_a_pin_that_cannot_be_met_is_noted(choose, tmp_path):
    _, checkout = choose({".toolrc": "22"}, channel=(tmp_path / "absent").as_uri())
    assert checkout.notes == ["`.toolrc` asks for Tool 22, but Tool 20.1.0 was used."]
    assert checkout.is_provisional


def test_a_missing_runtime_names_its_cause(choose, tmp_path, channel):
    causes = {None: "turned off", (tmp_path / "absent").as_uri(): "not be downloaded"}
    for each, cause in (causes | {channel: "nor on conda-forge"}).items():
        with pytest.raises(MissingRuntimeError, match=f"needs Tool `>=99`.*{cause}"):
            choose({}, channel=each, allowed=Allowed(">=99", lambda version: version.major >= 99))


def test_a_damaged_download_is_made_again(tmp_path, channel):
    def tool():
        with ExitStack() as held:
            downloads = Downloads(Storage(tmp_path), channel, held, threading.Event())
            return downloads.mount("tool", Version("24.0.0")).source / "bin/tool"

    whole = tool().read_text()
    tool().write_text("")
    assert tool().read_text() == whole


def test_the_channels_outage_is_told_from_a_package_that_it_lacks(tmp_path):
    with Registry(tmp_path) as registry, ExitStack() as held:
        downloads = Downloads(Storage(tmp_path / "data"), registry.url, held, threading.Event())
        for registry.status in (404, 429):
            with pytest.raises(DownloadError) as caught:
                downloads.offered("tool")
            assert bool(caught.value.outage) == (registry.status == 429)
