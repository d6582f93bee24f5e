"""Git on the host. Only for the mirror, and for a checkout in which nothing has run yet."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from bot.support.errors import VerdictError

_INHERITED = ("PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
_PROXY_VARIABLES = tuple(
    case(f"{name}_proxy") for name in ("http", "https", "no") for case in (str.lower, str.upper)
)
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "gc.auto": "0",  # Checkouts borrow the mirror's objects while they run.
    "maintenance.auto": "false",
}


class GitError(VerdictError):
    pass


def git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    config: Mapping[str, str] | None = None,
    allow: tuple[int, ...] = (0,),
    seconds: float = 120,
) -> bytes:
    """Run git with none of the user's or the system's configuration, and return its output."""
    env = {name: os.environ[name] for name in _INHERITED + _PROXY_VARIABLES if name in os.environ}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C.UTF-8"}
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:http:https"}
    # Through the environment, so that a token is in no process list and no file.
    settings = _CONFIG | dict(config or {})
    env["GIT_CONFIG_COUNT"] = str(len(settings))
    for index, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments],
            input=stdin,
            env=env,
            capture_output=True,
            timeout=seconds,
            umask=0o022,  # The sandbox's user reads what git writes.
        )
    except FileNotFoundError:
        raise GitError("git is not installed. Install it and try again.") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} took more than {seconds:g} seconds") from None
    if done.returncode not in allow:
        reason = " ".join(done.stderr.decode(errors="replace").split()).removeprefix("fatal: ")
        raise GitError(f"git {arguments[0]} failed: {reason[:300].rstrip('.')}")
    return done.stdout


def git_text(folder: Path, *arguments: str, allow: tuple[int, ...] = (0,)) -> str:
    return git(folder, *arguments, allow=allow).decode(errors="replace").strip()
