"""What code in the sandbox can't do, each set beside the same act where it is allowed."""

import os
import socket
import subprocess
import tempfile
import threading
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from bot.support.errors import CancelledError
from bot.support.files import remove_tree
from bot.workspace.checkout import CACHE, OUT, Checkout, JobResources
from bot.workspace.environments.moving import move
from bot.workspace.mirror import Mirror
from bot.workspace.origin import Origin
from bot.workspace.sandbox import probe
from bot.workspace.sandbox.protocol import MIB, Limits, Mount, SandboxCommand
from tests.support.repos import Repo
from tests.support.web_server import web_server

pytestmark = pytest.mark.slow

SECRET = "a-secret-of-the-worker"
PYTHON = (str(Path("/usr/bin/python3").resolve()), "-IS", "-c")
# Each call would work, or fail in another way, without the filter.
CALLS = """
import ctypes, errno, threading
libc = ctypes.CDLL(None, use_errno=True)
for name, *arguments in [("unshare", 0x10000000), ("syscall", 435, 0, 0), ("syscall", 425, 0, 0),
        ("setns", -1, 0), ("ioctl", -1, 0x5412), ("socket", 17, 3, 0), ("socket", 2, 1, 0)]:
    print("ok" if getattr(libc, name)(*arguments) >= 0 else errno.errorcode[ctypes.get_errno()])
threading.Thread(target=print, args=["thread"]).start()
"""
# Tries a port of the loopback directly, and then in both ways through the proxy.
KNOCK = """
import os, socket, sys
if socket.socket().connect_ex(("127.0.0.1", int(sys.argv[1]))):
    print("refused")
for line in ("GET http://127.0.0.1:%s/", "CONNECT 127.0.0.1:%s"):
    proxy = socket.create_connection(("127.0.0.1", os.environ["https_proxy"].split(":")[-1]))
    proxy.send(f"{line % sys.argv[1]} HTTP/1.0\\r\\n\\r\\n".encode())
    print(proxy.recv(12).split()[1].decode())
"""


@pytest.fixture(scope="module")
def mirror(module_folder):
    repo = Repo(module_folder / "repo")
    repo.commit({"pkg/core.py": "value = 1\n", "README": "Hello\n"})
    (module_folder / "data").mkdir(exist_ok=True)
    (module_folder / "data/secret").write_text(SECRET)
    mirror = Mirror(module_folder / "data/mirror.git")
    mirror.sync(Origin.local(repo.path))
    return mirror


@pytest.fixture(scope="module", params=["layers", "copies", "container"])
def sandbox(request, module_folder):
    data = module_folder / "data"
    sandbox = probe(
        data, request.getfixturevalue("image") if request.param == "container" else None
    )
    if request.param == "copies":  # As on a host without overlays.
        sandbox.has_layers = sandbox.stacks_layers = False
    return sandbox


@pytest.fixture
def site(sandbox, mirror, module_folder):
    job = Path(tempfile.mkdtemp(dir=module_folder / "data"))
    (job / "cache").mkdir()
    sandbox.adopt(job / "cache")
    return JobResources(sandbox, mirror, None, job / "cache", job, threading.Event())


@pytest.fixture
def checkout(site, mirror):
    return Checkout.new(site, mirror.tree(mirror.tip()), site.folder / "work")


def shell(checkout, script, **options):
    with checkout.scratch() as scratch:
        return scratch.run(["sh", "-c", script], **options)


def is_running(marker):
    for cmdline in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if marker.encode() in cmdline.read_bytes():
                return True
    return False


def test_the_workers_environment_is_not_visible(checkout, monkeypatch):
    monkeypatch.setenv("VERDICT_WEBHOOK_SECRET", SECRET)
    script = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline"
    for done in (shell(checkout, script), checkout.setup(["sh", "-c", script])):
        assert "HOME=/work/home" in done.output
        assert SECRET not in done.output


