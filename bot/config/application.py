"""The options that say how a repository's web application starts."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from bot.config.sections import Command, Folder, OneOrMore, OptionSection
from bot.config.services import Value, Variables

_LOCAL_URL = re.compile(r"(?:http://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0):(\d{4,5})(/\S*)?")


def local_url(text: str) -> str | None:
    """An address on this machine in its usual form, or None for any other."""
    found = _LOCAL_URL.fullmatch(text.strip())
    if not (found and 1024 <= int(found[1]) <= 65535):
        return None
    host = "127.0.0.1" if "127.0.0.1" in text else "localhost"
    return f"http://{host}:{found[1]}{found[2] or ''}"


def _url(text: str) -> str:
    if not (url := local_url(text)):
        raise ValueError("it must be like `http://localhost:3000`, with a port from 1024 up")
    return url


class ProgramConfig(OptionSection):
    """One of the application's programs. Its commands run in the sandbox, with no network."""

    start: Command = Field(description="Starts it, and goes on running.")
    url: Annotated[str, AfterValidator(_url)] | None = Field(
        None, description="Answers once it is ready. By default, the port that it opens."
    )
    path: Folder = Field("", description="The folder in which its commands run.")
    build: OneOrMore = Field([], description="Run once, and again when a fix is tried.")
    seed: OneOrMore = Field([], description="Run before each start, to fill its data.")
    env: Variables = Field({}, description="Added to the variables of the tests.")


class SignIn(OptionSection):
    """A form that is filled in and sent with the Enter key."""

    path: str = Field(pattern=r"^/([^/\s]\S*)?$", description="The page, such as `/login`.")
    fill: dict[str, Value] = Field(
        min_length=1, description="A field's label, placeholder or name, to what is typed there."
    )


class AppConfig(ProgramConfig):
    """How the web application starts, for a repository where detection gets that wrong."""

    backends: list[ProgramConfig] = Field([], description="Programs that are started before it.")
    sign_in: SignIn | None = None
