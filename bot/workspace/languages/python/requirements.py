"""Finds the list of packages that a project's tests need, among the many places it may be."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.workspace.languages.protocol import InstallError
from bot.workspace.languages.python import extras
from bot.workspace.languages.python.manifest import PythonManifest, poetry_specifier, specifier
from bot.workspace.workflows import table

# Of groups and extras. Those for tests come first, since `dev` also brings linters and the like.
TEST_NAMES = ("test", "tests", "testing", "dev", "develop", "development")
_NAME = "|".join(TEST_NAMES)
_FILE = re.compile(
    rf"(requirements[-_./]({_NAME})|({_NAME})[-_/]requirements|tests?/requirements/base)\.txt"
)
RUNTIME_FILE = "requirements.txt"


@dataclass(frozen=True)
class Requirements:
    label: str  # For a note in the report.
    text: str  # The list as written.
    arguments: tuple[str, ...] = ()  # For `pip install`.
    extra: str | None = None  # Installed with the project, in place of `arguments`.

    @property
    def names_pytest(self) -> bool:
        return "pytest" in self.text.lower()

    @property
    def is_pinned(self) -> bool:
        lines = re.findall(r"^\w.*", self.text, re.MULTILINE)
        return self.arguments[:1] == ("-r",) and bool(lines) and all("==" in x for x in lines)


def for_tests(manifest: PythonManifest) -> Requirements | None:
    """One list, as a contributor would choose: lists that overlap tend to conflict.

    The best has the test runner in it. After that, one with exact versions is as good as a lock.
    """
    paths = sorted(filter(_FILE.fullmatch, manifest.tree.paths), key=lambda path: "dev" in path)
    tox = manifest.section("tox.ini", "testenv").get("deps", "").splitlines()
    found = [_from_file(manifest, path) for path in paths]
    found += [*_groups(manifest), *_extras(manifest), *_listed("`tox.ini`", tox)]
    found += _listed("`Pipfile`", _from_pipfile(manifest, "dev-packages", "develop"))
    if (runtime := _from_file(manifest, RUNTIME_FILE)).names_pytest:
        found.append(runtime)
    needs_runner = manifest.name != "pytest"
    return max(found, key=lambda x: (needs_runner and x.names_pytest, x.is_pinned), default=None)


def for_application(manifest: PythonManifest) -> list[str]:
    """The `pip install` arguments for a project that is not itself installed."""
    declared = manifest.strings("project", "dependencies")
    declared += _from_poetry(manifest, "dependencies")
    listed = ["-r", RUNTIME_FILE] if RUNTIME_FILE in manifest.tree else []
    return declared or listed or _from_pipfile(manifest, "packages", "default")


def _from_pipfile(manifest: PythonManifest, section: str, locked_as: str) -> list[str]:
    """From Pipenv's lockfile if there is one. A package that no registry has is left out."""
    texts = manifest.tree.read_many(["Pipfile", "Pipfile.lock"])
    try:
        entries = table(json.loads(texts.get("Pipfile.lock", "{}"))).get(locked_as)
        entries = entries or tomllib.loads(texts.get("Pipfile", "")).get(section)
    except ValueError as error:
        problem = "`Pipfile` or its lockfile can't be read."
        raise InstallError(problem, "Correct it on the default branch.", str(error)) from None
    found = []
    for name, entry in table(entries).items():
        details = table(entry) or {"version": entry}
        if not {"git", "path", "file"} & details.keys():
            chosen = f"[{','.join(details['extras'])}]" if details.get("extras") else ""
            markers = f"; {details['markers']}" if "markers" in details else ""
            found.append(f"{name}{chosen}{specifier(str(details.get('version', '')))}{markers}")
    return found


def _from_file(manifest: PythonManifest, path: str) -> Requirements:
    text = manifest.tree.read(path) or ""
    included = re.findall(r"^-r\s*(\S+)", text, re.MULTILINE)
    others = manifest.tree.read_many(str(PurePosixPath(path).parent / name) for name in included)
    whole = re.sub(r"(^|\s)#.*", "", "\n".join([text, *others.values()]))
    return Requirements(f"`{path}`", whole, ("-r", path))


def _groups(manifest: PythonManifest) -> Iterator[Requirements]:
    for name in TEST_NAMES:
        wanted = [
            *_standard_group(manifest, name, frozenset()),
            *_from_poetry(manifest, "group", name, "dependencies"),
            *manifest.strings("tool", "pdm", "dev-dependencies", name),
        ]
        if name == "dev":
            wanted += _from_poetry(manifest, "dev-dependencies")
            wanted += manifest.strings("tool", "uv", "dev-dependencies")
        yield from _listed(f"the `{name}` group", wanted)


def _standard_group(manifest: PythonManifest, name: str, above: frozenset[str]) -> Iterator[str]:
    entries = manifest.value("dependency-groups", name)
    for entry in entries if isinstance(entries, list) and name not in above else ():
        if isinstance(entry, dict):
            yield from _standard_group(manifest, str(entry.get("include-group")), above | {name})
        else:
            yield str(entry)


def _from_poetry(manifest: PythonManifest, *keys: str) -> list[str]:
    found = []
    for name, wanted in manifest.table("tool", "poetry", *keys).items():
        details = wanted if isinstance(wanted, dict) else {"version": wanted}
        if name != "python" and "version" in details and not details.get("optional"):
            extras = manifest.strings("tool", "poetry", *keys, name, "extras")
            chosen = f"[{','.join(extras)}]" if extras else ""
            found.append(f"{name}{chosen}{poetry_specifier(str(details['version']))}")
    return found


def _extras(manifest: PythonManifest) -> Iterator[Requirements]:
    declared = extras.declared(manifest)
    for name in filter(declared.__contains__, TEST_NAMES):
        # Where only running `setup.py` would tell, its text stands in for the list.
        text = "\n".join(map(str, declared[name])) or manifest.text("setup.py")
        yield Requirements(f"the `{name}` extra", text, extra=name)


def _listed(label: str, lines: Iterable[str]) -> Iterator[Requirements]:
    """The plain requirements among `lines`, if there are any."""
    if valid := tuple(map(str, extras.valid_requirements(lines))):
        yield Requirements(label, "\n".join(valid), valid)