def test_the_data_folder_is_not_visible(checkout, module_folder):
    done = shell(checkout, f"cat README; cat {module_folder}/data/secret; ls {module_folder}")
    assert done.output.startswith("Hello\n")
    assert done.output.count("No such file") == 2


def test_a_data_folder_inside_a_mounted_tool_is_hidden(site, module_folder):
    module_folder.chmod(0o755)
    (module_folder / "data").chmod(0o755)
    command = SandboxCommand(
        ["cat", "/tool/repo/README", "/tool/data/secret"], mounts=[Mount(module_folder, "/tool")]
    )
    output = site.sandbox.run(command).output
    assert "Hello" in output
    assert SECRET not in output


def test_only_the_checkout_and_tmp_can_be_written(checkout, tmp_path):
    places = ["/work/repo", "/tmp", "/", "/etc", "/usr/bin", "/dev", "/mirror/objects", tmp_path]
    script = "".join(f"touch {place}/new 2>/dev/null && echo {place}; " for place in places)
    assert shell(checkout, script).output.split() == ["/work/repo", "/tmp"]
    assert not (tmp_path / "new").exists()


def test_nothing_a_test_writes_reaches_the_next_run_or_the_cache(checkout, site):
    assert checkout.setup(["sh", "-c", f"echo good > {CACHE}/wheel"]).ok
    shell(checkout, f"echo bad > pkg/core.py; echo bad > /work/env/x; echo bad > {CACHE}/wheel")
    assert shell(checkout, "cat pkg/core.py; ls /work/env").output == "value = 1\n"
    assert (site.cache / "wheel").read_text() == "good\n"


@pytest.mark.parametrize(
    ("script", "changed"),
    [
        ("echo new > pkg/untracked.py; cat pkg/core.py", ()),
        ("echo 'value = 2' > pkg/core.py", ("pkg/core.py",)),
        ("cp pkg/core.py /tmp/x; echo > pkg/core.py; cp -p /tmp/x pkg/core.py", ("pkg/core.py",)),
        ("rm README", ("README",)),
    ],
)
def test_changes_to_tracked_files_are_seen(checkout, script, changed):
    with checkout.scratch({"pkg/test_new.py": "pass\n"}) as scratch:
        assert scratch.run(["sh", "-c", script]).ok
        assert scratch.changed() == changed


def test_a_listener_on_the_hosts_loopback_is_out_of_reach(checkout):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = ["bash", "-c", f"exec 3<>/dev/tcp/127.0.0.1/{listener.getsockname()[1]}"]
        with checkout.scratch() as scratch:
            assert "refused" in scratch.run(connect).output


def test_an_install_reaches_the_hosts_loopback_only_where_it_is_allowed(checkout, site):
    with web_server() as server:
        script = [*PYTHON, KNOCK, str(server.port)]
        direct, plain, tunnel, refusal = checkout.setup(script).output.splitlines()
        assert (direct, plain, tunnel, server.requests) == ("refused", "403", "403", [])
        assert f"add `{server.host}` to VERDICT_INSTALL_HOSTS" in refusal
        assert refusal in checkout.log[-1]

        allowing = replace(site, install_hosts=[server.host])
        other = Checkout.new(allowing, checkout.tree, site.folder / "other")
        assert other.setup(script).output.split() == ["refused", "200", "200"]


def test_user_namespaces_and_other_risky_calls_are_denied(site):
    answers = site.sandbox.run(SandboxCommand([*PYTHON, CALLS])).output.split()
    assert answers == "EPERM ENOSYS ENOSYS EPERM EPERM EAFNOSUPPORT ok thread".split()  # noqa: SIM905


def test_nothing_outlives_the_time_limit(checkout):
    marker = uuid.uuid4().hex
    script = (
        f"trap '' TERM; setsid sh -c 'sleep 600; : {marker}' >/dev/null 2>&1 & echo on; sleep 600"
    )
    done = shell(checkout, script, seconds=1)
    assert (done.exceeded, done.output) == ("time", "on\n")
    assert not is_running(marker)


