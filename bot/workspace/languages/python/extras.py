"""The extras that a project declares, and the requirements of each."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from bot.workspace.languages.python.grammar import parse
from bot.workspace.languages.python.manifest import PythonManifest, poetry_specifier

_Lines = Iterator[tuple[str, list[str]]]


def declared(manifest: PythonManifest) -> dict[str, list[Requirement]]:
    """An extra that only running `setup.py` would fill has no requirements here."""
    listed: dict[str, list[Requirement]] = {}
    for key, lines in (*_static(manifest), *_scripted(parse(manifest.text("setup.py")))):
        # setuptools allows a marker after the name.
        if name := re.fullmatch(r"([A-Za-z0-9][\w.-]*)(:.*)?", key):
            listed.setdefault(name[1], []).extend(valid_requirements(lines))

    def expanded(name: str, above: frozenset[str]) -> Iterator[Requirement]:
        for requirement in listed.get(name, []):
            if canonicalize_name(requirement.name) != manifest.name:
                yield requirement
                continue
            for other in sorted(requirement.extras - above):
                yield from expanded(other, above | requirement.extras)

    return {name: list(expanded(name, frozenset([name]))) for name in listed}


def valid_requirements(lines: Iterable[str]) -> Iterator[Requirement]:
    for line in lines:
        with suppress(InvalidRequirement):
            yield Requirement(line.partition(" #")[0])


def _static(manifest: PythonManifest) -> _Lines:
    for name in manifest.table("project", "optional-dependencies"):
        yield name, manifest.strings("project", "optional-dependencies", name)
    for name in manifest.table("tool", "setuptools", "dynamic", "optional-dependencies"):
        yield name, []
    for name, text in manifest.section("setup.cfg", "options.extras_require").items():
        yield name, text.splitlines()
    for name in manifest.table("tool", "poetry", "extras"):
        packages = manifest.strings("tool", "poetry", "extras", name)
        ranges = (manifest.string("tool", "poetry", "dependencies", p, "version") for p in packages)
        yield name, [p + poetry_specifier(text) for p, text in zip(packages, ranges, strict=True)]


def _scripted(script: ast.Module) -> _Lines:
    """The literal parts of `extras_require`, which may be kept in variables."""
    assigned = [(n.targets[0], n.value) for n in ast.walk(script) if isinstance(n, ast.Assign)]
    variables = {target.id: value for target, value in assigned if isinstance(target, ast.Name)}

    def entries(node: ast.AST) -> Iterator[tuple[object, ast.AST]]:
        match node:
            case ast.Dict(keys, values):
                yield from zip([getattr(key, "value", None) for key in keys], values, strict=True)
            case ast.Call(keywords=keywords):
                yield from ((keyword.arg, keyword.value) for keyword in keywords)
            case ast.Name(name) if name in variables:
                yield from entries(variables.pop(name))
                for target, value in assigned:
                    match target:
                        case ast.Subscript(ast.Name(owner), ast.Constant(key)) if owner == name:
                            yield key, value

    calls = [node for node in ast.walk(script) if isinstance(node, ast.Call | ast.Dict)]
    with suppress(RecursionError):
        for table in [v for call in calls for key, v in entries(call) if key == "extras_require"]:
            for name, value in entries(table):
                if isinstance(name, str):
                    yield name, list(_strings(value, dict(variables)))


def _strings(node: ast.AST, variables: dict[str, ast.expr]) -> Iterator[str]:
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.Name(name) if name in variables:
            yield from _strings(variables.pop(name), variables)
        case ast.List() | ast.Tuple() | ast.BinOp() | ast.Starred():
            for child in ast.iter_child_nodes(node):
                yield from _strings(child, variables)
