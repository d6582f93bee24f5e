"""Describes the installation. Arguments: a file that lists the sources, and one for the answer."""

from __future__ import annotations

import filecmp
import importlib
import importlib.util
import json
import os
import re
import sys
import sysconfig
import time
import warnings
from contextlib import suppress
from importlib import metadata
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from verdict_trace import REPO, is_in_repository, repository_path

_COMPILE_SECONDS = 3  # Of this whole process. A large project gets further each time.
_SCRIPTS = {"setup", "noxfile", "tasks", "fabfile", "manage", "versioneer"}
_NOT_MODULES = _SCRIPTS | {"src", "bin", "scripts", "tools"}


def _name(distribution: metadata.Distribution) -> str:
    return re.sub(r"[-_.]+", "-", distribution.metadata["Name"]).lower()


def _source(distribution: metadata.Distribution) -> str:
    """Where it came from, if not from a registry."""
    home = os.path.realpath(str(distribution.locate_file("")))
    if is_in_repository(f"{home}/"):  # As `setup.py develop` leaves it.
        return f"file://{home}"
    return str(json.loads(distribution.read_text("direct_url.json") or "{}").get("url", ""))


def _link_copies(own: list[metadata.Distribution], sources: list[str]) -> bool:
    """Turn installed copies into links, so that lines and fixes belong to the repository."""
    by_name: dict[str, list[str]] = {}
    for source in sources:
        by_name.setdefault(Path(source).name, []).append(source)
    linked = False
    for file in (file for distribution in own for file in distribution.files or ()):
        copy = Path(str(file.locate()))
        if is_in_repository(str(copy)) or not copy.is_file():
            continue
        originals = [REPO + path for path in by_name.get(file.name, ())]
        for original in sorted((path for path in originals if path.endswith(f"/{file}")), key=len):
            if filecmp.cmp(original, copy, shallow=False):
                copy.unlink()
                copy.symlink_to(original)
                linked = True
                break
    return linked


def _is_regular(name: str, sources: list[str]) -> bool | None:
    """Whether the name is a regular package. None if it does not lead to the sources at all."""
    try:
        spec = importlib.util.find_spec(name)
    except Exception:
        return None
    if spec and spec.origin and repository_path(spec.origin) in sources:
        return bool(spec.submodule_search_locations)
    # A namespace package, or one whose `__init__.py` is generated.
    for folder in (spec and spec.submodule_search_locations) or ():
        if any(repository_path(str(file)) in sources for file in Path(folder).rglob("*.py")):
            return bool(spec and spec.has_location)
    return None


def _modules(own: list[metadata.Distribution], sources: list[str]) -> list[str]:
    named = [_name(distribution).replace("-", "_") for distribution in own]
    declared = {name for each in own for name in (each.read_text("top_level.txt") or "").split()}
    parts = {part for path in sources for part in path[: -len(".py")].split("/")[:6]}
    candidates = (name for name in parts | declared if name.isidentifier() and name[:2] != "__")
    kinds = {name: _is_regular(name, sources) for name in candidates}
    found = {name for name, kind in kinds.items() if kind is not None}
    # With the repository's root on the path, any stray script or folder can be imported.
    certain = {name for name in found if name in declared or name.lower() in named}
    packages = {name for name in found - _NOT_MODULES if kinds[name] and not declared}
    chosen = certain | packages or found - _NOT_MODULES
    return sorted(chosen, key=lambda name: (name.lower() not in named, name[0] == "_", name))


def _describe(sources: list[str]) -> dict[str, Any]:
    installed = [each for each in metadata.distributions() if each.metadata["Name"]]
    own = [each for each in installed if f"{_source(each)}/".startswith(f"file://{REPO}")]
    versions = {_name(each): each.version for each in own}
    others = {_name(each): each for each in installed if _name(each) not in versions}
    others = {name: others[name] for name in sorted(others) if name != "pip"}
    copied = _link_copies(own, sources)
    if not own:
        sys.path.append(str(Path.cwd()))
    scripts = [entry for each in own for entry in each.entry_points]
    return {
        "own": versions,
        "dependencies": {name: each.version for name, each in others.items()},
        "programs": {each.name: each.value for each in scripts if each.group == "console_scripts"},
        "modules": _modules(own, sources),
        "copied": copied,
    }


def _compile(sources: list[str]) -> None:
    """Nothing lasts from a test run, so each would compile again whatever is not compiled here."""
    with suppress(Exception):
        importlib.import_module("_pytest.config").get_config()  # Imports its plugins.
    for path in sorted(sources, key=lambda path: path.count("/")):
        if time.process_time() > _COMPILE_SECONDS:
            break
        with suppress(Exception), warnings.catch_warnings(record=True):
            SourceFileLoader("any", REPO + path).get_code("any")


def main(listing: Path, answer: Path) -> None:
    with suppress(OSError):  # So that a test command with its own PYTHONPATH finds the recorder.
        Path(sysconfig.get_path("purelib"), "verdict.pth").write_text(str(Path(__file__).parent))
    sources = json.loads(listing.read_text())
    survey = _describe(sources)
    answer.write_text(json.dumps(survey))  # Now, in case an import ends the process.
    try:
        for name in survey["modules"][:1]:
            importlib.import_module(name)
    except BaseException as error:
        survey["import_error"] = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        survey["missing"] = (isinstance(error, ModuleNotFoundError) and error.name) or ""
    answer.write_text(json.dumps(survey))
    _compile(sources)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
    os._exit(0)  # An import may have started a thread.
