"""What every triage needs of the host."""

import shutil

from pydantic import ByteSize

from bot.cli.doctor.finding import Finding
from bot.config.settings import Settings
from bot.support.errors import VerdictError
from bot.workspace.sandbox import probe
from bot.workspace.storage import Storage


def examine(settings: Settings) -> list[Finding]:
    findings = [_git(), _data_folder(settings)]
    return [*findings, _sandbox(settings)] if findings[-1].status == "ok" else findings


def _git() -> Finding:
    if program := shutil.which("git"):
        return Finding("ok", "Git", program)
    return Finding("FAIL", "Git", "git is not installed. Install it with `apt-get install git`.")


def _data_folder(settings: Settings) -> Finding:
    try:
        used = ByteSize(Storage(settings.data_dir).used())
    except VerdictError as error:
        return Finding("FAIL", "Data folder", str(error))
    share = " of ".join(size.human_readable(decimal=True) for size in (used, settings.disk_budget))
    return Finding("ok", "Data folder", f"{settings.data_dir} ({share} used)")


def _sandbox(settings: Settings) -> Finding:
    try:
        sandbox = probe(settings.data_dir, settings.sandbox)
    except VerdictError as error:
        return Finding("FAIL", "Sandbox", str(error))
    slower = "" if sandbox.has_layers else " (no overlays, so each test run copies the checkout)"
    return Finding("ok", "Sandbox", sandbox.description + slower)
