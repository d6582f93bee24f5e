"""What is particular to containers. `test_isolation.py` holds for them too."""

import subprocess
import sys
import time

import pytest

from bot.config.settings import Settings
from bot.support.errors import VerdictError
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.origin import Origin
from bot.workspace.sandbox import SandboxError, probe
from bot.workspace.workspace import open_workspace
from tests.support.repos import Repo, pyproject

pytestmark = pytest.mark.slow

WORKER = """
import pathlib, sys
from bot.workspace.sandbox import probe
from bot.workspace.sandbox.protocol import SandboxCommand
sandbox = probe(pathlib.Path(sys.argv[1]), sys.argv[2])
print(flush=True)
sandbox.run(SandboxCommand(["sleep", "600"]))
"""


def test_a_python_project_runs_on_the_images_tools(image, tmp_path):
    repo = Repo(tmp_path / "repo")
    source = "def total():\n    return 1 / 0\n"
    repo.commit({"pyproject.toml": pyproject("shop"), "src/shop/__init__.py": source})
    test = {"test_new.py": "import shop\ndef test_new():\n    shop.total()\n"}
    with open_workspace(
        Settings(data_dir=tmp_path / "data", sandbox=image), Origin.local(repo.path)
    ) as space:
        bench = space.bench(space.base.commit)
        case = bench.run_tests(TestRequest("test_new.py", test)).case("test_new")
    assert (case.failure.kind, case.lines) == ("ZeroDivisionError", {"src/shop/__init__.py": {2}})
    assert [mount.target for mount in bench.checkout.tools] == [
        "/verdict/python",
    ]


def test_a_container_does_not_outlive_a_killed_worker(image, tmp_path):
    engine, _, name = image.partition(":")

    def comes_to_be(*, running):
        command = [engine, "ps", "--format", "{{.Image}}"]
        for _ in range(300):
            if (name in subprocess.check_output(command, text=True)) == running:
                return True
            time.sleep(0.1)
        return False

    command = [sys.executable, "-c", WORKER, tmp_path, image]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as worker:
        worker.stdout.readline()
        started = comes_to_be(running=True)
        worker.kill()
    assert started
    assert comes_to_be(running=False)


def test_a_missing_image_is_named_and_not_pulled(tmp_path):
    with pytest.raises(SandboxError, match=r"can't run `absent` .*image not known.*docs/deploy"):
        probe(tmp_path, "podman:absent")


def test_a_missing_engine_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxError, match="docker is not installed"):
        probe(tmp_path, "docker:any")


@pytest.mark.parametrize("value", ["podman", "lxc:image", "docker:--privileged"])
def test_the_setting_is_an_engine_and_an_image(monkeypatch, value):
    monkeypatch.setenv("VERDICT_SANDBOX", value)
    with pytest.raises(VerdictError, match="VERDICT_SANDBOX is not valid: it must be podman:IMAGE"):
        Settings.load()
