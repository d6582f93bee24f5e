"""What every triage needs of the host."""

import os
import shutil

from pydantic import ByteSize

from bot.cli.doctor.diagnosis import Diagnosis
from bot.config.settings import Settings
from bot.support.errors import VerdictError
from bot.workspace import room
from bot.workspace.sandbox import probe
from bot.workspace.sandbox.bubblewrap import WITH_OVERLAYS, WITH_SAFE_TARGETS, Bubblewrap
from bot.workspace.sandbox.cgroups import delegated
from bot.workspace.sandbox.network.rules import NetworkRules
from bot.workspace.sandbox.protocol import SandboxCommand
from bot.workspace.storage import Storage

_GAINS = {
    WITH_OVERLAYS: "With bubblewrap 0.11, a test run starts at once, on no copy of the checkout.",
    WITH_SAFE_TARGETS: (
        "bubblewrap 0.12 mends a way out of the sandbox through links (CVE-2026-87766). Until "
        "then, Verdict refuses the kind of mount that it needs."
    ),
}


def examine(settings: Settings) -> list[Diagnosis]:
    findings = [_git(), *_memory(), _data_folder(settings)]
    return [*findings, *_sandbox(settings)] if findings[-1].status == "ok" else findings


def _git() -> Diagnosis:
    if program := shutil.which("git"):
        return Diagnosis("ok", "Git", program)
    return Diagnosis("FAIL", "Git", "git is not installed. Install it with `apt-get install git`.")


def _memory() -> list[Diagnosis]:
    try:
        room.require_memory()
    except VerdictError as error:
        return [Diagnosis("FAIL", "Memory", str(error))]
    return []


def _data_folder(settings: Settings) -> Diagnosis:
    try:
        with room.blaming(settings.data_dir):
            used = ByteSize(Storage(settings.data_dir).used())
        room.require(settings.data_dir)
    except VerdictError as error:
        return Diagnosis("FAIL", "Data folder", str(error))
    share = " of ".join(size.human_readable(decimal=True) for size in (used, settings.disk_budget))
    return Diagnosis("ok", "Data folder", f"{settings.data_dir} ({share} used)")


def _sandbox(settings: Settings) -> list[Diagnosis]:
    try:
        sandbox = probe(settings.data_dir, settings.sandbox)
        sandbox.run(SandboxCommand(["true"], network=NetworkRules()))
    except VerdictError as error:
        return [Diagnosis("FAIL", "Sandbox", str(error))]
    slower = "" if sandbox.has_layers else " (no overlays, so each test run copies the checkout)"
    findings = [Diagnosis("ok", "Sandbox", sandbox.description + slower)]
    if isinstance(sandbox, Bubblewrap):
        gains = (text for version, text in _GAINS.items() if sandbox.version < version)
        findings += [Diagnosis("note", "Sandbox", text) for text in gains]
        findings += [_caps(), *_users(sandbox)]
    return findings


def _caps() -> Diagnosis:
    if cgroup := delegated():
        return Diagnosis("ok", "Job caps", f"The cgroup {cgroup} holds memory and processes.")
    text = (
        "Memory is polled, since this process has no cgroup of its own. A worker under "
        "examples/verdict.service gets one, and its log says so."
    )
    return Diagnosis("note", "Job caps", text)


def _users(sandbox: Bubblewrap) -> list[Diagnosis]:
    if os.geteuid() or sandbox.separates_users:
        return []
    text = (
        "All jobs run as one user. For a user each, allow user namespaces, and use Linux 5.19 "
        "with the data folder on ext4, XFS or Btrfs."
    )
    return [Diagnosis("note", "Sandbox", text)]
