"""A fault of the machine is told from a failure of the project, and is never remembered."""

import datetime
import ipaddress
import os
import signal
import ssl
import threading
from dataclasses import replace

import psutil
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from bot.config.settings import Settings
from bot.support.errors import MachineError
from bot.workspace import room
from bot.workspace.faults import run_soundly
from bot.workspace.languages.protocol import InstallError
from bot.workspace.origin import Origin
from bot.workspace.sandbox import probe
from bot.workspace.sandbox.protocol import GIB, Completed, Limits, Mount, SandboxCommand
from bot.workspace.workspace import open_workspace
from tests.support.benches import install
from tests.support.faults import Registry
from tests.support.jobs import wait_for
from tests.support.repos import Repo

FETCH = """python3 -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' $PIP_INDEX_URL/"""


def certified(path):
    """A server's TLS context, with a new certificate for loopback at `path`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=registry"), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(certificate.public_bytes(pem) + secret)
    path.chmod(0o644)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@pytest.fixture
def registry(tmp_path, monkeypatch):
    (tmp_path / "tool-1-py3-none-any.whl").touch()
    with Registry(tmp_path, certified(tmp_path / "registry.pem")) as registry:
        monkeypatch.setenv("PIP_INDEX_URL", registry.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "registry.pem"))
        yield registry


@pytest.fixture
def installed(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({"a": "1"})

    def run(script, **options):
        settings = Settings(data_dir=tmp_path / "data")
        with open_workspace(settings, Origin.local(repo.path), **options) as space:
            return install(space, install=script, test="true", junit="out.xml").project

    return run


@pytest.mark.slow
def test_an_outage_is_no_failure_of_the_project_but_a_missing_package_is(registry, installed):
    registry.status = 503
    with pytest.raises(MachineError, match=r"registry at 127.*answered 503") as inside_tls:
        installed(f"{FETCH}tool")
    registry.status = None
    with pytest.raises(InstallError):
        installed(f"{FETCH}absent")
    registry.stop()
    with pytest.raises(MachineError, match="did not answer") as closed:
        installed(f"{FETCH}tool", can_wait=False)
    registry.start()
    assert {(it.value.fault, it.value.lasts) for it in (inside_tls, closed)} == {("registry", True)}
    assert installed(f"{FETCH}tool").notes == ()


@pytest.mark.slow
def test_an_install_that_goes_round_an_outage_says_so_and_is_not_kept(registry, installed):
    script = f"{FETCH}tool || true"
    registry.stop()
    with pytest.raises(MachineError):
        installed(script)
    assert "can't reach the registry" in installed(script, can_wait=False).notes[0]
    registry.start()
    assert installed(script, can_wait=False).notes == ()


@pytest.fixture(scope="module")
def sandbox(module_folder):
    return probe(module_folder)


def run(sandbox, folder, script, **more):
    command = SandboxCommand(["sh", "-c", script], **more)
    return run_soundly(sandbox, command, threading.Event(), folder)


def test_only_a_sandbox_that_really_cannot_start_is_a_fault(sandbox, tmp_path, monkeypatch):
    assert run(sandbox, tmp_path, "echo 'bwrap: forged'; exit 1").output == "bwrap: forged\n"
    assert run(sandbox, tmp_path, "kill -9 0").exit_code == 128 + signal.SIGKILL
    broken, works = [Mount(tmp_path / "absent", "/absent")], sandbox.run
    monkeypatch.setattr(sandbox, "run", lambda it, stop: works(replace(it, mounts=broken), stop))
    with pytest.raises(MachineError, match=r"sandbox has stopped working \(bwrap: ") as caught:
        run(sandbox, tmp_path, "true")
    assert caught.value.lasts


def test_a_sandbox_that_is_killed_from_outside_gives_no_result(sandbox, tmp_path):
    def kill():
        def launchers():
            children = psutil.Process().children()
            return [it for it in children if it not in before and is_asleep(it)]

        os.kill(wait_for(launchers)[0].pid, signal.SIGKILL)

    def is_asleep(launcher):
        return any(it.name() == "sleep" for it in launcher.children(recursive=True))

    before = psutil.Process().children()
    threading.Thread(target=kill).start()
    with pytest.raises(MachineError, match="Another process killed the sandbox"):
        run(sandbox, tmp_path, "exec sleep 20", limits=Limits(seconds=30))


@pytest.mark.parametrize(
    ("done", "available", "kernel_kills", "is_fault"),
    [
        (Completed(1, "", 1), GIB // 8, True, True),
        (Completed(137, "", 1), GIB, True, True),  # At a cap on the worker's service.
        (Completed(-9, "", 1, "time"), GIB // 8, False, True),
        (Completed(-9, "", 1, "memory"), GIB // 8, True, False),  # At its own cap.
        (Completed(-9, "", 1, "time"), GIB, False, False),
        (Completed(1, "", 1), GIB, True, False),  # Another process was killed.
        (Completed(137, "", 1), GIB, False, False),
    ],
)
def test_a_lack_of_memory(sandbox, tmp_path, monkeypatch, done, available, kernel_kills, is_fault):
    """The kernel's figures are given, since a test must not take the machine's memory."""
    memory, counts = psutil.virtual_memory()._replace(available=available), [kernel_kills, 0]
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(room, "_kills", counts.pop)
    monkeypatch.setattr(sandbox, "run", lambda *_: done)
    if is_fault:
        with pytest.raises(MachineError, match="ran out of memory"):
            run(sandbox, tmp_path, "")
    else:
        assert run(sandbox, tmp_path, "") == done
