"""What is installed again, what is built again, and what is neither."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.config.settings import Settings
from bot.support.errors import CancelledError
from bot.workspace.checkout import WARM
from bot.workspace.languages.protocol import InstallError, TestRequest
from bot.workspace.origin import Origin
from bot.workspace.storage import Storage
from bot.workspace.workspace import open_workspace
from tests.support.benches import install
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

# Each install and each build leaves a number of its own.
COMMANDS = {
    "install": "cat wants/*.list > deps; date +%N > installed; echo patched > tracked.cfg",
    "build": "mkdir -p out; for f in src/*.in; do cp $f out/; done; date +%N > out/built",
    "test": "true",
    "junit": "results.xml",
}
FILES = {
    "wants/a.list": "a\n",
    "src/a.in": "one\n",
    "src/b.in": "b\n",
    "tracked.cfg": "",
    "NOTES": "",
    "installed": "",
    "deps": "",
}


class Project:
    def __init__(self, folder):
        self.repo = Repo(folder / "repo")
        self.repo.commit(FILES)
        self.settings = Settings(data_dir=folder / "data")
        self.stacks_layers = True

    def open(self, stop=None):
        return open_workspace(self.settings, Origin.local(self.repo.path), stop)

    def ask(self, script="cat installed out/built", **commands):
        with self.open() as space:
            space.sandbox.stacks_layers &= self.stacks_layers
            return install(space, **COMMANDS | commands).run(["sh", "-c", script]).output.split()

    def environments(self):
        return sorted((self.settings.data_dir / "environments").iterdir())


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize("stacks_layers", [True, False])
def test_a_commit_repeats_only_the_steps_that_read_what_it_changed(project, stacks_layers):
    project.stacks_layers = stacks_layers
    installed, built = project.ask()
    assert project.ask("echo spoiled > installed; rm -r out") == []
    assert project.ask() == [installed, built]

    head = project.repo.commit({"NOTES": "new"})
    script = "cat installed out/built NOTES; echo; cat tracked.cfg; git rev-parse HEAD"
    assert project.ask(script) == [installed, built, "new", "patched", head]

    project.repo.commit({"src/a.in": "two\n", "src/b.in": None, "src/c.in": "c\n"})
    expected = [installed, "two", "a.in", "built", "c.in"]
    assert project.ask("cat installed out/a.in; ls out") == expected
    assert project.ask() == project.ask()

    project.repo.commit({"wants/b.list": "b\n"})
    again, *wanted = project.ask("cat installed deps")
    assert again != installed
    assert wanted == ["a", "b"]


def test_other_commands_or_an_old_install_with_no_lockfile_mean_a_new_one(project):
    first = project.ask()
    (seal,) = (folder / "seal.json" for folder in project.environments())
    assert project.ask(install="date +%N > installed") != first
    written = json.loads(seal.read_text())
    assert written["expires"] - seal.stat().st_mtime == pytest.approx(24 * 3600, abs=60)
    seal.write_text(json.dumps(written | {"expires": 1}))
    assert project.ask() != first
    assert not seal.exists()


def test_a_change_of_mode_is_followed(project):
    assert project.ask("test -x NOTES && echo yes") == []
    (project.repo.path / "NOTES").chmod(0o755)
    project.repo.commit({})
    assert project.ask("test -x NOTES && echo yes") == ["yes"]


def test_a_file_that_the_install_made_from_a_listing_follows_a_new_file(project):
    assert project.ask("cat index", install="ls src > index") == ["a.in", "b.in"]
    project.repo.commit({"src/c.in": ""})
    assert project.ask("cat index", install="ls src > index") == ["a.in", "b.in", "c.in"]


def test_what_a_failed_build_left_is_not_used_for_another_commit(project):
    scripts = {"build": "mkdir -p dist; cp src/a.in dist/index.js; grep -q two src/a.in"}
    project.repo.commit({"package.json": json.dumps({"main": "dist/index.js", "scripts": scripts})})
    seen = []
    for text in ("one", "two"):
        project.repo.commit({"src/a.in": text})
        with project.open() as space:
            bench = install(space)
            seen.append((bench.run(["cat", "dist/index.js"]).output, bench.project.setup[-1]))
    assert seen == [("one", "npm run build || true"), ("two", "npm run build")]


def test_a_new_tag_matters_only_to_an_install_that_asks_git(project):
    asking = {"install": "git describe --tags --always > installed"}
    first = project.ask()
    assert project.ask("cat installed", **asking) != ["v2"]
    project.repo.commit({}, tag="v2")
    assert project.ask() == first
    assert project.ask("cat installed", **asking) == ["v2"]


def test_a_damaged_environment_is_built_again(project):
    first = project.ask()
    (project.environments()[0] / "seal.json").write_text("{")
    assert len(project.ask()) == 2
    assert project.ask() != first
    assert len(project.environments()) == 1


def test_two_jobs_build_one_environment(project):
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(project.ask, install="sleep 0.3; date +%N > installed") for _ in "ab"]
    assert jobs[0].result() == jobs[1].result()
    assert len(project.environments()) == 1


KILLED = """
import sys
from pathlib import Path
from bot.config.settings import Settings
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace
from tests.support.benches import install
with open_workspace(Settings(data_dir=sys.argv[1]), Origin.local(Path(sys.argv[2]))) as space:
    install(space, install="touch /work/env/begun; sleep 60", test="true", junit="out.xml")
