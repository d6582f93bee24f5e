"""Asks the environment what an installation turned out to be."""

import json

from pydantic import BaseModel, ValidationError

from bot.config.options import PATH
from bot.workspace import layout
from bot.workspace.checkout import OUT, Checkout, inside
from bot.workspace.languages.protocol import InstallError
from bot.workspace.languages.python.environment import HELPERS, INSTALL_ENV

_SOURCES = f"{OUT}/sources.json"
_ANSWER = f"{OUT}/survey.json"


class Survey(BaseModel):
    """The answer of `sandboxed/verdict_survey.py`."""

    own: dict[str, str]  # The distributions that were built from the repository, with versions.
    dependencies: dict[str, str]
    programs: dict[str, str]
    modules: tuple[str, ...]  # The main one first.
    copied: bool  # Installed as a copy, which the sources at the repository's root would hide.
    import_error: str = ""  # Of the main module.
    missing: str = ""  # The module for want of which that import failed.

    def version(self, distribution: str) -> str:
        return (self.dependencies | self.own).get(distribution, "")


def read_survey(checkout: Checkout) -> Survey:
    return Survey.model_validate_json(checkout.read(_ANSWER) or "")


def take_survey(checkout: Checkout, cwd: str) -> Survey:
    """`cwd` is where the tests start."""
    own = (path for path in layout.source_files(checkout.tree) if path.endswith(".py"))
    sources = [path for path in own if inside(path).startswith(f"{inside(checkout.root)}/")]
    checkout.write(_SOURCES, json.dumps(sources))
    command = ["python", f"{HELPERS}/verdict_survey.py", _SOURCES, _ANSWER]
    with checkout.leaving_only("__pycache__"):  # An import may generate files from the sources.
        done = checkout.inspect(command, env=INSTALL_ENV, cwd=cwd)
    try:
        return read_survey(checkout)
    except ValidationError:
        raise InstallError(
            "Python does not work in the environment that the install left.",
            f"Give a command that installs into the active one as `toolchain.install` in `{PATH}`.",
            done.output,
        ) from None