def test_a_background_process_ends_with_its_command(checkout):
    marker = uuid.uuid4().hex
    assert shell(checkout, f"setsid sh -c 'sleep 600; : {marker}' &").ok
    assert not is_running(marker)


def test_a_stopped_job_ends_its_command(checkout, site):
    site.stop.set()
    with pytest.raises(CancelledError):
        shell(checkout, "sleep 600")


def test_output_is_bounded_and_keeps_both_ends(site):
    command = SandboxCommand(
        ["sh", "-c", "echo first; seq 200000; echo last"], limits=Limits(output_bytes=1000)
    )
    output = site.sandbox.run(command).output
    assert len(output) < 1100
    assert output.startswith("first\n")
    assert output.endswith("last\n")


def test_memory_is_limited(site):
    def allocates(megabytes):
        argv = ["dd", "if=/dev/zero", "of=/dev/null", f"bs={megabytes}M", "count=1"]
        return site.sandbox.run(SandboxCommand(argv, limits=Limits(memory_bytes=64 * MIB))).ok

    assert allocates(8)
    assert not allocates(128)


def test_processes_are_limited(site):
    script = "for i in $(seq 200); do sleep 5 & done; echo all started"
    done = site.sandbox.run(SandboxCommand(["sh", "-c", script], limits=Limits(processes=100)))
    assert "all started" not in done.output
    assert "fork" in done.output


def test_disk_use_is_limited(site):
    script = "for i in $(seq 900); do head -c 500000 /dev/zero > /cache/$i; sleep 0.02; done"
    mounts = [Mount(site.cache, "/cache", writable=True)]
    command = SandboxCommand(["sh", "-c", script], mounts=mounts, limits=Limits(disk_bytes=2 * MIB))
    assert site.sandbox.run(command).exceeded == "disk"


def test_the_host_runs_no_git_hook_or_setting_of_a_checkout(checkout, site, tmp_path):
    proof = tmp_path / "hook-ran"
    plant = f"""
        mkdir -p .git/hooks
        printf '#!/bin/sh\\ntouch {proof}\\n' > .git/hooks/post-checkout
        chmod +x .git/hooks/post-checkout
        git config core.fsmonitor 'touch {proof}; false'
    """
    assert checkout.setup(["sh", "-ec", plant], network=False).ok

    with checkout.scratch({"test_x.py": ""}) as scratch:
        scratch.run(["true"])
        scratch.changed()
    move(checkout, checkout.tree)
    assert checkout.tree.read("README") == "Hello\n"
    assert not proof.exists()

    # The trap is real: git on the host would have sprung it.
    planted = site.folder / "work/repo"
    (planted / ".git/objects/info/alternates").write_text(str(site.mirror.folder / "objects"))
    subprocess.run(["git", "-c", "safe.directory=*", "status"], cwd=planted, capture_output=True)
    assert proof.exists()


def test_the_host_follows_no_link_out_of_a_checkout(checkout, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "file").write_text(SECRET)
    with checkout.scratch() as scratch:
        links = f"ln -s {outside}/file {OUT}/a; ln -s {outside} {OUT}/b; mkfifo {OUT}/c"
        links += f"; echo fine > {OUT}/d"
        assert scratch.run(["sh", "-ec", f"{links}; rm -r pkg; ln -s {outside} pkg"]).ok
        assert [scratch.read(f"{OUT}/{name}") for name in ("a", "b/file", "c", "d")] == [
            None,
            None,
            None,
            "fine\n",
        ]
        assert "pkg" in scratch.changed()

    assert checkout.setup(["ln", "-s", str(outside), "/work/repo/link"], network=False).ok
    with pytest.raises(OSError, match="Not a directory"):
        checkout.write("/work/repo/link/new", "text")
    remove_tree(checkout.layers[0])
    assert [path.name for path in outside.iterdir()] == ["file"]
    assert (outside / "file").stat().st_uid == os.geteuid()