"""


def test_a_failed_stopped_or_killed_install_leaves_nothing(project):
    data, stop = project.settings.data_dir, threading.Event()
    with pytest.raises(InstallError):
        project.ask(build="false")
    with project.open(stop) as space, pytest.raises(CancelledError):
        assert space.sandbox
        stop.set()
        install(space, **COMMANDS)
    with subprocess.Popen([sys.executable, "-c", KILLED, data, project.repo.path]) as job:
        while job.poll() is None and not [*data.glob("checkouts/*/*/upper/env/begun")]:
            threading.Event().wait(0.05)
        job.kill()
    assert job.returncode == -9
    Storage(data).remove_abandoned()
    assert [*project.environments(), *(data / "checkouts").iterdir()] == []


def test_environments_obey_the_budget_and_leave_with_their_repository(project):
    storage = Storage(project.settings.data_dir)
    with project.open() as space:
        install(space, **COMMANDS)
        storage.trim(0)
        assert len(project.environments()) == 1
    assert storage.remove(Origin.local(project.repo.path).key)
    assert project.environments() == []
    project.ask()
    storage.trim(0)
    assert project.environments() == []


def test_only_the_warm_folder_outlasts_a_warming_run(project):
    with project.open() as space:
        checkout = install(space, **COMMANDS).checkout
        checkout.is_sealed = False
        with checkout.warming(), checkout.scratch() as scratch:
            scratch.run(["touch", f"{WARM}/kept", "junk"])
        with checkout.scratch() as scratch:
            scratch.run(["touch", f"{WARM}/from-an-issue"])
        with checkout.scratch() as scratch:
            assert scratch.run(["sh", "-c", f"ls {WARM}; ls junk 2>&-"]).output == "kept\n"


EXTENSION = """
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", "%s"};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""
SETUP = """
import pathlib, setuptools
pathlib.Path("generated.py").write_text(f"rate = {pathlib.Path('rate.txt').read_text()}")
setuptools.setup(
    name="shop", py_modules=["shop", "generated"],
    ext_modules=[setuptools.Extension("fast", ["fast.c"])],
)
"""
SHOW = """
import shop, fast, generated
def test_show():
    raise Exception((shop.n, fast.__doc__, generated.rate))
"""


def test_python_follows_a_source_a_compiled_extension_and_a_generated_file(project):
    files = {"setup.py": SETUP, "shop.py": "n = 1", "fast.c": EXTENSION % "old", "rate.txt": "5"}
    changes = [files, {"shop.py": "n = 2"}, {"fast.c": EXTENSION % "new"}, {"rate.txt": "7"}]
    commits, seen = [project.repo.commit(change) for change in changes], []
    with project.open() as space:
        for commit in commits:
            run = space.bench(commit).run_tests(TestRequest("test_x.py", {"test_x.py": SHOW}))
            installs = sum(not folder.suffix for folder in project.environments())
            seen.append((run.cases[0].failure.message, installs))
    assert seen == [
        ("(1, 'old', 5)", 1),
        ("(2, 'old', 5)", 1),
        ("(2, 'new', 5)", 2),
        ("(2, 'new', 7)", 3),
    ]


FULL_DISK = """
import sys
from pathlib import Path
from bot.config.settings import Settings
from bot.support.errors import MachineError
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace
from tests.support.benches import install
data, origin = Path(sys.argv[1]), Origin.local(Path(sys.argv[2]))
for script in ("head -c 200M /dev/zero > big || true", "head -c 40M /dev/zero > big; echo", "true"):
    try:
        with open_workspace(Settings(data_dir=data), origin) as space:
            install(space, install=script, test="true", junit="out.xml")
            print("sealed", len([*data.glob("environments/*")]))
        (data / "other").write_bytes(bytes(30 << 20))
    except MachineError as error:
        print(str(error).partition(" (")[0], len([*data.glob("environments/*")]))
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can make a small disk.")
def test_a_full_disk_seals_nothing_and_room_is_made_from_what_is_kept(project):
    """The small disk is a file system in a mount namespace of the test's own."""
    (data := project.settings.data_dir).mkdir()
    mount = f'mount -t tmpfs -o size=120M small "{data}" && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", mount, "-", sys.executable, "-c", FULL_DISK]
    done = subprocess.run([*command, data, project.repo.path], capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        "The disk of the data folder is full 0",
        "sealed 1",
        "sealed 1",
    ], done.stderr
