"""Asks the environment what an installation turned out to be."""

import json

from pydantic import BaseModel, ValidationError

from bot.config.options import PATH
from bot.workspace import layout
from bot.workspace.checkout import OUT, Checkout
from bot.workspace.languages.protocol import InstallError
from bot.workspace.languages.python.environment import HELPERS, INSTALL_ENV

_SOURCES = f"{OUT}/sources.json"
_ANSWER = f"{OUT}/survey.json"


class Survey(BaseModel):
    """The answer of `sandboxed/verdict_survey.py`."""

    own: dict[str, str]  # The distributions that were built from the repository, with versions.
    dependencies: dict[str, str]
    pins: str
    programs: dict[str, str]
    modules: tuple[str, ...]  # The main one first.
    copied: bool  # Installed as a copy, which the sources at the repository's root would hide.
    import_error: str = ""  # Of the main module.
    missing: str = ""  # The module for want of which that import failed.

    def version(self, distribution: str) -> str:
        return (self.dependencies | self.own).get(distribution, "")


def take_survey(checkout: Checkout) -> Survey:
    sources = [path for path in layout.source_files(checkout.tree) if path.endswith(".py")]
    checkout.write(_SOURCES, json.dumps(sources))
    command = ["python", f"{HELPERS}/verdict_survey.py", _SOURCES, _ANSWER]
    done = checkout.setup(command, env=INSTALL_ENV)
    try:
        return Survey.model_validate_json(checkout.read(_ANSWER) or "")
    except ValidationError:
        raise InstallError(
            "Python does not work in the environment that the install left.",
            f"Give a command that installs into the active one as `toolchain.install` in `{PATH}`.",
            done.output,
        ) from None
