"""Caps on a whole job, in the real sandbox. They use a cgroup if the tests are given one."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.workspace.sandbox import cgroups, probe
from bot.workspace.sandbox.caps import JobCaps
from bot.workspace.sandbox.protocol import MIB, Limits, Mount, SandboxCommand

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    return probe(tmp_path_factory.mktemp("data"))


@pytest.fixture
def run(sandbox, tmp_path):
    caps = JobCaps(tmp_path, memory_bytes=100 * MIB, disk_bytes=20 * MIB)
    sandbox.adopt(tmp_path)

    def run(*argv):
        mounts = [Mount(tmp_path, "/work", writable=True)]
        return sandbox.run(SandboxCommand(argv, mounts=mounts, limits=Limits(seconds=60), job=caps))

    return run


def python(code):
    return "/usr/bin/python3", "-c", f"import os, time\n{code}"


def test_processes_that_each_fit_are_stopped_together(run):
    code = "os.fork(); os.fork(); held = b'x' * (40 << 20); time.sleep(100)"
    assert run(*python(code)).exceeded == "memory"


def test_memory_that_processes_share_counts_once(run):
    assert run(*python("held = b'x' * (40 << 20); os.fork(); os.fork(); time.sleep(1.2)")).ok


def test_files_in_tmp_count_as_memory(run):
    assert run("sh", "-c", "head -c 120M /dev/zero > /tmp/big; sleep 100").exceeded == "memory"


def test_of_two_commands_of_one_job_the_larger_is_stopped(run, tmp_path):
    code = "held = b'x' * ({} << 20)\nwhile not os.path.exists('/work/done'): time.sleep(0.1)"
    with ThreadPoolExecutor() as pool:
        smaller = pool.submit(run, *python(code.format(30)))
        larger = run(*python(code.format(80)))
        (tmp_path / "done").touch()
    assert (larger.exceeded, smaller.result().ok) == ("memory", True)


def test_what_commands_write_adds_up(run):
    assert run("sh", "-c", "head -c 12M /dev/zero > /work/first").ok
    # It goes on writing, since other tests may be freeing space on the same disk.
    more = "while head -c 3M /dev/zero >> /work/second; do sleep 0.1; done"
    assert run("sh", "-c", more).exceeded == "disk"


@pytest.mark.parametrize(
    ("offered", "is_marked", "is_used"),
    [("cpu memory pids", True, True), ("cpu memory pids", False, False), ("pids", True, False)],
)
def test_only_a_cgroup_that_was_handed_over_is_used(
    tmp_path, monkeypatch, offered, is_marked, is_used
):
    """Plain files stand for the kernel's."""
    (own := tmp_path / "verdict.service").mkdir()
    (own / "cgroup.controllers").write_text(offered)
    (own / "cgroup.procs").write_text("12\n")
    (tmp_path / "membership").write_text("1:cpu:/\n0::/verdict.service\n")
    monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "listxattr", lambda path: ["user.delegate"] * is_marked)
    assert cgroups.delegated.__wrapped__() == (own if is_used else None)
    moved = [path.read_text() for path in own.glob("worker/cgroup.procs")]
    assert moved == ["12"] * is_used


def test_a_cgroup_stops_a_burst_that_polling_would_miss_and_is_then_removed(run):
    if not (own := cgroups.delegated()):
        pytest.skip("It needs a cgroup, as from `systemd-run --scope -p Delegate=yes pytest`.")
    done = run(*python("held = b'x' * (150 << 20); print('held')"))
    assert (done.exceeded, done.output) == ("memory", "")
    assert not list(own.glob("job-*"))
