"""The file in which the App's credentials are kept."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from bot.config.settings import Settings
from bot.support.errors import VerdictError
from bot.support.files import make_data_dir


def check_room(settings: Settings) -> None:
    """GitHub shows the key once, so find out beforehand whether it can be kept."""
    file = settings.credentials_file
    if os.path.lexists(file):
        raise VerdictError(
            f"{file} holds an App's credentials already. Check them with `verdict doctor`, or "
            "move that file away to register another App."
        )
    if settings.app_id or settings.private_key or settings.webhook_secret:
        raise VerdictError(
            "VERDICT_APP_ID, VERDICT_PRIVATE_KEY or VERDICT_WEBHOOK_SECRET is set, and would hide "
            "the new App's. Check that App with `verdict doctor`, or unset all three."
        )
    if settings.client_id or settings.client_secret:
        raise VerdictError(
            "VERDICT_CLIENT_ID or VERDICT_CLIENT_SECRET is set, and would hide the new App's. "
            "Unset both."
        )
    make_data_dir(file.parent)
    _write_draft(file, "\n" * 4096).unlink()


def store(file: Path, variables: Mapping[str, str]) -> None:
    """All or nothing, for its owner alone, and never over another file."""
    draft = _write_draft(file, "".join(f"{name}='{value}'\n" for name, value in variables.items()))
    try:
        file.hardlink_to(draft)  # Unlike a rename, this replaces nothing.
    except OSError as error:
        raise KeptAsideError(
            f"Cannot create {file}: {error.strerror}. The new App's credentials are in {draft}: "
            "give that file the other's name to use them."
        ) from None
    draft.unlink()


class KeptAsideError(VerdictError):
    """The credentials are safe, but not where `verdict serve` looks."""


def _write_draft(file: Path, text: str) -> Path:
    name = None
    try:
        descriptor, name = tempfile.mkstemp(prefix=f"{file.name}.", dir=file.parent)  # Mode 0600.
        with os.fdopen(descriptor, "w") as draft:
            draft.write(text)
            draft.flush()
            os.fsync(descriptor)
    except OSError as error:
        if name:
            Path(name).unlink()
        raise VerdictError(
            f"Cannot write in {file.parent}: {error.strerror}. Free some space there, or check "
            "who owns it."
        ) from None
    return Path(name)
