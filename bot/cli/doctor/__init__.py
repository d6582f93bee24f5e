"""`verdict doctor`: try each thing that Verdict needs, and name the remedy for what fails."""

import threading
from collections.abc import Generator
from pathlib import Path

from bot.cli.doctor import application, github, machine, repository, services
from bot.cli.doctor.diagnosis import Diagnosis
from bot.config.settings import Settings
from bot.support.errors import MachineError
from bot.workspace.git import git
from bot.workspace.origin import Origin


def examine(
    settings: Settings, repo: Path | None, stop: threading.Event
) -> Generator[Diagnosis, None, None]:
    """Each finding, as soon as it is known. What is not set up is not looked at."""
    origin = Origin.local(repo) if repo else None
    host = machine.examine(settings)
    yield from host
    is_sound = all(finding.status != "FAIL" for finding in host)
    if is_sound:
        yield application.examine_browser(settings)
    has_app = bool(settings.app_id or settings.private_key or settings.webhook_secret)
    if has_app:
        yield from github.examine_app(settings)
    if settings.github_token:
        yield github.examine_token(settings, settings.github_token.get_secret_value())
    if has_app or settings.database_url:
        yield from services.examine_database(settings)
    if settings.model:
        yield services.examine_model(settings)
    if repo and origin and is_sound:
        trusted = {"safe.directory": "*"}
        folder = git(repo, "rev-parse", "--show-prefix", config=trusted).decode().strip("/\n")
        try:
            yield from repository.examine(settings, origin, folder, stop)
        except MachineError as error:
            yield Diagnosis("FAIL", error.fault.capitalize(), str(error))
