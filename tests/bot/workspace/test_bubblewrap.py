"""What depends on bubblewrap's version, on the host's settings, and on its first moments."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from bot.cli.doctor import machine
from bot.config.settings import Settings
from bot.workspace.sandbox import SandboxError, bubblewrap, own_user, probe, syscalls
from bot.workspace.sandbox.protocol import Limits, Mount, SandboxCommand

OLD = """#!/bin/bash
case $1 in
--version) echo bubblewrap 0.6.1; exit;;
--help) echo --perms; exit;;
esac
cat <&$2 >$0.options
grep -qzxE -e '%s' $0.options && echo 'bwrap: %s' && exit 1
exec %s --args 0 "${@:3}" <$0.options
"""
# Without that option, a sandbox stays as it is in its first milliseconds.
CARELESS_WORKER = """
import pathlib, sys
from bot.workspace.sandbox import Bubblewrap, probe
from bot.workspace.sandbox.protocol import Mount, SandboxCommand
folder, usual = pathlib.Path(sys.argv[1]), Bubblewrap._namespaces
Bubblewrap._namespaces = lambda self: (each for each in usual(self) if each != "--die-with-parent")
script = "exec >/work/pipe; tail -1 /proc/self/uid_map; sleep 20; echo alive"
mounts = [Mount(folder / "work", "/work", writable=True)]
probe(folder / "other-data").run(SandboxCommand(["sh", "-c", script], mounts=mounts))
"""
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can give out users.")


@contextmanager
def other_worker(sandbox, folder):
    """Gives the process, and what its running command prints."""
    (folder / "work").mkdir()
    os.mkfifo(folder / "work/pipe")
    sandbox.adopt(folder / "work")
    with subprocess.Popen([sys.executable, "-c", CARELESS_WORKER, folder]) as worker:
        try:
            with (folder / "work/pipe").open() as pipe:
                yield worker, pipe
        finally:
            worker.kill()


@pytest.fixture
def pretend(tmp_path, monkeypatch):
    """Puts a bubblewrap on PATH that refuses some options, and passes the rest to the real one."""

    def pretend(refused="--size|--overlay|--disable-userns", error="Unknown option"):
        (tmp_path / "bwrap").write_text(OLD % (refused, error, shutil.which("bwrap")))
        (tmp_path / "bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    return pretend


def test_an_old_version_works_and_the_doctor_says_what_newer_ones_gain(pretend, tmp_path):
    pretend()
    works, overlays, links = machine.examine(Settings(data_dir=tmp_path / "data"))[2:5]
    assert (works.status, overlays.status, links.status) == ("ok", "note", "note")
    assert "0.11" in overlays.text
    assert "0.12" in links.text


def test_an_old_version_mounts_nothing_inside_a_jobs_folder(pretend, tmp_path):
    pretend()
    sandbox, work = probe(tmp_path / "data"), tmp_path / "work"
    work.mkdir()

    def run(target):
        mounts = [Mount(work, "/work", writable=True), Mount(work, target)]
        return sandbox.run(SandboxCommand(["true"], mounts=mounts))

    assert run("/workshop").ok
    with pytest.raises(SandboxError, match="can't safely mount `/work/tool`"):
        run("/work/tool")


@pytest.mark.parametrize(
    ("error", "remedy"), [("Unknown option --perms", "too old"), ("Permission denied", "AppArmor")]
)
def test_the_remedy_follows_the_cause(pretend, tmp_path, monkeypatch, error, remedy):
    (tmp_path / "switch").write_text("1\n")
    monkeypatch.setattr(bubblewrap, "_APPARMOR_SWITCH", tmp_path / "switch")
    pretend("--perms", error)
    with pytest.raises(SandboxError, match=remedy):
        probe(tmp_path / "data")


def test_tools_get_their_settings_but_none_that_may_hold_a_password(tmp_path, monkeypatch):
    shown = ["java-17/security/java.security", "maven/m2.conf", "php/8.2/cli/php.ini"]
    hidden = ["java-17/management/jmxremote.password", "maven/settings.xml", "php/8.2/fpm/www.conf"]
    for name in shown + hidden:
        (tmp_path / "etc" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "etc" / name).write_text(f"{name}\n")
    monkeypatch.setattr(bubblewrap, "_ETC", tmp_path / "etc")
    script = f"cd /etc; cat {' '.join(shown + hidden)} 2>/dev/null"
    done = probe(tmp_path / "data").run(SandboxCommand(["sh", "-c", script]))
    assert done.output.split() == shown


def test_a_sandbox_that_is_stopped_before_it_watches_its_parent_ends_too(tmp_path, monkeypatch):
    """Without that option, it stays as it is in its first milliseconds."""
    sandbox, namespaces = probe(tmp_path / "data"), bubblewrap.Bubblewrap._namespaces
    monkeypatch.setattr(
        bubblewrap.Bubblewrap,
        "_namespaces",
        lambda *given: (word for word in namespaces(*given) if word != "--die-with-parent"),
    )
    (work := tmp_path / "work").mkdir()
    os.mkfifo(work / "pipe", 0o666)
    sandbox.adopt(work)
    with os.fdopen(os.open(work / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        argv = ["sh", "-c", "exec >/work/pipe; sleep 20; echo alive"]
        mounts = [Mount(work, "/work", writable=True)]
        assert sandbox.run(SandboxCommand(argv, mounts=mounts, limits=Limits(seconds=0.3))).exceeded
        os.set_blocking(pipe.fileno(), True)
        assert pipe.read() == b""


def test_so_does_one_whose_worker_is_killed_that_early(tmp_path):
    with other_worker(probe(tmp_path / "data"), tmp_path) as (worker, printed):
        assert printed.readline()
        worker.kill()
        assert printed.read() == ""


@as_root
def test_commands_of_two_workers_have_users_of_their_own_and_own_the_same_files(tmp_path):
    sandbox, sealed, layer = probe(tmp_path / "data"), tmp_path / "sealed", tmp_path / "layer"
    (layer / "upper").mkdir(parents=True)
    sealed.mkdir()
    (sealed / "file").touch(0o600)
    for folder in (sealed, layer):
        sandbox.adopt(folder)
    script = "tail -1 /proc/self/uid_map; [ -O file ]; chmod 400 file; touch new"
    mounts = [Mount(sealed, "/work", layer=layer)]
    with other_worker(sandbox, tmp_path) as (_, printed):
        inside, theirs, _ = printed.readline().split()
        done = sandbox.run(SandboxCommand(["sh", "-ec", script], "/work", mounts=mounts))
    assert done.ok, done.output
    assert done.output.split()[0] == inside
    assert len({inside, theirs, done.output.split()[1]}) == 3
    assert [path.stat().st_uid for path in (layer / "upper").iterdir()] == [int(inside)] * 2


@as_root
def test_without_idmapped_mounts_jobs_share_a_user_and_the_doctor_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(own_user, "_MOUNT_SETATTR", 9999)  # No kernel has that call.
    findings = machine.examine(Settings(data_dir=tmp_path / "data"))
    assert (findings[2].status, findings[-1].status) == ("ok", "note")
    assert findings[-1].text.startswith("All jobs run as one user.")


def test_without_libseccomp_there_is_no_sandbox(tmp_path, monkeypatch):
    monkeypatch.setattr(syscalls, "_LIBRARY", "libabsent.so")
    syscalls.compiled_filter.cache_clear()
    finding = machine.examine(Settings(data_dir=tmp_path / "data"))[-1]
    assert finding.status == "FAIL"
    assert "apt-get install libseccomp2" in finding.text
